"""One line for the model, shared by every process: turns before background work, and people by turns."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from enum import IntEnum

from chalicelib.core import leases, pulse, wakeups
from chalicelib.core.errors import TooManyAtOnce
from chalicelib.core.ids import new_id
from chalicelib.core.wire import Document
from chalicelib.system.models import provider, store

MAX_WAITING_PER_PERSON = 100
_POLL_SECONDS = 0.05


class Priority(IntEnum):
    TURN = 0
    BACKGROUND = 1


class GaveWay(Exception):
    """Background work left the model to a turn, and should be tried again."""


def line_up(gate: Document) -> list[str]:
    """The waiting tickets, in the order in which they will be served."""
    last_served = {person: at for at, person in enumerate(gate["served"])}
    rounds: dict[tuple[int, str], int] = {}
    places = []
    for arrival, ticket in enumerate(gate["waiting"]):
        # A person's second call comes after everybody's first.
        lane = (ticket["priority"], ticket["person"])
        rounds[lane] = rounds.get(lane, 0) + 1
        places.append((ticket["priority"], rounds[lane], last_served.get(ticket["person"], -1), arrival, ticket["id"]))
    return [place[-1] for place in sorted(places)]


@contextmanager
def slot(person: str, priority: Priority, on_wait: Callable[[int], None], *, gives_way: bool = False) -> Iterator[None]:
    """Hold one of the model's slots. `on_wait` is told each new place in the line, 1 being next."""
    ticket: Document = {"id": new_id("ticket"), "person": person, "priority": int(priority)}
    slots = provider.current().slots
    admitted = store.enter_if_free(ticket, slots)
    try:
        with pulse.during(leases.renewing(lambda: store.renew(ticket))):
            if not admitted:
                _wait_in_line(ticket, slots, on_wait)
            with _giving_way(ticket) if gives_way else nullcontext():
                yield
    finally:
        gate = store.leave(ticket)
        for ticket_id in line_up(gate)[: max(0, slots - len(gate["holders"]))]:
            wakeups.wake(ticket_id)


@contextmanager
def _giving_way(ticket: Document) -> Iterator[None]:
    def look() -> None:
        cutoff = leases.cutoff()
        if any(each["priority"] == Priority.TURN and each["aliveAt"] >= cutoff for each in store.read()["waiting"]):
            raise GaveWay

    # The last beat only keeps waits short, so that a wake-up from this process is noticed at once.
    with wakeups.expecting(ticket["id"]) as woken, pulse.during(pulse.every(0.2, look, woken), lambda: 0.02):
        yield


def _wait_in_line(ticket: Document, slots: int, on_wait: Callable[[int], None]) -> None:
    with wakeups.expecting(ticket["id"]) as woken:
        gate, told = store.join(ticket), 0
        if sum(other["person"] == ticket["person"] for other in gate["waiting"]) > MAX_WAITING_PER_PERSON:
            raise TooManyAtOnce(f"You already have {MAX_WAITING_PER_PERSON} replies waiting for the model.")
        for holder in gate["holders"]:
            wakeups.wake(holder["id"])
        while True:
            cutoff = leases.cutoff()
            if any(other["aliveAt"] < cutoff for other in gate["holders"] + gate["waiting"]):
                gate = store.drop_dead()
            order = line_up(gate)
            if ticket["id"] not in order:
                # This process stalled for so long that it was taken for dead.
                gate = store.join(ticket)
                continue
            place = order.index(ticket["id"]) + 1 - max(0, slots - len(gate["holders"]))
            if place <= 0 and store.move_up(ticket, slots):
                return
            if place > 0 and place != told:
                on_wait(told := place)
            # Those far back look seldom, so that a long line costs the database little.
            pulse.wait(woken, _POLL_SECONDS * min(max(place, 1), 20))
            gate = store.read()
