"""Sends a turn's events to every socket that follows it. Only the turn's worker sends, so their order is its own."""

import time
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import cast

from chalicelib.abilities.voice.speaking import Speaker
from chalicelib.adapters import sockets
from chalicelib.assistant.turns import audience
from chalicelib.assistant.turns.rendering import Rendering
from chalicelib.assistant.turns.schemas import Ending
from chalicelib.core import pulse
from chalicelib.core.errors import FikoError
from chalicelib.core.wire import MAX_SOCKET_BYTES, Document, dumps
from chalicelib.system.frames import Listener, Payload

TEXT, REASONING, BLOCKS = "assistant.text.delta", "assistant.reasoning.delta", "assistant.blocks"
IDLE = ("conversation.state", {"state": "idle"})

_LOOK_SECONDS = 0.1
# At six bytes a character, the most that JSON needs, a delta still fits API Gateway's 32 KB frame.
_DELTA_CHARS = 5000
_ENVELOPE_BYTES = 4096

# An event's type with its payload, or with the text of a delta.
Entry = tuple[str, Payload | str]


class Broadcast:
    def __init__(self, message_id: str, bound_to: str | None = None, speaker: Speaker | None = None) -> None:
        self._speaker = speaker
        self.shows_reasoning = False
        self._message_id, self._bound_to = message_id, bound_to
        self._following: dict[str, Listener] = {}
        self._await_ending: dict[str, Listener] = {}
        self._known: set[str] = set()
        self._entries: list[Entry] = []
        self._sent = 0
        self._kinds_begun: set[str] = set()
        self._flush_at = 0.0
        self._rendering: Rendering | None = None
        self._want_blocks: set[str] = set()

    def admit(self, listeners: Iterable[Document]) -> None:
        """Each subscription starts with all that was sent so far, and replaces its socket's earlier one."""
        for entry in listeners:
            listener = cast(Listener, entry)
            if entry["entryId"] in self._known:
                continue
            self._known.add(entry["entryId"])
            if entry["endingOnly"]:
                self._await_ending[entry["id"]] = listener
            elif all(audience.send(listener, *event) for event in self._events(self._entries[: self._sent])):
                self._want_blocks.discard(entry["id"])
                if entry.get("blocks"):
                    self._begin_blocks(listener)
                self._following[entry["id"]] = listener

    def event(self, kind: str, payload: Payload) -> None:
        if self._speaker:
            # What was said before a tool's call is not kept waiting for it.
            self._speaker.say("\n\n---\n\n")
        self._entries.append((kind, {"messageId": self._message_id, **payload}))
        self.flush()

    def waiting(self, place: int) -> None:
        self.flush()
        # Not kept for latecomers: it is true only now.
        self._send("assistant.waiting", {"messageId": self._message_id, "position": place})

    def text(self, piece: str) -> None:
        if self._rendering:
            self._rendering.text.add(piece)
        if self._speaker:
            self._speaker.say(piece)
        self._delta(TEXT, piece)

    def reasoning(self, piece: str) -> None:
        if self.shows_reasoning:
            self._delta(REASONING, piece)

    def beat(self) -> float:
        if self._bound_to and self._bound_to not in self._following:
            raise pulse.Interrupted("disconnected")
        if self._sent == len(self._entries) and not (self._rendering and self._rendering.text.is_due):
            return _LOOK_SECONDS
        if time.monotonic() >= self._flush_at:
            self.flush()
        return self._flush_at - time.monotonic()

    def flush(self) -> None:
        unsent, self._sent = self._entries[self._sent :], len(self._entries)
        for kind, payload in self._events(unsent):
            self._send(kind, payload)
        self._send_blocks()
        # Counted from after the posts, so that a slow gateway gets fewer of them, and never one a token.
        self._flush_at = time.monotonic() + max(map(sockets.pace, self._following.values()), default=_LOOK_SECONDS)

    def text_so_far(self) -> str:
        return "".join(body for kind, body in self._entries if kind == TEXT and isinstance(body, str))

    def end(self, ending: Ending) -> None:
        self.flush()
        self._send_blocks(is_whole=True)
        self._following = self._await_ending | self._following
        if isinstance(ending, FikoError):
            self._send("error", {**ending.detail(), "messageId": self._message_id})
        else:
            payload: Document = {"messageId": self._message_id, "status": ending.status} | ending.extras
            if len(dumps([ending.text, ending.extras])) <= MAX_SOCKET_BYTES - _ENVELOPE_BYTES:
                payload["content"] = ending.text
            else:
                payload["contentInDeltas"] = True
            if ending.status == "stopped":
                self._send("assistant.interrupted", payload | {"reason": ending.stop_reason})
            else:
                self._send("assistant.text.final", payload)
        self._send(*IDLE)

    def _begin_blocks(self, listener: Listener) -> None:
        self._rendering = self._rendering or Rendering(self.text_so_far())
        self._send_blocks()
        for update in self._rendering.since(0):
            if update["blocks"]:
                audience.send(listener, BLOCKS, {"messageId": self._message_id} | update)
        self._want_blocks.add(listener["id"])

    def _send_blocks(self, *, is_whole: bool = False) -> None:
        for update in self._rendering.advance(is_whole=is_whole) if self._rendering else ():
            self._send(BLOCKS, {"messageId": self._message_id} | update, self._want_blocks)

    def _delta(self, kind: str, piece: str) -> None:
        self._entries.append((kind, piece))
        if kind not in self._kinds_begun:
            self._kinds_begun.add(kind)
            self.flush()

    def _events(self, entries: list[Entry]) -> Iterator[tuple[str, Payload]]:
        for kind, run in groupby(entries, key=lambda entry: entry[0]):
            bodies = [body for _, body in run]
            text = "".join(body for body in bodies if isinstance(body, str))
            for at in range(0, len(text), _DELTA_CHARS):
                yield kind, {"messageId": self._message_id, "delta": text[at : at + _DELTA_CHARS]}
            yield from ((kind, body) for body in bodies if not isinstance(body, str))

    def _send(self, kind: str, payload: Payload, only: set[str] | None = None) -> None:
        for listener in list(self._following.values()):
            if (only is None or listener["id"] in only) and not audience.send(listener, kind, payload):
                del self._following[listener["id"]]
