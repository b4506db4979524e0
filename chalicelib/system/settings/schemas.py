from dataclasses import dataclass
from typing import NotRequired

from pydantic import ConfigDict, Field
from typing_extensions import TypedDict

from chalicelib.core.wire import Input, ModelName
from chalicelib.system.events import Event


class Settings(TypedDict):
    """A number that was never set reads 0, and is not sent to the model. `temperatureIsZero` marks a real 0."""

    model: str
    temperature: float
    topP: float
    maxTokens: int
    contextSize: int
    thinking: bool
    temperatureIsZero: NotRequired[bool]


class SettingsChange(Input):
    """Only the fields that are sent change. null resets one."""

    model_config = ConfigDict(extra="forbid")

    model: ModelName | None = None
    temperature: float | None = Field(None, ge=0, le=2)
    top_p: float | None = Field(None, ge=0, le=1)
    max_tokens: int | None = Field(None, ge=0, le=1_000_000)
    context_size: int | None = Field(None, ge=0, le=1_000_000)
    thinking: bool | None = None


@dataclass(frozen=True)
class SettingsChanged(Event):
    fields: list[str]
