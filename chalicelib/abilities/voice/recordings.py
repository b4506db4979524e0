"""A recording arrives as frames that may be handled in any order, and leaves as words."""

import re
import time
from contextlib import suppress

from chalicelib.abilities.voice import engines, speaking, store
from chalicelib.abilities.voice.schemas import MAX_BYTES, MAX_CHUNKS, MAX_SECONDS, Chunk, Start, Stop
from chalicelib.adapters import sockets, speech
from chalicelib.adapters.queues import Queue
from chalicelib.core import leases, pulse, wakeups
from chalicelib.core.errors import BadRequest, FikoError, TooLarge, TooManyAtOnce, Unavailable
from chalicelib.core.wire import Document
from chalicelib.identity.connections.service import SocketClosed
from chalicelib.system import events, frames
from chalicelib.system.frames import Listener

TRANSCRIPTIONS = Queue("transcriptions", redeliver=False)

MAX_WAITING = 4
# How long a frame that was sent earlier may take to be handled; a cold function is the slow case.
_LATE_SECONDS, _LOOK_SECONDS = 3.0, 0.1
# A client stops its recorder at the limit, and its last chunk still has to travel.
_GRACE_SECONDS = 5
# What Whisper writes for silence and noise: [BLANK_AUDIO], (wind blowing), *music*, ♪.
_NOT_SPEECH = re.compile(r"\[[^\[\]]*\]|♪")
_ONLY_NOISE = re.compile(r"(?:\([^()]*\)|\*[^*]*\*|\W)*+")


def start(sender: Listener, at: float, asked: Start) -> None:
    speaking.hush(sender)
    engines.require(engines.listening())
    store.begin(sender["id"], at, {"conversationId": sender["conversationId"]} | asked.model_dump())


def add(sender: Listener, at: float, chunk: Chunk) -> None:
    recording = _open_at(sender, at, chunk.seq)
    if "error" in recording:
        # It was answered once, and will be again at the stop. A recorder sends several chunks a second.
        return
    _check_length((at - recording["startedAt"]) / 1000 - _GRACE_SECONDS)
    counted = store.add_chunk(recording, at, chunk.seq, chunk.data)
    if counted and (counted["bytes"] > MAX_BYTES or counted["count"] > MAX_CHUNKS):
        raise TooLarge(f"A recording may have {MAX_BYTES} bytes, in {MAX_CHUNKS} chunks.")


def spoil(sender: Listener, at: float, error: FikoError) -> None:
    """A chunk was refused, so the rest would be garbled."""
    recording = store.at(sender["id"], at)
    if recording and recording.get("stoppedAt", at) >= at:
        store.spoil(recording["_id"], error.detail())


def stop(sender: Listener, at: float, asked: Stop) -> None:
    recording = _open_at(sender, at, None)
    is_crowded = store.count_stopped(sender["id"]) >= MAX_WAITING
    if asked.discard or is_crowded or "error" in recording:
        store.drop({"_id": recording["_id"]})
        if asked.discard:
            return
        _check_whole(recording)
        raise TooManyAtOnce(f"{MAX_WAITING} recordings are still being transcribed.")
    listener = {**sender, "conversationId": recording["conversationId"]}
    if store.stop(recording["_id"], at, {"expected": asked.chunks, "listener": listener}):
        TRANSCRIPTIONS.send({"recordingId": recording["_id"]})


def hear(recording: Document) -> tuple[str, int]:
    """The words of a claimed recording, empty for silence, and its length in milliseconds."""

    def renew() -> None:
        if not store.renew(recording["_id"]):
            raise pulse.Interrupted("disconnected")

    with pulse.during(leases.renewing(renew)):
        heard = speech.transcribe(speech.Audio(_joined(recording), recording["mime"]), MAX_SECONDS + _GRACE_SECONDS)
    seconds = heard.seconds or (recording["stoppedAt"] - recording["startedAt"]) / 1000
    if heard.seconds:
        _check_length(heard.seconds - _GRACE_SECONDS)
    text = " ".join(_NOT_SPEECH.sub(" ", heard.text).split())
    return "" if _ONLY_NOISE.fullmatch(text) else text, round(seconds * 1000)


