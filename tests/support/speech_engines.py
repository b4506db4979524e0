"""The real Piper and whisper.cpp, set up as `fiko up --voice` does it."""

import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx

from local import voice_setup
from local.provision import conda


class Engines:
    def __init__(self, env):
        self.env = env

    def speak(self, text):
        """Without Piper's random variation, by which a word is now and then misheard."""
        asked = {"text": text, "noise_scale": 0, "noise_w_scale": 0}
        reply = httpx.post(f"{self.env['TTS_URL']}/synthesize", json=asked, timeout=60, trust_env=False)
        return reply.raise_for_status().content

    def webm(self, wav):
        """As Chrome and Firefox record: a stream, whose head gives no length."""
        return _encode(wav, "-c:a", "libopus", "-f", "webm")

    def mp4(self, wav):
        """As Safari records."""
        return _encode(wav, "-c:a", "aac", "-movflags", "frag_keyframe+empty_moov", "-f", "mp4")


def _encode(wav, *options):
    command = [conda.FFMPEG.path, "-loglevel", "error", "-i", "-", *options, "-"]
    return subprocess.run(command, input=wav, stdout=subprocess.PIPE, check=True).stdout


@contextmanager
def real_engines(model="base"):
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        engines, env = voice_setup.plan(Path(folder), {"FIKO_WHISPER_MODEL": model})
        for engine in engines:
            stack.callback(engine.stop)
            engine.start(lambda *_: None)
        yield Engines(env)
