"""An event is written with the work that causes it, in that record's `untold`, so no crash can come between the two.

Whoever wrote it then tells it to the webhooks, or else the sweep does. Telling it again adds no delivery.
"""

import logging

from pymongo import IndexModel

from chalicelib.adapters.mongo import COLLECTIONS, Collection
from chalicelib.core import clock, leases
from chalicelib.core.ids import new_id
from chalicelib.core.wire import Document
from chalicelib.system import failures
from chalicelib.system.notifications import store
from chalicelib.system.notifications.deliveries import service as deliveries
from chalicelib.system.notifications.schemas import Kind

log = logging.getLogger("fiko")

# Declared by each collection whose records may hold an event. The sweep finds them by it.
INDEX = IndexModel("untold.at", sparse=True)


def event(kind: Kind, data: Document, *fields: str) -> Document:
    """What to write into the record. Its own `fields` are added to `data`.

    They leave the installation: give ids and statuses, never anyone's text or name.
    """
    return {"untold": {"id": new_id("msg"), "at": clock.now(), "kind": kind, "data": data, "fields": fields}}


def tell(collection: Collection, record: Document) -> None:
    """Never raises, since the work itself is done."""
    try:
        if "untold" in record:
            _tell(collection, record)
    except Exception as error:
        log.warning("Queueing %s is left to the sweep: %s", record["untold"]["kind"], failures.explain(error))


def sweep() -> None:
    for collection in COLLECTIONS.values():
        if INDEX in collection.indexes:
            for record in collection.table.find({"untold.at": {"$lt": leases.cutoff()}}):
                _tell(collection, record)


def _tell(collection: Collection, record: Document) -> None:
    untold = record["untold"]
    whole = untold | {"data": untold["data"] | {name: record[name] for name in untold["fields"]}}
    for webhook in store.subscribed(record["teamId"], untold["kind"]):
        deliveries.add(webhook, whole)
    collection.table.update_one({"_id": record["_id"], "untold.id": untold["id"]}, {"$unset": {"untold": ""}})
