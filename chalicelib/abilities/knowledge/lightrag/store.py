"""A `link` ties a server to a team. It outlives the team, until the copies are removed from the server.

A document's `copy` says how far the server is with one of its editions.
"""

import ipaddress
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import timedelta
from urllib.parse import urlsplit

from pymongo import IndexModel, ReturnDocument, UpdateOne

from chalicelib.abilities.knowledge.schemas import MAX_PASSAGES
from chalicelib.abilities.knowledge.store import DOCUMENTS, PASSAGES, SHOWN, passage_id
from chalicelib.adapters.mongo import WHOLE, Collection, Owner
from chalicelib.core import clock, leases
from chalicelib.core.wire import Document
from chalicelib.system.installation import store as state
from chalicelib.system.installation.store import Snapshot

LINKS = Collection(
    "lightrag_links",
    Owner.INSTALLATION,
    IndexModel("address", unique=True),
    IndexModel("servesTeam", unique=True, sparse=True),
    IndexModel("teamId"),
)


def address_of(url: str) -> str:
    """The same for the usual spellings of one server."""
    parts = urlsplit(url)
    host = (parts.hostname or "").rstrip(".")
    with suppress(ValueError):
        number = ipaddress.ip_address(host)
        host = "localhost" if number.is_loopback or number.is_unspecified else str(number)
    return f"{host}:{parts.port}{parts.path}"


def team_of(link: Document) -> Document:
    return {"teamId": link["teamId"]}


def serving(team: Document, snapshot: Snapshot | None = None) -> Document | None:
    """With a snapshot, a team that has no server costs no query."""
    if snapshot and not snapshot.of(team).get("hasLightrag"):
        return None
    return LINKS.table.find_one({"servesTeam": team["teamId"]})


def stamp(team: Document, snapshot: Snapshot) -> str:
    """Changes whenever the team's passages do."""
    return str(snapshot.of(team).get("stamps", {}).get(PASSAGES.name))


def at(url: str) -> Document | None:
    return LINKS.table.find_one({"address": address_of(url)})


def of_team(team_id: str) -> list[Document]:
    return list(LINKS.table.find({"teamId": team_id}))


def every() -> list[Document]:
    return list(LINKS.table.find(sort=[("_id", 1)]))


def serve(link: Document) -> None:
    """Raises `DuplicateKeyError` if the address or the team was taken meanwhile."""
    where, now = {"_id": link["_id"]}, clock.now()
    values = {name: link[name] for name in ("teamId", "url", "sealedKey")}
    values |= {"address": address_of(link["url"]), "error": None, "downAt": None, "dueAt": now}
    # Stored before the former link is ended, so that losing the address to another team changes nothing.
    LINKS.table.update_one(where, {"$set": values, "$setOnInsert": {"endedAt": now}}, upsert=True)
    if not link.get("servesTeam"):
        end(link["teamId"])
    LINKS.table.update_one(where, {"$set": values | {"servesTeam": link["teamId"], "endedAt": None}}, upsert=True)
    state.note(team_of(link), {"hasLightrag": True})


def end(team_id: str) -> None:
    change = {"$set": {"endedAt": clock.now(), "dueAt": clock.now(), "cleanFor": None}, "$unset": {"servesTeam": ""}}
    LINKS.durable.update_one({"servesTeam": team_id}, change)
    clear_copies(team_id)


def forget(link: Document) -> None:
    LINKS.table.delete_one({"_id": link["_id"], "servesTeam": {"$exists": False}})


def forget_keys() -> None:
    LINKS.durable.update_many({}, {"$set": {"sealedKey": None}}, comment=WHOLE)


def note(link: Document, values: Document) -> None:
    LINKS.table.update_one({"_id": link["_id"]}, {"$set": values})


def claim(link_id: str) -> bool:
    free = {"_id": link_id, "aliveAt": {"$not": {"$gte": leases.cutoff()}}}
    return LINKS.table.update_one(free, {"$set": {"aliveAt": clock.now()}}).matched_count == 1


def begin_round(link_id: str) -> Document | None:
    change = {"$set": {"isWanted": False}}
    return LINKS.table.find_one_and_update({"_id": link_id}, change, return_document=ReturnDocument.AFTER)


def release(link_id: str, due_in: float) -> bool:
    """Whether another round was asked for meanwhile."""
    change = {"$set": {"aliveAt": None, "dueAt": clock.now() + timedelta(seconds=due_in)}}
    return bool((LINKS.table.find_one_and_update({"_id": link_id}, change) or {}).get("isWanted"))


def documents(team: Document) -> list[Document]:
    return list(DOCUMENTS.table.find(team, {"edition": 1, "status": 1, "passages": 1, "copy": 1}, sort=[("_id", 1)]))


def without_copy(team: Document) -> list[str]:
    lacking = [{"copy.status": {"$ne": "ready"}}, {"$expr": {"$ne": ["$copy.edition", "$edition"]}}]
    return [each["_id"] for each in DOCUMENTS.table.find(team | {"$or": lacking}, {"_id": 1})]


def note_copies(changes: Iterable[tuple[Document, Document]]) -> None:
    """Each document with its new `copy`. One whose `copy` has changed since it was read is left alone."""
    writes = []
    for document, copy in changes:
        if copy != document.get("copy"):
            writes.append(UpdateOne({"_id": document["_id"], "copy": document.get("copy")}, {"$set": {"copy": copy}}))
            document["copy"] = copy
    if writes:
        DOCUMENTS.table.bulk_write(writes)


def note_delay(team: Document, reason: str) -> None:
    waiting = {"copy.status": {"$in": ["queued", "processing"]}}
    DOCUMENTS.table.update_many(team | waiting, {"$set": {"copy.error": reason}})


def mark_for_resending(team: Document, *, all_of_them: bool) -> None:
    which = {"copy.status": {"$exists": True} if all_of_them else "failed"}
    DOCUMENTS.durable.update_many(
        team | which, {"$set": {"copy.status": "queued", "copy.error": None, "copy.again": True}}
    )


def clear_copies(team_id: str) -> None:
    DOCUMENTS.durable.update_many({"teamId": team_id, "copy": {"$exists": True}}, {"$unset": {"copy": ""}})


def shown(team: Document, passage_ids: Iterable[str]) -> dict[str, Document]:
    where = team | {"_id": {"$in": list(passage_ids)}, "shelf": SHOWN}
    return {
        each["_id"]: each for each in PASSAGES.collection.table.find(where, {"documentId": 1, "text": 1, "page": 1})
    }


def living(team: Document, editions: Iterable[str]) -> dict[str, str]:
    """Those that are still shown, each with its document's id."""
    firsts = {passage_id(edition, 0): edition for edition in editions}
    return {firsts[key]: passage["documentId"] for key, passage in shown(team, firsts).items()}


def texts(document: Document) -> Iterator[str]:
    span = {"$gte": passage_id(document["edition"], 0), "$lte": passage_id(document["edition"], MAX_PASSAGES)}
    return (each["text"] for each in PASSAGES.collection.table.find({"_id": span}, {"text": 1}, sort=[("_id", 1)]))
