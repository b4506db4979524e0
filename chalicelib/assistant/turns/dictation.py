"""A finished recording becomes a message."""

from typing import cast

from chalicelib.abilities.voice import recordings, speaking
from chalicelib.abilities.voice import store as voice
from chalicelib.abilities.voice.schemas import RecordingJob, Start
from chalicelib.assistant.conversations import service as conversations
from chalicelib.assistant.turns import following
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
    if (stopped := voice.claim(job.recording_id)) is None:
        return
    try:
        with recordings.holding(stopped):
            _send(stopped, recordings.hear(stopped))
    except Exception as error:
        cause = recordings.lost() if isinstance(error, pulse.Interrupted) else failures.explain(error)
        frames.send(stopped["listener"], "error", cause.detail())


def _send(stopped: Document, heard: recordings.Heard) -> None:
    conversation_id, is_told = heard.start["conversationId"], False
    listener = cast(Listener, stopped["listener"] | {"conversationId": conversation_id})

    def tell(*, sent: bool) -> None:
        nonlocal is_told
        if not is_told:
            words = {"text": heard.text} if heard.text else {}
            frames.send(listener, "voice.detected", words | {"durationMs": heard.milliseconds, "sent": sent})
        is_told = True

    def accepted() -> None:
        tell(sent=True)
        if voice.has_begun_since(stopped):
            # The microphone is open again.
            speaking.hush(listener)

    try:
        if heard.text:
            # Asked again, since the person's access may have ended while the engine worked.
            caller = connections.sender_of(listener).caller
            message = SocketMessage(text=heard.text, blocks=heard.start["blocks"], detach=heard.start["detach"])
            with audit.recording(caller, "message.send"):
                audit.describe(target=conversation_id, detail="spoken")
                # Who speaks over a reply means to replace it.
                following.stop_and_wait(caller, conversation_id, "barge_in")
                turns.start(caller, conversation_id, message, listener, accepted=accepted)
    finally:
        # The words are not lost with the turn.
        tell(sent=False)