def sweep() -> None:
    for recording in store.gone_quiet():
        if not recording["claimed"]:
            TRANSCRIPTIONS.send({"recordingId": recording["_id"]})
        elif store.drop({"_id": recording["_id"], "aliveAt": recording["aliveAt"]}):
            frames.send(recording["listener"], "error", lost().detail())


def lost() -> FikoError:
    return Unavailable("The server stopped before it transcribed the recording. Say it again.")


@events.on(SocketClosed)
def _drop_with_socket(event: SocketClosed) -> None:
    if engines.is_on(engines.listening()):
        store.drop({"socketId": event.socket_id, "$or": [{"stoppedAt": None}, {"detach": False}]})


def _open_at(sender: Listener, at: float, seq: int | None) -> Document:
    engines.require(engines.listening())
    deadline = time.monotonic() + (0 if sockets.keeps_order(sender) else _LATE_SECONDS)
    while True:
        found = store.at(sender["id"], at)
        if found and (found.get("stoppedAt", at) >= at or (seq is not None and seq < (found["expected"] or 0))):
            if sender.get("conversationId", found["conversationId"]) != found["conversationId"]:
                raise BadRequest("conversationId: the recording was started in another conversation")
            return found
        if time.monotonic() >= deadline:
            raise BadRequest("No recording is in progress. Send voice.start first.")
        time.sleep(_LOOK_SECONDS)


def _joined(recording: Document) -> bytes:
    expected = recording["expected"]
    # Uncounted chunks may still be on their way only where the gateway keeps no order.
    is_settled = expected is None and sockets.keeps_order(recording["listener"])
    deadline = time.monotonic() + (0 if is_settled else _LATE_SECONDS)
    with wakeups.expecting(recording["_id"]) as added:
        while (now := store.find(recording["_id"])) and "error" not in now and time.monotonic() < deadline:
            if expected is not None and now["count"] >= expected:
                break
            pulse.wait(added, _LOOK_SECONDS)
    chunks = store.chunks(recording["_id"])
    if (now := store.find(recording["_id"])) is None:
        raise pulse.Interrupted("disconnected")
    _check_whole(now)
    if not (data := b"".join(chunk["data"] for chunk in _in_order(chunks, expected))):
        raise BadRequest("The recording has no audio.")
    return data


def _in_order(chunks: list[Document], expected: int | None) -> list[Document]:
    numbered = {chunk["seq"]: chunk for chunk in chunks if chunk["seq"] is not None}
    if numbered:
        if any(numbered.get(chunk["seq"], {}).get("data") != chunk["data"] for chunk in chunks):
            raise BadRequest("seq: give every chunk of a recording its own number, or give none.")
        with suppress(StopIteration):
            missing = next(seq for seq in range(max(expected or 0, max(numbered) + 1)) if seq not in numbered)
            raise BadRequest(f"Chunk {missing} of the recording is missing. Record it again.")
        chunks = [numbered[seq] for seq in range(len(numbered))]
    elif len({chunk["at"] for chunk in chunks}) < len(chunks):
        raise BadRequest("Chunks arrived together, so their order is unknown. Number them with seq.")
    else:
        chunks.sort(key=lambda chunk: chunk["at"])
    if expected is not None and len(chunks) != expected:
        raise BadRequest(f"The recording should have {expected} chunks, and has {len(chunks)}. Record it again.")
    return chunks


def _check_whole(recording: Document) -> None:
    if error := recording.get("error"):
        kind = TooLarge if error["code"] == TooLarge.code else BadRequest
        raise kind(f"The recording was dropped, since a chunk was refused: {error['message']}")


def _check_length(seconds: float) -> None:
    if seconds > MAX_SECONDS:
        raise TooLarge(f"A recording may last {MAX_SECONDS} seconds.")
