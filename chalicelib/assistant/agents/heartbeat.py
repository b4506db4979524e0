"""One sweep fires every agent's due tick. A tick is an ordinary turn, in the owner's thread."""

from collections.abc import Callable
from datetime import datetime

from chalicelib.abilities.tools.schemas import Redefining
from chalicelib.assistant.agents import pace, records, store, types
from chalicelib.assistant.agents import service as agents
from chalicelib.assistant.agents.acting import NoSuchAgent
from chalicelib.assistant.agents.schemas import Agent, HeartbeatChange
from chalicelib.assistant.conversations import store as conversations
from chalicelib.assistant.turns import service as turns
from chalicelib.assistant.turns import store as running_turns
from chalicelib.assistant.turns.schemas import NO_REPLY, TickDone
from chalicelib.core import clock
from chalicelib.core.caller import Caller
from chalicelib.core.errors import Conflict, FikoError, PermissionDenied
from chalicelib.core.wire import Document
from chalicelib.identity.events import AccessEnded
from chalicelib.identity.permissions import service as permissions
from chalicelib.identity.teams import service as teams
from chalicelib.system import events

_STRIKE_OUT = ' When you have done a "once:" task, call agent.heartbeat with all the other tasks.'


def set_by_person(caller: Caller, agent_id: str, change: HeartbeatChange) -> Agent:
    agent = agents.require(caller, agent_id)
    types.require(agent, "heartbeat")
    gives_no_work = change.model_dump(exclude_none=True) in ({}, {"enabled": False})
    taken_over = {} if gives_no_work else agents.takeover(caller, agent)
    return agents.view(
        _change(caller, agent["_id"], lambda before: pace.set_by_person(before, change, clock.now()), taken_over)
    )


def set_by_agent(caller: Caller, change: HeartbeatChange) -> Agent:
    agent = agents.require(caller, caller.agent_id or "")
    if caller.user_id != agent["ownerId"]:
        raise PermissionDenied("Only the agent's owner can have its heartbeat changed, since it runs in their name.")
    if is_persons := caller.origin == "person":
        caller.require_manager()
    changed = _change(
        caller,
        agent["_id"],
        lambda before: pace.set_by_agent(before, change, clock.now(), in_a_persons_turn=is_persons),
    )
    return agents.view(changed)


def sweep(now: datetime | None = None) -> None:
    now = now or clock.now()
    for agent in store.due(now):
        if store.take_tick(agent, pace.following(agent["heartbeat"], now)):
            _tick(agent, now)


@events.on(TickDone)
def _strike_out(event: TickDone) -> None:
    """Among several tasks only the agent knows which it did, so then it strikes the line out itself."""
    if len(event.tasks) == 1 and pace.is_one_off(event.tasks[0]) and store.find(event.caller, event.agent_id):
        _change(event.caller, event.agent_id, lambda before: pace.struck_out(before, event.tasks, clock.now()))


@events.on(Redefining)
def _follow_the_editor(event: Redefining) -> None:
    """The editor now steers these ticks, and whoever wrote their tasks still does. Neither may gain a permission."""
    editor = Caller(event.team_id, event.user_id)
    for agent in store.beating_with(editor, event.kind, event.references):
        editors, owners = permissions.held_by(editor.user_id), permissions.held_by(agent["ownerId"])
        if editors < owners:
            store.change(agent, agents.takeover(editor, agent))
        elif not editors >= owners:
            store.change(agent, store.PAUSED)


@events.on(AccessEnded)
def _pause_those_of_leavers(event: AccessEnded) -> None:
    store.pause_heartbeats(event.user_ids, event.team_id)


def _change(
    caller: Caller, agent_id: str, rule: Callable[[Document], Document], also: Document | None = None
) -> Document:
    """Applied again if the heartbeat changed meanwhile, so that no edit is lost and no limit raced."""
    while agent := store.find(caller, agent_id):
        values = {"heartbeat": rule(agent["heartbeat"])} | (also or {})
        if changed := store.change(agent, values, only_if={"heartbeat": agent["heartbeat"]}):
            return changed
    raise NoSuchAgent


def _tick(agent: Document, now: datetime) -> None:
    tasks = agent["heartbeat"]["tasks"]
    if agent["status"] != "active" or not tasks:
        return
    owner = Caller(agent["teamId"], agent["ownerId"], origin="tick")
    if not teams.has_access(owner):
        return
    listed = "".join(f"- {task}\n" for task in tasks)
    reminder = _STRIKE_OUT if len(tasks) > 1 and any(map(pace.is_one_off, tasks)) else ""
    text = (
        f"This is your heartbeat, at {now:%Y-%m-%d %H:%M} UTC. Nobody wrote to you. Your tasks:\n{listed}"
        f"Do what is due.{reminder} If there is nothing to tell, answer exactly {NO_REPLY}."
    )
    try:
        if running_turns.is_any_running({"agentId": agent["_id"]}):
            raise Conflict("The agent is busy.")
        turns.start_tick(owner, conversations.thread(owner, agent["_id"], agent["name"])["_id"], text, tasks)
    except Conflict:
        records.add_activity(owner, agent, clock.now(), {"outcome": "skipped"})
    except FikoError as error:
        records.add_activity(owner, agent, clock.now(), {"outcome": "failed", "error": error.code})
