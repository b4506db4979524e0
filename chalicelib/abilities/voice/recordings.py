"""A recording arrives as frames that may be handled in any order, and leaves as words."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from chalicelib.abilities.voice import engines, speaking, store
from chalicelib.abilities.voice.schemas import LONGEST_SECONDS, MAX_BYTES, MAX_CHUNKS, MAX_SECONDS, Chunk, Start, Stop
from chalicelib.adapters import sockets, speech
from chalicelib.adapters.queues import Queue
from chalicelib.core import leases, pulse
from chalicelib.core.errors import BadRequest, FikoError, TooLarge, TooManyAtOnce, Unavailable
from chalicelib.core.wire import Document
from chalicelib.identity.connections.service import SocketClosed
from chalicelib.system import events, frames
from chalicelib.system.frames import Listener

TRANSCRIPTIONS = Queue("transcriptions", redeliver=False)

MAX_WAITING = 4
# How long a frame that was sent earlier may take to be handled; a cold function is the slow case.
_LATE_SECONDS, _LOOK_SECONDS = 3.0, 0.1
# What Whisper writes for silence and noise: [BLANK_AUDIO], (wind blowing), *music*, ♪.
_NOT_SPEECH = re.compile(r"\[[^\[\]]*\]|♪")
_ONLY_NOISE = re.compile(r"(?:\([^()]*\)|\*[^*]*\*|\W)*+")


class Heard(NamedTuple):
    start: Document
    # Empty for silence.
    text: str
    milliseconds: int


def start(sender: Listener, at: float, asked: Start) -> None:
    speaking.hush(sender)
    engines.require(engines.listening())
    store.add_start(sender["id"], at, {"conversationId": sender["conversationId"]} | asked.model_dump())


def add(sender: Listener, at: float, chunk: Chunk) -> None:
    begun = _open_at(sender, at)
    if _is_over_limit(begun):
        # It was answered once, and will be again at the stop. A recorder sends several chunks a second.
        return
    _check_length((at - begun["at"]) / 1000)
    if _is_over_limit(store.count(begun, len(chunk.data)) or begun):
        raise TooLarge(f"A recording may have {MAX_BYTES} bytes, in {MAX_CHUNKS} chunks.")
    store.add_chunk(sender["id"], at, chunk.model_dump())


def spoil(sender: Listener, at: float, error: FikoError) -> None:
    """A frame was refused, so what came before and after it must not be joined."""
    begun = store.open_at(sender["id"], at)
    if begun and begun["count"] <= MAX_CHUNKS + 1:
        store.count(begun, 0)
        store.add_chunk(sender["id"], at, {"error": error.detail()})


def stop(sender: Listener, at: float, asked: Stop) -> None:
    fields = {"expected": asked.chunks, "listener": sender, "detach": _open_at(sender, at)["detach"]}
    is_job = not asked.discard and store.count_pending(sender["id"], at) < MAX_WAITING
    stopped = store.add_stop(sender["id"], at, fields, is_job=is_job)
    if is_job:
        TRANSCRIPTIONS.send({"recordingId": stopped["_id"]})
        return
    store.finish(stopped)
    if not asked.discard:
        raise TooManyAtOnce(f"{MAX_WAITING} recordings are still being transcribed.")


@contextmanager
def holding(stopped: Document) -> Iterator[None]:
    """For the worker that claimed it. Its end lets the socket's next recording be sent."""
    try:
        with pulse.during(leases.renewing(lambda: _renew(stopped))):
            yield
    finally:
        store.finish(stopped)


