"""`HTTPS_PROXY`, with a proxy and a service of the test's own on loopback."""

import base64
import selectors
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from chalicelib.adapters import http, mail
from chalicelib.adapters.anthropic import calling
from tests.support.builtins import configurer
from tests.support.tls import certified
from tests.support.web_server import WebServer

LOGIN = "Basic " + base64.b64encode(b"ada:p@ss").decode()


class _Tunnel(BaseHTTPRequestHandler):
    def do_CONNECT(self):
        self.server.asked.append(self.path)
        self.send_response(200 if self.headers["Proxy-Authorization"] == LOGIN else 407)
        self.end_headers()
        with (
            socket.create_connection(("127.0.0.1", self.server.service_port)) as service,
            selectors.DefaultSelector() as ready,
        ):
            ready.register(self.connection, selectors.EVENT_READ, service)
            ready.register(service, selectors.EVENT_READ, self.connection)
            while data := (side := ready.select()[0][0]).fileobj.recv(65536):
                side.data.sendall(data)

    def log_message(self, *_):
        pass


@pytest.fixture
def service(tmp_path):
    with WebServer(certified(tmp_path / "service.pem")) as server:
        yield server


@pytest.fixture
def proxy(service, tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Tunnel) as server, configurer(tmp_path) as configure:
        server.asked, server.service_port = [], service.port
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        # The lower-case names win over any that this machine sets.
        monkeypatch.setenv("https_proxy", f"ada:p%40ss@127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "")
        configure(SSL_CERT_FILE=tmp_path / "service.pem", ANTHROPIC_BASE_URL=service.url, ANTHROPIC_API_KEY="key")
        configure(EMAIL_PROVIDER="resend", EMAIL_FROM="a@fiko.test", RESEND_API_KEY="key", RESEND_URL=service.url)
        yield server
        server.shutdown()


def ask_claude():
    with calling.call("GET", "/v1/models", None, 10) as response:
        assert response.json() == {"ok": True}


@pytest.mark.parametrize("use", [ask_claude, lambda: mail.send(mail.Letter("b@fiko.test", "Hi", "Hello."))])
def test_a_hosted_service_is_reached_through_a_tunnel_unless_it_is_excepted(proxy, service, monkeypatch, use):
    use()
    assert proxy.asked == [service.address] and "Proxy-Authorization" not in service.requests[0].headers
    monkeypatch.setenv("no_proxy", "other.test, 127.0.0.1")
    use()
    assert (len(proxy.asked), len(service.requests)) == (1, 2)


def test_the_operators_own_servers_are_not(proxy, service):
    with http.request("GET", service.url, patience=10) as response:
        assert (response.status, proxy.asked) == (200, [])


def test_a_tunnel_that_drops_after_the_request_is_not_called_harmless(proxy, service):
    service.otherwise = lambda _request: []
    with pytest.raises(http.Broken), http.request("POST", service.url, patience=10, is_hosted=True):
        pass
    assert len(service.requests) == 1


def test_a_silent_proxy_is_told_from_a_silent_service(proxy, service, monkeypatch):
    with pytest.raises(http.Silent), http.request("GET", service.hang("/late"), patience=0.2, is_hosted=True):
        pass
    monkeypatch.setattr(http, "_CONNECT_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        monkeypatch.setenv("https_proxy", f"127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(calling.Passing, match="HTTPS_PROXY did not answer"):
            ask_claude()


@pytest.mark.parametrize(("address", "cause"), [("http://ada:wrong@{}", "407"), ("socks5://ada:wrong@{}", "scheme")])
def test_a_proxy_that_fails_is_named_without_its_password(proxy, service, monkeypatch, address, cause):
    monkeypatch.setenv("https_proxy", address.format(f"127.0.0.1:{proxy.server_port}"))
    with pytest.raises(calling.Passing, match=f"HTTPS_PROXY.*{cause}") as failure:
        ask_claude()
    assert "wrong" not in str(failure.value) and service.requests == []
