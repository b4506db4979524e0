"""A finished recording becomes a message."""

from typing import cast

from chalicelib.abilities.voice import recordings
from chalicelib.abilities.voice import store as voice
from chalicelib.abilities.voice.schemas import RecordingJob, Start
from chalicelib.assistant.conversations import service as conversations
from chalicelib.assistant.turns import service as turns
from chalicelib.assistant.turns.schemas import SocketMessage
from chalicelib.core import pulse
from chalicelib.core.caller import Caller
from chalicelib.core.wire import Document
from chalicelib.identity.connections import service as connections
from chalicelib.system import failures, frames
from chalicelib.system.audit import service as audit
from chalicelib.system.frames import Listener


def start(caller: Caller, conversation_id: str, sender: Listener, at: float, asked: Start) -> None:
    conversations.require(caller, conversation_id)
    recordings.start(sender, at, asked)


def run(job: RecordingJob) -> None:
    if (recording := voice.claim(job.recording_id)) is None:
        return
    listener = cast(Listener, recording["listener"])
    try:
        try:
            text, milliseconds = recordings.hear(recording)
        finally:
            is_wanted = voice.drop({"_id": recording["_id"]})
        if is_wanted:
            _send(recording, listener, text, milliseconds)
    except pulse.Interrupted:
        frames.send(listener, "error", recordings.lost().detail())
    except Exception as error:
        frames.send(listener, "error", failures.explain(error).detail())


def _send(recording: Document, listener: Listener, text: str, milliseconds: int) -> None:
    def tell(*, sent: bool) -> None:
        words = {"text": text} if text else {}
        frames.send(listener, "voice.detected", words | {"durationMs": milliseconds, "sent": sent})

    if not text:
        tell(sent=False)
        return
    # Asked again, since the person's access may have ended while the engine worked.
    caller = connections.caller_of(listener)
    message = SocketMessage(text=text, blocks=recording["blocks"], detach=recording["detach"])
    try:
        with audit.recording(caller, "message.send"):
            audit.describe(target=recording["conversationId"], detail="spoken")
            # Who speaks over a reply means to replace it.
            turns.stop_and_wait(caller, recording["conversationId"], "barge_in")
            turns.start(caller, recording["conversationId"], message, listener, accepted=lambda: tell(sent=True))
    except Exception:
        # The words are not lost with the turn.
        tell(sent=False)
        raise
