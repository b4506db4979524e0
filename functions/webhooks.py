"""A team's webhooks, their delivery logs, and the worker that sends."""

from chalice import Blueprint
from chalice.app import SQSEvent

from chalicelib.core.caller import Caller
from chalicelib.core.paging import Page, Paging
from chalicelib.core.wire import Document
from chalicelib.identity.access.schemas import Access
from chalicelib.system.notifications import service as webhooks
from chalicelib.system.notifications.deliveries import service as deliveries
from chalicelib.system.notifications.deliveries import worker
from chalicelib.system.notifications.schemas import (
    Delivery,
    DeliveryJob,
    DeliveryQuery,
    IssuedWebhook,
    NewWebhook,
    OneDelivery,
    OneWebhook,
    Rotation,
    Webhook,
    WebhookChange,
)
from functions.framework.jobs import consume
from functions.framework.routes import route

blueprint = Blueprint(__name__)

MANAGER = Access.TEAM_ADMIN


@route("POST /api/webhooks", access=MANAGER, status=201, audit="webhook.create")
def create(caller: Caller, body: NewWebhook) -> IssuedWebhook:
    """Have events posted to a URL. The secret that signs them is shown only now."""
    return webhooks.create(caller, body)


@route("GET /api/webhooks", access=MANAGER)
def listing(caller: Caller, query: Paging) -> Page[Webhook]:
    """The team's webhooks, oldest first."""
    return webhooks.listing(caller, query)


@route("GET /api/webhooks/{id}", access=MANAGER)
def get(caller: Caller, id: str) -> OneWebhook:
    """One webhook, without its secret."""
    return {"webhook": webhooks.view(webhooks.require(caller, id))}


@route("PUT /api/webhooks/{id}", access=MANAGER, audit="webhook.update")
def change(caller: Caller, id: str, body: WebhookChange) -> OneWebhook:
    """Change, enable or disable it. Disabling fails the deliveries that are waiting."""
    return {"webhook": webhooks.change(caller, id, body)}


@route("DELETE /api/webhooks/{id}", access=MANAGER, status=204, audit="webhook.delete")
def delete(caller: Caller, id: str) -> None:
    """Delete it and its log."""
    webhooks.delete(caller, id)


@route("POST /api/webhooks/{id}/rotate", access=MANAGER, audit="webhook.rotate")
def rotate(caller: Caller, id: str, body: Rotation) -> IssuedWebhook:
    """Make a new secret, which is shown only now."""
    return webhooks.rotate(caller, id, body)


@route("POST /api/webhooks/{id}/test", access=MANAGER, status=202, audit="webhook.test")
def test(caller: Caller, id: str) -> OneDelivery:
    """Queue a `webhook.test` event, which is tried once."""
    return {"delivery": deliveries.test(webhooks.require(caller, id))}


@route("GET /api/webhooks/{id}/deliveries", access=MANAGER)
def log(caller: Caller, id: str, query: DeliveryQuery) -> Page[Delivery]:
    """Its deliveries, newest first."""
    return deliveries.log(webhooks.require(caller, id), query)


@route("GET /api/webhooks/{id}/deliveries/{delivery}", access=MANAGER)
def get_delivery(caller: Caller, id: str, delivery: str) -> OneDelivery:
    """One delivery, with the outcome of its latest attempt."""
    return {"delivery": deliveries.get(webhooks.require(caller, id), delivery)}


@route("POST /api/webhooks/{id}/deliveries/{delivery}/resend", access=MANAGER, status=202, audit="webhook.resend")
def resend(caller: Caller, id: str, delivery: str) -> OneDelivery:
    """Send a delivery again now, with the same `webhook-id` and body."""
    return {"delivery": deliveries.send_again(webhooks.require(caller, id), delivery)}


# More workers than a team may have webhooks, so that one team's slow endpoints never take them all.
@blueprint.on_sqs_message(queue=worker.DELIVERING.name, batch_size=1, maximum_concurrency=16)
def deliver_webhooks(event: SQSEvent) -> Document:
    return consume(event, DeliveryJob, worker.run)
