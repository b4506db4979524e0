"""Channels and their tokens, and a visitor's frames."""

from chalicelib.assistant.turns.schemas import Following
from chalicelib.channels import tickets
from chalicelib.channels.bindings import service as channels
from chalicelib.channels.bindings.schemas import Channel, ChannelChange, IssuedToken, NewChannel, NewToken, OneChannel
from chalicelib.channels.bridge import VisitorsMessage
from chalicelib.channels.transports import web
from chalicelib.core.caller import Caller
from chalicelib.core.paging import Page, Paging
from chalicelib.identity.access.schemas import Access
from functions.framework.frames import Frame, on_frame
from functions.framework.routes import route

VISITORS = (web.VISITOR.kind,)


@route("POST /api/agents/{id}/channels", access=Access.TEAM_ADMIN, status=201, audit="channel.create")
def create(caller: Caller, id: str, body: NewChannel) -> OneChannel:
    """Put the agent on a site. Visitors reach only the tools and documents listed here, by default none."""
    return {"channel": channels.create(caller, id, body)}


@route("GET /api/agents/{id}/channels", access=Access.MEMBER)
def listing(caller: Caller, id: str, query: Paging) -> Page[Channel]:
    """The agent's channels."""
    return channels.listing(caller, id, query)


@route("GET /api/channels/{id}", access=Access.MEMBER)
def read(caller: Caller, id: str) -> OneChannel:
    """One channel."""
    return {"channel": channels.get(caller, id)}


@route("PUT /api/channels/{id}", access=Access.TEAM_ADMIN, audit="channel.update")
def update(caller: Caller, id: str, body: ChannelChange) -> OneChannel:
    """Change the fields that are sent."""
    return {"channel": channels.update(caller, id, body)}


@route("DELETE /api/channels/{id}", access=Access.TEAM_ADMIN, status=204, audit="channel.delete")
def delete(caller: Caller, id: str) -> None:
    """Delete it, which ends its tokens. Its leads and their conversations stay."""
    channels.delete(caller, id)


@route("POST /api/channels/{id}/tokens", access=Access.MEMBER, status=201, audit="channel.token")
def issue(caller: Caller, id: str, body: NewToken) -> IssuedToken:
    """A token for one visitor's browser. Call this from your site's server."""
    return tickets.issue(caller, id, body)


@on_frame("channel.open", senders=VISITORS)
def open_thread(frame: Frame, payload: web.Opening) -> None:
    web.open_thread(frame.claims, frame.sender, payload)


@on_frame("channel.history", senders=VISITORS)
def older(frame: Frame, payload: web.Older) -> None:
    web.older(frame.caller, frame.sender, payload)


@on_frame("text.message", senders=VISITORS, audit="message.send")
def say(frame: Frame, payload: VisitorsMessage) -> None:
    web.say(frame.caller, frame.claims, frame.sender, payload)


@on_frame("conversation.subscribe", senders=VISITORS)
def subscribe(frame: Frame, payload: Following) -> None:
    web.follow(frame.caller, frame.sender, payload)


@on_frame("conversation.cancel", senders=VISITORS)
def cancel(frame: Frame) -> None:
    web.follow(frame.caller, frame.sender, None)
