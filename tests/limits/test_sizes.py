"""Sizes that a running Fiko judges. Each case takes a size, and says whether that got through whole."""

import json
from datetime import UTC, date, datetime, timedelta
from itertools import pairwise
from urllib.parse import urlsplit

import pytest

from chalicelib.core import wire
from tests.limits.page import limit, nested
from tests.support.channels import Channel
from tests.support.client import PASSWORD
from tests.support.mcp_servers import Connected, ScriptedServer, answer, described, events
from tests.support.scripted_ollama import calls
from tests.support.server import eventually
from tests.support.web_server import reply
from tests.support.workflows import between, chain, run, text

SKILL = {"name": "skill", "description": "A skill."}
BODIES = {
    "A new username": lambda n: ("POST /api/auth/register", {"username": "a" * n, "password": PASSWORD}),
    "A key's life": lambda n: (
        "POST /api/keys",
        {"name": "A", "expiresAt": (datetime.now(UTC) + timedelta(days=n)).isoformat()},
    ),
    "A secret's name": lambda n: ("PUT /api/secrets", {"values": {"A" * n: "a"}}),
    "A secret's value": lambda n: ("PUT /api/secrets", {"values": {"A": "a" * n}}),
    "A usage report": lambda n: (f"GET /api/usage?from=2025-01-01&to={date(2025, 1, 1) + timedelta(days=n)}", None),
    "`offset`": lambda n: (f"GET /api/conversations?offset={n}", None),
    "Depth of a JSON field of free shape": lambda n: ("POST /api/tools", {"name": f"a.b{n}", "config": nested(n)}),
    "A memory": lambda n: ("POST /api/memories", {"content": "a" * n}),
    "A file": lambda n: ("POST /api/files", {"filename": "a.txt", "sizeBytes": n}),
    "A skill's name": lambda n: ("POST /api/skills", SKILL | {"name": "a" * n}),
    "Digits in a part of a version": lambda n: (
        "POST /api/skills",
        SKILL | {"name": f"a{n}", "version": f"1.0.{'1' * n}"},
    ),
    "A regular expression": lambda n: (
        "POST /api/tools",
        {"name": f"a.b{n}", "inputSchema": {"type": "object", "properties": {"a": {"pattern": "a" * n}}}},
    ),
    "A node's id": lambda n: ("POST /api/workflows", {"name": "A", "nodes": [{"id": "a" * n, "type": "input"}]}),
    "Secrets of a team or an agent": lambda n: ("PUT /api/secrets", {"values": {f"A{at}": "a" for at in range(n)}}),
    "Messages in a batch": lambda n: ("POST /mcp", [{"jsonrpc": "2.0", "id": 1, "method": "ping"}] * n),
}


@pytest.mark.parametrize("what", BODIES)
def test_a_request(me, what):
    def status(size):
        route, body = BODIES[what](size)
        return me.request(*route.split(), json=body).status_code

    assert status(limit(what)) in (200, 201)
    assert status(limit(what) + 1) in (400, 409, 413)


CASES = {}
OUTPUT_FRAME = '["",null,""]'


def case(what):
    return lambda function: CASES.update({what: function})


@case("A request's body")
def _(n, me, **_):
    return me.post("/api/conversations", content=b"{}".ljust(n)).is_success


@case("A socket message")
def _(n, me, **_):
    with me.socket() as socket:
        socket.raw.send('{"type": "ping"}'.ljust(n))
        return json.loads(socket.raw.recv(10))["type"] == "pong"


@case("A user's message")
def _(n, me, **_):
    return me.ask(me.conversation(), "ş" * n).status_code != 413


@case("A visitor's message")
def _(n, me, **_):
    with Channel(me).visit() as socket:
        socket.send("text.message", text="ş" * n)
        return json.loads(socket.raw.recv(10))["type"] != "error"


@case("Text that is embedded")
def _(n, me, ollama, **_):
    me.remember("Something to search among.")
    eventually(lambda: "Something to search among." in str(ollama.embedded))
    me.ok("POST", "/api/memories/search", {"query": "q" * n})
    return any("q" * n in each for each in ollama.embedded)


