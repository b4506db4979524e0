"""The test plays the worker, and says things that a real one would not."""

import base64
import hmac
import json
import random
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import jwt
import pytest

from chalicelib.abilities.hands import parts
from chalicelib.core.ids import new_id
from tests.support.client import Client
from tests.support.hands import PERMITTED, Handy
from tests.support.scripted_ollama import calls

KEY = "the key of this test"
PNG = b"\x89PNG\r\n\x1a\n" + random.Random(1).randbytes(500_000)
GRANT = ["hands.read", "hands.screenshot"]


@pytest.fixture(scope="module")
def fiko(make_shared_fiko):
    return make_shared_fiko(**PERMITTED, FIKO_SECRET_KEY=KEY, FIKO_API_KEY="key").start()


@pytest.fixture
def me(fiko):
    return Client(fiko, {"X-Fiko-Auth": "key", "X-Fiko-User": "ada"})


@pytest.fixture
def agent(fiko, me, ollama):
    return Handy(fiko, me, ollama, GRANT)


def token_for(fiko, agent, seconds=60):
    now, errand = datetime.now(UTC), new_id("errand")
    whose = {"_id": errand, "teamId": "team_default", "userId": "ada", "agentId": agent.id, "slot": errand}
    times = {"startedAt": now, "usedAt": now, "expiresAt": now + timedelta(hours=1)}
    fiko.db.errands.insert_one(whose | times | {"state": "ready", "tools": GRANT, "awaited": []})
    claims = {"sub": errand, "aud": "worker", "exp": now + timedelta(seconds=seconds)}
    return jwt.encode(claims, hmac.digest(KEY.encode(), b"signing", "sha256"))


@pytest.fixture
def worker(fiko, agent):
    with Client.bearing(fiko, token_for(fiko, agent)).socket() as socket:
        socket.send(parts.READY)
        socket.send("ping")
        socket.until("pong")
        yield socket


def heard(worker):
    return json.loads(parts.join([worker.until(parts.MESSAGE)[-1]["payload"]]))


def answering(agent, worker, tool, answer):
    with ThreadPoolExecutor() as pool:
        told = pool.submit(agent.do, tool)
        for part in reversed(parts.split(heard(worker)["id"], json.dumps(answer).encode())):
            worker.send(parts.MESSAGE, **part)
        return told.result()


def picture(data):
    image = {"type": "image", "mimeType": "image/png", "data": base64.b64encode(data).decode()}
    return {"result": {"content": [image], "structuredContent": {}}}


def test_a_token_opens_one_socket_soon_and_nothing_else(fiko, me, ollama, agent):
    holder = Client.bearing(fiko, token_for(fiko, agent))
    assert holder.get("/api/conversations").status_code == 401
    assert holder.handshake(origin=fiko.url) == 403
    assert [holder.handshake(), holder.handshake()] == [101, 401]
    assert Client.bearing(fiko, token_for(fiko, Handy(fiko, me, ollama), seconds=-1)).handshake() == 401


def test_a_worker_may_only_answer_and_only_a_worker_may(me, agent, worker):
    part = parts.split("unasked", b'{"method": "sampling/createMessage"}')[0]
    worker.send("text.message", agent.thread, text="hello")
    worker.send(parts.MESSAGE, **part)
    worker.send(parts.MESSAGE, **part | {"number": 1})
    codes = [worker.until("error")[-1]["payload"]["code"] for _ in range(3)]
    assert codes == ["permission_denied", "permission_denied", "bad_request"]
    with me.socket() as member:
        member.send(parts.READY)
        assert member.until("error")[-1]["payload"]["code"] == "permission_denied"
    agent.release()
    assert worker.is_closed_soon()


def test_a_large_picture_becomes_a_file_of_that_person(fiko, me, agent, worker):
    told = answering(agent, worker, "screenshot", picture(PNG))
    path = json.loads(told)["screenshot"]
    assert len(told) < 200
    fetched = me.get(path)
    assert (fetched.content, fetched.headers["Content-Type"]) == (PNG, "image/png")
    other = Client(fiko, {"X-Fiko-Auth": "key", "X-Fiko-User": "bob"})
    assert [other.get(path).status_code, other.delete(path).status_code] == [404, 404]
    assert other.ok("GET", f"{agent.path}/hands")["screenshots"] == []
    me.ok("DELETE", agent.path, params={"confirm": agent["name"]})
    assert me.get(path).status_code == 404


@pytest.mark.parametrize(
    ("tool", "answer", "complaint"),
    [
        ("screenshot", picture(b"<script>"), "not a PNG"),
        ("read", ["nonsense"], "not an MCP response"),
        ("read", {"result": {"content": []}}, "not an object"),
        ("read", {"error": {"code": -32603, "message": "broken"}}, "refused the call: broken"),
    ],
)
def test_a_bad_answer_is_the_error_of_that_call(agent, worker, tool, answer, complaint):
    assert complaint in answering(agent, worker, tool, answer)


def test_a_cancelled_turn_cancels_the_call(me, ollama, agent, worker):
    with me.socket() as socket:
        socket.send("text.message", agent.thread, text=ollama.rounds([calls(("hands.read", {}))], ["ok"]))
        asked = heard(worker)
    assert heard(worker)["params"] == {"requestId": asked["id"]}


def test_a_worker_that_leaves_fails_the_call_at_once(agent, worker):
    with ThreadPoolExecutor() as pool:
        told = pool.submit(agent.do, "read")
        heard(worker)
        worker.raw.close()
        assert "stopped before it answered" in told.result(10)
