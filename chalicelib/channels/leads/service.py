from itertools import islice
from typing import TYPE_CHECKING, cast

from chalicelib.assistant.agents import records
from chalicelib.assistant.agents.schemas import AgentDeleted
from chalicelib.assistant.conversations import service as conversations
from chalicelib.assistant.conversations import store as threads
from chalicelib.assistant.conversations.schemas import Messages, MessagesQuery
from chalicelib.channels.leads import store, wording
from chalicelib.channels.leads.schemas import Lead, LeadQuery, Merge, OneLead, Thread
from chalicelib.core.caller import Caller
from chalicelib.core.errors import NotFound
from chalicelib.core.paging import Page, Paging, page
from chalicelib.core.wire import Document
from chalicelib.identity.connections import service as connections
from chalicelib.system import events
from chalicelib.system.notifications import outbox

if TYPE_CHECKING:
    from chalicelib.channels.tickets import Ticket


def begin_thread(ticket: "Ticket", transport: str, title: str) -> str:
    """A visitor becomes a lead by writing, and not by loading a page."""
    conversation_id = store.thread_id(ticket.lead_id, ticket.channel_id)
    fields = {"agentId": ticket.agent_id, "channel": transport, "channelId": ticket.channel_id, "title": title}
    threads.ensure(owner(ticket.team_id, ticket.lead_id), conversation_id, fields)
    about = {"leadId": ticket.lead_id, "agentId": ticket.agent_id, "channelId": ticket.channel_id}
    lead = store.see(ticket.team_id, ticket.lead_id, ticket.external_id, outbox.event("lead.created", about))
    outbox.tell(store.LEADS, lead)
    return conversation_id


def close_sockets(thread: Document) -> None:
    """For when messages leave it, which an open chat would go on showing."""
    connections.close_guests(thread["agentId"], {"lead": thread["userId"], "channel": thread["channelId"]})


def owner(team_id: str, lead_id: str) -> Caller:
    """For reaching a lead's threads."""
    return Caller(team_id, lead_id)


def listing(caller: Caller, query: LeadQuery) -> Page[Lead]:
    return page(map(_view, store.last_seen(caller, query)), query)


def get(caller: Caller, lead_id: str) -> OneLead:
    lead = _require(caller, lead_id)
    return {
        "lead": _view(lead),
        "conversations": [_thread(each) for each in store.threads(caller.team_id, lead_id)],
        "merges": [wording.view(each) for each in sorted(_merges(lead), key=lambda merge: merge["at"])],
    }


def messages(caller: Caller, lead_id: str, conversation_id: str, query: MessagesQuery) -> Messages:
    # Without this, the id of a teammate would open their conversations.
    _require(caller, lead_id)
    return conversations.messages(owner(caller.team_id, lead_id), conversation_id, query)


def merges(caller: Caller, paging: Paging) -> Page[Merge]:
    return page(map(wording.view, store.newest_merges(caller, paging)), paging)


def delete(caller: Caller, lead_id: str) -> None:
    """With the anonymous pasts that are now theirs. The lead goes last, so that a crash leaves it to delete again."""
    lead = _require(caller, lead_id)
    for merge in store.merges_into(caller.team_id, lead_id):
        if merge["state"] != "undone":
            _erase(caller.team_id, merge["fromLeadId"])
        store.delete_merge(merge)
    undone = store.find_merge_of(caller.team_id, lead_id)
    for thread in (undone and undone["threads"]) or ():
        # While the merge stood, the known person's prompts held this one's words.
        records.delete_prompts(caller.team_id, thread["to"])
    _erase(caller.team_id, lead["_id"])


@events.on(AgentDeleted)
def _go_with_the_agent(event: AgentDeleted) -> None:
    """A stranger writes in one channel only, so their merge concerns no other agent."""
    going = iter(store.only_with(event.team_id, event.agent_id))
    while some := list(islice(going, 10_000)):
        store.delete_with_merges(event.team_id, some)


def _erase(team_id: str, lead_id: str) -> None:
    for thread in store.threads(team_id, lead_id):
        conversations.delete(owner(team_id, lead_id), thread["_id"])
        close_sockets(thread)
    store.delete(lead_id)


def _require(caller: Caller, lead_id: str) -> Document:
    lead = store.find(caller.team_id, lead_id)
    if lead is None or lead["mergedInto"]:
        raise NotFound("There is no such lead." if lead is None else "This visitor was merged into a known one.")
    return lead


def _merges(lead: Document) -> list[Document]:
    away = store.find_merge_of(lead["teamId"], lead["_id"])
    return store.merges_into(lead["teamId"], lead["_id"]) + ([away] if away else [])


def _view(lead: Document) -> Lead:
    return cast(Lead, {"id": lead["_id"]} | {name: lead[name] for name in ("externalId", "createdAt", "lastSeenAt")})


def _thread(stored: Document) -> Thread:
    shown = {name: stored[name] for name in ("agentId", "channel", "channelId", "updatedAt")}
    return cast(Thread, {"id": stored["_id"], "agentName": stored["title"]} | shown)