def _echo(me, ollama, size):
    """The events and the record of a tool call whose input has this size."""
    with me.socket() as socket:
        script = ollama.rounds([calls(("fiko.echo", {"text": "a" * (size - len('{"text":""}'))}))], ["Done."])
        started = socket.turn(chat := me.conversation(), script).one("tool.start")
    return started, me.ok("GET", f"/api/conversations/{chat}/messages")["items"][-1]["toolRuns"][0]


@case("A tool run's input or output, in events")
def _(n, me, ollama, **_):
    return "text" in _echo(me, ollama, n)[0]["input"]


@case("A tool run's input or output, stored")
def _(n, me, ollama, **_):
    return "text" in _echo(me, ollama, n)[1]["input"]


@case("Items in a page")
def _(n, me, **_):
    return me.ok("GET", f"/api/conversations?limit={n}")["limit"] == n


@case("Problems listed in an error")
def _(n, me, **_):
    return len(me.post("/api/agents", json={"name": "A", "tools": [1] * n}).json()["error"]["fields"]) == n


@case("Problems listed for an input")
def _(n, me, site, **_):
    tool = me.http_tool(site.url, inputSchema={"type": "object", "required": [f"a{at}" for at in range(n)]})
    return len(me.execute(tool["name"]).json()["error"]["fields"]) == n


@case("An audit record's target or detail")
def _(n, me, **_):
    me.delete(f"/api/keys/{'a' * n}")
    return me.ok("GET", "/api/audit?q=key")["items"][0]["target"] == "a" * n


@case("A reply")
def _(n, me, ollama, **_):
    return me.ask(me.conversation(), ollama.script("a" * n)).json()["reply"]["status"] != "truncated"


def _runs(me, ollama, rounds):
    asked = [
        [calls(*(("fiko.echo", {"text": f"{at} {each}"}) for each in range(size)))] for at, size in enumerate(rounds)
    ]
    runs = me.ask(me.conversation(), ollama.rounds(*asked, ["Done."])).json()["reply"]["toolRuns"]
    return len(runs)


@case("Tool calls in a reply")
def _(n, me, ollama, **_):
    return _runs(me, ollama, [n]) == n


@case("Rounds of tool calls")
def _(n, me, ollama, **_):
    return _runs(me, ollama, [1] * n) == n


@case("Sources of a reply")
def _(n, me, ollama, **_):
    words = [f"w{n}x{at}" for at in range(n)]
    for word in words:
        me.document(word)
    asked = ollama.rounds([calls(*(("knowledge.search", {"query": word}) for word in words))], ["Done."])
    sources = me.ask(me.conversation(), asked).json()["reply"]["sources"]
    return {each["text"] for each in sources} == set(words)


def _fetched(me, url, **given):
    answered = me.execute(me.http_tool(url, config=given.pop("config", {}))["name"], **given).json()
    return answered.get("output", {})


@case("An HTTP tool's reply, decompressed")
def _(n, me, site, **_):
    return not _fetched(me, site.on("/long", "a" * n)).get("truncated")


@case("Depth of an HTTP tool's JSON reply")
def _(n, me, site, **_):
    return nested(n) in _fetched(me, site.on("/deep", nested(n))).values()


@case("A filled URL")
def _(n, me, site, **_):
    return bool(_fetched(me, f"{site.url}/{{{{a}}}}", a="a" * (n - len(site.url) - 1)))


@case("A filled header")
def _(n, me, site, **_):
    return bool(_fetched(me, site.url, config={"headers": {"X-A": "{{a}}"}}, a="a" * n))


@case("Redirects")
def _(n, me, site, **_):
    url = site.url
    for at in range(n):
        url = site.redirect(f"/hop{at}", url)
    return bool(_fetched(me, url))


def _succeeds(me, graph, given=""):
    return run(me, graph, given)["status"] == "succeeded"


def _looping(length, before=0):
    """A loop whose body has `length` nodes, after `before` others."""
    ahead, body = [f"a{at}" for at in range(before)], [f"b{at}" for at in range(length)]
    edges = [f"{a}>{b}" for line in (["in", *ahead, "each", "out"], body) for a, b in pairwise(line)]
    nodes = {"each": ("loop", {"items": "{{input}}"})} | dict.fromkeys(ahead + body, text("x"))
    return between(nodes, " ".join([*edges, "each:body>b0"]))


@case("Items in a loop")
def _(n, me, **_):
    return _succeeds(me, _looping(1), "a\n" * n)


