import gzip
import socket
import ssl
import time
import tracemalloc

import pytest

from chalicelib.adapters import guarded_http, guarded_socket, http
from chalicelib.adapters.address_guard import Reach, Refused
from chalicelib.adapters.guarded_http import BadRedirect
from chalicelib.core import pulse
from chalicelib.core.config import Address
from tests.support.tls import certified
from tests.support.web_fixtures import *  # noqa: F403
from tests.support.web_server import WebServer, reply


def call(url, method="GET", **options):
    usual = {"reach": Reach(private=True), "max_bytes": 100_000, "seconds": 10}
    return guarded_http.request(method, url, **usual | options)


@pytest.fixture
def deaf_port():
    """Accepts connections and reads nothing."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]


def test_a_name_for_a_private_address_is_refused_before_connecting():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        with pytest.raises(Refused):
            call(f"http://shop.test:{listener.getsockname()[1]}", reach=Reach())
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_a_name_is_looked_up_once_and_proxies_are_ignored(site, other_site, lookups, monkeypatch):
    monkeypatch.setenv("http_proxy", other_site.url)
    assert call(f"http://shop.test:{site.port}/ç a?b#c").status == 200
    assert (lookups, other_site.requests) == (["shop.test"], [])
    assert (site.requests[0].target, site.requests[0].headers["Host"]) == ("/%C3%A7%20a?b", f"shop.test:{site.port}")


def test_each_redirect_is_judged(site, other_site):
    url = site.redirect("/", other_site.url)
    for reach in (Reach(hosts=(Address.parse(site.address),)), Reach.pinned(site.url)):
        with pytest.raises(Refused):
            call(url, reach=reach)
    assert (len(site.requests), other_site.requests) == (2, [])


def test_headers_and_body_stay_with_their_origin(site, other_site):
    site.redirect("/a", "b", 307)
    site.redirect("/b", other_site.redirect("/c", site.url + "/d"), 302)
    assert call(site.url + "/a", "POST", headers={"X-Key": "k"}, body=b"hi").url == site.url + "/d"
    seen = [(each.method, each.headers["X-Key"], each.body) for each in site.requests + other_site.requests]
    assert seen == [("POST", "k", b"hi")] * 2 + [("GET", None, b"")] * 2


def test_a_write_is_not_sent_on_to_another_origin(site, other_site):
    with pytest.raises(BadRedirect, match="another origin"):
        call(site.redirect("/", other_site.url, 308), "PUT", body=b"hi")
    assert other_site.requests == []


@pytest.mark.parametrize(
    ("location", "problem"), [("/", "more than 5"), ("ftp://a.test", "http"), ("http://[", "http")]
)
def test_bad_redirects(site, location, problem):
    with pytest.raises(BadRedirect, match=problem):
        call(site.redirect("/", location))


def test_size_is_capped_after_decompression(site):
    url = site.on("/", gzip.compress(b"a" * 30_000_000, 1), headers={"Content-Encoding": "gzip"})
    tracemalloc.start()
    answer = call(url)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (len(answer.body), answer.truncated) == (100_000, True)
    assert peak < 3_000_000
    assert not call(site.on("/", "a" * 100_000)).truncated


def test_a_cut_inside_a_character(site):
    assert call(site.on("/", "aşş"), max_bytes=4).text() == "aş"


def test_nothing_sent_is_told_from_may_have_arrived(site):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        closed = f"http://127.0.0.1:{unused.getsockname()[1]}"
        for url in (closed, "http://nowhere.invalid"):
            with pytest.raises(http.Unreachable):
                call(url)
        site.routes |= {"/mute": lambda _: [], "/junk": lambda _: [b"junk\r\n"]}
        short = site.on("/short", "abc", headers={"Content-Length": 9})
        garbled = site.on("/garbled", "abc", headers={"Content-Encoding": "gzip"})
        for url in (site.redirect("/on", closed), site.url + "/mute", site.url + "/junk", short, garbled):
            with pytest.raises(http.Broken):
                call(url)


def test_total_time_holds_in_every_wait(site, deaf_port, monkeypatch):
    def drip(_request):
        yield reply(headers={"Content-Length": None})[0]
        while not site.stopped.wait(0.01):
            yield b"a"

    site.routes["/drip"] = drip
    began = time.monotonic()
    for url in (site.url + "/drip", site.hang("/hang")):
        with pytest.raises(http.Silent):
            call(url, seconds=0.2)
    with pytest.raises(http.Silent):
        call(f"http://127.0.0.1:{deaf_port}", "POST", body=bytes(30_000_000), seconds=0.2)
    with pytest.raises(http.Unreachable, match=r"0\.2 s"):
        call(f"https://127.0.0.1:{deaf_port}", seconds=0.2)
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: site.stopped.wait() and [])
    with pytest.raises(http.Unreachable, match=r"0\.2 s"):
        call(site.url, seconds=0.2)
    assert time.monotonic() - began < 5


def test_a_beat_stops_the_wait(site):
    def cancel():
        if site.requests:
            raise pulse.Interrupted("user")

    with pulse.during(pulse.every(0.02, cancel)), pytest.raises(pulse.Interrupted):
        call(site.hang("/"), seconds=None)


def test_tls_checks_the_name_and_the_issuer(tmp_path, monkeypatch):
    with WebServer(certified(issuer := tmp_path / "site.pem", "shop.test")) as site:
        with pytest.raises(http.Unreachable, match="TLS failed: self"):
            call(f"https://shop.test:{site.port}")
        monkeypatch.setattr(guarded_socket, "_tls", lambda: ssl.create_default_context(cafile=issuer))
        with pytest.raises(http.Unreachable, match="mismatch"):
            call(f"https://other.test:{site.port}")
        assert call(f"https://shop.test:{site.port}", "POST", body=bytes(500_000)).status == 200
        assert [len(each.body) for each in site.requests] == [500_000]
