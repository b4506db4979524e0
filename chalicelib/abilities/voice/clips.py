"""Speech cut into files that each play alone and fit one WebSocket message."""

import io
import wave
from array import array
from collections.abc import Iterator

from chalicelib.adapters.speech import Audio
from chalicelib.core.errors import ModelFault
from chalicelib.core.wire import MAX_SOCKET_BYTES

# Base64 takes a third more, and the envelope a little.
MAX_BYTES = (MAX_SOCKET_BYTES - 2048) * 3 // 4
_HEADER_BYTES = 44
_MAX_CHANNELS, _MAX_RATE = 8, 384_000
_SEARCHED, _WINDOWS = 0.25, 24


def clips(audio: Audio) -> Iterator[Audio]:
    if audio.mime != "audio/wav":
        if len(audio.data) > MAX_BYTES:
            raise ModelFault(f"The speech engine sent {audio.mime} that is too large for a message. It must send WAV.")
        yield audio
        return
    file = io.BytesIO(audio.data)
    try:
        with wave.open(file) as whole:
            # A streamed file's header gives no true length: it is 0, or the largest there is.
            form, samples = whole.getparams(), whole.readframes(len(audio.data)) if whole.getnframes() else file.read()
    except (wave.Error, EOFError, RuntimeError) as error:
        cause = str(error) or "its header is damaged"
        raise ModelFault(f"The speech engine sent a WAV file that cannot be read: {cause}") from None
    if form.nchannels > _MAX_CHANNELS or form.sampwidth > 4 or not 0 < form.framerate <= _MAX_RATE:
        raise ModelFault(
            "The speech engine sent a WAV file whose channels, sample size or rate are not those of speech."
        )
    frame = form.nchannels * form.sampwidth
    most = (MAX_BYTES - _HEADER_BYTES) // frame * frame
    at = 0
    while at < len(samples):
        piece = samples[at : at + most]
        if at + most < len(samples) and form.sampwidth == 2:
            piece = piece[: _quietest(piece, frame)]
        at += len(piece)
        file = io.BytesIO()
        with wave.open(file, "wb") as clip:
            clip.setparams(form._replace(nframes=0))
            clip.writeframes(piece)
        yield Audio(file.getvalue(), audio.mime)


def _quietest(piece: bytes, frame: int) -> int:
    """A place near the end, so that a player's gap between two clips falls between words."""
    window = int(len(piece) * _SEARCHED / _WINDOWS) // frame * frame
    ends = range(len(piece), len(piece) - _WINDOWS * window, -window)
    end = min(ends, key=lambda end: sum(map(abs, array("h", piece[end - window : end]))))
    return end - window // 2 // frame * frame
