"""What a listener is told of a turn. A visitor gets the reply, and nothing of how it was made."""

from typing import cast

from chalicelib.core.wire import Document
from chalicelib.system import frames
from chalicelib.system.frames import Listener, Payload

# In place of an error's own words, which may name a host, a model or the team's plan.
APOLOGY = "There is no reply just now."

# A white list, so that an event or field that is added later stays inside.
_ENDING = ("messageId", "status", "content", "contentInDeltas")
_PUBLIC = {
    "assistant.thinking": ("messageId", "userMessageId"),
    "assistant.text.delta": ("messageId", "delta"),
    "assistant.blocks": ("messageId", "from", "blocks"),
    "assistant.text.final": _ENDING,
    "assistant.interrupted": _ENDING,
    "conversation.state": ("state",),
    "error": ("messageId", "code", "retryable"),
}


def as_visitor(listener: Listener) -> Listener:
    return cast(Listener, {**listener, "isVisitor": True})


def send(listener: Listener, kind: str, payload: Payload) -> bool:
    if not listener.get("isVisitor"):
        return frames.send(listener, kind, payload)
    if kind not in _PUBLIC:
        return True
    shown: Document = {name: payload[name] for name in _PUBLIC[kind] if name in payload}
    return frames.send(listener, kind, shown | ({"message": APOLOGY} if kind == "error" else {}))
