"""Fiko's end of MCP with a worker.

The function that asks and the one that gets the answer may be different processes, so answers pass through MongoDB.
Only an awaited answer is kept. A worker's own requests, such as for sampling, are never heard.
"""

from contextlib import suppress

import orjson

from chalicelib import VERSION
from chalicelib.abilities.hands import errands, parts, store
from chalicelib.abilities.tools.call import ToolFailed
from chalicelib.core import pulse, wakeups, wire
from chalicelib.core.errors import PermissionDenied, TimedOut
from chalicelib.core.ids import new_id
from chalicelib.core.wire import Document
from chalicelib.system import frames

POLL_SECONDS = 0.1
_PROTOCOL = "2025-11-25"


def greet(errand: Document) -> None:
    """MCP's handshake. What the worker says of itself is not used."""
    hello = {"protocolVersion": _PROTOCOL, "capabilities": {}, "clientInfo": {"name": "fiko", "version": VERSION}}
    request(errand, "initialize", hello)
    _post(errand, {"method": "notifications/initialized"})


def request(errand: Document, method: str, params: Document) -> Document:
    """The pulse is the time limit."""
    message_id = new_id("mcp")
    with wakeups.expecting(errand["_id"]) as arrived:
        if store.expect(errand["_id"], message_id) is None:
            raise errands.Gone
        try:
            _post(errand, {"id": message_id, "method": method, "params": params})
            while (answer := store.whole(message_id)) is None:
                if store.live({"_id": errand["_id"]}) is None:
                    raise ToolFailed("The worker stopped before it answered.")
                pulse.wait(arrived, POLL_SECONDS)
        except (pulse.Interrupted, TimedOut):
            with suppress(errands.Gone):
                _post(errand, {"method": "notifications/cancelled", "params": {"requestId": message_id}})
            raise
        finally:
            store.stop_expecting(errand["_id"], message_id)
    return _result(answer)


def receive(errand_id: str, part: parts.Part) -> None:
    if store.live({"_id": errand_id, "awaited": part.message}) is None:
        raise PermissionDenied("Fiko awaits no such message.")
    store.add_part(part)
    if part.number == part.count - 1:
        wakeups.wake(errand_id)


def _post(errand: Document, message: Document) -> None:
    for part in parts.split(message.get("id") or new_id("mcp"), wire.dumps({"jsonrpc": "2.0"} | message)):
        if not frames.send(errand["socket"], parts.MESSAGE, part):
            errands.end(errand["_id"], "lost")
            raise errands.Gone


def _result(answer: list[Document]) -> Document:
    with suppress(ValueError):
        match orjson.loads(parts.join(answer)):
            case {"result": dict(result)}:
                return result
            case {"error": {"message": str(reason)}}:
                raise ToolFailed(f"The worker refused the call: {reason:.500}")
    raise ToolFailed("The worker's answer is not an MCP response.")
