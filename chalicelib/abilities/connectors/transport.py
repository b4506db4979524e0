"""One message to an MCP server over Streamable HTTP, and its answer, which comes as JSON or in a stream of events."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import orjson

from chalicelib.abilities.connectors.event_stream import EventStream
from chalicelib.abilities.tools import http_call
from chalicelib.abilities.tools.call import ToolFailed, ToolFault
from chalicelib.abilities.tools.http_masking import Masker, masked_json
from chalicelib.adapters.address_guard import Reach
from chalicelib.adapters.guarded_http import Listener, Reply, media_type
from chalicelib.core import mcp_wire, pulse, wire
from chalicelib.core.wire import Document

MAX_REPLY_BYTES = 2 * 1024 * 1024
SESSION = "Mcp-Session-Id"

_EVENTS = "text/event-stream"
_MAX_SERVER_REQUESTS = 20
_SHORTEST_PAUSE = 0.1


class Refusal(ToolFailed):
    """The server answered, with a JSON-RPC error or a 4xx."""

    def __init__(self, message: str, http_status: int) -> None:
        super().__init__(message)
        self.http_status = http_status


@dataclass(frozen=True, slots=True)
class Endpoint:
    url: str
    headers: dict[str, str]
    mask: Masker

    def send(
        self, method: str, headers: dict[str, str], message: Document | None = None, listen: Listener | None = None
    ) -> Reply:
        usual = {"Accept": f"application/json, {_EVENTS}"} | ({"Content-Type": "application/json"} if message else {})
        return http_call.send(
            method,
            self.url,
            reach=Reach.team(),
            max_bytes=MAX_REPLY_BYTES,
            headers=self.headers | usual | headers,
            body=wire.dumps(message) if message else None,
            mask=self.mask,
            listen=listen,
        )


class Exchange:
    def __init__(
        self, endpoint: Endpoint, headers: dict[str, str], request: Document, notified: Callable[[Document], None]
    ) -> None:
        self._endpoint, self._headers, self._request, self._notified = endpoint, headers, request, notified
        self._stream, self._server_requests = EventStream(), 0
        self._answer: Document | None = None
        self.session = headers.get(SESSION)

    def result(self) -> Document:
        """With its secrets masked."""
        reply = self._endpoint.send("POST", self._headers, self._request, self._listen)
        while self._answer is None and reply.media_type == _EVENTS and self._stream.last_id and not reply.truncated:
            # A server may hang up on a long call, for the client to come back.
            ended, self._stream = self._stream, EventStream()
            self._stream.last_id, self._stream.retry_seconds = ended.last_id, ended.retry_seconds
            pulse.sleep(max(ended.retry_seconds, _SHORTEST_PAUSE))
            reply = self._endpoint.send("GET", self._follow_up() | {"Last-Event-ID": ended.last_id}, None, self._listen)
            if reply.status >= 400:
                raise ToolFault(f"The server hung up before it answered, and refused to go on with {reply.status}.")
        if self._answer is None and reply.truncated:
            raise ToolFailed(f"The server's answer is larger than {MAX_REPLY_BYTES} bytes. Ask it for less.")
        if self._answer is None and reply.media_type != _EVENTS:
            self._take(reply.body)
        if self._answer and reply.status < 400 and isinstance(result := self._answer.get("result"), dict):
            return result
        raise self._failure(reply)

    def _listen(self, headers: Mapping[str, str], piece: bytes) -> bool:
        self.session = self.session or headers.get(SESSION)
        if media_type(headers.get("Content-Type", "")) == _EVENTS:
            for data in self._stream.feed(piece):
                self._take(data)
        return self._answer is not None

    def _take(self, data: bytes) -> None:
        try:
            message = orjson.loads(data)
        except orjson.JSONDecodeError:
            return
        if not isinstance(message, dict) or message.get("jsonrpc") != "2.0" or self._answer is not None:
            return
        if "method" in message and "id" in message:
            self._refuse(message)
        elif "method" in message:
            self._notified(self._masked(message, data))
        elif message.get("id") == self._request["id"] or "error" in message:
            self._answer = self._masked(message, data)

    def _masked(self, message: Document, data: bytes) -> Document:
        text, mask = data.decode(), self._endpoint.mask
        try:
            masked: Document = masked_json(message, None if mask(text) == text else mask)
        except ValueError as error:
            raise ToolFailed(f"The server's answer is {error}.") from None
        return masked

    def _refuse(self, asked: Document) -> None:
        """A server gets no use of Fiko's model, files or user. It is told so, or it would wait."""
        self._server_requests += 1
        if self._server_requests > _MAX_SERVER_REQUESTS or not isinstance(asked["id"], str | int):
            raise ToolFailed("The server sends requests of its own instead of answering.")
        reason = "Fiko offers no sampling, elicitation or roots."
        refusal = mcp_wire.error(asked["id"], mcp_wire.METHOD_NOT_FOUND, reason)
        answer = mcp_wire.result(asked["id"], {}) if asked["method"] == "ping" else refusal
        self._endpoint.send("POST", self._follow_up(), answer)

    def _follow_up(self) -> dict[str, str]:
        kept = {name: value for name, value in self._headers.items() if name == "MCP-Protocol-Version"}
        return kept | ({SESSION: self.session} if self.session else {})

    def _failure(self, reply: Reply) -> ToolFailed:
        error = (self._answer or {}).get("error")
        if isinstance(error, dict):
            detail = str(error.get("message"))
        elif reply.status >= 400:
            detail = self._endpoint.mask(reply.body.decode(errors="replace"))
        elif reply.media_type == _EVENTS and self._answer is None:
            return ToolFault("The server hung up before it answered.")
        else:
            return Refusal("The answer is not MCP. Check that the URL is a Streamable HTTP endpoint.", reply.status)
        detail = http_call.excerpt(detail)
        if reply.status < 400:
            return Refusal(f"The server refused: {detail}", reply.status)
        failure = http_call.failure(reply, "The server", detail)
        return failure if failure.retryable else Refusal(str(failure), reply.status)
