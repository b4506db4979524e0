"""Sockets that no member opens. Each kind has a token of its own, which is good for nothing else."""

from collections.abc import Callable
from dataclasses import dataclass

from chalicelib.core import crypto
from chalicelib.core.caller import Caller
from chalicelib.core.errors import Unauthorized
from chalicelib.core.wire import Document
from chalicelib.identity.access import service as access
from chalicelib.identity.access.schemas import Arrival

GUESTS: dict[str, "Guest"] = {}


@dataclass(frozen=True)
class Guest:
    """Declares a kind. Its tokens are signed with `kind` as their purpose, and name what they are for in `sub`."""

    kind: str
    # From the token's claims and the handshake, whose `Origin` is its to judge, to the claims to keep.
    admit: Callable[[Document, Arrival], Document]
    # Asked for each frame, and by the sweep. It raises `Unauthorized` once the guest is no longer welcome.
    caller: Callable[[Document], Caller]
    # Counts a handshake or a frame against a rate limit.
    count: Callable[[Document], object] = lambda _claims: None

    def __post_init__(self) -> None:
        GUESTS[self.kind] = self


def arriving(arrival: Arrival) -> tuple[Guest, Document] | None:
    """A guest's bad token is refused, and never taken for no token."""
    token = access.bearer_in(arrival) or arrival.socket_query.get("token")
    guest = GUESTS.get(str(crypto.claimed_purpose(token))) if token else None
    if not (token and guest):
        return None
    claims = crypto.verify(guest.kind, token)
    if claims is None:
        raise Unauthorized("This token has expired, or never was good.")
    guest.count(claims)
    return guest, guest.admit(claims, arrival)
