"""Connectors to servers that are built on the official SDK."""

import pytest

from tests.support.client import faults, refusal
from tests.support.mcp_servers import Connected, SdkServer
from tests.support.scripted_ollama import calls

KINDS = {
    "current": {},
    "current, JSON": {"json_response": True},
    "sessions": {"is_earlier": True},
    "sessions, JSON": {"is_earlier": True, "json_response": True},
    "stateless": {"is_earlier": True, "stateless_http": True},
}


@pytest.fixture(scope="module")
def fiko(make_shared_fiko):
    return make_shared_fiko(TOOL_HTTP_ALLOW_PRIVATE="true").start()


@pytest.mark.parametrize("kind", KINDS)
def test_its_tools_run(me, kind):
    me.ok("PUT", "/api/secrets", {"values": {"SHOP": "sk-very-secret"}})
    with SdkServer(**KINDS[kind]) as server:
        shop = Connected(me, server.url, headers={"Authorization": "Bearer {{secret.SHOP}}", "X-Key": "typed-in-key"})
        version = "2026-07-28" if "current" in kind else "2025-11-25"
        assert shop.state.items() >= {"status": "ok", "server": "Shop 1.2", "protocolVersion": version}.items()
        assert shop.output("add_up", a=2, b=3) == {"data": {"result": 5}}
        assert shop.output("stock", region="İzmir") == {"data": {"region": "İzmir"}}
        assert shop.output("picture")["attachments"][0]["mimeType"] == "image/png"
        assert shop.output("header", name="authorization") == {"data": {"result": "Bearer ***"}}
        assert shop.output("header", name="x-key") == {"data": {"result": "***"}}
        assert "out of stock" in shop.error("fail")
        assert faults(shop.run("add_up", a="two")) == ["a", "b"]


@pytest.mark.parametrize("kind", ["current", "sessions"])
def test_a_turn_sees_progress_and_a_late_call_is_cancelled(me, socket, chat, ollama, kind):
    with SdkServer(**KINDS[kind]) as server:
        shop = Connected(me, server.url, timeoutMs=4000)
        frames = socket.turn(chat, ollama.rounds([calls((f"{shop.name}.slow", {"seconds": 0.05}))], ["Done."]))
        assert frames.all("tool.progress")[-1].items() >= {"step": "counting", "percent": 25}.items()
        assert frames.one("tool.result")["output"] == {"data": {"result": "counted"}}
        assert shop.run("slow", seconds=60).status_code == 504
        assert server.cancelled.wait(5)


def test_sampling_is_refused(me):
    with SdkServer(is_earlier=True) as server:
        assert "refused: Fiko offers no sampling" in Connected(me, server.url).output("sample")["data"]["result"]


def test_each_person_keeps_a_session_and_a_dead_server_comes_back(me, stranger):
    def session(client):
        return client.execute(f"{shop.name}.header", name="mcp-session-id").json()["output"]["data"]["result"]

    with SdkServer(is_earlier=True) as server:
        shop = Connected(me, server.url)
        assert "DELETE" in server.methods
        first = session(me)
        assert first == session(me) != session(stranger)
    assert "No connection" in shop.error("add_up", a=1, b=1)
    assert shop.state.items() >= {"status": "error", "enabledCount": len(shop.tools)}.items()
    with SdkServer(is_earlier=True, port=server.port):
        assert session(me) not in ("", first)
    assert shop.state["status"] == "ok"


def test_a_tool_that_the_server_removes_is_gone(me):
    with SdkServer() as server:
        shop = Connected(me, server.url)
        server.shop.remove_tool("fail")
        assert "fail" not in shop.refresh()
        assert refusal(shop.run("fail")) == (404, "not_found")
