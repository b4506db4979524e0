"""Recordings on their way in, and who wants to be spoken to. All of it belongs to a socket, and expires.

`startedAt`, `stoppedAt` and a chunk's `at` are when the gateway took the frame, which is all the order that it keeps.
"""

from datetime import timedelta

from pymongo import IndexModel, ReturnDocument

from chalicelib.adapters.mongo import Collection, Owner
from chalicelib.core import clock, leases, wakeups
from chalicelib.core.errors import ErrorDetail
from chalicelib.core.ids import new_id
from chalicelib.core.wire import Document

_EXPIRY = IndexModel("expiresAt", expireAfterSeconds=0)
RECORDINGS = Collection(
    "recordings",
    Owner.INSTALLATION,
    IndexModel([("socketId", 1), ("startedAt", -1)]),
    IndexModel("aliveAt", sparse=True),
    _EXPIRY,
)
CHUNKS = Collection("recording_chunks", Owner.INSTALLATION, IndexModel("recordingId"), _EXPIRY)
HEARERS = Collection("hearers", Owner.INSTALLATION)

_KEPT = timedelta(minutes=30)


def begin(socket_id: str, at: float, fields: Document) -> None:
    drop({"socketId": socket_id, "stoppedAt": None, "startedAt": {"$lt": at}})
    recording = {"_id": new_id("rec"), "socketId": socket_id, "startedAt": at, "bytes": 0, "count": 0}
    RECORDINGS.table.insert_one(recording | fields | {"expiresAt": clock.now() + _KEPT})


def at(socket_id: str, moment: float) -> Document | None:
    """The last one that the socket had begun by then."""
    return RECORDINGS.table.find_one({"socketId": socket_id, "startedAt": {"$lte": moment}}, sort=[("startedAt", -1)])


def find(recording_id: str) -> Document | None:
    return RECORDINGS.table.find_one({"_id": recording_id})


def add_chunk(recording: Document, moment: float, seq: int | None, data: bytes) -> Document | None:
    """Gives the recording with its new totals, if it is still there."""
    chunk = {"recordingId": recording["_id"], "seq": seq, "at": moment, "data": data}
    CHUNKS.table.insert_one(chunk | {"expiresAt": recording["expiresAt"]})
    counted = _change({"_id": recording["_id"]}, {"$inc": {"bytes": len(data), "count": 1}})
    if counted is None:
        drop_chunks(recording["_id"])
    wakeups.wake(recording["_id"])
    return counted


def chunks(recording_id: str) -> list[Document]:
    return list(CHUNKS.table.find({"recordingId": recording_id}))


def spoil(recording_id: str, error: ErrorDetail) -> None:
    RECORDINGS.table.update_one({"_id": recording_id, "error": None}, {"$set": {"error": error}})
    drop_chunks(recording_id)


def stop(recording_id: str, moment: float, fields: Document) -> Document | None:
    stopped = fields | {"stoppedAt": moment, "aliveAt": clock.now(), "claimed": False}
    return _change({"_id": recording_id, "stoppedAt": None}, {"$set": stopped})


def count_stopped(socket_id: str) -> int:
    return RECORDINGS.table.count_documents({"socketId": socket_id, "stoppedAt": {"$ne": None}})


def claim(recording_id: str) -> Document | None:
    return _change({"_id": recording_id, "claimed": False}, {"$set": {"claimed": True, "aliveAt": clock.now()}})


def renew(recording_id: str) -> bool:
    return RECORDINGS.table.update_one({"_id": recording_id}, {"$set": {"aliveAt": clock.now()}}).matched_count == 1


def gone_quiet() -> list[Document]:
    return list(RECORDINGS.table.find({"aliveAt": {"$lt": leases.cutoff()}}))


def drop(which: Document) -> bool:
    dropped = False
    while recording := RECORDINGS.table.find_one_and_delete(which, {"_id": 1}):
        drop_chunks(recording["_id"])
        dropped = True
    return dropped


def drop_chunks(recording_id: str) -> None:
    CHUNKS.table.delete_many({"recordingId": recording_id})


def _change(which: Document, change: Document) -> Document | None:
    return RECORDINGS.table.find_one_and_update(which, change, return_document=ReturnDocument.AFTER)


def add_hearer(socket_id: str) -> None:
    HEARERS.table.update_one({"_id": socket_id}, {"$setOnInsert": {"hears": None}}, upsert=True)


def find_hearer(socket_id: str) -> Document | None:
    return HEARERS.table.find_one({"_id": socket_id})


def set_heard(socket_id: str, message_id: str | None) -> None:
    """The one reply that may be spoken to this socket now."""
    HEARERS.table.update_one({"_id": socket_id}, {"$set": {"hears": message_id}})
    wakeups.wake(hearer_key(socket_id))


def drop_hearer(socket_id: str) -> None:
    HEARERS.table.delete_one({"_id": socket_id})
    wakeups.wake(hearer_key(socket_id))


def hearer_key(socket_id: str) -> str:
    return f"hearer {socket_id}"
