"""A job names a webhook, and sends what is due there. So an endpoint takes one worker, however slow it is."""

from datetime import datetime, timedelta

from chalicelib.adapters.queues import Queue
from chalicelib.core import clock
from chalicelib.core.wire import Document
from chalicelib.system.notifications import store as webhooks
from chalicelib.system.notifications.deliveries import attempt, store
from chalicelib.system.notifications.schemas import DeliveryJob

DELIVERING = Queue("webhooks", redeliver=False)

# A job starts requests for this long. Then it goes to the back of the queue, and other endpoints get their turn.
_SHARE = timedelta(seconds=10)
# Longer than a share and a last request, so it needs no renewing.
_HOLD = timedelta(seconds=60)


def wake(webhook: Document) -> None:
    """Whoever holds the webhook looks again after letting go, and the sweep finds one whose rest is over."""
    if not (_is_ahead(webhook["busyUntil"]) or _is_ahead(webhook["restUntil"])):
        DELIVERING.send({"webhookId": webhook["_id"]})


def wake_by_id(webhook_id: str) -> None:
    """Call it after the delivery is stored: what was read earlier may name a holder that has since left."""
    for webhook in webhooks.enabled_among([webhook_id]):
        wake(webhook)


def run(job: DeliveryJob) -> None:
    began = clock.now()
    if not webhooks.hold(job.webhook_id, began + _HOLD):
        return
    try:
        while clock.now() < began + _SHARE and _send_next(job.webhook_id, began + _HOLD):
            pass
    finally:
        webhooks.release(job.webhook_id, began + _HOLD)
    if store.has_due(job.webhook_id):
        wake_by_id(job.webhook_id)


def sweep() -> None:
    if waiting := store.webhooks_with_due():
        enabled = webhooks.enabled_among(waiting)
        for webhook_id in set(waiting) - {webhook["_id"] for webhook in enabled}:
            store.give_up(webhook_id)
        for webhook in enabled:
            wake(webhook)


def _send_next(webhook_id: str, held_until: datetime) -> bool:
    # Read each time, so that a new URL or secret, or being disabled, counts from the next request on.
    webhook = next(iter(webhooks.enabled_among([webhook_id])), None)
    if webhook is None or _is_ahead(webhook["restUntil"]):
        return False
    delivery = store.claim(webhook_id, held_until)
    if delivery is None:
        return False
    outcome = attempt.send(webhook, delivery)
    store.change(delivery, attempt.for_delivery(delivery, outcome, clock.now()))
    if values := attempt.for_webhook(webhook, outcome, clock.now()):
        # What an old address answered says nothing of a new one.
        changed = webhooks.change(webhook, values, only_if={"url": webhook["url"]})
        if changed and changed["disabledReason"]:
            store.give_up(webhook_id)
    return True


def _is_ahead(moment: datetime | None) -> bool:
    return moment is not None and moment > clock.now()
