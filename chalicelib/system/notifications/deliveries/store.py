"""The deliveries. A record is both the entry in the log and, while it has a `dueAt`, the work to be done."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime

from pymongo import IndexModel, ReturnDocument
from pymongo.errors import DuplicateKeyError

from chalicelib.adapters.mongo import Collection, Owner
from chalicelib.core import clock
from chalicelib.core.wire import Document
from chalicelib.system.notifications.schemas import LOG_DAYS, DeliveryQuery

_PENDING: Document = {"status": "pending"}
_NEWEST = [("_id", -1)]
DELIVERIES = Collection(
    "deliveries",
    Owner.TEAM,
    IndexModel([("teamId", 1), ("webhookId", 1), *_NEWEST]),
    IndexModel([("webhookId", 1), ("status", 1), ("dueAt", 1)]),
    IndexModel([("dueAt", 1), ("webhookId", 1)], partialFilterExpression=_PENDING),
    IndexModel("createdAt", expireAfterSeconds=LOG_DAYS * 86400),
)


def add(webhook: Document, delivery: Document) -> Document:
    record = _of(webhook) | _PENDING | {"attempts": 0, "step": 0} | delivery
    with suppress(DuplicateKeyError):
        DELIVERIES.durable.insert_one(record)
    return record


def newest(webhook: Document, query: DeliveryQuery) -> Iterable[Document]:
    return DELIVERIES.page(_of(webhook) | ({"status": query.status} if query.status else {}), _NEWEST, query)


def find(webhook: Document, delivery_id: str) -> Document | None:
    return DELIVERIES.table.find_one(_of(webhook) | {"_id": delivery_id})


def count_pending(webhook: Document) -> int:
    return DELIVERIES.table.count_documents({"webhookId": webhook["_id"]} | _PENDING)


def has_due(webhook_id: str) -> bool:
    return DELIVERIES.table.find_one({"webhookId": webhook_id} | _due(), {"_id": 1}) is not None


def webhooks_with_due() -> list[str]:
    return DELIVERIES.table.distinct("webhookId", _due())


def claim(webhook_id: str, until: datetime) -> Document | None:
    """The one that has been due longest. If its worker dies, it is due again at `until`."""
    begun = {"dueAt": until, "lastAttemptAt": clock.now(), "responseStatus": None, "error": None}
    return DELIVERIES.table.find_one_and_update(
        {"webhookId": webhook_id} | _due(),
        {"$set": begun, "$inc": {"attempts": 1, "step": 1}},
        sort=[("dueAt", 1)],
        return_document=ReturnDocument.AFTER,
    )


def change(delivery: Document, values: Document) -> Document:
    DELIVERIES.durable.update_one({"_id": delivery["_id"]}, {"$set": values})
    return delivery | values


def give_up(webhook_id: str) -> None:
    values = {"status": "failed", "dueAt": None, "error": "The webhook was disabled before this was delivered."}
    DELIVERIES.durable.update_many({"webhookId": webhook_id} | _PENDING, {"$set": values})


def delete_of(team_id: str, webhook_id: str) -> None:
    DELIVERIES.table.delete_many({"teamId": team_id, "webhookId": webhook_id})


def _of(webhook: Document) -> Document:
    return {"teamId": webhook["teamId"], "webhookId": webhook["_id"]}


def _due() -> Document:
    return _PENDING | {"dueAt": {"$lte": clock.now()}}
