"""One declaration for each type of frame that a client may send, as `routes` has for REST."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeGuard

import orjson
from pydantic import Field

from chalicelib.core import logs, wire
from chalicelib.core.caller import Caller
from chalicelib.core.errors import BadRequest, FikoError, PermissionDenied
from chalicelib.core.wire import Document
from chalicelib.identity.connections import service as connections
from chalicelib.system import failures, frames
from chalicelib.system.audit import service as audit
from chalicelib.system.frames import Listener
from chalicelib.system.installation import service as installation
from functions.framework.routes import Handler

_MAX_ID = 128


class _Envelope(wire.Input):
    type: str = Field(max_length=_MAX_ID)
    id: str | None = Field(None, max_length=_MAX_ID)
    conversation_id: str | None = Field(None, max_length=_MAX_ID)
    payload: Document | None = None


@dataclass(frozen=True, slots=True)
class Frame:
    caller: Caller
    sender: Listener
    # When the gateway took it, in milliseconds.
    at: float
    # A guest's.
    claims: Document

    @property
    def conversation_id(self) -> str:
        if "conversationId" not in self.sender:
            raise BadRequest("conversationId: Field required")
        return self.sender["conversationId"]


Refused = Callable[[Listener, float, FikoError], None]


class _Declared(NamedTuple):
    handler: Callable[..., None]
    audit: str | None
    refused: Refused | None


# By a frame's type, and then by the kind of socket that may send it. None is any.
FRAMES: dict[str, dict[str | None, _Declared]] = {}


def on_frame(
    kind: str,
    *,
    audit: str | None = None,
    refused: Refused | None = None,
    senders: tuple[str, ...] | None = (connections.MEMBER,),
) -> Callable[[Handler], Handler]:
    """The handler takes the `Frame` and, if it has a parameter of that name, a validated `payload`.

    `refused` hears of each frame of this kind that is answered with an error, whatever the cause.
    `senders` are the kinds of socket that may send it; None is any.
    """

    def declare(handler: Handler) -> Handler:
        FRAMES.setdefault(kind, {}).update(dict.fromkeys(senders or (None,), _Declared(handler, audit, refused)))
        return handler

    return declare


def receive(sender: Listener, text: str, at: float, request_id: str | None = None) -> None:
    """Whatever is wrong with a frame, the answer is an `error` frame, and the socket stays open."""
    with logs.request(request_id), logs.timed("frame", socket=sender["id"]) as line:
        try:
            _handle(sender, _open(sender, text), at, line)
        except Exception as error:
            cause = failures.explain(error)
            line["error"] = cause.code
            refuse(sender, text, at, cause)


def _handle(sender: Listener, envelope: _Envelope, at: float, line: Document) -> None:
    if envelope.type not in FRAMES:
        raise BadRequest(f"type: must be one of {', '.join(sorted(FRAMES))}")
    line["type"] = envelope.type
    installation.prepare()
    caller, kind, claims = connections.sender_of(sender)
    declared = FRAMES[envelope.type].get(kind) or FRAMES[envelope.type].get(None)
    if declared is None:
        raise PermissionDenied(f"A {kind}'s socket may not send {envelope.type}.")
    handler, action, _ = declared
    frame = Frame(caller, sender, at, claims)
    with audit.recording(frame.caller, action) if action else nullcontext():
        audit.describe(target=envelope.conversation_id)
        model = handler.__annotations__.get("payload")
        handler(frame, *([wire.parse(model, envelope.payload or {})] if model else []))


def refuse(sender: Listener, text: str, at: float, error: FikoError) -> None:
    """Answer a frame that is not to be handled, naming it if it can be read."""
    try:
        for declared in FRAMES.get(_open(sender, text).type, {}).values():
            if declared.refused:
                declared.refused(sender, at, error)
    except Exception as other:
        failures.explain(other)
    frames.send(sender, "error", error.detail())


def _open(sender: Listener, text: str) -> _Envelope:
    """Notes in `sender` what is being answered before the rest is judged, so that an error has its `replyTo`."""
    try:
        fields: Any = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise BadRequest(f"Invalid JSON: {error}") from None
    if not isinstance(fields, dict):
        raise BadRequest("A frame is a JSON object.")
    if _is_id(reply_to := fields.get("id")):
        sender["replyTo"] = reply_to
    if _is_id(conversation_id := fields.get("conversationId")):
        sender["conversationId"] = conversation_id
    return wire.parse(_Envelope, fields)


def _is_id(value: object) -> TypeGuard[str]:
    return isinstance(value, str) and 0 < len(value) <= _MAX_ID