def hear(stopped: Document) -> Heard:
    """It returns only when the socket's earlier recordings are done with, so that messages keep their order."""
    begun = _settled(stopped)
    chunks = _in_order(store.chunks(begun, stopped, with_data=True), stopped["expected"])
    if not (audio := b"".join(chunk["data"] for chunk in chunks)):
        raise BadRequest("The recording has no audio.")
    heard = speech.transcribe(speech.Audio(audio, begun["mime"]), LONGEST_SECONDS)
    _check_length(heard.seconds or 0)
    while store.count_pending(stopped["socketId"], stopped["at"]):
        pulse.sleep(_LOOK_SECONDS)
    _renew(stopped)
    milliseconds = heard.seconds * 1000 if heard.seconds else stopped["at"] - begun["at"]
    text = " ".join(_NOT_SPEECH.sub(" ", heard.text).split())
    return Heard(begun, "" if _ONLY_NOISE.fullmatch(text) else text, round(milliseconds))


def _renew(stopped: Document) -> None:
    if not store.renew(stopped):
        raise pulse.Interrupted("disconnected")


def sweep() -> None:
    for stopped in store.gone_quiet():
        if not stopped["claimed"]:
            TRANSCRIPTIONS.send({"recordingId": stopped["_id"]})
        elif store.finish(stopped):
            frames.send(stopped["listener"], "error", lost().detail())


def lost() -> FikoError:
    return Unavailable("The server stopped before it transcribed the recording. Say it again.")


@events.on(SocketClosed)
def _drop_with_socket(event: SocketClosed) -> None:
    if engines.is_on(engines.listening()):
        store.drop_all_of(event.socket_id)


def _open_at(sender: Listener, at: float) -> Document:
    engines.require(engines.listening())
    deadline = _late(sender)
    while (begun := store.open_at(sender["id"], at)) is None:
        if time.monotonic() >= deadline:
            raise _not_begun()
        time.sleep(_LOOK_SECONDS)
    return begun


def _settled(stopped: Document) -> Document:
    """Its start, once the frames that were sent before the stop have been handled. The start may be one of them."""
    deadline, expected = _late(stopped["listener"]), stopped["expected"]
    while begun := store.open_at(stopped["socketId"], stopped["at"]):
        if time.monotonic() >= deadline:
            return begun
        if expected is not None:
            with suppress(BadRequest):
                _in_order([each | {"data": b""} for each in store.chunks(begun, stopped, with_data=False)], expected)
                return begun
        pulse.sleep(_LOOK_SECONDS)
    raise _not_begun()


def _late(sender: Listener) -> float:
    return time.monotonic() + (0 if sockets.keeps_order(sender) else _LATE_SECONDS)


def _not_begun() -> FikoError:
    return BadRequest("No recording is in progress. Send voice.start first.")


def _in_order(chunks: list[Document], expected: int | None) -> list[Document]:
    if error := next((chunk["error"] for chunk in chunks if "error" in chunk), None):
        kind = TooLarge if error["code"] == TooLarge.code else BadRequest
        raise kind(f"The recording was dropped, since a part of it was refused: {error['message']}")
    numbered = {chunk["seq"]: chunk for chunk in chunks if chunk["seq"] is not None}
    if numbered:
        if any(numbered.get(chunk["seq"], {}).get("data") != chunk["data"] for chunk in chunks):
            raise BadRequest("seq: give every chunk of a recording its own number, or give none.")
        if missing := set(range(max(expected or 0, max(numbered) + 1))) - numbered.keys():
            raise BadRequest(f"Chunk {min(missing)} of the recording is missing. Record it again.")
        chunks = [numbered[seq] for seq in range(len(numbered))]
    elif len({chunk["at"] for chunk in chunks}) < len(chunks):
        raise BadRequest("Chunks arrived together, so their order is unknown. Number them with seq.")
    if expected is not None and len(chunks) != expected:
        raise BadRequest(f"The recording should have {expected} chunks, and has {len(chunks)}. Record it again.")
    return chunks if numbered else sorted(chunks, key=lambda chunk: chunk["at"])


def _is_over_limit(begun: Document) -> bool:
    return bool(begun["bytes"] > MAX_BYTES or begun["count"] > MAX_CHUNKS)


def _check_length(seconds: float) -> None:
    if seconds > LONGEST_SECONDS:
        raise TooLarge(f"A recording may last {MAX_SECONDS} seconds.")
