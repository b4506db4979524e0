"""What a model provider is asked, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NotRequired, Protocol

from typing_extensions import TypedDict

from chalicelib.core.errors import ModelError, TooLarge
from chalicelib.core.wire import Document

# Far past any reply that a model gives; it keeps a runaway stream from filling memory or a record.
MAX_REPLY_CHARS = 500_000
# The key under which an assistant's message carries `Completion.verbatim`.
VERBATIM = "verbatim"


@dataclass(frozen=True, slots=True)
class ModelFacts:
    capabilities: frozenset[str] = frozenset()
    context: int | None = None
    longest_reply: int | None = None


@dataclass(frozen=True, slots=True)
class ChatModel:
    """A model with the settings of a call. None leaves a choice to the provider."""

    name: str
    context: int
    temperature: float | None = None
    top_p: float | None = None
    max_tokens: int | None = None
    think: bool | None = None
    show_reasoning: bool = False
    takes_tools: bool = False
    facts: ModelFacts = ModelFacts()


@dataclass(frozen=True, slots=True)
class Request:
    model: ChatModel
    messages: list[Document]
    tools: list[Document]
    # A JSON Schema that the answer is forced to follow.
    format: Document | None = None
    # False makes the model answer in words.
    may_call: bool = True


class Listed(TypedDict):
    name: str
    size: NotRequired[int]
    modified_at: NotRequired[str]
    remote_host: NotRequired[str]


class ToolCall(TypedDict):
    name: str
    arguments: Any


@dataclass(slots=True)
class Completion:
    text: str = ""
    tool_calls: list[ToolCall] = field(default_factory=list)
    cut_short: bool = False
    prompt_tokens: int = 0
    completion_tokens: int = 0
    # The reply in the provider's own form, if it wants that back in this turn's later rounds: signed thinking.
    verbatim: list[Document] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Sink:
    """Takes a reply as it is made."""

    text: Callable[[str], None] = lambda _piece: None
    reasoning: Callable[[str], None] = lambda _piece: None
    # The prompt's and the reply's tokens so far, from a provider that tells them before the end.
    counted: Callable[[int, int], None] = field(default=lambda _prompt, _reply: None, kw_only=True)


class Adapter(Protocol):
    """The port. Every wait in it keeps the pulse."""

    def installed(self) -> list[Listed]: ...

    def facts(self, name: str) -> ModelFacts: ...

    def chat(self, request: Request, sink: Sink) -> Completion: ...


def storable(messages: list[Document]) -> list[Document]:
    """Without what is good for one turn only."""
    return [{key: value for key, value in message.items() if key != VERBATIM} for message in messages]


class UnknownModel(ModelError):
    pass


class PromptTooLong(TooLarge):
    """The prompt does not fit the model's context. Nothing was generated."""
