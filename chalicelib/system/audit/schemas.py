from datetime import datetime
from typing import Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from chalicelib.core.paging import Paging
from chalicelib.core.wire import Document

Result = Literal["success", "error", "denied"]
Actor = Literal["user", "agent", "tool", "system"]


class AuditRecord(TypedDict):
    id: str
    at: datetime
    actor: Actor
    teamId: str
    userId: str
    action: str
    result: Result
    target: NotRequired[str]
    detail: NotRequired[str]
    meta: NotRequired[Document]


class AuditQuery(Paging):
    action: str | None = Field(None, max_length=100)
    q: str | None = Field(None, max_length=100, description="The start of an action, in any case.")
    result: Result | None = None
