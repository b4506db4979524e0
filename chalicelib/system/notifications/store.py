"""A team's webhooks. One worker at a time holds each, until `busyUntil`."""

from datetime import datetime

from pymongo import IndexModel, ReturnDocument
from pymongo.errors import DuplicateKeyError

from chalicelib.adapters.mongo import WHOLE, Collection, Owner
from chalicelib.core import clock
from chalicelib.core.caller import Caller
from chalicelib.core.wire import Document
from chalicelib.system.notifications.schemas import MAX_WEBHOOKS, Kind

# A team has as many seats as it may have webhooks, so the limit cannot be raced.
WEBHOOKS = Collection("webhooks", Owner.TEAM, IndexModel([("teamId", 1), ("seat", 1)], unique=True))

HEALTHY: Document = {"failures": 0, "failingSince": None, "restUntil": None}

_ENABLED: Document = {"disabledReason": None}


def add(webhook: Document) -> bool:
    """False if the team has no seat left."""
    for seat in range(MAX_WEBHOOKS):
        try:
            WEBHOOKS.durable.insert_one(webhook | {"seat": seat})
        except DuplicateKeyError:
            continue
        return True
    return False


def find(caller: Caller, webhook_id: str) -> Document | None:
    return WEBHOOKS.table.find_one(caller.team | {"_id": webhook_id})


def of_team(caller: Caller) -> list[Document]:
    return sorted(WEBHOOKS.table.find(caller.team), key=lambda webhook: webhook["_id"])


def subscribed(team_id: str, kind: Kind) -> list[Document]:
    return list(WEBHOOKS.table.find({"teamId": team_id, "events": kind} | _ENABLED))


def enabled_among(webhook_ids: list[str]) -> list[Document]:
    return list(WEBHOOKS.table.find({"_id": {"$in": webhook_ids}} | _ENABLED))


def change(webhook: Document, values: Document, *, only_if: Document | None = None) -> Document | None:
    where = {"_id": webhook["_id"]} | (only_if or {})
    return WEBHOOKS.durable.find_one_and_update(where, {"$set": values}, return_document=ReturnDocument.AFTER)


def count_dropped(webhook: Document) -> None:
    WEBHOOKS.table.update_one({"_id": webhook["_id"]}, {"$inc": {"dropped": 1}})


def delete(caller: Caller, webhook_id: str) -> bool:
    return WEBHOOKS.durable.delete_one(caller.team | {"_id": webhook_id}).deleted_count == 1


def forget_secrets() -> None:
    WEBHOOKS.durable.update_many(
        {}, {"$set": {"secret": None, "oldSecret": None, "disabledReason": "key_lost"}}, comment=WHOLE
    )


def hold(webhook_id: str, until: datetime) -> bool:
    free = {"_id": webhook_id, "busyUntil": {"$not": {"$gt": clock.now()}}}
    return WEBHOOKS.table.update_one(free, {"$set": {"busyUntil": until}}).matched_count == 1


def release(webhook_id: str, until: datetime) -> None:
    WEBHOOKS.table.update_one({"_id": webhook_id, "busyUntil": until}, {"$set": {"busyUntil": None}})
