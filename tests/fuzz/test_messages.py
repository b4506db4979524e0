"""Socket frames and MCP messages, each a sound one with a part changed. `FUZZ_EXAMPLES` makes a run longer."""

import json
import os

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import app  # noqa: F401 (declares the frames)
from functions.framework.frames import FRAMES
from tests.fuzz.strategies import changed
from tests.support.channels import Channel
from tests.support.client import Client

pytestmark = pytest.mark.slow

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "200"))
SECONDS, MEMORY_BYTES = 10, 512 * 2**20
PAYLOADS = {
    "channel.history": {"cursor": "1"},
    "channel.open": {"previous": "a.b.c"},
    "conversation.cancel": {"reason": "user"},
    "conversation.regenerate": {"model": "", "detach": False},
    "conversation.subscribe": {"blocks": True},
    "hands.message": {"message": "a", "number": 0, "count": 1, "data": "e30="},
    "hands.ready": {},
    "ping": {},
    "text.message": {"text": "Hello", "detach": True, "blocks": True, "replaces": None, "model": None},
    "tts.mode": {"enabled": True},
    "tts.stop": {},
    "voice.audio": {"data": "AAAA", "seq": 0},
    "voice.start": {"mime": "audio/wav", "language": "en"},
    "voice.stop": {"chunks": 1, "discard": False},
    "workflow.subscribe": {"runId": "run_1"},
}
# None of these calls a server.
ARGUMENTS = {
    "calc.eval": {"expression": "x+1", "variables": {"x": 1}},
    "biz.vat": {"net": 100, "rate": 20},
    "biz.summary": {"rows": [{"a": 1, "b": "x"}], "field": "a", "groupBy": "b"},
    "date.add": {"date": "2026-01-31", "days": 1, "months": 1, "years": 1},
    "date.workdays": {"from": "2026-01-01", "to": "2026-02-01", "country": "TR", "holidays": ["2026-01-02"]},
    "unit.convert": {"value": 1, "from": "km/h", "to": "m/s"},
    "fiko.now": {"timezone": "UTC"},
    "fiko.echo": {"text": "a"},
    "memory.search": {"query": "a", "limit": 1},
}
CALLS = [("tools/call", {"name": name, "arguments": given}) for name, given in ARGUMENTS.items()]
CALLS += [("initialize", {"protocolVersion": "2025-03-26"}), ("tools/list", {"cursor": "0", "_meta": {}}), ("ping", {})]
MESSAGES = [{"jsonrpc": "2.0", "id": 1, "method": method, "params": params} for method, params in CALLS]


@pytest.fixture(scope="module")
def fiko(make_fenced_fiko):
    fiko = make_fenced_fiko()
    yield fiko
    assert "Traceback" not in fiko.output, fiko.output[fiko.output.index("Traceback") :][:4000]
    assert psutil.Process(fiko.process.pid).memory_info().rss < MEMORY_BYTES


@pytest.fixture(scope="module")
def me(fiko):
    with Client.registered(fiko) as client:
        yield client


def test_every_frame_has_a_sample():
    assert PAYLOADS.keys() == FRAMES.keys()


@pytest.mark.parametrize("sender", ["member", "visitor"])
def test_no_frame_breaks_a_socket(fiko, me, chat, sender):
    frames = [{"type": kind, "id": "a", "conversationId": chat, "payload": each} for kind, each in PAYLOADS.items()]
    texts = st.sampled_from(frames).flatmap(changed).map(json.dumps)
    with me.socket() if sender == "member" else Channel(me).visit() as socket:

        @settings(max_examples=EXAMPLES)
        @given(texts, st.sampled_from([None] * 9 + [-1]))
        def send(text, end):
            fiko.db.counters.delete_many({})  # A visitor's frames are rationed.
            socket.raw.send(text[:end])
            ping = socket.send("ping")
            while (frame := json.loads(socket.raw.recv(SECONDS))).get("replyTo") != ping:
                assert frame["type"] != "error" or frame["payload"]["code"] != "internal"
            assert frame["type"] == "pong"

        send()


@settings(max_examples=EXAMPLES * 2)
@given(st.sampled_from([*MESSAGES, MESSAGES[-3:]]).flatmap(changed))
def test_no_mcp_message_is_a_server_error(me, message):
    answer = me.post("/mcp", content=json.dumps(message), timeout=SECONDS)
    assert answer.status_code in (200, 202, 400), answer.text
