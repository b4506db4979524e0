"""What each type of agent may do. Every write path reads this, and so does `/api/agents/meta`."""

from typing import Literal

from typing_extensions import TypedDict

from chalicelib.core.errors import Conflict
from chalicelib.core.wire import Document

AgentType = Literal["standard", "concierge"]
Action = Literal["delete", "archive", "export", "heartbeat", "channels"]


class Abilities(TypedDict):
    actions: list[Action]
    editable: list[str]
    # It has these without a grant.
    tools: list[str]


_NOTES = ["memory.save", "memory.search"]
TYPES: dict[AgentType, Abilities] = {
    "standard": {
        "actions": ["delete", "archive", "export", "heartbeat", "channels"],
        "editable": [
            *("name", "soul", "model", "tools", "skills", "knowledge"),
            *("hands", "handsGrant", "recordPrompts", "recordActivity"),
        ],
        "tools": [*_NOTES, "agent.heartbeat", "agent.write_skill"],
    },
    "concierge": {
        "actions": [],
        "editable": ["name", "model", "recordActivity"],
        "tools": ["agents.list", "agents.create", "agents.update", "agents.archive", "agents.restore"],
    },
}


def require(agent: Document, action: Action) -> None:
    if action not in TYPES[agent["type"]]["actions"]:
        raise Conflict(f"A {agent['type']} agent does not allow this: {action}.")
