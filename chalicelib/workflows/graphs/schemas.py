from datetime import datetime
from typing import Annotated

from pydantic import Field, StringConstraints
from typing_extensions import TypedDict

from chalicelib.core.errors import FieldError
from chalicelib.core.paging import Paging, Sought
from chalicelib.core.wire import Definition, Document, Verdict, json_object, trimmed

MAX_NODES, MAX_EDGES, MAX_INPUT, MAX_NAME = 100, 300, 20_000, 120
MAX_GRAPH_BYTES = 1024 * 1024
RESERVED = ["input", "prev", "item", "index", "conversationId"]


class Position(Definition):
    x: float = 0
    y: float = 0


class Node(Definition):
    id: Annotated[str, StringConstraints(pattern=r"^[\w-]{1,64}$")]
    type: str = Field(max_length=40)
    label: str = Field("", max_length=120)
    position: Position = Field(default_factory=Position)
    config: Annotated[Document, json_object(128 * 1024)] = Field(default_factory=dict)


class Edge(Definition):
    id: str = Field("", max_length=200)
    source: str = Field(alias="from", max_length=64)
    to: str = Field(max_length=64)
    branch: str = Field("", max_length=20)


class Drawing(Definition):
    nodes: list[Node] = Field(default_factory=list, max_length=MAX_NODES)
    edges: list[Edge] = Field(default_factory=list, max_length=MAX_EDGES)


class Schedule(Definition):
    cron: Annotated[str, trimmed(1, 200)] = Field(description="Five fields: minute, hour, day, month, weekday.")
    timezone: str = Field("UTC", max_length=64)
    input: str = Field("", max_length=MAX_INPUT)
    enabled: bool = True


class WorkflowDefinition(Drawing):
    name: Annotated[str, trimmed(1, MAX_NAME)]
    description: str = Field("", max_length=2000)
    shared: bool = Field(False, description="Whether the team may see it and its runs, and run it.")
    schedule: Schedule | None = None


class ScheduleView(TypedDict):
    cron: str
    timezone: str
    input: str
    enabled: bool
    nextRunAt: datetime | None


class Workflow(TypedDict):
    id: str
    userId: str
    name: str
    description: str
    nodes: list[Document]
    edges: list[Document]
    shared: bool
    schedule: ScheduleView | None
    createdAt: datetime
    updatedAt: datetime


class OneWorkflow(TypedDict):
    workflow: Workflow


class WorkflowQuery(Paging):
    q: Sought | None = None


class WorkflowVerdict(Verdict):
    runnable: bool
    runErrors: list[FieldError]


class NodeType(TypedDict):
    title: str
    description: str
    branches: list[str]
    required: list[str]
    config: Document


class Meta(TypedDict):
    available: dict[str, bool]
    types: dict[str, NodeType]
    ops: list[str]
    reserved: list[str]
    limits: dict[str, int]
