"""What Lambda gives a handler: its event, in AWS's own shape, and a context."""

import base64
import importlib
import threading
import time
import uuid
from collections.abc import Callable, MutableMapping
from typing import Any
from urllib.parse import parse_qs

from chalicelib.core import clock
from chalicelib.core.wire import Document

Handler = Callable[[Document, "Context"], Any]
Scope = MutableMapping[str, Any]

STAGE = "local"
_REGION, _ACCOUNT = "us-east-1", "000000000000"

_EPOCH = time.time() - time.monotonic()

stopping = threading.Event()


class Context:
    def __init__(self, seconds: float) -> None:
        self.aws_request_id = uuid.uuid4().hex
        self._end = time.monotonic() + seconds

    def get_remaining_time_in_millis(self) -> int:
        """None is left once Fiko is stopping, so handlers wind down as they do at Lambda's own limit."""
        return 0 if stopping.is_set() else int((self._end - time.monotonic()) * 1000)


def now() -> float:
    """Milliseconds, as API Gateway stamps a frame. They have a fraction, since frames here follow each other sooner."""
    return (_EPOCH + time.monotonic()) * 1000


def load(handler_string: str) -> Handler:
    module, _, name = handler_string.rpartition(".")
    handler: Handler = getattr(importlib.import_module(module), name)
    return handler


def rest_event(scope: Scope, resource: str, parameters: dict[str, str], body: bytes) -> Document:
    path = scope["raw_path"].decode("latin-1")
    return _request(scope) | {
        "resource": resource,
        "path": path,
        "httpMethod": scope["method"],
        "pathParameters": parameters or None,
        "stageVariables": None,
        "body": base64.b64encode(body).decode() if body else None,
        "isBase64Encoded": bool(body),
        "requestContext": _request_context(scope) | {"resourcePath": resource, "httpMethod": scope["method"]},
    }


def socket_event(scope: Scope, route: str, socket: dict[str, str], body: str | None = None) -> Document:
    """Only `$connect` sees the handshake's headers and query."""
    kind = {"$connect": "CONNECT", "$default": "MESSAGE", "$disconnect": "DISCONNECT"}[route]
    context = _request_context(scope) | socket | {"routeKey": route, "eventType": kind, "requestTimeEpoch": now()}
    event = {"requestContext": context, "body": body, "isBase64Encoded": False}
    return event | _request(scope) if route == "$connect" else event


def sqs_event(job: Document) -> Document:
    record = {
        "messageId": job["_id"],
        "receiptHandle": job["_id"],
        "body": job["body"],
        "attributes": {"ApproximateReceiveCount": str(job["attempts"])},
        "messageAttributes": {},
        "eventSource": "aws:sqs",
        "eventSourceARN": f"arn:aws:sqs:{_REGION}:{_ACCOUNT}:{job['queue']}",
        "awsRegion": _REGION,
    }
    return {"Records": [record]}


def schedule_event(name: str) -> Document:
    return {
        "version": "0",
        "id": str(uuid.uuid4()),
        "detail-type": "Scheduled Event",
        "source": "aws.events",
        "account": _ACCOUNT,
        "time": clock.now().strftime("%Y-%m-%dT%H:%M:%SZ"),
        "region": _REGION,
        "resources": [f"arn:aws:events:{_REGION}:{_ACCOUNT}:rule/{name}"],
        "detail": {},
    }


def _request(scope: Scope) -> Document:
    headers: dict[str, str] = {}
    for raw_name, raw_value in scope["headers"]:
        name, value = raw_name.decode("latin-1"), raw_value.decode(errors="backslashreplace")
        joint = "; " if name == "cookie" else ", "
        headers[name] = headers[name] + joint + value if name in headers else value
    raw_query = scope["query_string"].decode(errors="replace")
    query = parse_qs(raw_query, keep_blank_values=True) if raw_query else {}
    return {
        "headers": headers,
        "queryStringParameters": {name: values[-1] for name, values in query.items()} or None,
        "multiValueQueryStringParameters": query or None,
    }


def _request_context(scope: Scope) -> Document:
    return {
        "apiId": STAGE,
        "stage": STAGE,
        "domainName": "localhost",
        "protocol": f"HTTP/{scope.get('http_version', '1.1')}",
        "identity": {"sourceIp": (scope.get("client") or [""])[0]},
    }
