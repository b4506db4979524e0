from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, StringConstraints
from typing_extensions import TypedDict

from chalicelib.abilities.tools.builtin import Risk, View
from chalicelib.core.config import Permission
from chalicelib.core.paging import Filtered
from chalicelib.core.wire import Definition, Document, Input, Tags, Version, json_object
from chalicelib.system.events import Event

MAX_TOOLS_PER_TEAM = 500
MAX_INPUT_BYTES = 2 * 1024 * 1024

Kind = Literal["builtin", "http", "custom", "connector", "hands"]
Status = Literal["enabled", "disabled"]


def _usable_schema(schema: Document) -> Document:
    from chalicelib.abilities.tools import json_schema

    json_schema.check(schema)
    return schema


Schema = Annotated[Document, json_object(32 * 1024), AfterValidator(_usable_schema)]
ToolInput = Annotated[Document, json_object(MAX_INPUT_BYTES)]


class Retry(Definition):
    """Having one says that the call is safe to repeat: it is retried even if it may have had its effect."""

    max_attempts: int = Field(1, ge=0, le=10)
    backoff_ms: int = Field(200, ge=0, le=60_000, description="Before the second attempt. It doubles after that.")


class ToolDefinition(Definition):
    name: Annotated[
        str, StringConstraints(strip_whitespace=True, max_length=64, pattern=r"^[a-z][a-z0-9_]*(\.[a-z0-9_]+)+$")
    ]
    title: str = Field("", max_length=120)
    description: str = Field("", max_length=2000)
    version: Version = "1.0.0"
    status: Status = "enabled"
    kind: Literal["http", "custom"] = "custom"
    input_schema: Schema = {"type": "object"}  # noqa: RUF012 (pydantic copies it)
    output_schema: Schema | None = None
    permissions: list[Permission] = Field(["execute"], max_length=20)
    risk: Risk = "low"
    timeout_ms: int = Field(0, ge=0, le=3_600_000, description="For each attempt. 0 means 15 seconds.")
    retry: Retry = Field(default_factory=lambda: Retry.model_validate({}))
    config: Annotated[Document, json_object(64 * 1024)] = Field(default_factory=dict)
    tags: Tags = Field(default_factory=list)
    ui: View | Literal["auto"] = "auto"


class RetryPolicy(TypedDict):
    maxAttempts: int
    backoffMs: int


class ToolFacts(TypedDict):
    id: str
    name: str
    title: str
    description: str
    version: str
    status: Status
    kind: Kind
    builtin: bool
    inputSchema: Document
    outputSchema: Document | None
    permissions: list[Permission]
    risk: Risk
    timeoutMs: int
    retry: RetryPolicy
    config: Document
    tags: list[str]
    ui: View
    createdAt: datetime | None
    updatedAt: datetime | None


class ToolView(ToolFacts):
    executable: bool
    allowed: bool
    missing: list[str]


class OneTool(TypedDict):
    tool: ToolView


class ToolQuery(Filtered):
    status: Status | None = None
    kind: Kind | None = None
    risk: Risk | None = None
    for_visitors: bool = Field(False, description="Only those that a channel's visitors could run.")


class StatusChange(Definition):
    status: Status


class Execution(Input):
    input: ToolInput | None = None


class Executed(TypedDict):
    toolId: str
    toolName: str
    output: Any
    ui: View
    attempts: int
    durationMs: int


@dataclass(frozen=True)
class ToolsChanged(Event):
    team_id: str
    tool_id: str


@dataclass(frozen=True)
class Redefining(Event):
    """A person is about to change what some tools or skills do. Published first, so that a crash cannot lose it."""

    team_id: str
    user_id: str
    kind: Literal["tools", "skills"]
    # As an agent is granted them: tools by name, skills by id.
    references: list[str]
