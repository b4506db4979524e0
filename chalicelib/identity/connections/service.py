import time
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from chalicelib.adapters import sockets
from chalicelib.core.caller import Caller
from chalicelib.core.config import config
from chalicelib.core.errors import NotFound, Unauthorized
from chalicelib.core.wire import Document
from chalicelib.identity.access import perimeter, tokens
from chalicelib.identity.access import service as access
from chalicelib.identity.access.schemas import Arrival
from chalicelib.identity.connections import guests, store
from chalicelib.identity.events import AccessChanged
from chalicelib.system import events

MEMBER = "member"

_CHECKS_PER_SWEEP = 500
_SWEEP_SECONDS = 15.0
# More than it takes to find that a gateway cannot be connected to, and less than the wait for a silent one.
_STALLED_SECONDS = 4.0


@dataclass(frozen=True)
class SocketClosed(events.Event):
    socket_id: str


class Sender(NamedTuple):
    caller: Caller
    # `MEMBER`, or a guest's kind with the claims that it was admitted with.
    kind: str
    claims: Document


def connect(socket: sockets.Socket, arrival: Arrival) -> None:
    perimeter.check_host(arrival)
    if config().is_open:
        perimeter.require_local(arrival)
    if arrived := guests.arriving(arrival):
        guest, claims = arrived
        store.add(socket, guest.caller(claims), {"guest": guest.kind, "claims": claims})
    else:
        perimeter.check(arrival)
        store.add(socket, access.authenticate(arrival), {"proof": access.proof_in(arrival)})


def sender_of(socket: sockets.Socket) -> Sender:
    """Each frame is checked and counted as a request is."""
    opener, proof = _opened_by(socket["id"])
    if opener.kind != MEMBER:
        guest = guests.GUESTS[opener.kind]
        guest.count(opener.claims)
        return opener._replace(caller=guest.caller(opener.claims))
    if proof:
        return opener._replace(caller=tokens.admit(proof, opener.caller.team_id))
    if config().fiko_users_enabled:
        access.count_shared_key()
    return opener


# Who opened a socket never changes.
@lru_cache(maxsize=4096)
def _opened_by(socket_id: str) -> tuple[Sender, tokens.Proof | None]:
    record = store.find(socket_id)
    if record is None:
        raise Unauthorized("This connection is no longer known. Connect again.")
    opener = Sender(Caller.from_document(record["caller"]), record.get("guest", MEMBER), record.get("claims", {}))
    return opener, tokens.Proof(*record["proof"]) if record.get("proof") else None


def close_unwelcome_guests(subject: str) -> None:
    """After a change to what their tokens name in `sub`."""
    for record in store.open_for({"sub": subject}):
        _close_unless_welcome(record)


def close_guests(subject: str, claims: Document) -> None:
    """Those who are still welcome connect again, and so read anew what they show."""
    for record in store.open_for({"sub": subject} | claims):
        _close(record)


def disconnect(socket_id: str) -> None:
    events.publish(SocketClosed(socket_id))
    store.mark_closed(socket_id)


def count_open() -> int:
    return store.count_open()


def sweep() -> None:
    """A gateway that dies tells nobody that its sockets closed, and a session's expiry is no event."""
    end, stalled, passed = time.monotonic() + _SWEEP_SECONDS, set(), []
    for record in store.least_lately_checked(_CHECKS_PER_SWEEP):
        if (began := time.monotonic()) > end:
            break
        # One gateway that does not answer must not use up the time of all. Its other sockets go to the back.
        if record["gateway"] not in stalled:
            _check(record)
            if time.monotonic() - began > _STALLED_SECONDS:
                stalled.add(record["gateway"])
        passed.append(record["_id"])
    if passed:
        store.mark_checked(passed)


def _check(record: Document) -> None:
    if sockets.gateway_of(_socket(record)).is_open(record["_id"]):
        _close_unless_welcome(record)
    else:
        disconnect(record["_id"])


@events.on(AccessChanged)
def _close_unwelcome(event: AccessChanged) -> None:
    for record in store.open_of(event.user_ids):
        _close_unless_welcome(record)


def _close_unless_welcome(record: Document) -> None:
    try:
        if "guest" in record:
            guests.GUESTS[record["guest"]].caller(record["claims"])
        elif record["proof"]:
            tokens.look_up(tokens.Proof(*record["proof"]), record["teamId"])
    except (Unauthorized, NotFound):
        _close(record)


def _close(record: Document) -> None:
    sockets.gateway_of(_socket(record)).close(record["_id"])
    disconnect(record["_id"])


def _socket(record: Document) -> sockets.Socket:
    return {"id": record["_id"], "gateway": record["gateway"]}
