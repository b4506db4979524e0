"""There is no route that merges two leads: only a browser can show both signed tickets."""

from chalicelib.assistant.conversations.schemas import Messages, MessagesQuery
from chalicelib.channels.leads import merging
from chalicelib.channels.leads import service as leads
from chalicelib.channels.leads.schemas import Lead, LeadQuery, Merge, OneLead, OneMerge
from chalicelib.core.caller import Caller
from chalicelib.core.paging import Page, Paging
from chalicelib.identity.access.schemas import Access
from functions.framework.routes import route


@route("GET /api/leads", access=Access.MEMBER)
def listing(caller: Caller, query: LeadQuery) -> Page[Lead]:
    """The visitors who have written, the last seen first."""
    return leads.listing(caller, query)


@route("GET /api/leads/merges", access=Access.MEMBER)
def merges(caller: Caller, query: Paging) -> Page[Merge]:
    """Each time that an anonymous visitor was merged into a known one, newest first."""
    return leads.merges(caller, query)


@route("POST /api/leads/merges/{merge}/undo", access=Access.MEMBER, audit="lead.merge_undo")
def undo(caller: Caller, merge: str) -> OneMerge:
    """Send back exactly the messages that moved. The record stays, and says so."""
    return {"merge": merging.undo(caller, merge)}


@route("GET /api/leads/{id}", access=Access.MEMBER)
def read(caller: Caller, id: str) -> OneLead:
    """One lead, with their conversations and merges."""
    return leads.get(caller, id)


@route("GET /api/leads/{id}/threads/{thread}/messages", access=Access.MEMBER)
def messages(caller: Caller, id: str, thread: str, query: MessagesQuery) -> Messages:
    """The last messages of one of their conversations, oldest first."""
    return leads.messages(caller, id, thread, query)


@route("DELETE /api/leads/{id}", access=Access.TEAM_ADMIN, status=204, audit="lead.delete")
def delete(caller: Caller, id: str) -> None:
    """Delete them with all that they wrote."""
    leads.delete(caller, id)
