import hmac
from contextlib import suppress
from dataclasses import replace
from functools import cache

from pydantic import Field

from chalicelib.core import wire
from chalicelib.core.caller import FIRST_TEAM, Caller
from chalicelib.core.config import config
from chalicelib.core.errors import BadRequest, Hidden, PermissionDenied, Unauthorized
from chalicelib.identity.access import cookies, perimeter, tokens
from chalicelib.identity.access.schemas import Access, Arrival, Ticket
from chalicelib.identity.accounts import founder
from chalicelib.identity.credentials import service as credentials
from chalicelib.identity.teams.service import NoSuchTeam
from chalicelib.system.audit import service as audit

KEY_HEADER = "X-Fiko-Auth"


class _Claim(wire.Input):
    name: wire.UserName = Field(alias="X-Fiko-User")


def authenticate(arrival: Arrival) -> Caller:
    """A token comes first, and the shared key does not rescue a bad one."""
    team_id = arrival.value("x-fiko-team", "team")
    if proof := proof_in(arrival):
        return tokens.admit(proof, team_id)
    caller = _operator(arrival) if config().fiko_users_enabled else _named_user(arrival)
    if team_id not in (None, FIRST_TEAM):
        raise NoSuchTeam
    return caller


def confirm(arrival: Arrival) -> None:
    """Raises if the credential was revoked during a wait. It is not counted: a 429 now would lose work that is done."""
    if proof := proof_in(arrival):
        tokens.look_up(proof, arrival.value("x-fiko-team", "team"))


def proof_in(arrival: Arrival) -> tokens.Proof | None:
    if not config().fiko_users_enabled:
        return None
    token = bearer_in(arrival) or cookies.token_in(arrival) or arrival.socket_query.get("token")
    if not token and (ticket := arrival.socket_query.get("ticket")):
        return tokens.proof_in_ticket(ticket)
    return tokens.proof_of(token) if token else None


def bearer_in(arrival: Arrival) -> str | None:
    scheme, _, bearer = arrival.headers.get("authorization", "").partition(" ")
    return bearer.strip() if scheme.lower() == "bearer" else None


def with_key_from_bearer(arrival: Arrival) -> Arrival:
    """If its bearer token is the shared key, the request as it would be with the key in its own header."""
    others = {name: value for name, value in arrival.headers.items() if name != "authorization"}
    moved = replace(arrival, headers=others | {KEY_HEADER.lower(): bearer_in(arrival) or ""})
    return moved if _has_shared_key(moved) else arrival


def ticket(arrival: Arrival) -> Ticket:
    if proof := proof_in(arrival):
        return {"ticket": tokens.ticket_for(proof)}
    raise BadRequest("The shared key needs no ticket: send it as ?key= on /ws.")


def authorize(caller: Caller, access: Access) -> None:
    if Access.ADMIN in access and not caller.is_admin:
        raise Hidden("There is no such path, except for administrators.")
    if Access.SESSION in access and caller.signed_in_by != "session":
        raise PermissionDenied("That takes signing in with a password; a key may not.")
    if Access.TEAM_ADMIN in access:
        caller.require_manager()


def sign_out(arrival: Arrival) -> None:
    with suppress(tokens.InvalidToken):
        if proof := proof_in(arrival):
            caller = tokens.look_up(proof, None)
            with audit.recording(caller, "auth.logout"):
                authorize(caller, Access.SESSION)
                credentials.close_session(caller.user_id, caller.credential_id)


def count_shared_key() -> None:
    tokens.requests().spend("the shared key")


def _operator(arrival: Arrival) -> Caller:
    if not _has_shared_key(arrival):
        raise Unauthorized("Sign in first: POST /api/auth/login, or `fiko login` in a terminal.")
    count_shared_key()
    return Caller(FIRST_TEAM, config().chat_default_user_id, is_admin=True, team_role="admin")


def _named_user(arrival: Arrival) -> Caller:
    if config().is_open:
        perimeter.require_local(arrival)
    elif not _has_shared_key(arrival):
        raise Unauthorized(f"Send Fiko's key in {KEY_HEADER}, or as ?key= on /ws.")
    claimed = arrival.value("x-fiko-user", "user")
    # If accounts were once on, the default user's records became the founder's.
    default = _founder_id() or config().chat_default_user_id
    name = wire.parse(_Claim, {"X-Fiko-User": claimed}).name if claimed else default
    return Caller(FIRST_TEAM, name, is_admin=True, team_role="admin")


# With accounts off nobody can become the founder, so this cannot change.
_founder_id = cache(founder.founder_id)


def _has_shared_key(arrival: Arrival) -> bool:
    key, given = config().fiko_api_key, arrival.value(KEY_HEADER.lower(), "key") or ""
    return key is not None and hmac.compare_digest(given.encode(), key.get_secret_value().encode())
