import asyncio
import json
import re
import time

import httpx2
import mcp
import pytest
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import MCPError

from tests.support.client import Client
from tests.support.mcp_servers import Connected, ScriptedServer, answer, described
from tests.support.scripted_ollama import Hold
from tests.support.web_server import reply
from tests.support.workflows import chain, ended, save, text

KEY = "a shared key that is long enough"
META = "io.modelcontextprotocol/"


@pytest.fixture(scope="module")
def fiko(make_shared_fiko):
    return make_shared_fiko(
        FIKO_USERS_ENABLED="true",
        FIKO_API_KEY=KEY,
        FIKO_REGISTRATION="open",
        TOOL_HTTP_ALLOW_PRIVATE="true",
    ).start()


@pytest.fixture
def me(fiko):
    with Client.registered(fiko) as client:
        yield client


def official(fiko, token, mode, work):
    async def connect():
        async with (
            httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, trust_env=False, timeout=30) as http,
            mcp.Client(streamable_http_client(f"{fiko.url}/mcp", http_client=http), mode=mode) as client,
        ):
            await work(client)

    asyncio.run(connect())


def message(method, **params):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


def call(client, name, **arguments):
    return client.ok("POST", "/mcp", message("tools/call", name=name, arguments=arguments))["result"]


def names(client):
    return [tool["name"] for tool in client.ok("POST", "/mcp", message("tools/list"))["result"]["tools"]]


