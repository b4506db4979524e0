from collections.abc import Mapping
from dataclasses import dataclass
from enum import Flag, auto

from typing_extensions import TypedDict


class Access(Flag):
    """Who may call a route. Rules combine with `|`, and then all must hold."""

    ANYONE = auto()
    MEMBER = auto()
    TEAM_ADMIN = auto()
    ADMIN = auto()
    # A person who signed in with a password. It guards what would let a key outlive its revocation or leave its team.
    SESSION = auto()
    # The route exists only while accounts are on.
    WITH_ACCOUNTS = auto()
    # The shared key may come as a bearer token, for clients that can set no other header.
    KEY_AS_BEARER = auto()
    # A file that is the same for everybody, and that a page of any site may load.
    ANY_ORIGIN = auto()


@dataclass(frozen=True, slots=True)
class Arrival:
    """A request, before anything in it is believed."""

    headers: Mapping[str, str]  # by their names in lower case
    source_ip: str
    protocol: str
    # A browser cannot set headers on a WebSocket, so there, and only there, credentials may come in the query.
    socket_query: Mapping[str, str]
    # What the gateway took off the front of the path, such as "/dev".
    prefix: str = ""

    def value(self, header: str, socket_parameter: str) -> str | None:
        return (self.headers.get(header) or self.socket_query.get(socket_parameter, "")).strip() or None


class Ticket(TypedDict):
    ticket: str
