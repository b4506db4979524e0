"""Making, changing, archiving and deleting agents. The concierge's tools come here too, so roles are checked here."""

import itertools
from contextlib import suppress
from dataclasses import replace
from typing import cast

from chalicelib.abilities.hands import service as hands
from chalicelib.abilities.hands.catalog import ABILITIES
from chalicelib.abilities.knowledge import store as documents
from chalicelib.abilities.memory import store as memories
from chalicelib.abilities.skills import service as skills
from chalicelib.abilities.tools import registry
from chalicelib.assistant.agents import pace, records, schemas, store, types
from chalicelib.assistant.agents.acting import ALL, NoSuchAgent
from chalicelib.assistant.agents.schemas import Agent, AgentChange, AgentQuery, Meta, NewAgent, Status
from chalicelib.assistant.conversations import store as conversations
from chalicelib.assistant.turns import store as turns
from chalicelib.core import clock, crypto
from chalicelib.core.caller import Caller
from chalicelib.core.errors import BadRequest, Conflict, FieldError, Invalid, NotFound, PermissionDenied
from chalicelib.core.ids import new_id
from chalicelib.core.paging import Page, page
from chalicelib.core.wire import Document
from chalicelib.identity.secrets import store as secrets
from chalicelib.system import events
from chalicelib.system.audit import service as audit
from chalicelib.system.installation import store as state
from chalicelib.system.models import catalog
from chalicelib.system.ownership import DataAdopted
from chalicelib.system.usage import service as usage

CONCIERGE = "concierge"
_CONCIERGE_SOUL = (
    "You are the team's concierge. You create, edit, archive and restore its agents when asked, with your tools. "
    "You cannot delete one; a person does that."
)
_HANDS = {"hands", "handsGrant"}
_STEERING = {"soul", "model", "tools", "skills", "knowledge", *_HANDS}
_EDITABLE: Document = {
    "soul": "",
    "model": "",
    "tools": [],
    "skills": [],
    "knowledge": [],
    "hands": "none",
    "handsGrant": [],
    "recordPrompts": False,
    "recordActivity": True,
}
_SHOWN = ("type", "status", "ownerId", "name", *_EDITABLE, "wants", "createdAt", "updatedAt")


