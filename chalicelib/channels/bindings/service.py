from dataclasses import replace
from typing import cast

from chalicelib.abilities.tools import registry
from chalicelib.assistant.agents import service as agents
from chalicelib.assistant.agents import store as agent_records
from chalicelib.assistant.agents import types
from chalicelib.assistant.agents.schemas import AgentDeleted
from chalicelib.assistant.turns import store as turns
from chalicelib.channels.bindings import store
from chalicelib.channels.bindings.schemas import MAX_PER_AGENT, Channel, ChannelChange, Limits, NewChannel
from chalicelib.core import clock
from chalicelib.core.caller import Caller
from chalicelib.core.errors import Conflict, FieldError, Invalid, NotFound
from chalicelib.core.ids import new_id
from chalicelib.core.paging import Page, Paging, page_of
from chalicelib.core.wire import Document
from chalicelib.identity.connections import service as connections
from chalicelib.identity.teams import service as teams
from chalicelib.system import events
from chalicelib.system.audit import service as audit

_USUAL_LIMITS: Limits = {"visitorPerMinute": 10, "visitorPerDay": 200, "channelPerDay": 2000}
_SHOWN = ("agentId", "transport", "origins", "enabled", "tools", "knowledge", "limits", "createdAt", "updatedAt")


class NoSuchChannel(NotFound):
    def __init__(self) -> None:
        super().__init__("There is no such channel.")


def create(caller: Caller, agent_id: str, new: NewChannel) -> Channel:
    agent = agents.require(caller, agent_id)
    types.require(agent, "channels")
    if len(list(store.of_agent(caller.team_id, agent["_id"]))) >= MAX_PER_AGENT:
        raise Conflict(f"An agent may have {MAX_PER_AGENT} channels.")
    now = clock.now()
    channel: Document = caller.team | {
        "_id": new_id("chan"),
        "agentId": agent["_id"],
        "createdAt": now,
        "updatedAt": now,
    }
    channel |= {"enabled": True, "tools": [], "knowledge": [], "limits": _USUAL_LIMITS}
    channel |= _checked(caller, new, channel)
    store.add(channel)
    audit.describe(target=channel["_id"])
    return _view(channel, _adopted(caller, agent))


def listing(caller: Caller, agent_id: str, paging: Paging) -> Page[Channel]:
    agent = agents.require(caller, agent_id)
    return page_of([_view(each, agent) for each in store.of_agent(caller.team_id, agent["_id"])], paging)


def get(caller: Caller, channel_id: str) -> Channel:
    channel = require(caller, channel_id)
    return _view(channel, agents.require(caller, channel["agentId"]))


def require(caller: Caller, channel_id: str) -> Document:
    if channel := store.find(caller.team_id, channel_id):
        return channel
    raise NoSuchChannel


def update(caller: Caller, channel_id: str, change: ChannelChange) -> Channel:
    before = require(caller, channel_id)
    values = _checked(caller, change, before)
    audit.describe(detail=",".join(values))
    channel = store.change(caller, channel_id, values)
    if channel is None:
        raise NoSuchChannel
    if not channel["enabled"] or any(set(before[grant]) - set(channel[grant]) for grant in ("tools", "knowledge")):
        _stop_turns(channel)
    connections.close_unwelcome_guests(channel["agentId"])
    agent = agents.require(caller, channel["agentId"])
    return _view(channel, _adopted(caller, agent) if change.enabled else agent)


def delete(caller: Caller, channel_id: str) -> None:
    """Its visitors' conversations stay, with their leads."""
    _remove(require(caller, channel_id))


def why_paused(channel: Document, agent: Document) -> str | None:
    if not channel["enabled"]:
        return "It is turned off."
    if agent["status"] != "active":
        return "Its agent is archived."
    if not teams.has_access(Caller(agent["teamId"], agent["ownerId"])):
        return "Its agent's owner has left. Turn it on again to become the owner."
    return None


@events.on(AgentDeleted)
def _go_with_the_agent(event: AgentDeleted) -> None:
    for channel in list(store.of_agent(event.team_id, event.agent_id)):
        _remove(channel)


def _remove(channel: Document) -> None:
    store.delete(channel)
    _stop_turns(channel)
    connections.close_unwelcome_guests(channel["agentId"])


def _stop_turns(channel: Document) -> None:
    """A turn keeps the grants that it began with."""
    turns.cancel_all({"channelId": channel["_id"]}, "channel_changed")


def _adopted(caller: Caller, agent: Document) -> Document:
    if teams.has_access(Caller(agent["teamId"], agent["ownerId"])):
        return agent
    return agent_records.change(agent, agents.takeover(caller, agent)) or agent


def _checked(caller: Caller, change: ChannelChange, before: Document) -> Document:
    values = agents.with_grants_resolved(caller, change.model_dump(by_alias=True, exclude_none=True), before)
    if "limits" in values:
        values["limits"] = before["limits"] | values["limits"]
    if added := set(values.get("tools", ())) - set(before["tools"]):
        # The tools run as the agent's owner, so nobody may open one that they could not use themselves.
        open_to_visitors = registry.of(replace(caller, origin="visitor", grants=values["tools"]))
        problems: list[FieldError] = []
        for name in sorted(added):
            field = f"tools[{values['tools'].index(name)}]"
            if name not in open_to_visitors.tools:
                problems.append({"field": field, "message": f"{name} is never given to a visitor"})
            elif missing := open_to_visitors.missing(open_to_visitors.tools[name]):
                problems.append({"field": field, "message": f"you lack permissions for {name}: {', '.join(missing)}"})
        if problems:
            raise Invalid.of(problems)
    return values


def _view(channel: Document, agent: Document) -> Channel:
    return cast(Channel, {"id": channel["_id"], "paused": why_paused(channel, agent)} | {n: channel[n] for n in _SHOWN})
