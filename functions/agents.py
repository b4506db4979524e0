"""Where a path has `{id}`, `concierge` stands for the team's concierge."""

from chalicelib.abilities.memory import service as memories
from chalicelib.abilities.memory.schemas import Memories, MemoryQuery
from chalicelib.assistant.agents import heartbeat, packages, records, threads
from chalicelib.assistant.agents import service as agents
from chalicelib.assistant.agents import tools as tools  # Registers the tools that agents have.
from chalicelib.assistant.agents.schemas import (
    Activity,
    Agent,
    AgentChange,
    AgentQuery,
    Deletion,
    HeartbeatChange,
    Meta,
    NewAgent,
    OneAgent,
    RecordedPrompt,
)
from chalicelib.assistant.conversations.schemas import OneConversation
from chalicelib.core.caller import Caller
from chalicelib.core.paging import Page, Paging
from chalicelib.identity.access.schemas import Access
from chalicelib.identity.secrets import service as secrets
from chalicelib.identity.secrets.schemas import Secrets, SecretValues
from functions.framework.routes import Response, Unparsed, Zip, route


@route("GET /api/agents", access=Access.MEMBER)
def listing(caller: Caller, query: AgentQuery) -> Page[Agent]:
    """The team's agents, by name."""
    return agents.listing(caller, query)


@route("POST /api/agents", access=Access.TEAM_ADMIN, status=201, audit="agent.create")
def create(caller: Caller, body: NewAgent) -> OneAgent:
    """Make an agent that you own. It has only what you grant it."""
    return {"agent": agents.create(caller, body)}


@route("GET /api/agents/meta", access=Access.MEMBER)
def meta() -> Meta:
    """What each type of agent may do."""
    return agents.meta()


@route("POST /api/agents/import", access=Access.TEAM_ADMIN, status=201, audit="agent.import")
def bring_in(caller: Caller, body: Unparsed[packages.Upload]) -> OneAgent:
    """Make an agent from a package: a zip as the body, or an uploaded file."""
    return {"agent": packages.bring_in(caller, body)}


@route("GET /api/agents/{id}", access=Access.MEMBER)
def read(caller: Caller, id: str) -> OneAgent:
    """One agent."""
    return {"agent": agents.view(agents.require(caller, id))}


@route("PUT /api/agents/{id}", access=Access.TEAM_ADMIN, audit="agent.update")
def update(caller: Caller, id: str, body: AgentChange) -> OneAgent:
    """Change the fields that are sent."""
    return {"agent": agents.update(caller, id, body)}


@route("DELETE /api/agents/{id}", access=Access.TEAM_ADMIN, status=204, audit="agent.delete")
def delete(caller: Caller, id: str, query: Deletion) -> None:
    """Delete it, with everybody's threads and notes, and its secrets."""
    agents.delete(caller, id, query.confirm)


@route("POST /api/agents/{id}/archive", access=Access.TEAM_ADMIN, audit="agent.archive")
def archive(caller: Caller, id: str) -> OneAgent:
    """Put it aside. It keeps everything."""
    return {"agent": agents.set_status(caller, id, "archived")}


@route("POST /api/agents/{id}/restore", access=Access.TEAM_ADMIN, audit="agent.restore")
def restore(caller: Caller, id: str) -> OneAgent:
    """Bring it back."""
    return {"agent": agents.set_status(caller, id, "active")}


@route("GET /api/agents/{id}/thread", access=Access.MEMBER)
def thread(caller: Caller, id: str) -> OneConversation:
    """Your one conversation with it."""
    return {"conversation": threads.get(caller, id)}


@route("POST /api/agents/{id}/thread/reset", access=Access.MEMBER, audit="agent.reset")
def reset(caller: Caller, id: str) -> OneConversation:
    """Draw a line: the model starts afresh, and the history and its notes stay."""
    return {"conversation": threads.reset(caller, id)}


@route("PUT /api/agents/{id}/heartbeat", access=Access.TEAM_ADMIN, audit="agent.heartbeat")
def set_heartbeat(caller: Caller, id: str, body: HeartbeatChange) -> OneAgent:
    """Set what it does on a timer. Unless you only turn it off, you become its owner."""
    return {"agent": heartbeat.set_by_person(caller, id, body)}


@route("GET /api/agents/{id}/activity", access=Access.MEMBER)
def activity(caller: Caller, id: str, query: Paging) -> Page[Activity]:
    """Its turns and ticks of the last 30 days, newest first."""
    return records.activity(caller, agents.require(caller, id), query)


@route("GET /api/agents/{id}/prompts", access=Access.MEMBER)
def prompts(caller: Caller, id: str, query: Paging) -> Page[RecordedPrompt]:
    """The recorded prompts of your own turns."""
    return records.prompts(caller, agents.require(caller, id), query)


@route("GET /api/agents/{id}/memories", access=Access.MEMBER)
def notes(caller: Caller, id: str, query: MemoryQuery) -> Memories:
    """Its notes on you."""
    return memories.listing(agents.as_agent(caller, id), query)


@route("DELETE /api/agents/{id}/memories/{note}", access=Access.MEMBER, status=204, audit="memory.delete")
def delete_note(caller: Caller, id: str, note: str) -> None:
    """Delete one of them."""
    memories.delete(agents.as_agent(caller, id), note)


@route("GET /api/agents/{id}/secrets", access=Access.MEMBER)
def secret_names(caller: Caller, id: str) -> Secrets:
    """The names of its own secrets, which come before the team's."""
    return secrets.names(agents.as_agent(caller, id))


@route("PUT /api/agents/{id}/secrets", access=Access.TEAM_ADMIN, audit="secret.set")
def merge_secrets(caller: Caller, id: str, body: SecretValues) -> Secrets:
    """Add or replace some, and keep the rest."""
    return secrets.merge(agents.as_agent(caller, id), body.values)


@route("DELETE /api/agents/{id}/secrets/{name}", access=Access.TEAM_ADMIN, status=204, audit="secret.delete")
def delete_secret(caller: Caller, id: str, name: str) -> None:
    """Remove one."""
    secrets.delete(agents.as_agent(caller, id), name)


@route("GET /api/agents/{id}/export", access=Access.TEAM_ADMIN, audit="agent.export")
def export(caller: Caller, id: str) -> Response[Zip]:
    """Its package: a zip with its soul, settings, skills, heartbeat and secrets' names."""
    filename, package = packages.export(caller, id)
    return Response(
        package,
        headers={"Content-Type": "application/zip", "Content-Disposition": f'attachment; filename="{filename}"'},
    )
