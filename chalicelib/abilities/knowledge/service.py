"""Adding, replacing and deleting documents. Reading them is the queue's work."""

import hashlib
from typing import cast

from chalicelib.abilities.knowledge import ingest, reading, store
from chalicelib.abilities.knowledge.lightrag import service as lightrag
from chalicelib.abilities.knowledge.lightrag import store as links
from chalicelib.abilities.knowledge.lightrag import syncing
from chalicelib.abilities.knowledge.schemas import DocumentQuery, Documents, KnowledgeDocument, NewDocument, RawFile
from chalicelib.abilities.knowledge.store import PASSAGES
from chalicelib.abilities.search import upkeep
from chalicelib.abilities.search.schemas import Queued
from chalicelib.core import wire
from chalicelib.core.caller import Caller
from chalicelib.core.errors import Conflict, Invalid, NotFound
from chalicelib.core.folding import fold
from chalicelib.core.ids import new_id
from chalicelib.core.paging import page
from chalicelib.core.wire import Document
from chalicelib.system import events
from chalicelib.system.audit import service as audit
from chalicelib.system.files import service as files
from chalicelib.system.installation import store as state
from chalicelib.system.installation.features import feature
from chalicelib.system.installation.schemas import Feature
from chalicelib.system.models import embeddings
from chalicelib.system.ownership import TeamErased

_SHOWN = ("title", "filename", "source", "status", "error", "sizeBytes", "sha256", "passages", "createdAt", "updatedAt")


def listing(caller: Caller, query: DocumentQuery) -> Documents:
    found, total = store.newest(caller, query)
    return {**page(map(_view, found), query), "total": total}


def get(caller: Caller, document_id: str) -> KnowledgeDocument:
    return _view(_require(caller, document_id))


def put(caller: Caller, document_id: str | None, raw: RawFile, body: bytes) -> KnowledgeDocument:
    """Add a document, or replace one's content. The old content is found until the new one is ready."""
    before = _require(caller, document_id) if document_id else {}
    given = NewDocument() if raw.filename else wire.parse(NewDocument, body)
    filename, data = (raw.filename, body) if raw.filename else _content(caller, given)
    try:
        if filename:
            reading.check_name(filename)
    except reading.Unreadable as error:
        raise Invalid.of([{"field": "filename", "message": str(error)}]) from None
    # A title that only repeated the old file's name follows the new one.
    kept = None if filename and before.get("title") == before.get("filename") else before.get("title")
    title = (
        given.title
        or raw.title
        or kept
        or filename
        or " ".join(data[:500].decode(errors="ignore").split())[:60]
        or "Untitled"
    )
    document: Document = {"_id": document_id or new_id("doc"), "edition": new_id("ed")}
    store.originals(caller.team_id).write(store.original_key(document), data)
    values = {
        "edition": document["edition"],
        "title": title,
        "folded": fold(title),
        "filename": filename,
        "source": given.source or before.get("source"),
        "sizeBytes": len(data),
        "sha256": hashlib.sha256(data).hexdigest(),
        "warning": None,
    }
    saved = store.save(caller, document["_id"], values, before)
    if saved is None and store.exists(document["_id"]):
        raise Conflict("Another replacement of this document came at the same moment, and stands.")
    if saved is None:
        store.delete(caller, document["_id"])
        raise NotFound("The document was deleted meanwhile.")
    ingest.enqueue(document["_id"])
    if given.file_id:
        files.discard(caller.team_id, given.file_id)
    audit.describe(target=document["_id"], meta={"bytes": len(data)})
    return _view(saved)


def delete(caller: Caller, document_id: str) -> None:
    document = _require(caller, document_id)
    store.delete(caller, document_id)
    if "copy" in document:
        syncing.request(links.serving(caller.team))


def reindex(caller: Caller, *, force: bool) -> Queued:
    link = links.serving(caller.team)
    if link is None:
        return upkeep.reindex(PASSAGES, caller.team, force=force)
    lacking = lightrag.resend(link, force=force)
    if embeddings.model_in_use(state.read()):
        lacking = max(lacking, upkeep.reindex(PASSAGES, caller.team, force=force)["queued"])
    return {"total": PASSAGES.collection.table.count_documents(caller.team), "queued": lacking}


@events.on(TeamErased)
def _erase(event: TeamErased) -> None:
    store.originals(event.team_id).erase()


@feature
def _knowledge(record: Document) -> Feature:
    detail = embeddings.search_detail(record)
    return Feature(key="knowledge", title="Knowledge", group="Recall", enabled=True, configured=True, detail=detail)


def _content(caller: Caller, given: NewDocument) -> tuple[str | None, bytes]:
    if given.file_id and given.content is None:
        return files.read(caller, given.file_id)
    if (text := reading.tidy(given.content or "")).strip() and not given.file_id:
        return None, text.encode()
    raise Invalid.of([{"field": "content", "message": "give either text here or a fileId, or a file with ?filename="}])


def _require(caller: Caller, document_id: str) -> Document:
    if stored := store.find(caller, document_id):
        return stored
    raise NotFound("There is no such document.")


def _view(stored: Document) -> KnowledgeDocument:
    copy = stored.get("copy", {})
    progress = {"status": copy["status"], "error": copy["error"]} if copy.get("edition") == stored["edition"] else None
    shown = {"id": stored["_id"], "warning": stored.get("warning"), "lightrag": progress}
    return cast(KnowledgeDocument, shown | {name: stored[name] for name in _SHOWN})
