"""From a visitor's ticket to an ordinary turn, which runs as the agent's owner. It knows no wire."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import Field
from typing_extensions import TypedDict

from chalicelib.assistant.agents import store as agents
from chalicelib.assistant.agents.acting import ALL
from chalicelib.assistant.conversations import service as conversations
from chalicelib.assistant.conversations.schemas import Message, MessagesQuery
from chalicelib.assistant.turns import audience
from chalicelib.assistant.turns import service as turns
from chalicelib.assistant.turns.schemas import Following, SocketMessage
from chalicelib.channels.bindings import service as bindings
from chalicelib.channels.bindings import store as channels
from chalicelib.channels.leads import service as leads
from chalicelib.channels.leads import store as lead_records
from chalicelib.channels.tickets import Ticket
from chalicelib.core import clock
from chalicelib.core.caller import Caller
from chalicelib.core.errors import Conflict, FikoError, NotFound, TooLarge, Unauthorized
from chalicelib.core.wire import Document
from chalicelib.system import failures
from chalicelib.system.frames import Listener
from chalicelib.system.limits.service import Limit, spending

log = logging.getLogger("fiko")

MAX_TEXT = 4000
_DAY = 86400


class VisitorsMessage(Following):
    text: str = Field(pattern=r"\S")
    detach: bool = False


class History(TypedDict):
    messages: list[Document]
    nextCursor: str | None


@contextmanager
def discreetly() -> Iterator[None]:
    """Around all that a transport does for a visitor. The cause of a fault of Fiko's own goes only to the log."""
    try:
        yield
    except Exception as error:
        cause = failures.explain(error)
        if cause.status < 500:
            raise cause from None
        log.warning("A visitor got no answer: %s", cause)
        raise FikoError.from_detail({**cause.detail(), "message": audience.APOLOGY}) from None


def welcome(ticket: Ticket) -> tuple[Caller, Document, Document]:
    """Who the visitor acts as, with the channel and its agent. A stranger is not told why a channel is closed."""
    if ticket.expires <= math.floor(clock.now().timestamp()):
        raise Unauthorized("This token has expired.")
    channel = channels.find(ticket.team_id, ticket.channel_id)
    agent = channel and agents.find(Caller(ticket.team_id, ""), ticket.agent_id)
    if not (channel and agent) or channel["agentId"] != ticket.agent_id or bindings.why_paused(channel, agent):
        raise Unauthorized("This chat is not available now.")
    if not ticket.external_id and lead_records.is_merged(ticket.team_id, ticket.lead_id):
        raise Unauthorized("This token has expired.")
    visitor = Caller(
        ticket.team_id,
        agent["ownerId"],
        agent_id=ticket.agent_id,
        origin="visitor",
        grants=channel["tools"],
        knowledge_grants=None if ALL in channel["knowledge"] else channel["knowledge"],
        visitor_id=ticket.lead_id,
        channel_id=ticket.channel_id,
    )
    return visitor, channel, agent


def say(ticket: Ticket, said: VisitorsMessage, listener: Listener) -> None:
    visitor, channel, agent = welcome(ticket)
    if len(said.text) > MAX_TEXT:
        raise TooLarge(f"A message may have {MAX_TEXT} characters; this one has {len(said.text)}.")
    limits = channel["limits"]
    theirs = f"{ticket.channel_id} {ticket.lead_id}"
    # A stranger can always become a new one, so the channel's own limit is the one that bounds the cost.
    counted = (
        (Limit("messages this minute", limits["visitorPerMinute"], 60), theirs),
        (Limit("messages today", limits["visitorPerDay"], _DAY), theirs),
        (Limit("messages in this chat today", limits["channelPerDay"], _DAY), ticket.channel_id),
    )
    # A message that is refused costs nothing, or one visitor could use up everybody's day.
    with spending(*counted):
        thread = leads.begin_thread(ticket, channel["transport"], agent["name"])
        message = SocketMessage(text=said.text, blocks=said.blocks, detach=said.detach)
        try:
            turns.start(visitor, thread, message, listener)
        except Conflict:
            welcome(ticket)  # A merge or an archiving may have come in between.
            raise


def history(visitor: Caller, conversation_id: str, query: MessagesQuery) -> History:
    try:
        page = conversations.messages(visitor, conversation_id, query)
    except NotFound:
        return {"messages": [], "nextCursor": None}
    return {"messages": [_shown(message) for message in page["items"]], "nextCursor": page.get("nextCursor")}


def _shown(message: Message) -> Document:
    public = {
        name: value
        for name, value in message.items()
        if name in ("id", "role", "content", "status", "createdAt", "blocks")
    }
    return public | ({"failed": True} if "error" in message else {})
