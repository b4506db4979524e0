"""Recordings on their way in, and who wants to be spoken to. All of it belongs to a socket, and expires.

A recording is the chunks between a start and a stop, by `at`: when the gateway took each frame, which is all the order
that it keeps. A stop is also the job of transcribing, for as long as it has `aliveAt`.
"""

from datetime import timedelta

from pymongo import IndexModel, ReturnDocument

from chalicelib.adapters.mongo import Collection, Owner
from chalicelib.core import clock, leases, wakeups
from chalicelib.core.ids import new_id
from chalicelib.core.wire import Document

_EXPIRY = IndexModel("expiresAt", expireAfterSeconds=0)
_IN_ORDER = IndexModel([("socketId", 1), ("at", 1)])
MARKS = Collection("recording_marks", Owner.INSTALLATION, _IN_ORDER, IndexModel("aliveAt", sparse=True), _EXPIRY)
CHUNKS = Collection("recording_chunks", Owner.INSTALLATION, _IN_ORDER, _EXPIRY)
HEARERS = Collection("hearers", Owner.INSTALLATION, _EXPIRY)

_KEPT = timedelta(minutes=30)
# Only for a socket whose closing went unheard.
_HEARER_KEPT = timedelta(days=7)
_PENDING = {"aliveAt": {"$exists": True}}


def add_start(socket_id: str, at: float, fields: Document) -> None:
    # The last one may still get its stop, which was sent first. One before that is abandoned.
    last = list(MARKS.table.find(_until(socket_id, at), sort=[("at", -1)], limit=2))
    if [mark["kind"] for mark in last] == ["start", "start"]:
        CHUNKS.table.delete_many({"socketId": socket_id, "at": {"$gte": last[1]["at"], "$lt": last[0]["at"]}})
    _add(MARKS, socket_id, at, fields | {"kind": "start", "bytes": 0, "count": 0})


def add_stop(socket_id: str, at: float, fields: Document, *, is_job: bool) -> Document:
    job = {"aliveAt": clock.now(), "claimed": False} if is_job else {}
    return _add(MARKS, socket_id, at, fields | job | {"kind": "stop"})


def add_chunk(socket_id: str, at: float, fields: Document) -> None:
    """It has `seq` and `data`, or the `error` that it was refused with."""
    _add(CHUNKS, socket_id, at, fields)


def _add(collection: Collection, socket_id: str, at: float, fields: Document) -> Document:
    record = {"_id": new_id("rec"), "socketId": socket_id, "at": at, "expiresAt": clock.now() + _KEPT} | fields
    collection.table.insert_one(record)
    return record


def open_at(socket_id: str, at: float) -> Document | None:
    """The start of the recording that was in progress then."""
    marks = _until(socket_id, at) | {"$nor": [{"kind": "stop", "at": at}]}
    last = MARKS.table.find_one(marks, sort=[("at", -1), ("kind", 1)])
    return last if last and last["kind"] == "start" else None


def has_begun_since(stop: Document) -> bool:
    return MARKS.table.find_one({"socketId": stop["socketId"], "at": {"$gt": stop["at"]}}) is not None


def count(start: Document, size: int) -> Document | None:
    return _change({"_id": start["_id"]}, {"$inc": {"bytes": size, "count": 1}})


def chunks(start: Document, stop: Document, *, with_data: bool) -> list[Document]:
    return list(CHUNKS.table.find(_between(start, stop), None if with_data else {"data": 0}))


def count_pending(socket_id: str, before: float) -> int:
    return MARKS.table.count_documents({"socketId": socket_id, "at": {"$lt": before}} | _PENDING)


def claim(stop_id: str) -> Document | None:
    return _change({"_id": stop_id, "claimed": False}, {"$set": {"claimed": True, "aliveAt": clock.now()}})


def renew(stop: Document) -> bool:
    return _change({"_id": stop["_id"]} | _PENDING, {"$set": {"aliveAt": clock.now()}}) is not None


def gone_quiet() -> list[Document]:
    return list(MARKS.table.find({"aliveAt": {"$lt": leases.cutoff()}}))


def finish(stop: Document) -> bool:
    """Deletes the audio. True for the one caller that ended the job."""
    if start := open_at(stop["socketId"], stop["at"]):
        CHUNKS.table.delete_many(_between(start, stop))
    return _change({"_id": stop["_id"]} | _PENDING, {"$unset": {"aliveAt": ""}}) is not None


def drop_all_of(socket_id: str) -> None:
    """Except what is still to be sent as a detached message."""
    kept = MARKS.table.find_one({"socketId": socket_id, "detach": True} | _PENDING, sort=[("at", -1)])
    for collection in (MARKS, CHUNKS):
        collection.table.delete_many({"socketId": socket_id} | ({"at": {"$gt": kept["at"]}} if kept else {}))


def _until(socket_id: str, at: float) -> Document:
    return {"socketId": socket_id, "at": {"$lte": at}}


def _between(start: Document, stop: Document) -> Document:
    return {"socketId": stop["socketId"], "at": {"$gte": start["at"], "$lte": stop["at"]}}


def _change(which: Document, change: Document) -> Document | None:
    return MARKS.table.find_one_and_update(which, change, return_document=ReturnDocument.AFTER)


def add_hearer(socket_id: str) -> None:
    HEARERS.table.update_one({"_id": socket_id}, {"$set": {"expiresAt": clock.now() + _HEARER_KEPT}}, upsert=True)


def find_hearer(socket_id: str) -> Document | None:
    return HEARERS.table.find_one({"_id": socket_id})


def set_heard(socket_id: str, message_id: str | None) -> None:
    """The one reply that may be spoken to this socket now."""
    HEARERS.table.update_one(
        {"_id": socket_id}, {"$set": {"hears": message_id, "expiresAt": clock.now() + _HEARER_KEPT}}
    )
    wakeups.wake(hearer_key(socket_id))


def drop_hearer(socket_id: str) -> None:
    HEARERS.table.delete_one({"_id": socket_id})
    wakeups.wake(hearer_key(socket_id))


def hearer_key(socket_id: str) -> str:
    return f"hearer {socket_id}"
