"""Speaking a reply to a socket while it is written."""

import base64
import contextvars
import threading
import time
from collections import deque
from typing import Self

from chalicelib.abilities.voice import engines, store
from chalicelib.abilities.voice.clips import clips
from chalicelib.abilities.voice.script import Script
from chalicelib.adapters import speech
from chalicelib.core import pulse, wakeups
from chalicelib.core.wire import Document
from chalicelib.identity.connections.service import SocketClosed
from chalicelib.system import events, failures, frames
from chalicelib.system.frames import Listener

_LOOK_SECONDS = 0.1
# The model's stream is read in gulps, which would hold the first sentence back.
_EAGER_SECONDS = 0.01


def set_mode(sender: Listener, enabled: bool) -> None:
    engines.require(engines.speaking())
    (store.add_hearer if enabled else store.drop_hearer)(sender["id"])
    frames.send(sender, "tts.mode", {"enabled": enabled})


def is_wanted(listener: Listener) -> bool:
    return engines.is_on(engines.speaking()) and store.find_hearer(listener["id"]) is not None


def give_floor(listener: Listener, message_id: str) -> None:
    """It ends what is still being said of an earlier reply."""
    store.set_heard(listener["id"], message_id)


def hush(listener: Listener) -> None:
    if engines.is_on(engines.speaking()):
        store.set_heard(listener["id"], None)


@events.on(SocketClosed)
def _forget(event: SocketClosed) -> None:
    if engines.is_on(engines.speaking()):
        store.drop_hearer(event.socket_id)


class Speaker:
    """Has a thread of its own, so that the engine never holds the text back. Leaving it waits for the last word."""

    def __init__(self, listener: Listener, message_id: str) -> None:
        self._listener, self._message_id = listener, message_id
        self._about = {"conversationId": listener["conversationId"], "messageId": message_id}
        self._pieces: deque[str] = deque()
        self._woken, self._done = threading.Event(), threading.Event()
        self._is_whole = self._is_stopped = False
        self._sentences = self._clips = self._bytes = 0
        self._thread = threading.Thread(target=contextvars.copy_context().run, args=(self._run,), name="speaker")

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._is_whole:
            self.end(is_whole=False)
        self._thread.join()

    def say(self, piece: str) -> None:
        if not self._done.is_set():
            self._pieces.append(piece)
            self._woken.set()

    def beat(self) -> float:
        """For the handler that writes the reply."""
        return _LOOK_SECONDS if self._sentences or self._done.is_set() else _EAGER_SECONDS

    def end(self, *, is_whole: bool) -> None:
        """No more text will come. What is left of a reply that was stopped, or failed, goes unsaid."""
        self._is_whole, self._is_stopped = is_whole, not is_whole
        self._woken.set()

    def _run(self) -> None:
        began, stopped = time.monotonic(), True
        try:
            with (
                wakeups.expecting(store.hearer_key(self._listener["id"])) as changed,
                pulse.during(pulse.every(_LOOK_SECONDS, self._look, changed), self._heed),
            ):
                self._look()
                self._speak_all()
            stopped = False
        except pulse.Interrupted:
            pass
        except Exception as error:
            # Without a `messageId`, which would say that the turn failed.
            frames.send(self._listener, "error", {**failures.explain(error).detail(), "source": "tts"})
        self._done.set()
        took = round((time.monotonic() - began) * 1000)
        totals = {"sentences": self._sentences, "bytes": self._bytes, "durationMs": took, "stopped": stopped}
        frames.send(self._listener, "tts.done", self._about | totals)

    def _look(self) -> None:
        if (store.find_hearer(self._listener["id"]) or {}).get("hears") != self._message_id:
            raise pulse.Interrupted("hushed")

    def _heed(self) -> float:
        if self._is_stopped:
            raise pulse.Interrupted("stopped")
        return _LOOK_SECONDS

    def _speak_all(self) -> None:
        script, is_whole = Script(), False
        while not is_whole:
            pulse.wait(self._woken, _LOOK_SECONDS)
            is_whole = self._is_whole
            while self._pieces:
                script.text.add(self._pieces.popleft())
            for sentence in script.take(is_whole=is_whole) if is_whole or script.text.is_due else ():
                self._speak(sentence)

    def _speak(self, sentence: str) -> None:
        pulse.beat()
        for clip in clips(speech.synthesize(sentence)):
            pulse.beat()
            place: Document = {"index": self._clips, "sentence": self._sentences}
            audio = {"mime": clip.mime, "data": base64.b64encode(clip.data).decode()}
            if not frames.send(self._listener, "tts.audio", self._about | place | audio):
                raise pulse.Interrupted("disconnected")
            self._clips += 1
            self._bytes += len(clip.data)
        self._sentences += 1
