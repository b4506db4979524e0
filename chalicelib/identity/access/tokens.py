"""From a token to its caller, in one round trip to the database.

That trip counts the request against the person's rate limit, and brings back a stamp that changes whenever their
account, credentials or teams do, and at least once a minute. All else is cached under that stamp.
"""

from datetime import datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from chalicelib.core import clock, crypto
from chalicelib.core.caller import Caller
from chalicelib.core.config import config
from chalicelib.core.errors import Unauthorized
from chalicelib.identity.accounts import store as accounts
from chalicelib.identity.credentials import store as credentials
from chalicelib.identity.credentials.service import PURPOSE
from chalicelib.identity.events import AccessChanged
from chalicelib.identity.teams import service as teams
from chalicelib.identity.teams import store as team_records
from chalicelib.system import events
from chalicelib.system.limits.service import Limit

_TICKET = "socket"


class Proof(NamedTuple):
    """What a well-signed token claims. It can be stored, since the token cannot be had from it."""

    user_id: str
    credential_id: str
    digest: str

    @property
    def is_key(self) -> bool:
        return self.credential_id.startswith("key_")

    @property
    def counted_as(self) -> str:
        """A person's keys count apart from their sessions, so that a runaway key cannot block its own revocation."""
        return f"{self.user_id} keys" if self.is_key else self.user_id


class InvalidToken(Unauthorized):
    def __init__(self) -> None:
        super().__init__("This session or key has ended, or never was. Sign in again; in a terminal, `fiko login`.")


def requests() -> Limit:
    return Limit("requests", config().fiko_rate_limit, 60)


@lru_cache(maxsize=4096)
def proof_of(token: str) -> Proof:
    claims = crypto.verify(PURPOSE, token)
    if claims is None:
        raise InvalidToken
    return Proof(claims["sub"], claims["jti"], crypto.digest(token))


def ticket_for(proof: Proof) -> str:
    """Stands for a token on `/ws` for a minute. A page cannot read its cookie, nor send it to another host."""
    return crypto.sign(_TICKET, {"proof": list(proof), "exp": clock.now() + timedelta(minutes=1)})


def proof_in_ticket(ticket: str) -> Proof:
    claims = crypto.verify(_TICKET, ticket)
    if claims is None:
        raise InvalidToken
    return Proof(*claims["proof"])


def admit(proof: Proof, team_id: str | None) -> Caller:
    stamp = requests().spend(proof.counted_as)
    try:
        return _unexpired(*_cached(proof, team_id, stamp))
    except InvalidToken:
        # Whoever holds a dead token must not use up its owner's requests.
        requests().refund(proof.counted_as)
        raise


def look_up(proof: Proof, team_id: str | None) -> Caller:
    """As `admit`, uncounted and uncached."""
    return _unexpired(*_resolve(proof, team_id))


def _unexpired(caller: Caller, expires: datetime | None) -> Caller:
    if expires and expires <= clock.now():
        raise InvalidToken
    return caller


@lru_cache(maxsize=4096)
def _cached(proof: Proof, team_id: str | None, _stamp: str) -> tuple[Caller, datetime | None]:
    caller, expires = _resolve(proof, team_id)
    if caller.signed_in_by == "key":
        _unexpired(caller, expires)
        credentials.note_use(proof.credential_id)
    return caller, expires


def _resolve(proof: Proof, team_id: str | None) -> tuple[Caller, datetime | None]:
    is_key = proof.is_key
    credential = (credentials.find_key if is_key else credentials.find_session)(proof.credential_id)
    account = accounts.find(proof.user_id)
    if not (credential and account) or credential["digest"] != proof.digest or account["disabled"]:
        raise InvalidToken
    if is_key:
        team = team_records.find_for(proof.user_id, credential["teamId"])
        if team is None or not teams.was_member_at(team, proof.user_id, credential["createdAt"]):
            raise InvalidToken
    elif credential["epoch"] < account["epoch"] and proof.credential_id != account.get("keptSession"):
        raise InvalidToken
    else:
        team = team_records.find_for(proof.user_id, team_id) if team_id else teams.default_of(account)
    if team is None or team_id not in (None, team["_id"]):
        raise teams.NoSuchTeam
    caller = Caller(
        team["_id"],
        proof.user_id,
        # A key is its team's, and the installation is not.
        is_admin=account["role"] == "admin" and not is_key,
        team_role=teams.role_in(team, proof.user_id),
        signed_in_by="key" if is_key else "session",
        credential_id=proof.credential_id,
    )
    return caller, credential["expiresAt"]


@events.on(AccessChanged)
def _forget(event: AccessChanged) -> None:
    requests().restamp([*event.user_ids, *(f"{user_id} keys" for user_id in event.user_ids)])