@case("Steps of a run")
def _(n, me, **_):
    fixed = len(run(me, _looping(10), "a\n" * 15)["steps"])
    return _succeeds(me, _looping(10, before=n - fixed), "a\n" * 15)


@case("A node's output")
def _(n, me, **_):
    whole, rest = divmod(n - len(OUTPUT_FRAME), 20_000)
    return _succeeds(me, chain(text("{{input}}" * whole + "a" * rest), output="Done."), "a" * 20_000)


@case("All outputs of a run")
def _(n, me, **_):
    def repeating(size):
        whole, rest = divmod(size - len(OUTPUT_FRAME), 20_000)
        return text("{{input}}" * whole + "a" * rest)

    whole, rest = divmod(n - 20_000 - len("Done.") - 2 * len(OUTPUT_FRAME), 2 * 2**20)
    return _succeeds(me, chain(*[repeating(2 * 2**20)] * whole, repeating(rest), output="Done."), "a" * 20_000)


@case("Depth of JSON in a run")
def _(n, me, **_):
    return _succeeds(me, chain(text("{{input}}", json=True)), "[" * n + "]" * n)


@case("A step's text, as a run shows it")
def _(n, me, **_):
    return run(me, chain(text("{{input}}")), "a" * n)["steps"][1]["output"] == "a" * n


@case("A graph")
def _(n, me, fiko, **_):
    def saved(last):
        graph = chain(*[text("a" * 50_000)] * 20, text("a" * last))
        return me.post("/api/workflows", json={"name": "A"} | graph)

    small = saved(1).json()["workflow"]
    size = len(json.dumps({part: small[part] for part in ("nodes", "edges")}, separators=(",", ":")))
    return saved(n - size + 1).is_success


def _connected(me, site, method, pieces):
    server = ScriptedServer(site, described("one"))
    connector = Connected(me, server.url)
    server.on[method] = pieces
    return connector


def _lists(me, site, **page):
    connector = _connected(me, site, "tools/list", lambda request: reply(answer(request, **page)))
    connector.refresh()
    return not connector.state["error"]


@case("Tools that a server lists")
def _(n, me, site, **_):
    return _lists(me, site, tools=[described(f"t{at}") for at in range(n)])


@case("A server's list, over all its pages")
def _(n, me, site, **_):
    def page(request):
        if "cursor" not in request.json["params"]:
            return reply(answer(request, **first))
        return reply(answer(request, tools=[], a="a" * (n - len(wire.dumps(first)) - len('{"tools":[],"a":""}'))))

    first = {"tools": [], "nextCursor": "a" * 1000}
    connector = _connected(me, site, "tools/list", page)
    connector.refresh()
    return not connector.state["error"]


@case("A server's own requests in one call")
def _(n, me, site, **_):
    server = ScriptedServer(site, described("one"))
    connector, usual = Connected(me, server.url), site.routes[path := urlsplit(server.url).path]
    pings = [{"jsonrpc": "2.0", "id": f"p{at}", "method": "ping"} for at in range(n)]
    server.on["tools/call"] = lambda request: events(*pings, answer(request, content=[]))
    site.routes[path] = lambda request: usual(request) if "method" in request.json else reply(status=202)
    return connector.run("one").is_success


@case("A server's answer")
def _(n, me, site, **_):
    def padded(request):
        return reply(json.dumps(answer(request, content=[])).ljust(n), headers={"Content-Type": "application/json"})

    return _connected(me, site, "tools/call", padded).run("one").is_success


@case("Depth of a server's answer")
def _(n, me, site, **_):
    deep = lambda request: reply(answer(request, content=[], structuredContent=nested(n - 2)))  # noqa: E731
    return _connected(me, site, "tools/call", deep).run("one").is_success


@case("Rounds of one call")
def _(n, me, site, **_):
    results = [{"resultType": "input_required", "requestState": "a"}] * (n - 1) + [{"content": []}]
    return (
        _connected(me, site, "tools/call", lambda asked: reply(answer(asked, **results.pop(0)))).run("one").is_success
    )


@pytest.mark.parametrize("what", CASES)
def test_the_limit_gets_through_and_one_more_does_not(fiko, me, site, ollama, what):
    world = {"fiko": fiko, "me": me, "site": site, "ollama": ollama}
    assert [CASES[what](limit(what) + more, **world) for more in (0, 1)] == [True, False]
