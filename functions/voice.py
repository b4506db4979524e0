from chalice import Blueprint
from chalice.app import SQSEvent

from chalicelib.abilities.voice import recordings, speaking
from chalicelib.abilities.voice.schemas import Chunk, Mode, RecordingJob, Start, Stop
from chalicelib.assistant.turns import dictation
from chalicelib.core.wire import Document
from functions.framework.frames import Frame, on_frame
from functions.framework.jobs import consume

blueprint = Blueprint(__name__)


@on_frame("voice.start", refused=recordings.spoil)
def start(frame: Frame, payload: Start) -> None:
    dictation.start(frame.caller, frame.conversation_id, frame.sender, frame.at, payload)


@on_frame("voice.audio", refused=recordings.spoil)
def audio(frame: Frame, payload: Chunk) -> None:
    recordings.add(frame.sender, frame.at, payload)


@on_frame("voice.stop")
def stop(frame: Frame, payload: Stop) -> None:
    recordings.stop(frame.sender, frame.at, payload)


@on_frame("tts.mode")
def mode(frame: Frame, payload: Mode) -> None:
    speaking.set_mode(frame.sender, payload.enabled)


@on_frame("tts.stop")
def hush(frame: Frame) -> None:
    speaking.hush(frame.sender)


@blueprint.on_sqs_message(queue=recordings.TRANSCRIPTIONS.name, batch_size=1, maximum_concurrency=20)
def transcribe(event: SQSEvent) -> Document:
    return consume(event, RecordingJob, dictation.run)
