"""Each content that a document has had is an `edition`. A passage's `shelf` is "shown" once its edition is whole.

While a replacement is not ready, a document's `earlier` says what the editions before it were called.
"""

from collections.abc import Iterable
from contextlib import suppress

from pymongo import IndexModel, ReturnDocument

from chalicelib.abilities.knowledge.schemas import DocumentQuery
from chalicelib.abilities.search.corpus import Corpus
from chalicelib.adapters.mongo import Collection, Owner, containing
from chalicelib.adapters.storage import Missing, Storage, storage
from chalicelib.core import clock, leases
from chalicelib.core.caller import Caller
from chalicelib.core.wire import Document
from chalicelib.system.installation import store as state

DOCUMENTS = Collection(
    "documents", Owner.TEAM, IndexModel([("teamId", 1), ("_id", -1)]), IndexModel("work.aliveAt", sparse=True)
)
PASSAGES = Corpus(
    "passages",
    Owner.TEAM,
    IndexModel([("documentId", 1), ("edition", 1), ("search.doneFor", 1)]),
    group_by="documentId",
)
SHOWN = "shown"
_REVIVED_AT_ONCE = 20
_OF_AN_EDITION = ("title", "folded", "filename", "source", "sizeBytes", "sha256", "warning")


def originals(team_id: str) -> Storage:
    """Each file as it was sent, under `document/edition`."""
    return storage("knowledge", team_id)


def find(caller: Caller, document_id: str) -> Document | None:
    return DOCUMENTS.table.find_one(caller.team | {"_id": document_id})


def titles(caller: Caller, passages: list[Document]) -> list[str | None]:
    """The title that each was sent under, or None if its document is gone."""
    where = caller.team | {"_id": {"$in": [passage["documentId"] for passage in passages]}}
    documents = {document["_id"]: document for document in DOCUMENTS.table.find(where, {"title": 1, "earlier": 1})}

    def title(passage: Document) -> str | None:
        document = documents.get(passage["documentId"], {})
        edition = passage.get("edition") or passage["_id"].rpartition("_")[0]
        found: str | None = document.get("earlier", {}).get(edition, document).get("title")
        return found

    return list(map(title, passages))


def newest(caller: Caller, query: DocumentQuery) -> tuple[Iterable[Document], int]:
    where = caller.team | containing(query.q) | ({"status": query.status} if query.status else {})
    if caller.knowledge_grants is not None:
        where["_id"] = {"$in": caller.knowledge_grants}
    return DOCUMENTS.page(where, [("_id", -1)], query), DOCUMENTS.table.count_documents(where)


def save(caller: Caller, document_id: str, values: Document, before: Document) -> Document | None:
    """It is then due for ingesting. `before` is empty for a new one. None if it is gone, or has a later edition."""
    now = clock.now()
    if before:
        values = values | {f"earlier.{before['edition']}": {name: before.get(name) for name in _OF_AN_EDITION}}
    values = values | {"status": "queued", "error": None, "updatedAt": now, "work": {"aliveAt": now, "readings": 0}}
    return DOCUMENTS.durable.find_one_and_update(
        caller.team | {"_id": document_id, "edition": {"$lt": values["edition"]}},
        {"$set": values, "$setOnInsert": {"createdAt": now, "passages": 0}},
        upsert=not before,
        return_document=ReturnDocument.AFTER,
    )


def delete(caller: Caller, document_id: str) -> None:
    # The record goes last, so that after a crash it can be deleted again. A worker at it cleans up after itself.
    with state.changing(caller.team, PASSAGES.name):
        PASSAGES.collection.table.delete_many({"documentId": document_id})
        with suppress(Missing):
            originals(caller.team_id).delete(document_id, recursive=True)
        DOCUMENTS.table.delete_one(caller.team | {"_id": document_id})
        PASSAGES.collection.table.delete_many({"documentId": document_id})


