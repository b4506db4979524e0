"""A visitor's token. It names one agent and one channel, and is good for nothing else."""

from datetime import timedelta
from typing import NamedTuple, Self

from chalicelib.channels.bindings import service as bindings
from chalicelib.channels.bindings.schemas import IssuedToken, NewToken
from chalicelib.channels.leads import store as leads
from chalicelib.core import clock, crypto
from chalicelib.core.caller import Caller
from chalicelib.core.ids import new_id
from chalicelib.core.wire import Document
from chalicelib.system.installation import secret_key

PURPOSE = "visitor"
# How long after its end a token still shows who a returning browser was.
REMEMBERED = timedelta(days=30)


class Ticket(NamedTuple):
    team_id: str
    agent_id: str
    channel_id: str
    lead_id: str
    external_id: str | None
    expires: int

    @classmethod
    def of(cls, claims: Document) -> Self:
        return cls(
            claims["team"], claims["sub"], claims["channel"], claims["lead"], claims["externalId"], claims["exp"]
        )


def issue(caller: Caller, channel_id: str, new: NewToken) -> IssuedToken:
    channel = bindings.require(caller, channel_id)
    secret_key.bind()
    expires = (clock.now() + timedelta(seconds=new.ttl_seconds)).replace(microsecond=0)
    claims = {"sub": channel["agentId"], "team": caller.team_id, "channel": channel_id, "externalId": new.external_id}
    token = crypto.sign(PURPOSE, claims | {"lead": _lead_id(channel, new), "exp": expires})
    return {"token": token, "expiresAt": expires}


def earlier(token: str | None) -> Ticket | None:
    """What a browser says that it was. Whatever is wrong with it, the visitor is simply new."""
    claims = token and crypto.verify(PURPOSE, token, grace=REMEMBERED)
    return Ticket.of(claims) if claims else None


def _lead_id(channel: Document, new: NewToken) -> str:
    if new.external_id:
        return f"lead_{crypto.digest(repr((channel['teamId'], new.external_id)))[:32]}"
    before = earlier(new.renew)
    # Who has signed out is a stranger again, and so is a browser whose past was given a name.
    if before and before.channel_id == channel["_id"] and not before.external_id:
        return new_id("lead") if leads.find_merge_of(before.team_id, before.lead_id) else before.lead_id
    return new_id("lead")
