"""Work that must go on while a handler waits: renewing a lease, looking for a cancel, sending merged text.

Whatever blocks calls `beat()` and waits no longer than it says. A beat stops the work by raising. So a handler needs
no second thread, and nothing outlives it.
"""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Beat = Callable[[], float]
"""Does what is due, and returns the seconds until it is next needed."""

_beats: ContextVar[tuple[Beat, ...]] = ContextVar("beats", default=())


class Interrupted(Exception):
    """The work was told to stop. That is not a failure."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


class OutOfTime(Interrupted):
    """The function is about to be ended, by its time limit or because the server is stopping."""

    def __init__(self) -> None:
        super().__init__("server")


@contextmanager
def only(*beats: Beat) -> Iterator[None]:
    """Run with just these beats; with none, nothing interrupts."""
    token = _beats.set(beats)
    try:
        yield
    finally:
        _beats.reset(token)


@contextmanager
def during(*beats: Beat) -> Iterator[None]:
    with only(*_beats.get(), *beats):
        yield


def beat() -> float:
    beats = _beats.get()
    # A beat may wait on the network itself, and must not be entered again from there.
    token = _beats.set(())
    try:
        return max(0.001, min([each() for each in beats], default=math.inf))
    finally:
        _beats.reset(token)


def every(seconds: float, action: Callable[[], object], sooner: threading.Event | None = None) -> Beat:
    due = time.monotonic() + seconds

    def tick() -> float:
        nonlocal due
        # A little early will do: it saves a wake-up of its own.
        if time.monotonic() >= due - seconds / 10 or (sooner and sooner.is_set()):
            if sooner:
                sooner.clear()
            action()
            due = time.monotonic() + seconds
        return due - time.monotonic()

    return tick


def wait(event: threading.Event, seconds: float) -> None:
    """Until the event is set or the time is up. The event is left clear, for the next wait."""
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0 and not event.wait(min(left, beat())):
        pass
    event.clear()


def sleep(seconds: float) -> None:
    wait(threading.Event(), seconds)


def limit(seconds: float, late: Callable[[], Exception]) -> Beat:
    """Raises what `late` gives, once the time is up."""
    end = time.monotonic() + seconds

    def check() -> float:
        if (left := end - time.monotonic()) <= 0:
            raise late()
        return left

    return check
