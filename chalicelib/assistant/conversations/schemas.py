import base64
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Literal, NotRequired

from pydantic import Field, StringConstraints, WithJsonSchema
from typing_extensions import TypedDict

from chalicelib.abilities.knowledge.schemas import Hit
from chalicelib.core.errors import BadRequest, ErrorDetail
from chalicelib.core.markdown.tree import Node
from chalicelib.core.paging import DEFAULT_LIMIT, Limit, Paging, Sought
from chalicelib.core.wire import Input, Query
from chalicelib.system.events import Event

MAX_TITLE = 120
Title = Annotated[str, StringConstraints(strip_whitespace=True, max_length=MAX_TITLE)]
MessageStatus = Literal["complete", "truncated", "stopped"]


class Match(TypedDict):
    """The newest message that holds the text."""

    messageId: str
    snippet: str


class Conversation(TypedDict):
    id: str
    title: str
    sessionId: str
    agentId: str | None
    # `app`, or the transport of a visitor's channel.
    channel: str
    resetAt: datetime | None
    state: Literal["idle", "busy"]
    createdAt: datetime
    updatedAt: datetime
    match: NotRequired[Annotated[Match, Field(description="In a search, if a message matched.")]]


class OneConversation(TypedDict):
    conversation: Conversation


class ToolRun(TypedDict):
    """`input` and `output` are previews: past 2 kB each is `{"_truncated", "_size", "_preview"}`."""

    callId: str
    name: str
    status: Literal["success", "error"]
    ui: str
    durationMs: int
    input: Any
    output: NotRequired[Any]
    error: NotRequired[str]


class Message(TypedDict):
    id: str
    conversationId: str
    role: Literal["user", "assistant"]
    content: str
    status: MessageStatus
    createdAt: datetime
    model: NotRequired[str]
    sources: NotRequired[list[Hit]]
    toolRuns: NotRequired[list[ToolRun]]
    blocks: NotRequired[Annotated[list[Node], Field(description="On a reply, if asked for and not too large.")]]
    error: NotRequired[Annotated[ErrorDetail, Field(description="On a user's message: why it got no reply.")]]


class Messages(TypedDict):
    items: list[Message]
    count: int
    limit: int
    hasMore: bool
    nextCursor: NotRequired[str]


class ExportPart(TypedDict):
    conversation: Conversation
    messages: list[Message]


MarkdownText = Annotated[str, WithJsonSchema({"type": "string", "contentMediaType": "text/markdown"})]


class NewConversation(Input):
    title: Title | None = None


class Rename(Input):
    title: Title = Field(min_length=1)


class ConversationsQuery(Paging):
    q: Sought | None = Field(
        None, description="Plain text, in any case, to find in titles and messages. Agents' threads are searched too."
    )


class MessagesQuery(Query):
    limit: Limit = DEFAULT_LIMIT
    cursor: str | None = Field(None, description="A `nextCursor`, for the page before that one.")
    blocks: bool = Field(False, description="Also give each reply as Markdown nodes.")


class ExportQuery(Query):
    format: Literal["markdown", "json"] = "markdown"
    cursor: str | None = Field(None, description="A part's `X-Next-Cursor` header, for the part after it.")


def cursor_at(seq: int) -> str:
    return base64.urlsafe_b64encode(seq.to_bytes(6)).decode()


def seq_of(cursor: str) -> int:
    try:
        seq = int.from_bytes(base64.urlsafe_b64decode(cursor))
        if seq < 2**32 and cursor_at(seq) == cursor:
            return seq
    except ValueError:
        pass
    raise BadRequest("cursor: not one that this list gave out")


@dataclass(frozen=True)
class ConversationEvent(Event):
    team_id: str
    conversation_id: str


class ConversationCreated(ConversationEvent):
    pass


class ConversationRenamed(ConversationEvent):
    pass


class ConversationDeleted(ConversationEvent):
    pass
