from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field
from typing_extensions import TypedDict

from chalicelib.abilities.hands.schemas import Mode
from chalicelib.assistant.agents.types import Abilities, AgentType
from chalicelib.core.errors import Invalid
from chalicelib.core.paging import Paging
from chalicelib.core.wire import Document, Input, ModelName, Query, trimmed
from chalicelib.system.events import Event

MAX_AGENTS_PER_TEAM, MAX_NAME, MAX_SOUL, MAX_SKILLS = 2000, 80, 50_000, 100
FLOOR_MINUTES, LONGEST_MINUTES = 10, 31 * 24 * 60

Status = Literal["active", "archived"]
Name = Annotated[str, trimmed(1, MAX_NAME)]
Soul = Annotated[str, Field(max_length=MAX_SOUL)]
Reference = Annotated[str, Field(max_length=128)]
Interval = Annotated[int, Field(ge=FLOOR_MINUTES, le=LONGEST_MINUTES)]
_TaskList = Annotated[list[Annotated[str, trimmed(1, 1000)]], Field(max_length=50)]
Tasks = Annotated[
    _TaskList,
    BeforeValidator(
        lambda tasks: list(filter(str.strip, tasks.splitlines())) if isinstance(tasks, str) else tasks,
        json_schema_input_type=_TaskList | str,
    ),
    Field(description='A line for each. One that starts with "once:" is struck out when it is done.'),
]


class AgentChange(Input):
    """What is not sent, or is null, stays. The type is the server's to set, and is ignored."""

    refusal = Invalid

    name: Name | None = None
    soul: Soul | None = None
    model: ModelName | None = Field(None, description="Empty for the installation's.")
    tools: list[Reference] | None = Field(None, max_length=500)
    skills: list[Reference] | None = Field(None, max_length=MAX_SKILLS)
    knowledge: list[Reference] | None = Field(None, max_length=2000, description='Documents\' ids, or "*" for all.')
    hands: Mode | None = Field(None, description="Whether it may start a worker.")
    hands_grant: list[Reference] | None = Field(None, max_length=100, description="The tools that its worker gets.")
    record_prompts: bool | None = None
    record_activity: bool | None = None


class NewAgent(AgentChange):
    name: Name


class HeartbeatChange(Input):
    refusal = Invalid

    enabled: bool | None = None
    interval_minutes: Interval | None = None
    tasks: Tasks | None = None


class Heartbeat(TypedDict):
    enabled: bool
    intervalMinutes: int
    tasks: list[str]
    nextAt: datetime | None
    fasterMinutes: int | None
    fasterUntil: datetime | None


class Agent(TypedDict):
    id: str
    type: AgentType
    status: Status
    ownerId: str | None
    name: str
    soul: str
    model: str
    tools: list[str]
    skills: list[str]
    knowledge: list[str]
    hands: Mode
    handsGrant: list[str]
    recordPrompts: bool
    recordActivity: bool
    heartbeat: Heartbeat
    # What the package that it came in asked for, and was not given.
    wants: Document | None
    createdAt: datetime
    updatedAt: datetime


class OneAgent(TypedDict):
    agent: Agent


class AgentQuery(Paging):
    status: Status | None = None


class Deletion(Query):
    confirm: str = Field("", description="The agent's name.")


class Meta(TypedDict):
    types: dict[AgentType, Abilities]
    limits: dict[str, int]


class Activity(TypedDict):
    id: str
    at: datetime
    userId: str
    kind: Literal["turn", "tick", "visitor"]
    outcome: Literal["complete", "truncated", "stopped", "silent", "failed", "skipped"]
    error: str | None
    tools: list[str]
    promptTokens: int
    completionTokens: int
    durationMs: int


class RecordedPrompt(TypedDict):
    id: str
    at: datetime
    model: str
    messages: list[Document]
    tools: list[str]
    spent: dict[str, int]
    dropped: dict[str, int]


@dataclass(frozen=True)
class AgentDeleted(Event):
    team_id: str
    agent_id: str
