"""Wake a thread of this process early. Every waiter also polls MongoDB, so a missed wake-up costs only time."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

_waiting: dict[str, set[threading.Event]] = {}
_changing = threading.Lock()
_is_alone = False
_ALONE_SECONDS = 1.0


@contextmanager
def expecting(key: str) -> Iterator[threading.Event]:
    event = threading.Event()
    with _changing:
        _waiting.setdefault(key, set()).add(event)
    try:
        yield event
    finally:
        with _changing:
            _waiting[key].remove(event)
            if not _waiting[key]:
                del _waiting[key]


def wake(key: str) -> None:
    with _changing:
        for event in _waiting.get(key, ()):
            event.set()


def serve_alone() -> None:
    """For a process whose database no other serves from, so that all that its clients do here wakes its waiters."""
    global _is_alone
    _is_alone = True


def polling(seconds: float) -> float:
    """How often a waiter has to look. Alone, that is only for what a command does to the database."""
    return _ALONE_SECONDS if _is_alone else seconds
