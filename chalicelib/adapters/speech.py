"""The speech engines: whisper.cpp and Piper, or any servers with OpenAI's audio API."""

import math
import mimetypes
from dataclasses import dataclass

from pydantic import SecretStr, TypeAdapter, ValidationError
from typing_extensions import TypedDict
from urllib3 import encode_multipart_formdata

from chalicelib.adapters import http
from chalicelib.core.config import config
from chalicelib.core.errors import BadRequest, ModelFault, TimedOut
from chalicelib.core.wire import Document, dumps

_MAX_ANSWER_BYTES = 16 * 1024 * 1024
# OpenAI goes by a file's name, and knows these only so.
_SUFFIXES = {"webm": ".webm", "ogg": ".ogg", "mp4": ".mp4", "m4a": ".m4a", "x-m4a": ".m4a", "wav": ".wav"}
_REFUSED_FILE = (400, 413, 415, 422)
# Whisper's own thresholds: silence is likely, and the words are not.
_NO_SPEECH, _UNSURE = 0.6, -1.0
_WINDOW_A_SECOND, _WINDOW_MARGIN, _LEAST_WINDOW, _WHOLE_WINDOW = 50, 128, 384, 1500


@dataclass(frozen=True, slots=True)
class Audio:
    data: bytes
    mime: str


@dataclass(frozen=True, slots=True)
class Transcript:
    text: str
    seconds: float | None


class _Segment(TypedDict, total=False):
    text: str
    no_speech_prob: float | None
    avg_logprob: float | None


class _Heard(TypedDict, total=False):
    text: str
    duration: float | None
    segments: list[_Segment] | None
    error: object


_HEARD = TypeAdapter(_Heard)


def transcribe(audio: Audio, most_seconds: float) -> Transcript:
    """Where the engine can tell that it is longer than `most_seconds`, only its length is given."""
    settings = config()
    if settings.stt_provider == "openai":
        form = "verbose_json" if "whisper" in settings.stt_model.lower() else "json"
        language = {"language": settings.stt_language} if settings.stt_language else {}
        return _hear("/v1/audio/transcriptions", audio, model=settings.stt_model, response_format=form, **language)
    # Hearing its first millisecond gives a file's length, and so how little of Whisper's window of 30 s will do.
    seconds = _whisper(audio, duration=1, language="en", audio_ctx=_LEAST_WINDOW).seconds
    if seconds and seconds > most_seconds:
        return Transcript("", seconds)
    window = max(_LEAST_WINDOW, math.ceil(seconds * _WINDOW_A_SECOND) + _WINDOW_MARGIN) if seconds else _WHOLE_WINDOW
    language_or_any = settings.stt_language or "auto"
    return _whisper(audio, duration=0, language=language_or_any, audio_ctx=window if window < _WHOLE_WINDOW else 0)


def _whisper(audio: Audio, **fields: object) -> Transcript:
    # Retries at a higher temperature make words out of silence.
    always = {"response_format": "verbose_json", "no_language_probabilities": "true", "temperature_inc": 0}
    return _hear("/inference", audio, **always, **fields)


def _hear(path: str, audio: Audio, **fields: object) -> Transcript:
    settings, kind = config(), audio.mime.partition(";")[0].strip().lower()
    name = "speech" + (_SUFFIXES.get(kind.partition("/")[2]) or mimetypes.guess_extension(kind) or "")
    parts: Document = {"file": (name, audio.data, kind)} | {key: str(value) for key, value in fields.items()}
    body, form = encode_multipart_formdata(parts)
    url, patience = _address(settings.stt_url, path), settings.stt_timeout.total_seconds()
    status, _, data = _call("transcription", url, body, form, settings.stt_api_key, patience)
    if status == 200:
        try:
            heard = _HEARD.validate_json(data)
        except ValidationError:
            raise ModelFault("The transcription engine's answer is not a transcript. Check STT_URL.") from None
        if "text" in heard:
            return Transcript(_spoken(heard), heard.get("duration"))
    # whisper.cpp answers 200 or 500 to a file that it cannot read.
    if status in _REFUSED_FILE or b"FFmpeg conversion failed" in data or b"failed to read" in data:
        raise BadRequest(f"The transcription engine could not read the recording: {_excerpt(data)}")
    raise ModelFault(f"The transcription engine answered {status}: {_excerpt(data)}")


def synthesize(text: str) -> Audio:
    settings = config()
    if settings.tts_provider == "piper":
        url = _address(settings.tts_url, "/synthesize")
        asked = {"text": text} | ({"voice": settings.tts_voice} if settings.tts_voice else {})
    else:
        url = _address(settings.tts_url, "/v1/audio/speech")
        voice = settings.tts_voice or "alloy"
        asked = {"input": text, "model": settings.tts_model, "voice": voice, "response_format": "wav"}
    patience = settings.tts_timeout.total_seconds()
    status, kind, data = _call("speech", url, dumps(asked), "application/json", settings.tts_api_key, patience)
    if status == 404 and settings.tts_provider == "piper":
        # Earlier releases of Piper's server speak at their root.
        url = url.removesuffix("synthesize")
        status, kind, data = _call("speech", url, dumps(asked), "application/json", settings.tts_api_key, patience)
    if status != 200:
        raise ModelFault(f"The speech engine answered {status}: {_excerpt(data)}")
    # Piper labels its WAV files as HTML.
    if data.startswith(b"RIFF"):
        return Audio(data, "audio/wav")
    if not (data and kind.startswith("audio/")):
        raise ModelFault("The speech engine's answer is not audio. Check TTS_URL and TTS_PROVIDER.")
    return Audio(data, kind[:100])


def _address(base: str | None, path: str) -> str:
    """People give the server, its `/v1` or the whole address."""
    assert base
    return base if base.endswith(path.removeprefix("/v1")) else base.removesuffix("/v1") + path


def _call(
    engine: str, url: str, body: bytes, kind: str, key: SecretStr | None, patience: float
) -> tuple[int, str, bytes]:
    headers = {"Content-Type": kind} | ({"Authorization": f"Bearer {key.get_secret_value()}"} if key else {})
    try:
        with http.request("POST", url, body, patience=patience, headers=headers, is_bulk=True) as response:
            data = response.read(_MAX_ANSWER_BYTES + 1)
    except http.Silent:
        raise TimedOut(f"The {engine} engine gave no answer in {patience:g} seconds.") from None
    except (http.Unreachable, http.Broken) as error:
        raise ModelFault(f"The {engine} engine cannot be reached, or is still starting: {error}") from None
    if len(data) > _MAX_ANSWER_BYTES:
        raise ModelFault(f"The {engine} engine sent more than {_MAX_ANSWER_BYTES} bytes.")
    if response.status in (401, 403):
        # The answer may quote the key.
        raise ModelFault(f"The {engine} engine refused Fiko's key.")
    return response.status, response.headers.get("Content-Type", ""), data


def _spoken(heard: _Heard) -> str:
    if not (segments := heard.get("segments")):
        return heard["text"]
    return "".join(each.get("text", "") for each in segments if not _is_silence(each))


def _is_silence(segment: _Segment) -> bool:
    return (segment.get("no_speech_prob") or 0) > _NO_SPEECH and (segment.get("avg_logprob") or 0) <= _UNSURE


def _excerpt(data: bytes) -> str:
    return " ".join(data[:200].decode(errors="replace").split())
