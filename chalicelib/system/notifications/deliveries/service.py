from datetime import datetime

import orjson

from chalicelib.core import clock, crypto, leases
from chalicelib.core.errors import Conflict, NotFound
from chalicelib.core.ids import new_id
from chalicelib.core.paging import Page, page
from chalicelib.core.wire import Document, dumps
from chalicelib.system.limits.service import Limit
from chalicelib.system.notifications import store as webhooks
from chalicelib.system.notifications.deliveries import store, worker
from chalicelib.system.notifications.schemas import MAX_PENDING, TEST, Delivery, DeliveryQuery

_BY_HAND = Limit("tests and repeats of webhooks", 120, 60)
# What a person is waiting for goes before a backlog.
_FIRST = leases.LONG_AGO


def add(webhook: Document, event: Document) -> None:
    """An event that was added before is not added again."""
    if store.count_pending(webhook) >= MAX_PENDING:
        webhooks.count_dropped(webhook)
        return
    # As long as any other id, and in the order of the events.
    delivery_id = event["id"][:-10] + crypto.digest(f"{event['id']} {webhook['_id']}")[:10]
    store.add(webhook, _message(webhook, event["kind"], event["data"], event["at"]) | {"_id": delivery_id})
    worker.wake_by_id(webhook["_id"])


def test(webhook: Document) -> Delivery:
    _admit(webhook)
    message = _message(webhook, TEST, {"webhookId": webhook["_id"]}, clock.now())
    return _hurry(webhook, store.add(webhook, message | {"_id": new_id("msg"), "dueAt": _FIRST}))


def send_again(webhook: Document, delivery_id: str) -> Delivery:
    delivery = _require(webhook, delivery_id)
    _admit(webhook, adds_one=delivery["status"] != "pending")
    return _hurry(webhook, store.change(delivery, {"status": "pending", "step": 0, "dueAt": _FIRST}))


def get(webhook: Document, delivery_id: str) -> Delivery:
    return _view(webhook, _require(webhook, delivery_id))


def log(webhook: Document, query: DeliveryQuery) -> Page[Delivery]:
    return page((_view(webhook, delivery) for delivery in store.newest(webhook, query)), query)


def _require(webhook: Document, delivery_id: str) -> Document:
    if delivery := store.find(webhook, delivery_id):
        return delivery
    raise NotFound("There is no such delivery.")


def _message(webhook: Document, kind: str, data: Document, at: datetime) -> Document:
    now = clock.now()
    body = dumps({"type": kind, "timestamp": at, "data": {"teamId": webhook["teamId"]} | data})
    return {"type": kind, "body": body.decode(), "createdAt": now, "dueAt": now}


def _admit(webhook: Document, *, adds_one: bool = True) -> None:
    if webhook["disabledReason"]:
        raise Conflict("The webhook is disabled. Enable it first.")
    if adds_one and store.count_pending(webhook) >= MAX_PENDING:
        raise Conflict(f"{MAX_PENDING} deliveries are waiting, which is the most. Send one of those again instead.")
    _BY_HAND.spend(webhook["teamId"])


def _hurry(webhook: Document, delivery: Document) -> Delivery:
    rested = webhooks.change(webhook, {"restUntil": None}) or webhook
    worker.wake(rested)
    return _view(rested, delivery)


def _view(webhook: Document, delivery: Document) -> Delivery:
    view: Delivery = {
        "id": delivery["_id"],
        "type": delivery["type"],
        "payload": orjson.loads(delivery["body"]),
        "status": delivery["status"],
        "attempts": delivery["attempts"],
        "responseStatus": delivery.get("responseStatus"),
        "error": delivery.get("error"),
        "createdAt": delivery["createdAt"],
        "lastAttemptAt": delivery.get("lastAttemptAt"),
    }
    if delivery["status"] == "pending":
        view["nextAttemptAt"] = max(filter(None, (delivery["dueAt"], webhook["restUntil"], clock.now())))
    return view
