from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator
from typing_extensions import TypedDict

from chalicelib.core.caller import Caller
from chalicelib.core.errors import Invalid
from chalicelib.core.paging import Filtered, Page
from chalicelib.core.wire import WITHOUT_REPEATS, Definition, Document, Input, Query, Tag
from chalicelib.system.events import Event

SHORTEST, LONGEST = 4, 400

Tags = Annotated[list[Tag], Field(max_length=8), WITHOUT_REPEATS]
Kind = Literal["long_term", "semantic", "episodic"]
Origin = Literal["user", "auto"]
Outcome = Literal["created", "updated", "unchanged"]


def _note(text: str) -> str:
    text = " ".join(text.split())
    if not SHORTEST <= len(text) <= LONGEST:
        raise ValueError(f"must be {SHORTEST} to {LONGEST} characters, not {len(text)}")
    if not any(map(str.isalnum, text)):
        raise ValueError("must have a letter or a digit")
    return text


Content = Annotated[str, AfterValidator(_note)]


class Memory(TypedDict):
    id: str
    userId: str
    kind: Kind
    content: str
    tags: list[str]
    origin: Origin
    conversationId: str | None
    importance: float
    useCount: int
    lastUsedAt: datetime | None
    createdAt: datetime
    updatedAt: datetime


class OneMemory(TypedDict):
    memory: Memory


class Saved(OneMemory):
    outcome: Outcome


class Memories(Page[Memory]):
    # Said again, since the schema loses the argument of a generic base.
    items: list[Memory]
    total: int


class Hit(Memory):
    score: float


class Hits(TypedDict):
    items: list[Hit]
    count: int


class EarlierText(TypedDict):
    id: str
    content: str
    origin: Origin
    replacedAt: datetime


class History(TypedDict):
    items: list[EarlierText]
    count: int


class Forgotten(TypedDict):
    deleted: int


class NewMemory(Definition):
    content: Content
    kind: Kind = "long_term"
    tags: Tags = Field(default_factory=list)
    importance: float = Field(0, ge=0, le=1, description="0 means the default.")


class MemoryChange(Input):
    """What is not sent, or is null, stays."""

    refusal = Invalid

    content: Content | None = None
    kind: Kind | None = None
    tags: Tags | None = None
    importance: float | None = Field(None, ge=0, le=1)

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if not self.model_dump(exclude_none=True):
            raise ValueError("send at least one of content, kind, tags and importance")
        return self


class MemoryQuery(Filtered):
    refusal = Invalid

    kind: Kind | None = None


class Confirmation(Query):
    confirm: bool = False


@dataclass(frozen=True)
class MemoryAdded(Event):
    """It may make an older one untrue, which takes a model to judge."""

    caller: Caller


@dataclass(frozen=True)
class PersonForgotten(Event):
    """For whatever else holds copies of their memories."""

    owner: Document
