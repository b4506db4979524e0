"""The `web` transport: a browser on Fiko's own `/ws`."""

from pydantic import Field

from chalicelib.assistant.conversations.schemas import MessagesQuery
from chalicelib.assistant.turns import audience, following
from chalicelib.assistant.turns.broadcast import IDLE
from chalicelib.assistant.turns.schemas import Following
from chalicelib.channels import bridge, tickets
from chalicelib.channels.leads import merging
from chalicelib.channels.leads import store as leads
from chalicelib.channels.tickets import Ticket
from chalicelib.core.caller import Caller
from chalicelib.core.errors import NotFound, PermissionDenied, Unauthorized
from chalicelib.core.wire import MAX_SOCKET_BYTES, Document, Input, dumps
from chalicelib.identity.access import perimeter
from chalicelib.identity.access.schemas import Arrival
from chalicelib.identity.connections.guests import Guest
from chalicelib.system import frames
from chalicelib.system.frames import Listener
from chalicelib.system.limits.service import Limit

_FRAMES = Limit("requests to this chat", 120, 60)
_PAGE = 30
_ROOM = MAX_SOCKET_BYTES - 4096


class Opening(Input):
    previous: str | None = Field(None, max_length=4096)


class Older(Input):
    cursor: str | None = Field(None, max_length=100)


def _admit(claims: Document, arrival: Arrival) -> Document:
    origin = arrival.headers.get("origin")
    if not _is_allowed(origin, bridge.welcome(Ticket.of(claims))[1]):
        raise PermissionDenied("This Origin is not among the channel's origins.")
    return claims | {"origin": origin}


def _caller(claims: Document) -> Caller:
    visitor, channel, _ = bridge.welcome(Ticket.of(claims))
    if not _is_allowed(claims["origin"], channel):
        raise Unauthorized("This chat is not available now.")
    return visitor


def _is_allowed(origin: str | None, channel: Document) -> bool:
    """Only a browser sends one, and only a browser needs keeping out: any other program could forge it."""
    return origin is None or perimeter.is_among(origin, channel["origins"])


VISITOR = Guest(tickets.PURPOSE, _admit, _caller, lambda claims: _FRAMES.spend(claims["lead"]))


@bridge.discreetly()
def open_thread(claims: Document, sender: Listener, opening: Opening) -> None:
    """The one exchange in which a browser shows both who it is and who it was."""
    ticket = Ticket.of(claims)
    if before := tickets.earlier(opening.previous):
        merging.merge(before, ticket)
    visitor, _, agent = bridge.welcome(ticket)
    listener = _listener(visitor, sender)
    about = {"agentName": agent["name"], "maxText": bridge.MAX_TEXT}
    frames.send(listener, "channel.opened", about | _page(visitor, listener, None))


@bridge.discreetly()
def older(visitor: Caller, sender: Listener, asked: Older) -> None:
    listener = _listener(visitor, sender)
    frames.send(listener, "channel.history", _page(visitor, listener, asked.cursor))


@bridge.discreetly()
def say(visitor: Caller, claims: Document, sender: Listener, said: bridge.VisitorsMessage) -> None:
    bridge.say(Ticket.of(claims), said, _listener(visitor, sender))


@bridge.discreetly()
def follow(visitor: Caller, sender: Listener, how: Following | None) -> None:
    """With no way of following, it stops the reply."""
    listener = _listener(visitor, sender)
    try:
        if how:
            following.subscribe(visitor, listener["conversationId"], listener, how)
        else:
            following.cancel(visitor, listener["conversationId"], "user", listener)
    except NotFound:
        # A thread is stored only with its first message.
        frames.send(listener, *IDLE)


def _listener(visitor: Caller, sender: Listener) -> Listener:
    own = leads.thread_id(visitor.visitor_id or "", visitor.channel_id or "")
    if sender.get("conversationId", own) != own:
        raise NotFound("There is no such conversation.")
    return audience.as_visitor({**sender, "conversationId": own})


def _page(visitor: Caller, listener: Listener, cursor: str | None) -> Document:
    """As many messages as fit one frame. One that does not fit alone comes as plain text, and if need be, cut."""
    limit = _PAGE
    while True:
        page = bridge.history(
            visitor, listener["conversationId"], MessagesQuery(limit=limit, cursor=cursor, blocks=True)
        )
        if len(dumps(page)) <= _ROOM:
            return dict(page)
        if limit == 1:
            [message] = page["messages"]
            text = message["content"][: _ROOM // 8]
            message |= {"blocks": None, "content": text, "isCut": text != message["content"]}
            return dict(page)
        limit //= 3
