"""Closing a connection waits until its client has taken what was written. For one that never reads, that is never."""

import time
from asyncio import WriteTransport
from collections.abc import Iterable

SECONDS = 30.0


class Stalls:
    def __init__(self) -> None:
        # For each connection with unsent bytes: how many, and when their number last fell.
        self._behind: dict[WriteTransport, tuple[int, float]] = {}

    def cut_off(self, transports: Iterable[WriteTransport]) -> None:
        """Those whose client has taken nothing for `SECONDS`. Call it often, on their loop."""
        now, before, self._behind = time.monotonic(), self._behind, {}
        for transport in transports:
            if unsent := transport.get_write_buffer_size():
                earlier, since = before.get(transport, (0, now))
                since = now if unsent < earlier else since
                self._behind[transport] = unsent, since
                if now - since > SECONDS:
                    transport.abort()
