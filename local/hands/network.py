"""The browser's only way out.

Chromium is started unable to reach any host. Each request of any of its pages, frames and workers is paused, made here
through the address guard, and answered. So what is not caught fails, and the worker needs no listening proxy.
"""

import asyncio
import base64
import time
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from urllib.parse import urlsplit

from playwright.async_api import CDPSession, Error, WebSocketRoute
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import WebSocketException
from websockets.typing import Origin as PageOrigin
from websockets.typing import Subprotocol

from chalicelib.adapters import guarded_http, guarded_socket, http
from chalicelib.adapters.address_guard import BadUrl, Origin, Reach, Refused
from chalicelib.core.wire import Document

CUT_OFF = [
    # The rule covers addresses in numbers too.
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--disable-quic",
    # WebRTC's UDP asks no resolver. Chrome and its headless shell each have a name for the switch.
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
]
MAX_RESPONSE_BYTES = 25 * 1024 * 1024
# The header of a page that stands in for one that could not be fetched.
FAILED = "x-fiko-failed"

_SECONDS, _AT_ONCE, _MAX_SOCKETS, _REMEMBERED = 30, 24, 32, 5
_QUIET_SECONDS = 0.25
# They describe one connection, or bytes that are decoded on the way.
_NOT_PASSED = {"accept-encoding", "connection", "content-encoding", "content-length", "host", "transfer-encoding"}


class Network:
    def __init__(self, reach: Reach) -> None:
        self._reach, self._threads = reach, ThreadPoolExecutor(_AT_ONCE)
        self._busy, self._last_at = 0, 0.0
        self._sockets: set[asyncio.Task[None]] = set()
        self._failures: deque[str] = deque(maxlen=_REMEMBERED)

    async def serve(self, session: CDPSession) -> None:
        """On the browser's own session, which unlike a page's sees redirects, popups and service workers."""
        session.on("Fetch.requestPaused", partial(self._answer, session))
        await session.send("Fetch.enable")

    def take_failures(self) -> list[str]:
        """Why the latest requests failed, since this was last asked."""
        failures = list(self._failures)
        self._failures.clear()
        return failures

    async def quiet(self, seconds: float) -> None:
        """Until no request has been under way for a moment, or the time is up."""
        began = time.monotonic()
        while (now := time.monotonic()) < began + seconds:
            if not self._busy and now - max(began, self._last_at) >= _QUIET_SECONDS:
                return
            await asyncio.sleep(0.05)

    async def relay(self, page_url: Callable[[], str], route: WebSocketRoute) -> None:
        """A page's WebSocket, which the page sees as open once this returns."""
        opened = asyncio.Event()
        page = urlsplit(page_url())
        # The address may hold a password, which is not for the socket's server.
        origin = f"{page.scheme}://{page.netloc.rpartition('@')[2]}" if page.netloc else "null"
        carrying = asyncio.create_task(self._carry(route, origin, opened))
        self._sockets.add(carrying)
        carrying.add_done_callback(self._sockets.discard)
        carrying.add_done_callback(lambda _task: opened.set())
        await opened.wait()

    async def _carry(self, route: WebSocketRoute, page: str, opened: asyncio.Event) -> None:
        """It gets no cookies, since the frame that opened it is not known."""
        url, protocols = "http" + route.url.removeprefix("ws"), list(map(Subprotocol, route.protocols)) or None
        try:
            if len(self._sockets) > _MAX_SOCKETS:
                raise ValueError(f"The browser may have {_MAX_SOCKETS} WebSockets open.")
            # The library adds TLS itself. Given a socket, it looks up no name and follows no redirect.
            plain = partial(guarded_socket.connect, Origin.of(url)._replace(scheme="http"), self._reach)
            sock = await asyncio.get_running_loop().run_in_executor(self._threads, plain)
            async with connect(
                route.url, sock=sock, origin=PageOrigin(page), subprotocols=protocols, max_size=MAX_RESPONSE_BYTES
            ) as server:
                route.on_message(partial(_forward, server))
                route.on_close(lambda _code, _reason: asyncio.create_task(server.close()))
                opened.set()
                async for message in server:
                    route.send(message)
        except (Refused, http.Unreachable, OSError, ValueError, WebSocketException) as error:
            self._note(url, error)
        with suppress(Error):
            await route.close()

    async def _answer(self, session: CDPSession, paused: Document) -> None:
        self._busy += 1
        try:
            reply = await asyncio.get_running_loop().run_in_executor(self._threads, self._fetch, paused["request"])
            method = "Fetch.fulfillRequest"
        except Exception as error:  # Whatever the cause, a request that is not answered would hang its page.
            reason = self._note(paused["request"]["url"], error)
            method, reply = "Fetch.failRequest", {"errorReason": "Failed"}
            if paused["resourceType"] == "Document":
                # Chromium's own error page would not give the reason.
                headers = {"Content-Type": "text/plain; charset=utf-8", FAILED: "true"}
                method, reply = "Fetch.fulfillRequest", _response(502, headers, reason.encode())
        with suppress(Error):  # The page no longer wants it.
            await session.send(method, {"requestId": paused["requestId"]} | reply)
        self._busy, self._last_at = self._busy - 1, time.monotonic()

    def _fetch(self, request: Document) -> Document:
        entries = request.get("postDataEntries", [])
        if request.get("hasPostData") and not (entries and all("bytes" in entry for entry in entries)):
            raise ValueError("The browser cannot upload files or streams.")
        reply = guarded_http.request(
            request["method"],
            request["url"],
            reach=self._reach,
            max_bytes=MAX_RESPONSE_BYTES,
            seconds=_SECONDS,
            headers={name: value for name, value in request["headers"].items() if name.lower() not in _NOT_PASSED},
            body=b"".join(base64.b64decode(entry["bytes"]) for entry in entries) or None,
            # Chromium follows a redirect itself, with its own rules for cookies, and that request comes here too.
            follows_redirects=False,
        )
        if reply.truncated:
            raise ValueError(f"A response may have {MAX_RESPONSE_BYTES} bytes.")
        return _response(reply.status, reply.headers, reply.body)

    def _note(self, url: str, error: Exception) -> str:
        if isinstance(error, Refused):
            reason = f"{Origin.of(url).authority} is not a public address. To allow it, add it to HANDS_ALLOW_HOSTS."
        else:
            reason = f"An address was refused: {error}." if isinstance(error, BadUrl) else str(error)[:300]
        if reason not in self._failures:
            self._failures.append(reason)
        return reason


def _response(status: int, headers: Mapping[str, str], body: bytes) -> Document:
    lines = (f"{name}: {value}" for name, value in headers.items() if name.lower() not in _NOT_PASSED)
    return {
        "responseCode": status,
        # Without one, Chromium refuses a status that it does not know.
        "responsePhrase": "Relayed",
        "binaryResponseHeaders": base64.b64encode("\0".join(lines).encode("latin-1")).decode(),
        "body": base64.b64encode(body).decode(),
    }


def _forward(server: ClientConnection, message: str | bytes) -> "asyncio.Task[None]":
    """Tasks start in the order of their making, which keeps the messages in order."""

    async def send() -> None:
        with suppress(WebSocketException):
            await server.send(message)

    return asyncio.create_task(send())
