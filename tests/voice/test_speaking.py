import random
import threading

import pytest

from tests.support.client import Frames
from tests.support.scripted_ollama import HANG_UP, Hold, calls
from tests.support.voice import said, samples_of, synthesize, wav
from tests.support.web_server import reply


@pytest.fixture
def socket(socket):
    socket.send("tts.mode", enabled=True)
    assert socket.until("tts.mode").one("tts.mode") == {"enabled": True}
    return socket


def both_ends(socket):
    frames = socket.until("tts.done")
    return frames if "conversation.state" in frames.kinds else Frames(frames + socket.until())


def test_sentences_are_spoken_while_the_text_streams(socket, chat, ollama):
    hold = Hold()
    socket.send("text.message", chat, text=ollama.script("**Dr. Ayşe** said 3.", "14.", " The", hold, " end"))
    first = socket.until("tts.audio")
    assert said(first) == ["Dr. Ayşe said 3.14."]
    hold.set()
    frames = Frames(first + both_ends(socket))
    reply = frames.one("assistant.text.final")["messageId"]
    assert said(frames) == ["Dr. Ayşe said 3.14.", "The end"]
    assert [(clip["index"], clip["messageId"], clip["conversationId"]) for clip in frames.all("tts.audio")] == [
        (0, reply, chat),
        (1, reply, chat),
    ]
    done = frames.one("tts.done")
    assert (done["sentences"], done["bytes"], done["stopped"]) == (2, 2 * 44 + 2 * 26, False)


def test_a_slow_engine_does_not_hold_the_text(socket, chat, ollama, engines):
    go_on = threading.Event()
    engines.routes["/synthesize"] = lambda request: go_on.wait() and synthesize(request)
    assert "tts.audio" not in socket.turn(chat, ollama.script("One. ", 0.05, "Two.")).kinds
    go_on.set()
    assert said(socket.until("tts.done")) == ["One.", "Two."]


def test_an_earlier_piper_is_asked_at_its_root(socket, chat, ollama, engines, monkeypatch):
    monkeypatch.setitem(engines.routes, "/synthesize", lambda _request: reply("", status=404))
    monkeypatch.setitem(engines.routes, "/", synthesize)
    socket.send("text.message", chat, text=ollama.script("Hello there."))
    assert socket.until("tts.done").one("tts.done")["sentences"] == 1


def test_code_alone_is_no_error(socket, chat, ollama):
    socket.send("text.message", chat, text=ollama.script("```py\nprint('Hi. There.')\n```"))
    frames = both_ends(socket)
    assert (said(frames), frames.all("error"), frames.one("tts.done")["stopped"]) == ([], [], False)


def test_what_precedes_a_tool_is_said_before_its_answer(socket, chat, ollama):
    hold = Hold()
    socket.send(
        "text.message",
        chat,
        text=ollama.rounds(["Let me see.", calls(("calc.eval", {"expression": "1"}))], [hold, "One."]),
    )
    assert said(socket.until("tts.audio")) == ["Let me see."]
    hold.set()
    assert said(socket.until("tts.done")) == ["One."]


def test_a_long_sentence_comes_as_whole_files_that_fit(socket, chat, engines):
    samples = bytearray(random.Random(1).randbytes(500_000))
    samples[80_000:84_000] = bytes(4000)
    engines.on("/synthesize", wav(samples))
    socket.send("text.message", chat, text="hello")
    clips = both_ends(socket).all("tts.audio")
    assert b"".join(map(samples_of, clips)) == samples
    assert 80_000 < len(samples_of(clips[0])) < 84_000
    assert [(clip["index"], clip["sentence"]) for clip in clips] == [(at, 0) for at in range(len(clips))]


@pytest.mark.parametrize(("kind", "payload"), [("tts.stop", {}), ("voice.start", {}), ("tts.mode", {"enabled": False})])
def test_barge_in_stops_the_speech_and_not_the_text(me, socket, chat, ollama, kind, payload):
    hold = Hold()
    socket.send("text.message", chat, text=ollama.script("One. Two", hold, ". Three."))
    socket.until("tts.audio")
    socket.send(kind, chat, **payload)
    done = socket.until("tts.done").one("tts.done")
    assert (done["stopped"], done["sentences"]) == (True, 1)
    hold.set()
    assert "tts.audio" not in socket.until().kinds
    assert me.history(chat)[-1][1:] == ("One. Two. Three.", "complete")


def test_speech_that_outlasts_its_turn_can_be_stopped_or_replaced(socket, chat, engines):
    engines.hang("/synthesize")
    socket.turn(chat, "first")
    socket.send("text.message", chat, text="second")
    assert both_ends(socket).one("tts.done")["stopped"]
    socket.send("tts.stop", chat)
    frames = socket.until("tts.done")
    assert frames.kinds == ["tts.done"] and frames.one("tts.done")["stopped"]


def test_a_stopped_or_failed_reply_stops_its_speech(socket, chat, ollama):
    socket.send("text.message", chat, text=ollama.script("One. Never", Hold()))
    socket.until("tts.audio")
    socket.send("conversation.cancel", chat)
    cancelled = both_ends(socket)
    socket.send("text.message", chat, text=ollama.script("Never", HANG_UP))
    for frames in (cancelled, both_ends(socket)):
        assert (said(frames), frames.one("tts.done")["stopped"]) == ([], True)


@pytest.mark.parametrize("answer", [("down", 500), ("<html>", 200), (b"RIFF broken", 200), None])
def test_a_failing_engine_is_reported_and_the_text_goes_on(socket, chat, engines, answer):
    engines.on("/synthesize", *answer) if answer else engines.hang("/synthesize")
    socket.send("text.message", chat, text="hello")
    frames = both_ends(socket)
    error = frames.one("error")
    assert (error["code"], error["retryable"], "messageId" in error) == ("llm_error", True, False)
    assert frames.one("assistant.text.final")["content"] == "You said: hello"


def test_the_mode_is_one_sockets_own(me, socket, chat, engines):
    with me.socket() as other:
        other.turn(chat, "hello")
    socket.send("tts.mode", enabled=False)
    socket.turn(chat, "hello")
    assert engines.requests == []
