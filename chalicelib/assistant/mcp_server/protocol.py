"""MCP's Streamable HTTP without sessions or streams: a message comes in, and its answer goes out as JSON."""

import time
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal

import orjson
from pydantic import Field

from chalicelib.assistant.mcp_server import service
from chalicelib.core import mcp_wire, wire
from chalicelib.core.caller import Caller
from chalicelib.core.errors import BadRequest, NotFound
from chalicelib.core.mcp_wire import CURRENT, META, WITH_HANDSHAKE
from chalicelib.core.wire import WAIT_SECONDS, Document, Input

MAX_BATCH = 20

Answer = Document | list[Document]

_VERSIONS = [CURRENT, *WITH_HANDSHAKE]
# The last revision that has batches, and the one to assume when a client names none.
_BATCHING = "2025-03-26"
_ABOUT = {
    "capabilities": {"tools": {}},
    "instructions": "Fiko is the user's private assistant. It has their memories, documents, tools and workflows.",
}
_UNCACHED = {"ttlMs": 0, "cacheScope": "private"}
_COMPLETE = {"resultType": "complete", "_meta": {f"{META}serverInfo": mcp_wire.FIKO}}


class RpcMessage(Input):
    jsonrpc: Literal["2.0"]
    id: int | str | None = None
    method: str = Field(max_length=200)
    params: Document | None = None


class _Refused(Exception):
    def __init__(self, status: int, code: int, message: str, data: Document | None = None) -> None:
        self.status, self.detail = status, (code, message, data)


def answer(caller: Caller, headers: Mapping[str, str], body: bytes) -> tuple[int, Answer | None]:
    """An HTTP status, and what to send with it."""
    deadline = time.monotonic() + WAIT_SECONDS
    try:
        given = orjson.loads(body)
    except orjson.JSONDecodeError as error:
        return 400, mcp_wire.error(None, mcp_wire.PARSE_ERROR, f"The body is not JSON: {error}")
    if not isinstance(given, list):
        return _one(caller, headers, given, deadline)
    if not 0 < len(given) <= MAX_BATCH or headers.get("mcp-protocol-version", _BATCHING) > _BATCHING:
        reason = f"A batch has 1 to {MAX_BATCH} messages, and revisions after {_BATCHING} have no batches."
        return 400, mcp_wire.error(None, mcp_wire.INVALID_REQUEST, reason)
    answers = list(_fitted(reply for each in given if (reply := _one(caller, headers, each, deadline)[1])))
    return (200, answers) if answers else (202, None)


def _fitted(answers: Iterable[Document]) -> Iterator[Document]:
    """A reply that is too large would lose all the answers, though their calls have run."""
    room = service.MAX_RESULT_BYTES
    for each in answers:
        if (size := len(wire.dumps(each))) <= room:
            room -= size
            yield each
        else:
            reason = f"It was carried out, but its answer of {size} bytes does not fit in the batch's reply."
            yield mcp_wire.error(each["id"], mcp_wire.INTERNAL_ERROR, reason)


def _one(caller: Caller, headers: Mapping[str, str], given: object, deadline: float) -> tuple[int, Document | None]:
    if not isinstance(given, dict):
        return 400, mcp_wire.error(None, mcp_wire.INVALID_REQUEST, "A message is a JSON object.")
    if "method" not in given and given.keys() & {"result", "error"}:
        return 202, None  # Fiko asks nothing, so nothing waits for an answer.
    try:
        message = wire.parse(RpcMessage, given)
    except BadRequest as error:
        return 400, mcp_wire.error(None, mcp_wire.INVALID_REQUEST, str(error))
    if "id" not in given:
        return 202, None
    try:
        if message.id is None:
            raise _Refused(400, mcp_wire.INVALID_REQUEST, "A request's id is a string or a whole number.")
        is_current = _is_current(message, headers)
        value = _result(caller, message.method, message.params or {}, deadline, is_current=is_current)
    except _Refused as refusal:
        return refusal.status, mcp_wire.error(message.id, *refusal.detail)
    except (BadRequest, NotFound) as error:
        return 200, mcp_wire.error(message.id, mcp_wire.INVALID_PARAMS, str(error))
    return 200, mcp_wire.result(message.id, value | _COMPLETE if is_current else value)


def _is_current(message: RpcMessage, headers: Mapping[str, str]) -> bool:
    """Whether it is of the current revision, whose headers must say what the body says: a proxy may go by them."""
    params, version = message.params or {}, headers.get("mcp-protocol-version")
    meta = params["_meta"] if isinstance(params.get("_meta"), dict) else {}
    claimed = meta.get(f"{META}protocolVersion")
    if claimed is None and (version in (None, *WITH_HANDSHAKE) or message.method == "initialize"):
        return False
    if claimed is not None:
        mirrored = {"MCP-Protocol-Version": claimed, "Mcp-Method": message.method}
        if message.method == "tools/call" and "name" in params:
            mirrored["Mcp-Name"] = params["name"]
        for name, value in mirrored.items():
            if mcp_wire.from_header(headers.get(name.lower(), "")) != value:
                raise _Refused(400, mcp_wire.HEADER_MISMATCH, f"The {name} header must repeat what the body says.")
    if version != CURRENT:
        data = {"supported": _VERSIONS, "requested": version or ""}
        raise _Refused(400, mcp_wire.UNSUPPORTED_VERSION, "Fiko does not speak that revision of MCP.", data)
    if claimed is None or not isinstance(meta.get(f"{META}clientCapabilities"), dict):
        reason = f"params._meta needs {META}protocolVersion and {META}clientCapabilities."
        raise _Refused(400, mcp_wire.INVALID_PARAMS, reason)
    return True


def _result(caller: Caller, method: str, params: Document, deadline: float, *, is_current: bool) -> Document:
    match method, is_current:
        case "tools/call", _:
            return service.call(caller, wire.parse(service.ToolCall, params), deadline)
        case "tools/list", _:
            return service.listing(caller, wire.parse(service.Listing, params)) | (_UNCACHED if is_current else {})
        case "server/discover", True:
            return {"supportedVersions": _VERSIONS, **_ABOUT, **_UNCACHED}
        case "initialize", False:
            asked = params.get("protocolVersion")
            agreed = asked if asked in WITH_HANDSHAKE else WITH_HANDSHAKE[0]
            return {"protocolVersion": agreed, "serverInfo": mcp_wire.FIKO, **_ABOUT}
        case "ping", False:
            return {}
    # To an earlier client, 404 would mean that its session has ended.
    raise _Refused(404 if is_current else 200, mcp_wire.METHOD_NOT_FOUND, f"Fiko has no method {method}.")
