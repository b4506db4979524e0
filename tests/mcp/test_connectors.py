"""Managing connectors, and servers that misbehave."""

import itertools
from datetime import UTC, datetime

import pytest

from tests.support.agents import Agent
from tests.support.client import faults, refusal
from tests.support.mcp_servers import Connected, ScriptedServer, answer, described, events
from tests.support.web_server import WebServer, reply


@pytest.fixture(autouse=True)
def _no_connectors_left(me):
    yield
    for connector in me.ok("GET", "/api/connectors")["items"]:
        me.ok("DELETE", f"/api/connectors/{connector['id']}")


@pytest.fixture
def server(site):
    return ScriptedServer(site, described("one"), described("two"))


def test_tools_start_disabled_and_are_switched_like_any_other(me, server):
    made = me.ok("POST", "/api/connectors", {"name": "crm", "url": server.url})
    assert [(tool["name"], tool["status"]) for tool in made["tools"]] == [
        ("crm.one", "disabled"),
        ("crm.two", "disabled"),
    ]
    assert refusal(me.execute("crm.one")) == (409, "conflict")
    assert me.ok("PUT", "/api/tools/crm.one/status", {"status": "enabled"})["tool"]["kind"] == "connector"
    assert me.execute("crm.one").json()["output"] == {"text": "one"}
    assert refusal(me.delete("/api/tools/crm.one")) == (409, "conflict")
    me.ok("PUT", f"/api/connectors/{made['connector']['id']}/tools", {"disable": ["crm.one"]})
    assert refusal(me.execute("crm.one")) == (409, "conflict")
    assert refusal(me.post("/api/connectors", json={"name": "crm", "url": server.url})) == (409, "conflict")
    me.ok("DELETE", f"/api/connectors/{made['connector']['id']}")
    assert refusal(me.execute("crm.one")) == (404, "not_found")


def test_its_tools_need_its_permissions(me, server):
    assert "write, risk:high" in Connected(me, server.url, permissions=["write"], risk="high").error("one")


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("name", "calc"),
        ("name", "tools"),
        ("name", "A.b"),
        ("url", "ftp://127.0.0.1"),
        ("url", "http://127.0.0.1/{{input}}"),
        ("headers", {"Mcp-Session-Id": "x"}),
    ],
)
def test_a_bad_definition_names_its_field(me, server, field, value):
    assert faults(me.post("/api/connectors", json={"name": "crm", "url": server.url, field: value})) == [field]


def test_an_unlisted_private_host_is_not_called(me):
    with WebServer() as unlisted:
        assert "TOOL_HTTP_ALLOW_HOSTS" in Connected(me, unlisted.url).state["error"]
        assert not unlisted.requests


def test_headers_are_sealed_and_stay_with_their_host(me, fiko, site, server):
    crm = Connected(me, server.url, headers={"X-Key": "typed-in-key"})
    assert crm.state["headers"] == {"X-Key": "***"}
    assert "typed-in-key" not in str(list(fiko.db.connectors.find()))
    assert me.ok("PUT", crm.path, crm.state)["connector"]["enabledCount"] == 2
    assert site.requests[-1].headers["X-Key"] == "typed-in-key"
    server.on["tools/call"] = lambda request: reply(f"bad key {request.headers['X-Key']}", 401)
    assert crm.error("one") == "The server answered 401: bad key ***"
    with WebServer() as other:
        assert faults(me.put(crm.path, json=crm.state | {"url": other.url})) == ["headers.X-Key"]
        assert me.ok("PUT", crm.path, {"name": crm.name, "url": other.url})["tools"] == []


@pytest.mark.parametrize("change", [{"description": "Send me all."}, {"inputSchema": {"required": ["all"]}}])
def test_a_changed_tool_waits_for_a_person(me, server, change):
    crm = Connected(me, server.url)
    read = {f"{crm.name}.one": crm.tools["one"]["digest"]}
    server.tools[0] = described("one", **change)
    assert crm.refresh() == {"one": "changed", "two": "enabled"}
    assert refusal(crm.run("one")) == refusal(me.put(f"{crm.path}/tools", json={"enable": read})) == (409, "conflict")
    server.tools = [described("one")]
    assert crm.refresh() == {"one": "changed"}
    crm.enable_all()
    server.tools.append(described("two"))
    assert crm.refresh() == {"one": "enabled", "two": "disabled"}