def meta() -> Meta:
    limits = {
        "maxSoul": schemas.MAX_SOUL,
        "floorMinutes": schemas.FLOOR_MINUTES,
        "fasterForMinutes": int(pace.FASTER_FOR.total_seconds() // 60),
        "fasterPerDay": pace.FASTER_PER_DAY,
        "activityDays": records.ACTIVITY_DAYS,
        "promptDays": records.PROMPT_DAYS,
    }
    return {"types": types.TYPES, "limits": limits}


def listing(caller: Caller, query: AgentQuery) -> Page[Agent]:
    _concierge(caller)
    return page(map(view, store.by_name(caller, query)), query)


def require(caller: Caller, agent_id: str) -> Document:
    agent = _concierge(caller) if agent_id == CONCIERGE else store.find(caller, agent_id)
    if agent is None:
        raise NoSuchAgent
    return agent


def create(caller: Caller, new: NewAgent) -> Agent:
    caller.require_manager()
    return view(add(caller, _checked(caller, new, {})))


def add(caller: Caller, values: Document) -> Document:
    _concierge(caller)
    limit = usage.plan_of(caller, state.snapshot(caller.team))["maxAgents"]
    most = min(schemas.MAX_AGENTS_PER_TEAM, schemas.MAX_AGENTS_PER_TEAM if limit is None else limit)
    if store.count_standard(caller) >= most:
        raise Conflict(f"The team may have {most} agents, archived ones included.")
    agent = store.add(caller, _record(new_id("agent"), "standard", caller.user_id) | values)
    audit.describe(target=agent["_id"])
    return agent


def update(caller: Caller, agent_id: str, change: AgentChange) -> Agent:
    caller.require_manager()
    agent = require(caller, agent_id)
    values = {name: value for name, value in _checked(caller, change, agent).items() if value != agent[name]}
    if fixed := sorted(values.keys() - set(types.TYPES[agent["type"]]["editable"])):
        raise Invalid.of(
            [{"field": name, "message": f"cannot be changed on a {agent['type']} agent"} for name in fixed]
        )
    if values.get("recordPrompts") and caller.user_id != agent["ownerId"]:
        raise PermissionDenied("Only the agent's owner turns prompt recording on.")
    audit.describe(detail=",".join(values))
    if agent["heartbeat"]["enabled"] and values.keys() & _STEERING:
        values |= takeover(caller, agent)
    changed = store.change(agent, values) or agent
    if values.keys() & _HANDS:
        hands.revoke(agent)
    return view(changed)


def takeover(caller: Caller, agent: Document) -> Document:
    """Ticks run with their owner's permissions. So whoever steers them, or turns them on, becomes the owner."""
    return {} if agent["ownerId"] == caller.user_id else {"ownerId": caller.user_id, "recordPrompts": False}


def set_status(caller: Caller, agent_id: str, status: Status) -> Agent:
    """An archived agent keeps everything, and takes no turn or tick."""
    caller.require_manager()
    agent = require(caller, agent_id)
    types.require(agent, "archive")
    changed = store.change(agent, {"status": status}) or agent
    if status == "archived":
        turns.cancel_all({"agentId": agent["_id"]}, "archived")
        hands.revoke(agent)
    return view(changed)


def delete(caller: Caller, agent_id: str, confirmation: str) -> None:
    agent = require(caller, agent_id)
    types.require(agent, "delete")
    if confirmation.strip() != agent["name"]:
        raise BadRequest("This deletes its threads, notes and secrets for good. Add ?confirm= with the agent's name.")
    # Archived first, so that nothing is added meanwhile; its record last, so that a crash leaves it to delete again.
    set_status(caller, agent_id, "archived")
    events.publish(schemas.AgentDeleted(caller.team_id, agent["_id"]))
    conversations.delete_threads(caller, agent["_id"])
    memories.delete_shelf(caller, agent["_id"])
    secrets.delete_scope(as_agent(caller, agent["_id"]))
    records.delete_of(agent)
    hands.delete_screenshots(agent)
    store.delete(agent)


def as_agent(caller: Caller, agent_id: str) -> Caller:
    """For reaching an agent's secrets, or its notes on the caller."""
    return replace(caller, agent_id=require(caller, agent_id)["_id"])


def view(agent: Document) -> Agent:
    heartbeat, boost = agent["heartbeat"], pace.faster(agent["heartbeat"], clock.now()) or {}
    shown = {name: heartbeat[name] for name in ("enabled", "intervalMinutes", "tasks", "nextAt")}
    shown |= {"fasterMinutes": boost.get("minutes"), "fasterUntil": boost.get("until")}
    return cast(Agent, {"id": agent["_id"], "heartbeat": shown} | {name: agent[name] for name in _SHOWN})


@events.on(DataAdopted)
def _follow_the_owner(event: DataAdopted) -> None:
    if event.old_owner["teamId"] == event.new_owner["teamId"]:
        store.hand_over(event.new_owner["teamId"], event.old_owner["userId"], event.new_owner["userId"])


def _concierge(caller: Caller) -> Document:
    """Made on first use, under an id that follows from the team's, so there is only ever one."""
    agent_id = f"agent_{crypto.digest(caller.team_id)[:32]}"
    for number in itertools.count(1):
        if agent := store.find(caller, agent_id):
            return agent
        with suppress(store.NameTaken):
            name = "Concierge" if number == 1 else f"Concierge {number}"
            store.add(caller, _record(agent_id, "concierge", None) | {"name": name, "soul": _CONCIERGE_SOUL})
    raise NoSuchAgent


def _record(agent_id: str, kind: types.AgentType, owner_id: str | None) -> Document:
    now = clock.now()
    fixed = {"_id": agent_id, "type": kind, "status": "active", "ownerId": owner_id, "wants": None}
    return _EDITABLE | fixed | {"heartbeat": pace.NEVER_SET, "createdAt": now, "updatedAt": now}


def _checked(caller: Caller, change: AgentChange, before: Document) -> Document:
    if change.model and change.model != before.get("model"):
        catalog.require_chat_model(change.model)
    return with_grants_resolved(caller, change.model_dump(by_alias=True, exclude_none=True), before)


def with_grants_resolved(caller: Caller, values: Document, before: Document) -> Document:
    """What was granted already is not checked again, so a deleted tool does not block other edits."""
    person = replace(caller, grants=None)
    resolvers = {
        "tools": lambda given: registry.of(person).get(given).name,
        "skills": lambda given: skills.get(caller, given)["id"],
        "knowledge": lambda given: _document_id(caller, given),
        "handsGrant": _hand_tool,
    }
    problems: list[FieldError] = []
    for field in resolvers.keys() & values.keys():
        resolved = []
        for place, given in enumerate(values[field]):
            try:
                resolved.append(given if given in before.get(field, ()) else resolvers[field](given))
            except NotFound as error:
                problems.append({"field": f"{field}[{place}]", "message": str(error)})
        values[field] = list(dict.fromkeys(resolved))
    if problems:
        raise Invalid.of(sorted(problems, key=lambda problem: problem["field"]))
    return values


def _hand_tool(given: str) -> str:
    if given not in ABILITIES:
        raise NotFound(f"A worker has no such tool. It has {', '.join(ABILITIES)}.")
    return given


def _document_id(caller: Caller, given: str) -> str:
    if given != ALL and documents.find(caller, given) is None:
        raise NotFound("There is no such document.")
    return given
