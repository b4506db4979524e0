from datetime import date
from typing import Annotated

from pydantic import BeforeValidator, ConfigDict, Field
from typing_extensions import TypedDict

from chalicelib.core.wire import Input, Query

# Left to itself, pydantic would also take a number, as seconds since 1970.
_IsoDate = Annotated[date, BeforeValidator(date.fromisoformat)]


class Counts(TypedDict):
    promptTokens: int
    completionTokens: int
    toolCalls: int


class Day(Counts):
    day: str
    agentId: str | None


class Plan(TypedDict):
    """null is no limit."""

    id: str
    dailyTokens: int | None
    dailyToolCalls: int | None
    maxAgents: int | None


class OnePlan(TypedDict):
    plan: Plan


class Plans(TypedDict):
    items: list[Plan]


class Usage(TypedDict):
    teamId: str
    items: list[Day]
    totals: Counts
    plan: Plan


class UsageQuery(Query):
    start: _IsoDate | None = Field(None, alias="from", description="In UTC. By default, 30 days before `to`.")
    to: _IsoDate | None = None
    agent_id: str | None = Field(None, max_length=128)


class Limits(Input):
    model_config = ConfigDict(extra="forbid")

    daily_tokens: int | None = Field(None, ge=0, le=10**15)
    daily_tool_calls: int | None = Field(None, ge=0, le=10**15)
    max_agents: int | None = Field(None, ge=0, le=10**15)


class PlanChoice(Input):
    plan_id: str = Field(max_length=64)
