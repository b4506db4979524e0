"""Errands, the answers that their workers have sent, and screenshots."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta

from pymongo import IndexModel, ReturnDocument
from pymongo.errors import DuplicateKeyError

from chalicelib.abilities.hands.parts import Part
from chalicelib.abilities.hands.schemas import Ending
from chalicelib.adapters.mongo import Collection, Owner
from chalicelib.core import clock
from chalicelib.core.caller import Caller
from chalicelib.core.wire import Document

KEPT, MAX_SCREENSHOTS = timedelta(days=7), 50

# Only an errand that has not ended holds a slot.
_LIVE = {"slot": {"$exists": True}}
_WHOSE = [("teamId", 1), ("agentId", 1), ("userId", 1)]
_NEWEST = [("_id", -1)]
_ERRANDS_SHOWN = 10

# The team's, though each names a person: a running worker is not data for another to adopt.
ERRANDS = Collection(
    "errands",
    Owner.TEAM,
    IndexModel(_WHOSE + _NEWEST),
    IndexModel(_WHOSE, unique=True, partialFilterExpression=_LIVE),
    IndexModel("slot", unique=True, sparse=True),
    IndexModel("socket.id", sparse=True),
    IndexModel("endedAt", sparse=True, expireAfterSeconds=int(KEPT.total_seconds())),
)
# Each is deleted once it is read. Expiry is for those whose reader died.
PARTS = Collection(
    "errand_parts",
    Owner.INSTALLATION,
    IndexModel([("message", 1), ("number", 1)], unique=True),
    IndexModel("at", expireAfterSeconds=300),
)
SCREENSHOTS = Collection(
    "screenshots", Owner.PERSON, IndexModel(_WHOSE + _NEWEST), IndexModel("expiresAt", expireAfterSeconds=0)
)


def whose(caller: Caller) -> Document:
    return caller.own | {"agentId": caller.agent_id}


def add(errand: Document) -> bool:
    """False if its slot is taken, or its agent and person have an errand."""
    try:
        ERRANDS.durable.insert_one(errand)
    except DuplicateKeyError:
        return False
    return True


def live(which: Document) -> Document | None:
    return ERRANDS.table.find_one(which | _LIVE)


def all_live(which: Document) -> list[Document]:
    return list(ERRANDS.table.find(which | _LIVE))


def asked_at(caller: Caller, moment: datetime) -> Document | None:
    return ERRANDS.table.find_one(whose(caller) | {"askedAt": moment})


def latest(caller: Caller) -> Iterable[Document]:
    return ERRANDS.table.find(whose(caller), sort=_NEWEST, limit=_ERRANDS_SHOWN)


def set_once(errand_id: str, field: str, value: object) -> bool:
    unset = {"_id": errand_id, field: {"$exists": False}}
    return ERRANDS.table.update_one(unset | _LIVE, {"$set": {field: value}}).matched_count == 1


def mark_ready(errand_id: str) -> Document | None:
    return _change({"_id": errand_id}, {"$set": {"state": "ready", "usedAt": clock.now()}})


def end(errand_id: str, ending: Ending) -> Document | None:
    """Only the first to end it gets the record."""
    ended = {"state": "ended", "ending": ending, "endedAt": clock.now()}
    return _change({"_id": errand_id}, {"$set": ended, "$unset": {"slot": ""}})


def expect(errand_id: str, message_id: str) -> Document | None:
    return _change({"_id": errand_id}, {"$push": {"awaited": message_id}, "$set": {"usedAt": clock.now()}})


def stop_expecting(errand_id: str, message_id: str) -> None:
    _change({"_id": errand_id}, {"$pull": {"awaited": message_id}, "$set": {"usedAt": clock.now()}})
    PARTS.table.delete_many({"message": message_id})


def add_part(part: Part) -> None:
    with suppress(DuplicateKeyError):
        PARTS.table.insert_one(part.model_dump() | {"at": clock.now()})


def whole(message_id: str) -> list[Document] | None:
    """Its parts, once all are there."""
    which = {"message": message_id}
    first = PARTS.table.find_one(which, {"count": 1})
    if first is None or PARTS.table.count_documents(which) < first["count"]:
        return None
    return list(PARTS.table.find(which))


def add_screenshot(caller: Caller, screenshot: Document) -> None:
    SCREENSHOTS.durable.insert_one(screenshot | whose(caller))
    oldest = SCREENSHOTS.table.find(whose(caller), {"_id": 1}, sort=_NEWEST, skip=MAX_SCREENSHOTS)
    if ids := [each["_id"] for each in oldest]:
        SCREENSHOTS.table.delete_many({"_id": {"$in": ids}})


def screenshots(caller: Caller) -> Iterable[Document]:
    return SCREENSHOTS.table.find(whose(caller), {"data": 0}, sort=_NEWEST, limit=MAX_SCREENSHOTS)


def find_screenshot(caller: Caller, screenshot_id: str) -> Document | None:
    return SCREENSHOTS.table.find_one(caller.own | {"_id": screenshot_id})


def delete_screenshots(which: Document) -> int:
    return SCREENSHOTS.durable.delete_many(which).deleted_count


def _change(which: Document, update: Document) -> Document | None:
    return ERRANDS.table.find_one_and_update(which | _LIVE, update, return_document=ReturnDocument.AFTER)
