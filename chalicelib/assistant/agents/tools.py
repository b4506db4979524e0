"""The tools that come with an agent's type. Nobody else has them, and they cannot be granted."""

from typing import Annotated, Literal

from pydantic import Field
from typing_extensions import TypedDict

from chalicelib.abilities.skills import service as skills
from chalicelib.abilities.skills.schemas import SkillDefinition
from chalicelib.abilities.tools.builtin import builtin
from chalicelib.abilities.tools.call import Call
from chalicelib.assistant.agents import heartbeat, store
from chalicelib.assistant.agents import service as agents
from chalicelib.assistant.agents.schemas import Agent, AgentChange, AgentQuery, HeartbeatChange, NewAgent, Status
from chalicelib.core import wire
from chalicelib.core.errors import NotFound, PermissionDenied
from chalicelib.system.audit import service as audit

Soul = Annotated[str, Field(description="Its character and instructions.")]


class Summary(TypedDict):
    id: str
    name: str
    status: Status


class Listing(TypedDict):
    items: list[Summary]


class Pace(TypedDict):
    enabled: bool
    intervalMinutes: int
    tasks: list[str]
    fasterMinutes: int | None


class Written(TypedDict):
    id: str
    name: str
    attached: Literal[False]


def _summary(agent: Agent) -> Summary:
    return {"id": agent["id"], "name": agent["name"], "status": agent["status"]}


def _id_of(call: Call, name: str) -> str:
    if agent := store.find_by_name(call.caller, name) or store.find(call.caller, name):
        return str(agent["_id"])
    raise NotFound(f"There is no agent named {name:.80}.")


@builtin("agents.list", "List agents", ui="table", for_agents=True)
def list_agents(call: Call) -> Listing:
    """List the team's agents."""
    return {"items": list(map(_summary, agents.listing(call.caller, AgentQuery(limit=200))["items"]))}


@builtin("agents.create", "Create an agent", ui="form", changes=True, for_agents=True)
def create_agent(name: str, soul: Soul, call: Call) -> Summary:
    """Create an agent."""
    # Tools are granted by an edit. Offered them here, a small model invents some, and no agent is made.
    with audit.recording(call.caller, "agent.create", actor="agent"):
        return _summary(agents.create(call.caller, wire.parse(NewAgent, {"name": name, "soul": soul})))


@builtin("agents.update", "Edit an agent", ui="form", changes=True, for_agents=True)
def update_agent(
    name: str, call: Call, new_name: str | None = None, soul: Soul | None = None, tools: list[str] | None = None
) -> Summary:
    """Change an agent's name, soul or tools."""
    change = wire.parse(AgentChange, {"name": new_name, "soul": soul, "tools": tools})
    with audit.recording(call.caller, "agent.update", actor="agent"):
        return _summary(agents.update(call.caller, _id_of(call, name), change))


def _set_status(call: Call, name: str, status: Status, action: str) -> Summary:
    with audit.recording(call.caller, action, actor="agent"):
        return _summary(agents.set_status(call.caller, _id_of(call, name), status))


@builtin("agents.archive", "Archive an agent", ui="form", changes=True, for_agents=True)
def archive_agent(name: str, call: Call) -> Summary:
    """Archive an agent. It can be restored."""
    return _set_status(call, name, "archived", "agent.archive")


@builtin("agents.restore", "Restore an agent", ui="form", changes=True, for_agents=True)
def restore_agent(name: str, call: Call) -> Summary:
    """Restore an archived agent."""
    return _set_status(call, name, "active", "agent.restore")


@builtin("agent.heartbeat", "Own heartbeat", ui="form", changes=True, for_agents=True)
def own_heartbeat(
    call: Call, tasks: list[str] | None = None, interval_minutes: int | None = None, enabled: bool | None = None
) -> Pace:
    """Show or replace the tasks that you do on a timer. Start a task with "once:" to do it once."""
    change = wire.parse(HeartbeatChange, {"tasks": tasks, "intervalMinutes": interval_minutes, "enabled": enabled})
    now = heartbeat.set_by_agent(call.caller, change)["heartbeat"]
    return {
        "enabled": now["enabled"],
        "intervalMinutes": now["intervalMinutes"],
        "tasks": now["tasks"],
        "fasterMinutes": now["fasterMinutes"],
    }


@builtin("agent.write_skill", "Write a skill", ui="form", changes=True, for_agents=True)
def write_skill(
    name: Annotated[str, Field(description="In snake_case.")], description: str, instructions: str, call: Call
) -> Written:
    """Write a new skill when the user asks for one. A person decides whether it is used."""
    if call.caller.origin != "person":
        raise PermissionDenied("A skill may be written only while a person is there to hear of it.")
    call.caller.require_manager()
    fields = {
        "name": name,
        "description": description,
        "executorType": "llm",
        "executorConfig": {"prompt": instructions},
    }
    with audit.recording(call.caller, "skill.create", actor="agent"):
        skill = skills.add_unattached(call.caller, wire.parse(SkillDefinition, fields), author=call.caller.agent_id)
    return {"id": skill["id"], "name": skill["name"], "attached": False}
