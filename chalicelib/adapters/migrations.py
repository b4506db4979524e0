"""Brings stored data to this release's format and builds its indexes, safely from any number of processes."""

import hashlib
import time
from collections.abc import Callable, Sequence
from itertools import islice

import pymongo
from pymongo.database import Database

from chalicelib.adapters.mongo import COLLECTIONS, Collection, Owner, database
from chalicelib.core import clock, leases, pulse
from chalicelib.core.errors import SetupError
from chalicelib.core.folding import fold
from chalicelib.core.ids import new_id
from chalicelib.core.wire import Document

Migration = Callable[[Database[Document]], None]


def _fold_messages(stored: Database[Document]) -> None:
    """Search reads a message's `folded`."""
    unfolded = stored["messages"].find({"folded": None, "isTick": None}, {"content": 1}, batch_size=200)
    while batch := list(islice(unfolded, 200)):
        changes = [
            pymongo.UpdateOne({"_id": each["_id"]}, {"$set": {"folded": fold(each["content"])}}) for each in batch
        ]
        stored["messages"].bulk_write(changes, ordered=False)
        pulse.beat()


def _add_hands(stored: Database[Document]) -> None:
    """An upgrade gives no agent hands."""
    stored["agents"].update_many({"hands": None}, {"$set": {"hands": "none", "handsGrant": []}})


# Entry n takes format n + 1 to n + 2. One that is cut short runs again, so it must be repeatable, and it must call
# `pulse.beat()` every few seconds to keep its lease.
MIGRATIONS: Sequence[Migration] = (_fold_messages, _add_hands)

META = Collection("meta", Owner.INSTALLATION)
_FORMAT = {"_id": "format"}
_INDEX_BUILD_SECONDS = 3600


def prepare(migrations: Sequence[Migration] = MIGRATIONS) -> None:
    current = len(migrations) + 1
    while (stored := _stored(current))["version"] < current:
        if not _migrate_one(stored["version"], migrations[stored["version"] - 1]):
            time.sleep(0.1)
    if stored["version"] > current:
        raise SetupError(
            f"The database holds data in format {stored['version']}, and this Fiko reads up to format {current}. "
            "Upgrade Fiko; the data was not changed."
        )
    wanted = _index_fingerprint()
    if stored.get("indexes") != wanted:
        # MongoDB itself makes identical builds from several processes one build.
        with pymongo.timeout(_INDEX_BUILD_SECONDS):
            for collection in COLLECTIONS.values():
                if collection.indexes:
                    collection.table.create_indexes(list(collection.indexes))
        META.durable.update_one(_FORMAT, {"$set": {"indexes": wanted}})


def _stored(current: int) -> Document:
    while (stored := META.table.find_one(_FORMAT)) is None:
        META.durable.update_one(_FORMAT, {"$setOnInsert": {"version": current}}, upsert=True)
    return stored


def _migrate_one(version: int, migration: Migration) -> bool:
    """False while another process is at it."""
    holder = new_id("lease")
    free = _FORMAT | {"version": version, "aliveAt": {"$not": {"$gte": leases.cutoff()}}}
    if not META.durable.update_one(free, {"$set": {"holder": holder, "aliveAt": clock.now()}}).matched_count:
        return False
    held = _FORMAT | {"holder": holder}
    with pulse.during(leases.renewing(lambda: META.table.update_one(held, {"$set": {"aliveAt": clock.now()}}))):
        migration(database())
    META.durable.update_one(held, {"$set": {"version": version + 1}, "$unset": {"holder": "", "aliveAt": ""}})
    return True


def _index_fingerprint() -> str:
    declared = [(name, [index.document for index in COLLECTIONS[name].indexes]) for name in sorted(COLLECTIONS)]
    return hashlib.sha256(repr(declared).encode()).hexdigest()
