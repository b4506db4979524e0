"""A team's webhooks. Features reach them through `outbox`."""

from datetime import timedelta

from chalicelib.core import clock
from chalicelib.core.caller import Caller
from chalicelib.core.errors import Conflict, NotFound
from chalicelib.core.ids import new_id
from chalicelib.core.paging import Page, Paging, page_of
from chalicelib.core.wire import Document
from chalicelib.system import events
from chalicelib.system.audit import service as audit
from chalicelib.system.installation import secret_key
from chalicelib.system.notifications import signing, store
from chalicelib.system.notifications.deliveries import store as delivery_records
from chalicelib.system.notifications.schemas import (
    MAX_WEBHOOKS,
    IssuedWebhook,
    NewWebhook,
    Rotation,
    Webhook,
    WebhookChange,
)


class NoSuchWebhook(NotFound):
    def __init__(self) -> None:
        super().__init__("There is no such webhook.")


def create(caller: Caller, new: NewWebhook) -> IssuedWebhook:
    now = clock.now()
    webhook: Document = caller.team | new.model_dump() | store.HEALTHY | {"_id": new_id("hook"), "createdAt": now}
    secret, sealed = signing.issue(webhook)
    webhook |= {"secret": sealed, "updatedAt": now, "dropped": 0}
    webhook |= dict.fromkeys(("oldSecret", "disabledReason", "busyUntil"))
    if not store.add(webhook):
        raise Conflict(f"A team may have {MAX_WEBHOOKS} webhooks.")
    audit.describe(target=webhook["_id"])
    return {"webhook": view(webhook), "secret": secret}


def listing(caller: Caller, paging: Paging) -> Page[Webhook]:
    return page_of([view(webhook) for webhook in store.of_team(caller)], paging)


def require(caller: Caller, webhook_id: str) -> Document:
    if webhook := store.find(caller, webhook_id):
        return webhook
    raise NoSuchWebhook


def change(caller: Caller, webhook_id: str, asked: WebhookChange) -> Webhook:
    webhook = require(caller, webhook_id)
    values = asked.model_dump(exclude_none=True, exclude={"enabled"})
    if asked.enabled and webhook["secret"] is None:
        raise Conflict("Its secret was lost with the server's key. Rotate the secret, then enable it.")
    if asked.enabled is not None and asked.enabled != (webhook["disabledReason"] is None):
        values |= store.HEALTHY | {"disabledReason": None if asked.enabled else "manual"}
    if asked.url not in (None, webhook["url"]):
        values |= store.HEALTHY
    changed = _save(webhook, values)
    if changed["disabledReason"]:
        delivery_records.give_up(webhook_id)
    audit.describe(detail=",".join(asked.model_dump(exclude_none=True)))
    return view(changed)


def rotate(caller: Caller, webhook_id: str, asked: Rotation) -> IssuedWebhook:
    webhook = require(caller, webhook_id)
    secret, sealed = signing.issue(webhook)
    old = {"sealed": webhook["secret"], "until": clock.now() + timedelta(seconds=asked.grace_seconds)}
    values: Document = {"secret": sealed, "oldSecret": old if webhook["secret"] and asked.grace_seconds else None}
    if webhook["disabledReason"] == "key_lost":
        values["disabledReason"] = "manual"
    return {"webhook": view(_save(webhook, values)), "secret": secret}


def delete(caller: Caller, webhook_id: str) -> None:
    if not store.delete(caller, webhook_id):
        raise NoSuchWebhook
    delivery_records.delete_of(caller.team_id, webhook_id)


def view(webhook: Document) -> Webhook:
    return {
        "id": webhook["_id"],
        "url": webhook["url"],
        "description": webhook["description"],
        "events": webhook["events"],
        "enabled": webhook["disabledReason"] is None,
        "disabledReason": webhook["disabledReason"],
        "failingSince": webhook["failingSince"],
        "dropped": webhook["dropped"],
        "createdAt": webhook["createdAt"],
        "updatedAt": webhook["updatedAt"],
    }


@events.on(secret_key.KeyForgotten)
def _disable_all(_event: secret_key.KeyForgotten) -> None:
    """The sweep then fails what was waiting, as it falls due."""
    store.forget_secrets()


def _save(webhook: Document, values: Document) -> Document:
    if changed := store.change(webhook, values | {"updatedAt": clock.now()}):
        return changed
    raise NoSuchWebhook
