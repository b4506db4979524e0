import re
import subprocess
from difflib import SequenceMatcher

import pytest

from local.provision import conda
from tests.support.speech_engines import real_engines
from tests.support.voice import dictate, samples_of, wav

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def real():
    with real_engines() as engines:
        yield engines


@pytest.fixture(scope="module")
def fiko(make_shared_fiko, real):
    return make_shared_fiko(**real.env).start()


def words(text):
    return re.findall(r"\w+", text.lower())


@pytest.mark.parametrize("container", ["webm", "mp4"])
def test_speech_in_and_speech_out(socket, chat, real, container):
    sentence = "What is the weather like in London today?"
    socket.send("tts.mode", enabled=True)
    dictate(socket, chat, getattr(real, container)(real.speak(sentence)), size=4000, mime=f"audio/{container}")
    frames = socket.until("tts.done", 120)
    detected = frames.one("voice.detected")
    assert (words(detected["text"]), detected["sent"]) == (words(sentence), True)
    assert 1500 < detected["durationMs"] < 5000
    assert words(frames.text) == words(f"You said {sentence}")
    # The reply's audio, joined and heard again, says the reply. Its voice varies, so a word may be misheard.
    dictate(socket, chat, wav(b"".join(map(samples_of, frames.all("tts.audio")))), size=90_000, mime="audio/wav")
    again = socket.until("voice.detected", 120).one("voice.detected")["text"]
    assert SequenceMatcher(None, *(" ".join(words(each)) for each in (again, frames.text))).ratio() > 0.75, again


def test_silence_a_broken_file_and_an_hour_in_a_small_one(me, socket, chat, real):
    dictate(socket, chat, real.webm(wav(bytes(2 * 22050 * 3))), size=4000)
    assert socket.until("voice.detected", 120).one("voice.detected")["sent"] is False
    dictate(socket, chat, b"this is no audio")
    assert socket.until("error", 120).one("error")["code"] == "bad_request"
    hour = [conda.FFMPEG.path, "-v", "error", "-f", "lavfi", "-i", "anullsrc=r=8000", "-t", "3600", "-f", "flac", "-"]
    dictate(socket, chat, subprocess.check_output(hour), size=90_000, mime="audio/flac")
    assert socket.until("error", 120).one("error")["code"] == "too_large"
    assert me.history(chat) == []
