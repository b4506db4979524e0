"""Starts and stops the emulator's parts."""

import asyncio
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import uvicorn
from chalice import Chalice

from chalicelib.core.config import config
from chalicelib.core.errors import SetupError
from chalicelib.core.wire import MAX_HTTP_BYTES
from local.emulator import lambdas, schedule
from local.emulator.consumers import Consumers
from local.emulator.gateway import Gateway
from local.emulator.sqs import SqsConsumers
from local.emulator.stalls import Stalls


class _Server(uvicorn.Server):
    def __init__(self, settings: uvicorn.Config) -> None:
        super().__init__(settings)
        self._woken = asyncio.Event()

    async def main_loop(self) -> None:
        """Uvicorn's own wakes ten times a second, which keeps an idle laptop busy. A tick renews the Date header."""
        stalls = Stalls()
        while not await self.on_tick(0):
            stalls.cut_off([each.transport for each in self.server_state.connections])
            with suppress(TimeoutError):
                await asyncio.wait_for(self._woken.wait(), 2)

    def stop(self) -> None:
        self.should_exit = True
        if self.started:
            with suppress(RuntimeError):  # It has ended already.
                self.servers[0].get_loop().call_soon_threadsafe(self._woken.set)


@contextmanager
def gateway(app: Chalice, listener: socket.socket, url: str) -> Iterator[None]:
    """`url` is where other Fiko processes reach this one."""
    server = _Server(
        uvicorn.Config(
            Gateway(app, url),
            interface="asgi3",
            lifespan="off",
            ws="websockets-sansio",
            # Past the limit for a message, so that the sender is told `too_large` rather than cut off.
            ws_max_size=MAX_HTTP_BYTES,
            ws_per_message_deflate=False,
            # Uvicorn would log each socket's address, key included, and believe forwarding headers from loopback.
            log_config=None,
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=3,
        )
    )
    thread = threading.Thread(target=server.run, args=([listener],), name="gateway")
    thread.start()
    try:
        while not server.started:
            if not thread.is_alive():
                raise SetupError("The gateway did not start; the cause is above.")
            time.sleep(0.002)
        yield
    finally:
        server.stop()
        thread.join()


@contextmanager
def workers(app: Chalice, *, has_gateway: bool) -> Iterator[None]:
    prefix = config().fiko_queue_prefix
    # Beside a gateway, jobs wake their workers; alone, polling is all there is.
    consumers = SqsConsumers(app, prefix) if prefix else Consumers(app, poll_seconds=2 if has_gateway else 0.02)
    sweeper = threading.Thread(target=schedule.run, args=(app,), name="schedule")
    consumers.start()
    sweeper.start()
    try:
        yield
    finally:
        lambdas.stopping.set()
        consumers.stop()
        sweeper.join()
