import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from chalicelib.core import clock
from chalicelib.core.errors import RateLimited
from chalicelib.core.wire import Document
from chalicelib.system.limits import store


@dataclass(frozen=True)
class Limit:
    """At most `most` of something in a window of `seconds`, for each subject. 0 counts but never refuses."""

    what: str
    most: int
    seconds: float

    def spend(self, subject: str) -> str:
        """Count one, or refuse. Gives a stamp that changes with each window and each `restamp`."""
        counter = store.add(self._key(subject), self.seconds)
        if 0 < self.most < counter["count"]:
            raise self._refusal(counter)
        return str(counter["stamp"])

    def check(self, subject: str) -> None:
        """Refuse if nothing is left, without counting."""
        counter = store.read(self._key(subject))
        if counter and 0 < self.most <= counter["count"]:
            raise self._refusal(counter)

    def refund(self, subject: str) -> None:
        store.take_back(self._key(subject))

    def reset(self, subject: str) -> None:
        store.clear(self._key(subject))

    def restamp(self, subjects: list[str]) -> None:
        store.restamp([self._key(subject) for subject in subjects])

    def _key(self, subject: str) -> str:
        return f"{self.what}: {subject}"

    def _refusal(self, counter: Document) -> RateLimited:
        wait = max(1, math.ceil((counter["resetAt"] - clock.now()).total_seconds()))
        error = RateLimited(f"Too many {self.what}. Try again in {_in_words(wait)}.")
        error.headers["Retry-After"] = str(wait)
        return error


@contextmanager
def spending(*counts: tuple[Limit, str]) -> Iterator[None]:
    """Count one against each limit, for its subject. If one refuses, or the enclosed work fails, none is counted."""
    with ExitStack() as refunds:
        for limit, subject in counts:
            refunds.callback(limit.refund, subject)
            limit.spend(subject)
        yield
        refunds.pop_all()


def _in_words(seconds: int) -> str:
    """Rounded up, so that whoever waits that long is let in."""
    unit, size = ("hour", 3600) if seconds >= 7200 else ("minute", 60) if seconds >= 60 else ("second", 1)
    count = math.ceil(seconds / size)
    return f"{count} {unit}{'' if count == 1 else 's'}"
