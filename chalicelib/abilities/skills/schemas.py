from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field, StringConstraints, field_validator
from typing_extensions import TypedDict

from chalicelib.abilities.search.corpus import Mode
from chalicelib.abilities.search.schemas import Search
from chalicelib.abilities.tools.schemas import ToolInput
from chalicelib.core.paging import Filtered
from chalicelib.core.wire import Definition, Document, Input, Tags, Version, json_object, trimmed
from chalicelib.system.events import Event

MAX_SKILLS_PER_TEAM, MAX_NAME = 20_000, 64

Status = Literal["draft", "active", "disabled"]
ParameterType = Literal["string", "number", "integer", "boolean", "object", "array"]


class Parameter(Definition):
    name: Annotated[str, trimmed(1, 64)]
    type: ParameterType = "string"
    required: bool = False
    description: str = Field("", max_length=500)


class Example(Definition):
    input: Annotated[str, trimmed(1, 500)]
    arguments: Annotated[Document, json_object(4096)] = Field(default_factory=dict)


class SkillExecutor(Definition):
    status: Status = "draft"
    executor_type: Literal["tool", "llm"] = "tool"
    executor_config: Annotated[Document, json_object(32 * 1024)] = Field(
        default_factory=dict, description='`{"tool": name}` or `{"prompt": text}`. An active skill needs it.'
    )


class SkillDefinition(SkillExecutor):
    name: Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[a-z][a-z0-9_]{1,63}$")]
    description: Annotated[str, trimmed(1, 2000)]
    version: Version = "1.0.0"
    parameters: list[Parameter] = Field(default_factory=list, max_length=20)
    examples: list[Example] = Field(default_factory=list, max_length=20)
    permissions: list[Annotated[str, trimmed(1, 64)]] = Field(default_factory=list, max_length=20)
    tags: Tags = Field(default_factory=list)

    @field_validator("parameters")
    @classmethod
    def _are_distinct(cls, parameters: list[Parameter]) -> list[Parameter]:
        if len({parameter.name for parameter in parameters}) < len(parameters):
            raise ValueError("two have the same name")
        return parameters


class Skill(TypedDict):
    id: str
    name: str
    description: str
    version: str
    status: Status
    executorType: Literal["tool", "llm"]
    executorConfig: Document
    parameters: list[Document]
    examples: list[Document]
    permissions: list[str]
    tags: list[str]
    authorAgentId: str | None
    createdAt: datetime
    updatedAt: datetime


class OneSkill(TypedDict):
    skill: Skill


class SkillQuery(Filtered):
    author_agent_id: str | None = Field(None, max_length=128)
    status: Status | None = None


class StatusChange(Definition):
    status: Status


class SkillSearch(Search):
    mode: Mode = "hybrid"


class Hit(TypedDict):
    skill: Skill
    score: float


class Hits(TypedDict):
    items: list[Hit]
    count: int
    mode: Mode


class Reindexed(TypedDict):
    total: int
    embedded: int
    skipped: int
    failed: int
    queued: int


class Arguments(Input):
    arguments: ToolInput | None = None


class SkillRun(TypedDict):
    skillId: str
    skillName: str
    tool: str
    output: Any
    durationMs: int
    at: datetime


@dataclass(frozen=True)
class SkillEvent(Event):
    team_id: str
    skill_id: str


class SkillCreated(SkillEvent):
    pass


class SkillUpdated(SkillEvent):
    pass


class SkillDeleted(SkillEvent):
    pass
