from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field
from typing_extensions import TypedDict

from chalicelib.core.paging import Page, Paging, Sought
from chalicelib.core.wire import Definition, Query, trimmed
from chalicelib.system.files.schemas import Filename

MAX_PASSAGES = 200_000

Status = Literal["queued", "processing", "ready", "failed"]
Title = Annotated[str, trimmed(1, 255)]


class CopyProgress(TypedDict):
    status: Status
    error: str | None


class KnowledgeDocument(TypedDict):
    id: str
    title: str
    filename: str | None
    source: str | None
    status: Status
    error: str | None
    # What of it could not be read.
    warning: str | None
    sizeBytes: int
    sha256: str
    passages: int
    # How far the team's LightRAG server is with it.
    lightrag: CopyProgress | None
    createdAt: datetime
    updatedAt: datetime


class OneDocument(TypedDict):
    document: KnowledgeDocument


class Documents(Page[KnowledgeDocument]):
    # Said again, since the schema loses the argument of a generic base.
    items: list[KnowledgeDocument]
    total: int


class NewDocument(Definition):
    """Give `content` or `fileId`."""

    title: Title | None = None
    content: str | None = None
    file_id: str | None = Field(None, max_length=128)
    source: str | None = Field(None, max_length=4096, description="Where it came from, for whoever keeps it in step.")


class RawFile(Query):
    filename: Filename | None = Field(None, description="With it, the body is the file itself rather than JSON.")
    title: Title | None = None


class DocumentQuery(Paging):
    status: Status | None = None
    q: Sought | None = Field(None, description="In the title.")


class Hit(TypedDict):
    documentId: str
    title: str
    text: str
    score: float
    page: int | None


class Hits(TypedDict):
    items: list[Hit]
    count: int


class IngestJob(Definition):
    document_id: str
