"""Gets the speech engines ready behind a server that is already up, and keeps them running."""

import threading
from collections.abc import Callable
from pathlib import Path

from chalicelib.core.errors import SetupError
from local.provision import piper, whisper
from local.provision.private_server import PrivateServer
from local.provision.progress import Progress

_MAX_RETRY_SECONDS = 60


def plan(folder: Path, settings: dict[str, str]) -> tuple[list[PrivateServer], dict[str, str]]:
    """The engines that `settings` give no address for, not yet started, and the variables that switch voice on."""
    engines: list[PrivateServer] = []
    env = {"STT_ENABLED": "true", "TTS_ENABLED": "true"}
    if "TTS_URL" not in settings:
        engines.append(piper.PrivatePiper(folder, settings.get("TTS_VOICE", piper.DEFAULT_VOICE)))
        env |= {"TTS_PROVIDER": "piper", "TTS_URL": engines[-1].url}
    if "STT_URL" not in settings:
        engines.append(whisper.PrivateWhisper(folder, settings.get("FIKO_WHISPER_MODEL", whisper.DEFAULT_MODEL)))
        env |= {"STT_PROVIDER": "whispercpp", "STT_URL": engines[-1].url}
    return engines, env


class VoiceSetup(threading.Thread):
    """A daemon, since a download may take long and is picked up again by the next start."""

    def __init__(self, engines: list[PrivateServer], progress: Progress, say: Callable[[str], None]) -> None:
        super().__init__(name="voice", daemon=True)
        self._engines, self._progress, self._say = engines, progress, say
        self._stopped = threading.Event()
        self._failures: dict[PrivateServer, str] = {}

    def stop(self) -> None:
        self._stopped.set()
        for engine in self._engines:
            engine.stop()

    def run(self) -> None:
        pause, was_ready = 1.0, False
        while True:
            down = [engine for engine in self._engines if engine in self._failures or not engine.child.alive]
            for engine in down:
                if self._stopped.is_set():
                    return
                if was_ready:
                    self._say(f"{engine.title} stopped, and is being started again. Its log: {engine.child.log}.1")
                self._attempt(engine)
            if down and not self._failures and not self._stopped.is_set():
                self._say("Voice is ready.")
            was_ready = not self._failures
            pause = 1 if was_ready else min(pause * 2, _MAX_RETRY_SECONDS)
            if self._stopped.wait(pause):
                return

    def _attempt(self, engine: PrivateServer) -> None:
        def progress(step: str, done: int, total: int) -> None:
            # A retry is quiet until it gets somewhere, so that the cause can be read.
            if done or engine not in self._failures:
                self._progress(step, done, total)

        try:
            engine.start(progress)
            self._failures.pop(engine, None)
        except SetupError as error:
            if str(error) != self._failures.get(engine) and not self._stopped.is_set():
                self._say(f"{engine.title} is not ready. {error} Fiko keeps trying.")
            self._failures[engine] = str(error)
        finally:
            self._progress("", 0, 0)
