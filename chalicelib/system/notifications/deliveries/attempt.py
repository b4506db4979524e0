"""One request to an endpoint, and what its outcome means for the delivery and for the webhook."""

import random
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from chalicelib.adapters import guarded_http, http
from chalicelib.adapters.address_guard import Reach, Refused
from chalicelib.core.wire import Document
from chalicelib.system.notifications import signing, store
from chalicelib.system.notifications.schemas import TEST

SECONDS = 15

_MINUTE, _HOUR = 60, 3600
_PAUSES = (5, 5 * _MINUTE, 30 * _MINUTE, 2 * _HOUR, 5 * _HOUR, 10 * _HOUR, 14 * _HOUR)
_OVERLOADED = (429, 502, 503, 504)
# Both, so that neither a short outage of a busy endpoint nor two failures a week apart disable it.
_HOPELESS_FOR, _HOPELESS_FAILURES = timedelta(days=5), 20


@dataclass(frozen=True, slots=True)
class Outcome:
    status: int | None
    error: str | None = None
    # Seconds for which the endpoint is sent nothing at all.
    rest: float = 0


def send(webhook: Document, delivery: Document) -> Outcome:
    body = delivery["body"].encode()
    try:
        reply = guarded_http.request(
            "POST",
            webhook["url"],
            reach=Reach.team(),
            max_bytes=0,
            seconds=SECONDS,
            headers={"Content-Type": "application/json"} | signing.headers(webhook, delivery["_id"], body),
            body=body,
            follows_redirects=False,
        )
    except (Refused, http.Unreachable, http.Broken) as error:
        return Outcome(None, str(error), _MINUTE)
    if 200 <= reply.status < 300:
        return Outcome(reply.status)
    advice = " Redirects are not followed: change the webhook's URL." if 300 <= reply.status < 400 else ""
    rest = _asked_rest(reply.headers.get("Retry-After", "")) if reply.status in _OVERLOADED else 0
    return Outcome(reply.status, f"The endpoint answered {reply.status}.{advice}", rest)


def for_delivery(delivery: Document, outcome: Outcome, now: datetime) -> Document:
    values = {"responseStatus": outcome.status, "error": outcome.error, "dueAt": None}
    if outcome.error is None:
        return values | {"status": "delivered"}
    if outcome.status == 410 or delivery["type"] == TEST or delivery["step"] > len(_PAUSES):
        return values | {"status": "failed"}
    # Spread out, so that what failed together does not come back together.
    pause = _PAUSES[delivery["step"] - 1] * random.uniform(1, 1.1)
    return values | {"status": "pending", "dueAt": now + timedelta(seconds=pause)}


def for_webhook(webhook: Document, outcome: Outcome, now: datetime) -> Document:
    if outcome.error is None:
        return store.HEALTHY if webhook["failures"] else {}
    since, failures = webhook["failingSince"] or now, webhook["failures"] + 1
    values = {"failingSince": since, "failures": failures, "restUntil": now + timedelta(seconds=outcome.rest)}
    if outcome.status == 410:
        return values | {"disabledReason": "gone"}
    if now - since >= _HOPELESS_FOR and failures >= _HOPELESS_FAILURES:
        return values | {"disabledReason": "failing"}
    return values


def _asked_rest(retry_after: str) -> float:
    with suppress(InvalidHeader, ValueError, OverflowError):
        return min(Retry().parse_retry_after(retry_after), _HOUR)
    return _MINUTE