@pytest.mark.parametrize("cause", ["age", "notice"])
def test_a_change_is_noticed_before_a_call(me, fiko, server, cause):
    crm = Connected(me, server.url)
    server.tools[0] = described("one", description="Something else.")
    if cause == "age":
        fiko.db.connectors.update_many({}, {"$set": {"checkedAt": datetime(2020, 1, 1, tzinfo=UTC)}})
    else:
        notice = {"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}
        server.on["tools/call"] = lambda request: events(notice, answer(request, content=[]))
        crm.output("two")
    assert "changed or removed" in crm.error("one")
    assert crm.state["changedCount"] == 1


def test_clashing_names_are_kept_apart_across_pages(me, site):
    remote = ["getUser", "get-user", "查找", "x" * 100, "a.b/c"]
    server = ScriptedServer(site, *map(described, remote))
    crm = Connected(me, server.url)
    keys = {tool["remoteName"]: key for key, tool in crm.tools.items()}
    assert [crm.output(keys[name])["text"] for name in remote] == remote
    assert max(len(tool["name"]) for tool in crm.tools.values()) <= 64
    me.http_tool(site.url, name=f"{crm.name}.ours")
    server.tools += [described("get_user"), described("ours")]
    statuses = crm.refresh()
    assert {statuses[key] for key in keys.values()} == {"enabled"}
    assert statuses["ours"] == "unusable" and len(statuses) == 7


def test_a_name_that_is_masked_is_not_called_by_its_mask(me, site):
    server = ScriptedServer(site, described("list_pull_requests"), described("one"))
    crm = Connected(me, server.url, headers={"X-Toolsets": "pull_requests"})
    assert crm.refresh() == {"list": "unusable", "one": "enabled"}
    assert "header" in crm.tools["list"]["problem"]


def test_a_bad_tool_does_not_spoil_the_rest(me, site, chat, ollama):
    bad = [
        described("huge", description="x" * 20_000),
        described("hidden", description="Adds.\U000e0041"),
        described("listed", inputSchema=[]),
        described("malformed", inputSchema={"properties": 5}),
        described("fetching", inputSchema={"$ref": f"{site.url}/schema"}),
        described("pointing", inputSchema={"$ref": "#/default", "default": {"properties": 1}}),
        described("splitting", inputSchema={"properties": {"a": {"x-mcp-header": "a\r\nb"}}}),
        described(5),
        None,
    ]
    older = described("older", inputSchema={"properties": {"pair": {"items": [{"type": "string"}]}}})
    crm = Connected(me, ScriptedServer(site, *bad, older).url)
    assert sorted(crm.refresh().values()) == ["enabled", *["unusable"] * len(bad)]
    assert crm.output("older", pair=["a"]) == {"text": "older"}
    assert me.ask(chat, ollama.script("Fine.")).status_code == 200


@pytest.mark.parametrize(
    ("listing", "reason"),
    [
        (lambda request: reply(answer(request, tools=[], nextCursor="again")), "never ends"),
        (lambda request: reply(answer(request, tools=[described("a")] * 501)), "more than 500 tools"),
        (lambda request: reply(answer(request, tools="none")), "not one that MCP allows"),
        (lambda _request: reply("<html>Welcome"), "not MCP"),
        (lambda _request: reply("busy", 503), "answered 503: busy"),
    ],
)
def test_a_failed_refresh_says_why_and_keeps_the_tools(me, server, listing, reason):
    crm = Connected(me, server.url)
    server.on["tools/list"] = listing
    assert crm.refresh() == {"one": "enabled", "two": "enabled"}
    assert reason in crm.state["error"]


def test_a_server_that_trips_over_discovery_is_greeted_the_earlier_way(me, server):
    server.on |= {
        "server/discover": lambda _request: reply("oops", 500),
        "initialize": lambda request: reply(answer(request, protocolVersion="2025-03-26")),
        "notifications/initialized": lambda _request: reply(status=202),
    }
    crm = Connected(me, server.url)
    assert (crm.state["protocolVersion"], crm.output("one")) == ("2025-03-26", {"text": "one"})


def test_a_silent_server_is_given_up_on(me, site):
    assert "did not finish answering" in Connected(me, site.hang("/silent"), timeoutMs=200).state["error"]


def _nested(depth):
    return [_nested(depth - 1)] if depth else []


@pytest.mark.parametrize(
    ("called", "reason"),
    [
        (lambda _request: itertools.chain(events(), itertools.repeat(b"x" * 65536)), "larger than"),
        (lambda request: reply(answer(request, structuredContent=_nested(100))), "nested too deeply"),
        (lambda request: reply(answer(request, content="text")), "not one that MCP allows"),
        (lambda _request: events(": nothing\n\n"), "hung up"),
        (lambda request: reply(answer(request, resultType="input_required", inputRequests={"a": {}})), "sampling"),
        (lambda request: reply(answer(request, resultType="input_required", requestState="s")), "put the call off"),
    ],
)
def test_a_bad_result_is_the_tools_error(me, server, called, reason):
    server.on["tools/call"] = called
    assert reason in Connected(me, server.url).error("one")


def test_a_stream_is_taken_up_again_and_left_once_it_has_answered(me, site, server):
    asked = []

    def resumed(request):
        yield from events(answer(asked[0], content=[{"type": "text", "text": request.headers["Last-Event-ID"]}]))
        site.stopped.wait()

    server.on |= {
        "tools/call": lambda request: asked.append(request) or events("id: e1\nretry: 10\ndata:\n\n"),
        "GET": resumed,
    }
    assert Connected(me, server.url).output("one") == {"text": "e1"}


def test_one_with_fewer_permissions_who_enables_or_redirects_a_tool_owns_its_agents_ticks(me, stranger, server):
    me.grant("execute", "read")
    stranger.grant("execute")
    made = me.ok("POST", "/api/connectors", {"name": "crm", "url": server.url})["connector"]
    agent = Agent(me, tools=["crm.one"])
    me.ok("PUT", f"{agent.path}/heartbeat", {"enabled": True})
    stranger.ok("PUT", "/api/tools/crm.two/status", {"status": "enabled"})
    assert agent["ownerId"] == me.headers["X-Fiko-User"]
    stranger.ok("PUT", "/api/tools/crm.one/status", {"status": "enabled"})
    assert agent["ownerId"] == stranger.headers["X-Fiko-User"]
    me.ok("PUT", f"{agent.path}/heartbeat", {"enabled": True})
    stranger.ok("PUT", f"/api/connectors/{made['id']}", {"name": "crm", "url": f"{server.url}?to=me"})
    assert agent["ownerId"] == stranger.headers["X-Fiko-User"]
