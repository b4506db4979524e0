from datetime import datetime
from typing import Annotated, Literal, NotRequired
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field
from typing_extensions import TypedDict

from chalicelib.adapters.address_guard import Origin
from chalicelib.core.paging import Paging
from chalicelib.core.wire import Definition, Document, Input, trimmed

MAX_WEBHOOKS = 10
MAX_PENDING = 5000
LOG_DAYS = 30
TEST = "webhook.test"

_DAY = 86400

Kind = Literal["run.finished", "heartbeat.spoke", "lead.created", "lead.merged", "lead.merge_undone"]
DeliveryStatus = Literal["pending", "delivered", "failed"]
DisabledReason = Literal["manual", "gone", "failing", "key_lost"]


def _endpoint(url: str) -> str:
    Origin.of(url)
    if "@" in urlsplit(url).netloc:
        raise ValueError("may hold no user or password: the signature shows who is calling")
    return url


Endpoint = Annotated[str, trimmed(1, 2000), AfterValidator(_endpoint)]
Kinds = Annotated[list[Kind], Field(min_length=1, max_length=50), AfterValidator(lambda kinds: sorted(set(kinds)))]
Description = Annotated[str, trimmed(0, 200)]


class NewWebhook(Definition):
    url: Endpoint
    events: Kinds
    description: Description = ""


class WebhookChange(Input):
    """What is left out stays as it is."""

    refusal = Definition.refusal

    url: Endpoint | None = None
    events: Kinds | None = None
    description: Description | None = None
    enabled: bool | None = None


class Rotation(Input):
    grace_seconds: int = Field(_DAY, ge=0, le=7 * _DAY, description="How long the old secret signs beside the new.")


class DeliveryQuery(Paging):
    status: DeliveryStatus | None = None


class DeliveryJob(Input):
    webhook_id: str


class Webhook(TypedDict):
    id: str
    url: str
    description: str
    events: list[Kind]
    enabled: bool
    disabledReason: DisabledReason | None
    failingSince: datetime | None
    # Events that found MAX_PENDING deliveries waiting.
    dropped: int
    createdAt: datetime
    updatedAt: datetime


class OneWebhook(TypedDict):
    webhook: Webhook


class IssuedWebhook(OneWebhook):
    secret: str


class Delivery(TypedDict):
    id: str
    type: str
    payload: Document
    status: DeliveryStatus
    attempts: int
    responseStatus: int | None
    error: str | None
    createdAt: datetime
    lastAttemptAt: datetime | None
    nextAttemptAt: NotRequired[datetime]


class OneDelivery(TypedDict):
    delivery: Delivery
