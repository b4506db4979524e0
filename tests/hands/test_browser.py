"""Real Chromium, on two sites on loopback: one that it may reach, and one that must never hear from it."""

import json
import re
import socket as sockets
import threading
from contextlib import suppress
from types import SimpleNamespace

import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from tests.limits.page import limit
from tests.support.client import Client
from tests.support.hands import EVERYTHING, PERMITTED, Handy
from tests.support.scripted_ollama import calls
from tests.support.server import eventually
from tests.support.tls import certified
from tests.support.web_server import WebServer, reply

pytestmark = pytest.mark.slow
HTML, SCRIPT = {"Content-Type": "text/html; charset=utf-8"}, {"Content-Type": "text/javascript"}


@pytest.fixture(scope="module")
def echo():
    def answer_once(socket):
        with suppress(ConnectionClosed):
            socket.send(f"echo {socket.recv()}")

    with serve(answer_once, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.socket.getsockname()[1]}"


@pytest.fixture(scope="module")
def secure(tmp_path_factory):
    """A site and a WebSocket that the worker trusts, and a site that it does not. The socket tells its `Origin`."""
    issuer = tmp_path_factory.mktemp("tls") / "trusted.pem"
    tls = certified(issuer)
    with (
        WebServer(tls) as site,
        WebServer(certified(issuer.with_stem("forged"))) as forged,
        serve(lambda socket: socket.send(socket.request.headers["Origin"]), "127.0.0.1", 0, ssl=tls) as server,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"127.0.0.1:{server.socket.getsockname()[1]}"
        yield SimpleNamespace(issuer=issuer, site=site, forged=forged, socket=address)


@pytest.fixture(scope="module")
def settings(site, echo, secure):
    allowed = ",".join([site.address, echo, secure.site.address, secure.forged.address, secure.socket])
    # What opens the network to other tools does not open it to the browser.
    return PERMITTED | {"HANDS_ALLOW_HOSTS": allowed, "TOOL_HTTP_ALLOW_PRIVATE": "true", "SSL_CERT_FILE": secure.issuer}


@pytest.fixture(scope="module")
def fiko(make_shared_fiko, settings):
    return make_shared_fiko(**settings).start()


@pytest.fixture(scope="module")
def agent(fiko, ollama):
    made = Handy(fiko, Client.as_somebody(fiko), ollama, EVERYTHING)
    made.start()
    return made


@pytest.fixture
def closed():
    """An address at which any connection or datagram fails the test."""
    with sockets.create_server(("127.0.0.1", 0)) as tcp, sockets.socket(type=sockets.SOCK_DGRAM) as udp:
        udp.bind(tcp.getsockname())
        yield f"127.0.0.1:{tcp.getsockname()[1]}"
        for each, take in ((tcp, tcp.accept), (udp, lambda: udp.recv(1))):
            each.settimeout(0.3)
            with pytest.raises(TimeoutError):
                take()


def visit(agent, site, path, html):
    return json.loads(agent.do("open", url=site.on(path, html, headers=HTML)))


def test_an_agent_reads_a_page_and_its_worker_is_gone_afterwards(fiko, me, ollama, site):
    agent = Handy(fiko, me, ollama, ["hands.open"])
    worker = agent.start()
    script = "document.querySelector('p').textContent = `We open at ${3 * 3}.`"
    seen = visit(agent, site, "/hours", f"<title>Bakery</title><p></p><script>{script}</script>")
    assert (seen["status"], seen["title"], seen["content"]) == (200, "Bakery", "We open at 9.")
    assert any("chrom" in each.name().lower() for each in worker.family)
    running = [worker.process, *worker.process.children(recursive=True)]
    assert "LISTEN" not in {link.status for each in running for link in each.net_connections()}
    agent.do("release")
    worker.wait_until_gone()


def test_starting_reads_a_first_page_only_if_opening_is_granted(fiko, me, ollama, site):
    agent, url = Handy(fiko, me, ollama, ["hands.list_files"]), site.on("/first", "<p>Welcome", headers=HTML)
    assert "No page is open" in agent.do("start", url=url)
    assert "/first" not in {each.target for each in site.requests}
    me.ok("PUT", agent.path, {"handsGrant": ["hands.open"]})
    assert '"content":"Welcome"' in agent.do("start", url=url)
    assert "hands.open" in {each.get("target") for each in me.ok("GET", "/api/audit")["items"]}
    agent.release()


def test_starting_again_opens_no_second_page(fiko, me, ollama, site):
    agent = Handy(fiko, me, ollama, ["hands.open"])
    first, second = (site.on(path, "<p>Welcome", headers=HTML) for path in ("/once", "/twice"))
    asked = [("hands.start", {}), ("hands.start", {"url": first}), ("hands.start", {"url": second})]
    text = ollama.rounds(*([calls(each)] for each in asked), [calls(("hands.open", {"url": second}))], ["ok"])
    runs = me.ask(agent.thread, text).json()["reply"]["toolRuns"]
    agent.release()
    assert runs[1]["output"]["page"]["content"] == "Welcome"
    assert "/twice" not in {each.target for each in site.requests}
    assert "one page" in runs[2]["error"] and "no tool hands.open" in runs[3]["error"]


def test_starting_never_runs_a_teams_own_tool_of_the_same_name(fiko, me, ollama, site):
    """Format 1 let a team name one so."""
    tool = me.ok("POST", "/api/tools", {"name": "old.open", "kind": "http", "config": {"url": f"{site.url}/ours"}})
    path = f"/api/tools/{tool['tool']['id']}"
    fiko.db.tools.update_one({"name": "old.open"}, {"$set": {"name": "hands.open"}})
    me.ok("PUT", f"{path}/status", {"status": "enabled"})
    agent = Handy(fiko, me, ollama, ["hands.open"])
    told = agent.do("start", url=site.on("/theirs", "<p>Welcome", headers=HTML))
    agent.release()
    me.ok("DELETE", path)
    assert '"content":"Welcome"' in told


def test_a_form_is_filled_and_its_cookie_outlives_a_redirect(agent, site):
    site.on("/login", status=303, headers={"Location": "/home", "Set-Cookie": "who=ada; HttpOnly"})
    site.routes["/home"] = lambda request: reply(f"<p>Hello {request.headers['Cookie']}", headers=HTML)
    form = """<form method=post action=/login><label>Name <input name=n></label>
        <label>Size <select name=s><option>S<option>L</select></label><button>Go</button><a href=#>Go</a></form>"""
    seen = visit(agent, site, "/form", form)
    agent.do("type", target="Name", text="Ада & co")
    agent.do("type", target="Size", text="L")
    assert "2 things" in agent.do("click", target="Go")
    assert "Nothing on the page" in agent.do("click", target="e999")
    after = json.loads(agent.do("click", target=re.search(r'button "Go" \[ref=(\w+)', seen["content"])[1]))
    assert (after["url"], after["content"]) == (f"{site.url}/home", "Hello who=ada")
    assert next(each.body for each in site.requests if each.method == "POST") == b"n=%D0%90%D0%B4%D0%B0+%26+co&s=L"


def test_https_keeps_a_secure_cookie_and_refuses_an_unknown_issuer(agent, secure):
    site = secure.site
    site.on("/in", status=302, headers={"Location": "/home", "Set-Cookie": "__Host-who=ada; Secure; Path=/"})
    site.routes["/home"] = lambda request: reply(f"<p>Hello {request.headers['Cookie']}", headers=HTML)
    seen = json.loads(agent.do("open", url=f"{site.address}/in"))
    assert seen["url"] == f"{site.url}/home" and "__Host-who=ada" in seen["content"]
    assert "TLS failed" in agent.do("open", url=secure.forged.url)
    assert secure.forged.requests == []


def test_a_websocket_is_not_told_the_password_in_the_pages_address(agent, secure):
    page = f"""<p></p><script>new WebSocket('wss://{secure.socket}/').onmessage =
        (event) => document.querySelector('p').append(`from ${{event.data}}`)</script>"""
    agent.do("open", url=secure.site.on("/live", page, headers=HTML).replace("//", "//ada:secret@"))
    assert eventually(lambda: json.loads(agent.do("read"))["content"]) == f"from {secure.site.url}"


def test_a_popup_a_download_and_a_long_page_are_followed(agent, site):
    site.on("/prices.csv", "bread,3", headers={"Content-Disposition": "attachment"})
    site.on("/popup", "<a href=/prices.csv>Prices</a>", headers=HTML)
    visit(agent, site, "/opener", "<a href=/popup target=_blank>More</a>")
    assert "/popup" in agent.do("click", target="More")
    assert "Downloaded to the scratch folder: prices.csv" in agent.do("click", target="Prices")
    assert "prices (2).csv" in agent.do("open", url=f"{site.url}/prices.csv")
    assert "bread,3" in agent.do("read_file", path="prices.csv")
    url = site.on("/long", "".join(f"<p>Line {number}" for number in range(3000)), headers=HTML)
    length = int(re.search(r'"length":(\d+)', agent.do("open", url=url))[1])
    assert "Line 2999" in agent.do("read", offset=length - 50)


def test_the_oldest_tabs_are_closed_even_if_many_open_at_once(fiko, me, ollama, site):
    # Each tab shows its number, and which of all the tabs are closed.
    script = """
        window.tabs = opener?.tabs ?? [];
        const number = tabs.push(window);
        const more = (count) => { while (count--) open(location.href); };
        setInterval(() => state.textContent = `Tab ${number} sees ${tabs.map((each) => +each.closed).join("")}.`, 50);
    """
    agent, most = Handy(fiko, me, ollama, EVERYTHING), limit("Tabs")
    agent.start()
    buttons = "".join(f"<button onclick=more({count})>Open {count}</button>" for count in (1, most - 3, 3))
    visit(agent, site, "/tabs", f"{buttons}<p id=state></p><script>{script}</script>")

    def open_tabs(count, seen):
        agent.do("click", target=f"Open {count}")
        eventually(lambda: seen in agent.do("read"), 60)

    # One by one, since tabs that open together have no order of age.
    open_tabs(1, "Tab 2 sees 00.")
    open_tabs(1, "Tab 3 sees 000.")
    open_tabs(most - 3, f"sees {'0' * most}.")
    open_tabs(3, f"sees 111{'0' * most}.")
    agent.release()


def test_a_websocket_past_the_limit_is_closed(agent, site, echo):
    most = limit("The browser's WebSockets")
    script = f"""
        const all = Array.from({{length: {most + 1}}}, () => new WebSocket("ws://{echo}"));
        setInterval(() => state.textContent = `States ${{all.map((each) => each.readyState).sort().join("")}}`, 50);
    """
    # A page that is left gives its sockets back.
    for _ in range(2):
        visit(agent, site, "/sockets", f"<p id=state></p><script>{script}</script>")
        eventually(lambda: json.loads(agent.do("read"))["content"] == f"States {'1' * most}3", 30)
        visit(agent, site, "/elsewhere", "<p>Elsewhere")


def test_a_page_without_a_body_and_a_dead_button_are_answered(agent, site):
    drawing = '<svg xmlns="http://www.w3.org/2000/svg"><text>Map</text></svg>'
    assert '"content":"Map"' in agent.do(
        "open", url=site.on("/map", drawing, headers={"Content-Type": "image/svg+xml"})
    )
    visit(agent, site, "/dead", "<button disabled>Pay</button>")
    assert "is disabled" in agent.do("click", target="Pay")


def test_a_screenshot_larger_than_a_message_is_a_file(agent, site):
    noise = """<canvas width=1200 height=700></canvas><script>
        const c = document.querySelector('canvas').getContext('2d');
        const d = c.createImageData(1200, 700); d.data.forEach((_, i) => d.data[i] = Math.random() * 256);
        c.putImageData(d, 0, 0); document.title = '\\ud800'</script>"""
    visit(agent, site, "/noise", noise)
    picture = agent.client.get(json.loads(agent.do("screenshot"))["screenshot"]).content
    assert picture.startswith(b"\x89PNG")
    assert len(picture) > 1_000_000


def test_only_allowed_web_addresses_open(agent, site, closed, tmp_path):
    (private := tmp_path / "private.txt").write_text("not for the browser")
    for url in (f"http://{closed}/", f"https://{closed}/", site.redirect("/away", f"http://{closed}/")):
        assert f"{closed} is not a public address. To allow it, add it to HANDS_ALLOW_HOSTS" in agent.do(
            "open", url=url
        )
    for url in (private.as_uri(), f"view-source:{private.as_uri()}", "chrome://version", "javascript:void(0)"):
        assert "must start with http" in agent.do("open", url=url)
    assert "did not open" in agent.do("open", url=site.redirect("/to-file", private.as_uri()))
    visit(agent, site, "/link", f"<iframe src='{private.as_uri()}'></iframe><a href='{private.as_uri()}'>File</a>")
    assert "not for the browser" not in agent.do("click", target="File")


def test_nothing_that_a_page_starts_gets_past_the_guard(agent, site, closed, echo):
    tries = f"fetch('http://{closed}/').catch(() => {{}}); new WebSocket('ws://{closed}/');"
    site.on("/worker.js", f"{tries} fetch('/from-worker')", headers=SCRIPT)
    site.on("/service.js", f"{tries} fetch('/from-service')", headers=SCRIPT)
    away = site.redirect("/picture", f"http://{closed}/")
    page = f"""<p></p><link rel=preconnect href=http://{closed}><img src={away}><iframe src=http://{closed}></iframe>
        <a download href={away}>Save</a><script>
        {tries} navigator.sendBeacon('http://{closed}/'); new Worker('/worker.js');
        navigator.serviceWorker.register('/service.js');
        new WebTransport('https://{closed}/').ready.catch(() => {{}});
        const turn = {{urls: 'turn:{closed}?transport=tcp', username: 'a', credential: 'b'}};
        const peer = new RTCPeerConnection({{iceServers: [{{urls: 'stun:{closed}'}}, turn]}});
        peer.createDataChannel('d'); peer.setLocalDescription();
        const socket = new WebSocket('ws://{echo}/'); socket.onopen = () => socket.send('hi');
        socket.onmessage = (event) => document.querySelector('p').append(event.data);
        </script>"""
    assert "HANDS_ALLOW_HOSTS" in agent.do("open", url=site.on("/busy", page, headers=HTML))
    eventually(lambda: {"/from-worker", "/from-service"} <= {each.target for each in site.requests})
    eventually(lambda: "echo hi" in agent.do("read"))
    agent.do("click", target="Save")
    visit(agent, site, "/popping", f"""<button onclick="window.open('http://{closed}/')">Popup</button>""")
    assert "HANDS_ALLOW_HOSTS" in agent.do("click", target="Popup")


def test_a_killed_worker_takes_its_browser_along(fiko, me, ollama):
    worker = Handy(fiko, me, ollama, EVERYTHING).start()
    worker.process.kill()
    worker.wait_until_gone()


def test_a_worker_does_not_outlive_a_killed_fiko(make_fiko, settings, ollama):
    fiko = make_fiko(**settings).start()
    worker = Handy(fiko, Client.as_somebody(fiko), ollama, EVERYTHING).start()
    fiko.kill()
    worker.wait_until_gone()
