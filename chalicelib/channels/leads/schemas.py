from datetime import datetime
from typing import Literal

from pydantic import Field
from typing_extensions import TypedDict

from chalicelib.core.paging import Paging, Sought


class Lead(TypedDict):
    id: str
    # None for a visitor whom their site has not named.
    externalId: str | None
    createdAt: datetime
    lastSeenAt: datetime


class Thread(TypedDict):
    id: str
    agentId: str
    agentName: str
    channel: str
    channelId: str
    updatedAt: datetime


class Merge(TypedDict):
    id: str
    fromLeadId: str
    toLeadId: str
    conversationIds: list[str]
    messages: int
    state: Literal["merging", "merged", "undoing", "undone"]
    at: datetime
    undoneAt: datetime | None
    undoneBy: str | None
    # All of it in plain words.
    text: str


class OneLead(TypedDict):
    lead: Lead
    conversations: list[Thread]
    merges: list[Merge]


class OneMerge(TypedDict):
    merge: Merge


class LeadQuery(Paging):
    known: bool | None = Field(None, description="Whether their site has named them.")
    q: Sought | None = Field(None, description="In `externalId`.")
