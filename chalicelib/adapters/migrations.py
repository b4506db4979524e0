"""Brings stored data to this release's format and builds its indexes, safely from any number of processes."""

import hashlib
import time
from collections.abc import Callable, Sequence
from itertools import islice

import pymongo
from pymongo.database import Database

from chalicelib.adapters.mongo import COLLECTIONS, WHOLE, Collection, Owner, database
from chalicelib.core import clock, leases, pulse
from chalicelib.core.errors import SetupError
from chalicelib.core.folding import fold
from chalicelib.core.ids import new_id
from chalicelib.core.wire import Document

Migration = Callable[[Database[Document]], None]


def _to_format_2(stored: Database[Document]) -> None:
    """Search reads a message's `folded`, and an agent says what hands it has. An upgrade gives none any."""
    stored["agents"].update_many({"hands": None}, {"$set": {"hands": "none", "handsGrant": []}}, comment=WHOLE)
    # By `_id`, so that every batch comes at once, however many a run that was cut short has folded already.
    messages = stored["messages"].find(
        {}, {"content": 1, "isTick": 1}, sort=[("_id", 1)], batch_size=200, comment=WHOLE
    )
    while batch := list(islice(messages, 200)):
        if changes := [
            pymongo.UpdateOne({"_id": each["_id"]}, {"$set": {"folded": fold(each["content"])}})
            for each in batch
            if not each.get("isTick")
        ]:
            stored["messages"].bulk_write(changes, ordered=False)
        pulse.beat()


# Entry n takes format n + 1 to n + 2. One that is cut short runs again, so it must be repeatable, and it must call
# `pulse.beat()` every few seconds to keep its lease. Its queries carry `comment=WHOLE`.
MIGRATIONS: Sequence[Migration] = (_to_format_2,)
CURRENT_FORMAT = len(MIGRATIONS) + 1

META = Collection("meta", Owner.INSTALLATION)
# It has `isRestoring` from a restore's first write to its last.
FORMAT = {"_id": "format"}
_INDEX_BUILD_SECONDS = 3600


def prepare(migrations: Sequence[Migration] = MIGRATIONS) -> None:
    current = len(migrations) + 1
    if (stored := _stored(current))["version"] < current and not stored.get("isRestoring"):
        stored = migrate(migrations)
    check(stored, current)
    wanted = _index_fingerprint()
    if stored.get("indexes") != wanted:
        # MongoDB itself makes identical builds from several processes one build.
        with pymongo.timeout(_INDEX_BUILD_SECONDS):
            for collection in COLLECTIONS.values():
                if collection.indexes:
                    collection.table.create_indexes(list(collection.indexes))
        META.durable.update_one(FORMAT, {"$set": {"indexes": wanted}})


def check(stored: Document, current: int = CURRENT_FORMAT) -> None:
    """Refuse the data that this format record describes, unless it can be read."""
    if stored.get("isRestoring"):
        raise SetupError("The database holds part of a backup: a restore has not finished. Run `fiko restore` again.")
    if stored["version"] > current:
        raise SetupError(
            f"The database holds data in format {stored['version']}, and this Fiko reads up to format {current}. "
            "Upgrade Fiko; the data was not changed."
        )


def migrate(migrations: Sequence[Migration] = MIGRATIONS) -> Document:
    """Gives the format's record."""
    current = len(migrations) + 1
    while (stored := _stored(current))["version"] < current:
        if not _migrate_one(stored["version"], migrations[stored["version"] - 1]):
            time.sleep(0.1)
    return stored


def _stored(current: int) -> Document:
    while (stored := META.table.find_one(FORMAT)) is None:
        META.durable.update_one(FORMAT, {"$setOnInsert": {"version": current}}, upsert=True)
    return stored


def _migrate_one(version: int, migration: Migration) -> bool:
    """False while another process is at it."""
    holder = new_id("lease")
    free = FORMAT | {"version": version, "aliveAt": {"$not": {"$gte": leases.cutoff()}}}
    if not META.durable.update_one(free, {"$set": {"holder": holder, "aliveAt": clock.now()}}).matched_count:
        return False
    held = FORMAT | {"holder": holder}
    with pulse.during(leases.renewing(lambda: META.table.update_one(held, {"$set": {"aliveAt": clock.now()}}))):
        migration(database())
    META.durable.update_one(held, {"$set": {"version": version + 1}, "$unset": {"holder": "", "aliveAt": ""}})
    return True


def _index_fingerprint() -> str:
    declared = [(name, [index.document for index in COLLECTIONS[name].indexes]) for name in sorted(COLLECTIONS)]
    return hashlib.sha256(repr(declared).encode()).hexdigest()
