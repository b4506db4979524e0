"""API Gateway's WebSocket API: it holds the sockets, calls the three routes, and takes posts for its clients."""

import asyncio
import hmac
import logging
import secrets
import threading
from contextlib import suppress

from chalice import Chalice

from chalicelib.adapters import sockets
from chalicelib.core.errors import BadRequest, FikoError
from chalicelib.core.ids import new_id
from chalicelib.core.wire import MAX_SOCKET_BYTES, Document
from chalicelib.system import failures, frames
from functions.framework.frames import refuse
from local.emulator import asgi, lambdas
from local.emulator.asgi import Receive, Send
from local.emulator.lambdas import Scope

log = logging.getLogger("fiko")

# A client that leaves this much unread is not reading, and is dropped before it fills the server's memory.
_MAX_BACKLOG_BYTES = 8 * 1024 * 1024
_POLICY_VIOLATION = 1008
_CLOSING_SECONDS = 1


class _Outbox:
    """Takes frames from any thread without making it wait, and writes them to one client in order."""

    def __init__(self) -> None:
        self.is_open = True
        self._loop = asyncio.get_running_loop()
        self._frames: asyncio.Queue[bytes | None] = asyncio.Queue()
        self._backlog, self._counting = 0, threading.Lock()
        self.given_up = asyncio.timeout(None)

    def put(self, data: bytes) -> bool:
        if self._count(len(data)) > _MAX_BACKLOG_BYTES:
            self.close()
        if self.is_open:
            self._loop.call_soon_threadsafe(self._frames.put_nowait, data)
        return self.is_open

    def close(self) -> None:
        if self.is_open:
            self.is_open = False
            self._loop.call_soon_threadsafe(self._begin_closing)

    def _begin_closing(self) -> None:
        self._frames.put_nowait(None)
        # A client that does not read never gets the closing frame either.
        with suppress(RuntimeError):  # The connection is not being read, so nothing waits.
            self.given_up.reschedule(self._loop.time() + _CLOSING_SECONDS)

    async def drain(self, send: Send) -> None:
        with suppress(OSError, RuntimeError):  # The client left first.
            while (data := await self._frames.get()) is not None:
                await send({"type": "websocket.send", "text": data.decode()})
                self._count(-len(data))
            await send({"type": "websocket.close", "code": _POLICY_VIOLATION})

    def _count(self, size: int) -> int:
        with self._counting:
            self._backlog += size
            return self._backlog


class SocketGateway:
    def __init__(self, app: Chalice, url: str) -> None:
        self._handlers = {key: lambdas.load(route.handler_string) for key, route in app.websocket_handlers.items()}
        self._outboxes: dict[str, _Outbox] = {}
        # Other processes learn this path from the database, and it is all that lets them post.
        self._path = f"/@gateway/{secrets.token_urlsafe(24)}"
        self._url = url + self._path
        sockets.host(self._url, self)

    def post(self, socket_id: str, data: bytes) -> bool:
        outbox = self._outboxes.get(socket_id)
        return outbox is not None and outbox.put(data)

    def is_open(self, socket_id: str) -> bool:
        outbox = self._outboxes.get(socket_id)
        return outbox is not None and outbox.is_open

    def close(self, socket_id: str) -> bool:
        was_open = self.is_open(socket_id)
        if outbox := self._outboxes.get(socket_id):
            outbox.close()
        return was_open

    def manage(self, scope: Scope, body: bytes) -> Document | None:
        """The connection API, for workers in other processes. None if the request is not for it."""
        path, marker, socket_id = scope["path"].partition("/@connections/")
        if not (marker and hmac.compare_digest(path.encode(), self._path.encode())):
            return None
        if scope["method"] == "POST":
            found = self.post(socket_id, body)
        else:
            found = self.close(socket_id) if scope["method"] == "DELETE" else self.is_open(socket_id)
        return {"statusCode": 200 if found else 410}

    async def serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        socket_id = new_id("conn")
        socket = {"connectionId": socket_id, "gatewayUrl": self._url}
        await receive()
        outbox = self._outboxes[socket_id] = _Outbox()
        result = await self._route(scope, "$connect", socket)
        if result["statusCode"] != 200:
            del self._outboxes[socket_id]
            await asgi.answer(send, result, "websocket.")
            return
        try:
            with suppress(OSError, TimeoutError):
                await send({"type": "websocket.accept"})
                writer = asyncio.create_task(outbox.drain(send))
                try:
                    async with outbox.given_up:
                        await self._read(scope, socket, receive)
                finally:
                    writer.cancel()
        finally:
            del self._outboxes[socket_id]
            await self._route(scope, "$disconnect", socket)

    async def _read(self, scope: Scope, socket: dict[str, str], receive: Receive) -> None:
        """One frame at a time, which also holds back a client that floods."""
        while (message := await receive())["type"] == "websocket.receive":
            text = message.get("text")
            if text is None:
                await _refuse(socket, "", BadRequest("Send JSON as a text frame, not a binary one."))
            elif len(text.encode()) > MAX_SOCKET_BYTES:
                await _refuse(socket, text, sockets.too_large())
            else:
                await self._route(scope, "$default", socket, text)

    async def _route(self, scope: Scope, route: str, socket: dict[str, str], body: str | None = None) -> Document:
        try:
            result: Document = await asgi.invoke(
                self._handlers[route], lambdas.socket_event(scope, route, socket, body)
            )
        except Exception as error:
            cause: FikoError = failures.explain(error)
            log.warning("%s failed: %s", route, cause)
            return asgi.failure(cause)
        return result


async def _refuse(socket: dict[str, str], text: str, error: FikoError) -> None:
    await asyncio.to_thread(refuse, frames.sender_of(socket), text, lambdas.now(), error)
