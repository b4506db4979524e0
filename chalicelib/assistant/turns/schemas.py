from dataclasses import dataclass, field
from typing import NotRequired

from pydantic import Field, field_validator
from typing_extensions import TypedDict

from chalicelib.assistant.conversations.schemas import Message, MessageStatus
from chalicelib.core.caller import Caller
from chalicelib.core.errors import FikoError, TooLarge
from chalicelib.core.wire import Document, Input, ModelName
from chalicelib.system.events import Event

MAX_TEXT = 100_000
NO_REPLY = "NO_REPLY"


class Asking(Input):
    model: ModelName | None = Field(None, description="For this turn only.")


class NewMessage(Asking):
    text: str = Field(description=f"At most {MAX_TEXT} characters.")
    replaces: str | None = Field(
        None, max_length=128, description="The id of your last message, which is deleted with its reply."
    )

    @field_validator("text")
    @classmethod
    def _is_a_message(cls, text: str) -> str:
        if len(text) > MAX_TEXT:
            raise TooLarge(f"A message may have {MAX_TEXT} characters; this one has {len(text)}.")
        if not text.strip():
            raise ValueError("must not be empty")
        return text


class Following(Input):
    blocks: bool = False


class SocketAsking(Asking, Following):
    detach: bool = False


class SocketMessage(NewMessage, SocketAsking):
    pass


class Cancel(Input):
    reason: str = Field("user", max_length=100)


class Accepted(TypedDict):
    message: Message
    replyId: str
    reply: NotRequired[Message]


class TurnJob(Input):
    team_id: str
    user_id: str
    conversation_id: str
    turn_id: str


@dataclass(frozen=True, slots=True)
class Reply:
    """A turn's ending when it did not fail."""

    text: str
    status: MessageStatus
    stop_reason: str | None = None
    # More fields for its last event.
    extras: Document = field(default_factory=dict)


Ending = Reply | FikoError


@dataclass(frozen=True)
class TickDone(Event):
    """It spoke or acted."""

    caller: Caller
    agent_id: str
    tasks: list[str] = field(repr=False)