def claim(document_id: str) -> Document | None:
    free = [{"status": "queued"}, {"status": "processing", "work.aliveAt": {"$lt": leases.cutoff()}}]
    return DOCUMENTS.table.find_one_and_update(
        {"_id": document_id, "$or": free},
        {"$set": {"status": "processing", "work.aliveAt": clock.now()}},
        return_document=ReturnDocument.AFTER,
    )


def note(document: Document, values: Document) -> bool:
    """Also renews the lease. False if the document was replaced or deleted."""
    change = {"$set": values | {"work.aliveAt": clock.now()}}
    return DOCUMENTS.durable.update_one(_at_work(document), change).matched_count == 1


def finish(document: Document, values: Document) -> bool:
    gone = {"work": ""} if "earlier" in values else {"work": "", "earlier": ""}
    change = {"$set": values | {"updatedAt": clock.now()}, "$unset": gone}
    return DOCUMENTS.durable.update_one(_at_work(document), change).matched_count == 1


def still_shown(document: Document) -> Document:
    """The values that describe the earlier edition which searches find, if there is one."""
    shown = PASSAGES.collection.table.find_one({"documentId": document["_id"], "shelf": SHOWN}, {"edition": 1})
    facts: Document | None = document.get("earlier", {}).get(shown["edition"]) if shown else None
    return facts | {"earlier": {shown["edition"]: facts}} if shown and facts else {}


def gone_quiet(queued_seconds: float) -> list[str]:
    """A queued document may only be waiting its turn. If none is being read there is no line, and its job was lost."""
    due = list(DOCUMENTS.table.find({"work.aliveAt": {"$exists": True}}, {"status": 1, "work": 1}))
    cutoff, long_ago = leases.cutoff(), leases.cutoff(queued_seconds)
    quiet = [each for each in due if each["work"]["aliveAt"] < cutoff]
    is_idle = not any(each["status"] == "processing" and each["work"]["aliveAt"] >= cutoff for each in due)
    ids = [
        each["_id"]
        for at, each in enumerate(quiet)
        # Only a few, since this may be the moment between two documents of a long line.
        if each["status"] == "processing" or each["work"]["aliveAt"] < long_ago or (is_idle and at < _REVIVED_AT_ONCE)
    ]
    DOCUMENTS.table.update_many({"_id": {"$in": ids}, "status": "queued"}, {"$set": {"work.aliveAt": clock.now()}})
    return ids


def of_edition(document: Document) -> Document:
    return {"documentId": document["_id"], "edition": document["edition"]}


def passage_id(edition: str, number: int) -> str:
    """They sort in the document's order, which the ranking uses."""
    return f"{edition}_{number:06}"


def add_passages(passages: list[Document]) -> None:
    PASSAGES.collection.table.insert_many(passages)


def show_edition(document: Document) -> None:
    """The new passages appear before the old ones go, so the document is never missing from a search."""
    with state.changing({"teamId": document["teamId"]}, PASSAGES.name):
        PASSAGES.collection.table.update_many(of_edition(document), {"$set": {"shelf": SHOWN}})
        PASSAGES.collection.table.delete_many({"documentId": document["_id"], "edition": {"$lt": document["edition"]}})
    files = originals(document["teamId"])
    with suppress(Missing):
        for entry in list(files.entries(document["_id"])):
            if entry.key < original_key(document):
                files.delete(entry.key)


def drop_passages(document: Document, *, shown_too: bool = False) -> None:
    PASSAGES.collection.table.delete_many(of_edition(document) | ({} if shown_too else {"shelf": {"$ne": SHOWN}}))


def original_key(document: Document) -> str:
    return f"{document['_id']}/{document['edition']}"


def exists(document_id: str) -> bool:
    return DOCUMENTS.table.find_one({"_id": document_id}, {"_id": 1}) is not None


def _at_work(document: Document) -> Document:
    return {"_id": document["_id"], "edition": document["edition"], "status": "processing"}