@pytest.mark.parametrize(("mode", "version"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
def test_the_official_client_calculates_searches_and_runs_a_workflow(fiko, me, mode, version):
    save(me, chain(text("Hello, {{input}}!")), name="Günaydın de")
    me.remember("My cat is called Pamuk")
    me.document("The office closes at six.", title="Hours")

    async def work(client):
        assert client.protocol_version == version
        listed = [tool.name for tool in (await client.list_tools()).tools]
        assert all(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name) for name in listed)
        for name in ("calc-eval", "calc.eval"):
            assert "42" in (await client.call_tool(name, {"expression": "6*7"})).content[0].text
        [workflow] = [name for name in listed if name.startswith("workflow_gunaydin_de_")]
        assert (await client.call_tool(workflow, {"input": "Ada"})).structured_content["output"] == "Hello, Ada!"
        assert "Pamuk" in (await client.call_tool("memory-search", {"query": "cat Pamuk"})).content[0].text
        assert "six" in (await client.call_tool("knowledge-search", {"query": "office closes"})).content[0].text
        mistake = await client.call_tool("calc-eval", {})
        assert mistake.is_error and "expression" in mistake.content[0].text
        with pytest.raises(MCPError, match="no tool"):
            await client.call_tool("no-such", {})

    official(fiko, me.ok("POST", "/api/keys", {"name": "mcp"})["token"], mode, work)
    records = me.ok("GET", "/api/audit")["items"]
    assert {each["meta"]["via"] for each in records if each["action"] == "tool.execute"} == {"mcp"}
    assert "workflow.run" in {each["action"] for each in records}


def test_only_what_the_caller_may_run_is_listed_or_run(fiko, me):
    save(me, chain())
    [workflow] = [name for name in names(me) if name.startswith("workflow_test_")]
    run = call(me, workflow)["structuredContent"]["runId"]
    assert "memory-forget" not in names(me)
    assert "permissions that you lack: write" in call(me, "memory-forget", id="x")["content"][0]["text"]
    with Client.registered(fiko) as other:
        assert workflow not in names(other)
        assert other.ok("POST", "/mcp", message("tools/call", name=workflow))["error"]["code"] == -32602
        assert call(other, "workflow_result", runId=run)["content"][0]["text"] == "There is no such run."


def test_a_slow_workflow_gives_its_run_to_ask_again_or_cancel(make_fiko, ollama):
    me = Client.as_somebody(make_fiko(TOOL_MAX_WAIT="2s").start())
    save(me, chain(("llm", {"prompt": "{{input}}"})))
    workflow, hold = names(me)[-1], Hold()
    first = call(me, workflow, input=ollama.script(hold, "at last"))["structuredContent"]
    assert first["status"] == "running" and "workflow_result" in first["next"]
    hold.set()
    ended(me, first["runId"])
    assert call(me, "workflow_result", runId=first["runId"])["structuredContent"]["output"] == "at last"
    second = call(me, workflow, input=ollama.script(Hold()))["structuredContent"]["runId"]
    assert call(me, "workflow_cancel", runId=second)["structuredContent"]["status"] == "cancelled"
    assert call(me, "workflow_result", runId=second)["isError"]


def test_who_is_let_in(fiko, me):
    ping = message("ping")
    with Client(fiko) as nobody, Client.bearing(fiko, KEY) as keyed, Client.bearing(fiko, KEY + "x") as wrong:
        assert [each.post("/mcp", json=ping).status_code for each in (nobody, keyed, wrong)] == [401, 200, 401]
        assert keyed.get("/api/tools").status_code == 401
    assert me.post("/mcp", json=ping, headers={"Origin": "https://other.example"}).status_code == 403


def test_there_are_no_sessions_or_streams(me):
    for method in ("GET", "DELETE"):
        refused = me.request(method, "/mcp")
        assert (refused.status_code, refused.headers["Allow"]) == (405, "POST")
    for body in ({"method": "notifications/initialized"}, {"id": 1, "result": {}}):
        accepted = me.post("/mcp", json={"jsonrpc": "2.0"} | body)
        assert (accepted.status_code, accepted.content) == (202, b"")
    for asked, agreed in [("2025-03-26", "2025-03-26"), ("2024-11-05", "2024-11-05"), ("2099-01-01", "2025-11-25")]:
        response = me.post("/mcp", json=message("initialize", protocolVersion=asked))
        assert response.json()["result"]["protocolVersion"] == agreed and "Mcp-Session-Id" not in response.headers
    batch = [message("ping"), {"jsonrpc": "2.0", "method": "notifications/initialized"}, message("nothing")]
    assert [each.get("error", {}).get("code") for each in me.ok("POST", "/mcp", batch)] == [None, -32601]


def test_a_batch_keeps_the_answers_that_fit(me, site):
    server = ScriptedServer(site, described("big"))
    server.on["tools/call"] = lambda request: reply(answer(request, content=[{"type": "text", "text": "x" * 10**6}]))
    big = message("tools/call", name=f"{Connected(me, server.url).name}-big")
    first, *_, last, small = me.ok("POST", "/mcp", [*(big | {"id": n} for n in range(4)), message("ping")])
    assert len(first["result"]["structuredContent"]["text"]) == 10**6
    assert last["id"] == 3 and "does not fit" in last["error"]["message"] and small["result"] == {}


@pytest.mark.parametrize(("is_revoked", "status"), [(False, 200), (True, 401)])
def test_a_slow_calls_result_is_withheld_only_from_a_revoked_key(make_fiko, site, is_revoked, status):
    fiko = make_fiko(FIKO_USERS_ENABLED="true", TOOL_HTTP_ALLOW_HOSTS=site.address, FIKO_RATE_LIMIT=30).start()
    server = ScriptedServer(site, described("slow"))
    with Client.registered(fiko) as me:
        name, made = Connected(me, server.url).name, me.ok("POST", "/api/keys", {"name": "mcp"})

        def slow(request):
            time.sleep(1)
            if is_revoked:
                me.ok("DELETE", f"/api/keys/{made['key']['id']}")
            while not is_revoked and keyed.post("/mcp", json=message("ping")).status_code != 429:
                pass
            return reply(answer(request, content=[]))

        server.on["tools/call"] = slow
        with Client.bearing(fiko, made["token"]) as keyed:
            assert keyed.post("/mcp", json=message("tools/call", name=f"{name}-slow")).status_code == status


def test_bad_messages_get_the_protocols_errors(me):
    def outcome(body, version=None, method=None):
        headers = {
            name: value for name, value in {"MCP-Protocol-Version": version, "Mcp-Method": method}.items() if value
        }
        response = me.post("/mcp", content=body if isinstance(body, str) else json.dumps(body), headers=headers)
        return response.status_code, response.json()["error"]["code"]

    def current(method, version="2026-07-28", **params):
        return message(method, _meta={f"{META}protocolVersion": version, f"{META}clientCapabilities": {}}, **params)

    assert outcome("{") == (400, -32700)
    for body in ([], 5, {"id": 1, "method": "ping"}, message("ping") | {"id": None}, message("ping") | {"params": 1}):
        assert outcome(body) == (400, -32600)
    assert outcome([message("ping")], "2025-06-18") == (400, -32600)
    assert outcome(message("tools/list", cursor="x")) == outcome(message("tools/call")) == (200, -32602)
    assert outcome(message("ping"), "1999-01-01") == (400, -32022)
    assert outcome(message("tools/list"), "2026-07-28") == (400, -32602)
    assert outcome(current("tools/list", "2099-01-01"), "2099-01-01", "tools/list") == (400, -32022)
    assert outcome(current("tools/list"), "2026-07-28", "ping") == (400, -32020)
    assert outcome(current("tools/call", name="fiko-now"), "2026-07-28", "tools/call") == (400, -32020)
    assert outcome(current("prompts/list"), "2026-07-28", "prompts/list") == (404, -32601)


def test_one_fiko_can_be_anothers_connector(fiko, me):
    with Client.registered(fiko) as other:
        connector = Connected(other, f"{fiko.url}/mcp", headers={"Authorization": f"Bearer {me.token}"})
        assert {tool["status"] for tool in connector.tools.values()} == {"enabled"}
        assert "42" in call(other, f"{connector.name}-calc_eval", expression="6*7")["content"][0]["text"]
