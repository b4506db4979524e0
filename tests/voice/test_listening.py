import json
import random
import threading
import time
from datetime import timedelta

import pytest

from chalicelib.abilities.voice import clips
from chalicelib.abilities.voice.schemas import MAX_BYTES, MAX_CHUNKS
from chalicelib.core import clock
from tests.support.client import Client, Frames
from tests.support.scripted_ollama import Hold
from tests.support.server import eventually
from tests.support.voice import chunk, dictate, form_of, said, transcribe


def error_of(socket):
    return socket.until("error").one("error")


def is_clean(fiko):
    return not (
        fiko.db.recording_marks.count_documents({"aliveAt": {"$exists": True}})
        or fiko.db.recording_chunks.count_documents({})
    )


def test_a_recording_becomes_a_message(fiko, me, socket, chat, engines):
    stop = dictate(socket, chat, " bugün hava nasıl\n".encode(), mime="audio/webm;codecs=opus")
    frames = socket.until()
    assert frames.kinds[:2] == ["voice.detected", "assistant.thinking"]
    assert {frame["replyTo"] for frame in frames} == {stop}
    assert frames.one("voice.detected") | {"durationMs": 0} == {
        "text": "bugün hava nasıl",
        "sent": True,
        "durationMs": 0,
    }
    assert [text for _, text, _ in me.history(chat)] == ["bugün hava nasıl", "You said: bugün hava nasıl"]
    form = form_of(engines.requests[-1])
    assert (form["file"].get_filename(), form["language"].get_content()) == ("speech.webm", "auto")
    eventually(lambda: is_clean(fiko))


@pytest.mark.parametrize("seed", range(4))
def test_numbered_chunks_join_in_order_however_they_come(socket, chat, seed):
    words = ["one ", "two ", "three ", "four ", "five"]
    socket.send("voice.start", chat)
    for seq, word in random.Random(seed).sample([*enumerate(words), (2, words[2])], 6):
        chunk(socket, chat, word.encode(), seq=seq)
    socket.send("voice.stop", chat, chunks=len(words))
    assert socket.until().one("voice.detected")["text"] == "".join(words)


@pytest.mark.parametrize(
    ("numbers", "stop", "cause"),
    [
        ([0, 2], {}, "Chunk 1 of"),
        ([0, 1], {"chunks": 3}, "Chunk 2 of"),
        ([0, 0], {}, "its own number"),
        ([0, None], {}, "its own number"),
        ([None, None], {"chunks": 1}, "should have 1"),
        ([], {}, "no audio"),
    ],
)
def test_a_recording_that_is_not_whole_is_an_error(fiko, me, socket, chat, engines, numbers, stop, cause):
    socket.send("voice.start", chat)
    for at, seq in enumerate(numbers):
        chunk(socket, chat, b"word %d" % at, seq=seq)
    socket.send("voice.stop", chat, **stop)
    error = error_of(socket)
    assert error["code"] == "bad_request" and cause in error["message"]
    assert (engines.requests, me.history(chat)) == ([], [])
    eventually(lambda: is_clean(fiko))


@pytest.mark.parametrize(
    ("data", "code"), [("not base64!", "bad_request"), ("AAAA" * 40_000, "too_large")], ids=["bad", "large"]
)
def test_a_refused_chunk_spoils_the_rest(socket, chat, engines, data, code):
    socket.send("voice.start", chat)
    chunk(socket, chat, b"do ")
    socket.send("voice.audio", chat, data=data)
    chunk(socket, chat, b"delete it")
    stop = socket.send("voice.stop", chat)
    assert error_of(socket)["code"] == code
    [last] = socket.until("error")
    assert (last["replyTo"], last["payload"]["code"], engines.requests) == (stop, code, [])


@pytest.mark.parametrize("heard", [" [BLANK_AUDIO]\n", " ", "(wind blowing)", "[Music] ♪ *sighs* ."])
def test_silence_sends_nothing(me, socket, chat, heard):
    dictate(socket, chat, heard.encode())
    detected = socket.until("voice.detected").one("voice.detected")
    assert ("text" in detected, detected["sent"], me.history(chat)) == (False, False, [])


def test_only_words_that_the_engine_doubts_are_silence(socket, chat, engines):
    segments = [
        {"text": text, "no_speech_prob": 0.9, "avg_logprob": sure} for text, sure in (("Do not", -0.1), (" you", -1.2))
    ]
    engines.on("/inference", {"text": "Do not you", "duration": 3.2, "segments": segments})
    dictate(socket, chat, b"hiss")
    assert socket.until().one("voice.detected") == {"text": "Do not", "durationMs": 3200, "sent": True}


def test_a_refused_start_does_not_join_two_recordings(socket, chat):
    socket.send("voice.start", chat)
    chunk(socket, chat, b"abandoned")
    dictate(socket, chat, b"new", mime="")
    assert [error_of(socket)["code"] for _ in range(2)] == ["bad_request"] * 2


def test_messages_keep_the_order_of_speaking_and_nothing_is_said_into_an_open_microphone(me, socket, chat, engines):
    second_is_heard = threading.Event()

    def slow_at_first(request):
        second_is_heard.set() if b"second" in request.body else second_is_heard.wait() and time.sleep(0.2)
        return transcribe(request)

    engines.routes["/inference"] = slow_at_first
    socket.send("tts.mode", enabled=True)
    for words in (b"first", b"second"):
        dictate(socket, chat, words, size=10)
    frames = Frames(socket.until("tts.done") + socket.until("tts.done"))
    assert [text for role, text, _ in me.history(chat) if role == "user"] == ["first", "second"]
    assert said(frames) == ["You said: second"]


def test_it_needs_a_start_in_ones_own_conversation(socket, chat, stranger):
    for kind, payload in (("voice.audio", {"data": "AAAA"}), ("voice.stop", {})):
        socket.send(kind, chat, **payload)
        assert error_of(socket)["code"] == "bad_request"
    socket.send("voice.start", stranger.conversation())
    assert error_of(socket)["code"] == "not_found"
    socket.send("voice.start", chat, mime="audio/webm\r\nX: y")
    assert error_of(socket)["code"] == "bad_request"


def test_the_size_limit_from_both_sides(socket, chat, engines):
    engines.on("/inference", {"text": "long"})
    dictate(socket, chat, bytes(MAX_BYTES), size=90_000)
    assert socket.until().one("voice.detected")["sent"]
    dictate(socket, chat, bytes(MAX_BYTES + 1), size=90_000)
    assert [error_of(socket)["code"], error_of(socket)["code"], len(engines.requests)] == ["too_large", "too_large", 2]


@pytest.mark.parametrize(("more", "kind"), [(0, "voice.detected"), (1, "error")])
def test_the_limit_on_chunks_from_both_sides(fiko, socket, chat, more, kind):
    socket.send("voice.start", chat)
    started = eventually(lambda: fiko.db.recording_marks.find_one({"conversationId": chat}))
    fiko.db.recording_marks.update_one(started, {"$set": {"count": MAX_CHUNKS - 1 + more}})
    chunk(socket, chat, b" ")
    socket.send("voice.stop", chat)
    [first, *_] = socket.until(kind)
    assert (first["type"], first["payload"].get("code")) == (kind, "too_large" if more else None)


def test_a_chunk_of_the_stated_size_fits_a_message(socket, chat, engines):
    engines.on("/inference", {"text": "long"})
    dictate(socket, chat, bytes(clips.MAX_BYTES), size=clips.MAX_BYTES)
    assert socket.until().one("voice.detected")["sent"]
    # The stated size leaves this much for the rest of the frame.
    dictate(socket, chat, bytes(clips.MAX_BYTES + 1536), size=clips.MAX_BYTES + 1536)
    assert error_of(socket)["code"] == "too_large"


@pytest.mark.parametrize(("seconds", "kind"), [(300, "voice.detected"), (310, "error")])
def test_the_length_limit_from_both_sides(fiko, socket, chat, engines, seconds, kind):
    socket.send("voice.start", chat)
    started = eventually(lambda: fiko.db.recording_marks.find_one({"conversationId": chat}))
    fiko.db.recording_marks.update_one(started, {"$inc": {"at": -1000 * seconds}})
    chunk(socket, chat, b" ")
    socket.send("voice.stop", chat)
    answers = [socket.until(kind)[0] for _ in range(2 if kind == "error" else 1)]
    engines.on("/inference", {"text": " ", "duration": seconds})
    dictate(socket, chat, b"sent faster than it was spoken")
    answers += socket.until(kind)
    assert {(each["type"], each["payload"].get("code", "too_large")) for each in answers} == {(kind, "too_large")}


def test_a_half_recording_goes_with_its_socket_or_on_request(fiko, me, chat):
    with me.socket() as socket:
        for ending in (lambda: socket.send("voice.stop", chat, discard=True), socket.raw.close):
            socket.send("voice.start", chat)
            chunk(socket, chat, b"half")
            eventually(lambda: fiko.db.recording_chunks.count_documents({}))
            ending()
            eventually(lambda: is_clean(fiko))
    assert me.history(chat) == []


def test_a_slow_engine_holds_up_nothing_and_its_queue_is_bounded(socket, chat, engines):
    go_on = threading.Event()
    engines.routes["/inference"] = lambda request: go_on.wait() and transcribe(request)
    for _ in range(5):
        dictate(socket, chat, b" ")
    assert error_of(socket)["code"] == "conflict"
    assert socket.turn(chat, "typed").text == "You said: typed"
    go_on.set()
    assert [socket.until("voice.detected").kinds for _ in range(4)] == [["voice.detected"]] * 4


@pytest.mark.parametrize(
    ("body", "status", "code"),
    [
        ("overloaded", 503, "llm_error"),
        ({"error": "failed to process audio"}, 200, "llm_error"),
        ("<html>", 200, "llm_error"),
        ({"error": "FFmpeg conversion failed."}, 200, "bad_request"),
    ],
)
def test_a_failing_engine_leaves_text_chat_working(socket, chat, engines, body, status, code):
    engines.on("/inference", body, status)
    dictate(socket, chat, b"hello")
    error = error_of(socket)
    assert (error["code"], error.get("retryable", False)) == (code, code == "llm_error")
    assert socket.turn(chat, "typed").text == "You said: typed"


def test_speaking_over_a_reply_replaces_it(me, socket, chat, ollama):
    socket.send("text.message", chat, text=ollama.script("A long story", Hold()))
    socket.until("assistant.text.delta")
    dictate(socket, chat, b"enough")
    eventually(lambda: len(me.history(chat)) == 4)
    assert [(text, status) for _, text, status in me.history(chat)[1:3]] == [
        ("A long story", "stopped"),
        ("enough", "complete"),
    ]


def test_the_sweep_tells_of_a_dead_worker(fiko, socket, chat, engines):
    engines.hang("/inference")
    dictate(socket, chat, b"lost")
    eventually(lambda: engines.requests)
    dead = fiko.db.recording_marks.find_one_and_delete({"listener.conversationId": chat})
    fiko.db.recording_marks.insert_one(dead | {"_id": "rec_dead", "aliveAt": clock.now() - timedelta(minutes=1)})
    assert (
        fiko.python("import app; from chalicelib.abilities.voice import recordings; recordings.sweep()").returncode == 0
    )
    assert error_of(socket)["retryable"]
    eventually(lambda: is_clean(fiko))


@pytest.mark.parametrize("seed", range(4))
def test_frames_handled_in_any_order_by_separate_functions(fiko, me, socket, chat, seed):
    """As on AWS: no order between calls, and only the gateway's clock to go by."""
    socket.send("ping")
    socket.until("pong")
    record = fiko.db.connections.find_one({"userId": me.headers["X-Fiko-User"]})
    frames = [("voice.start", {}), ("voice.audio", {"data": "bm8h", "seq": 0})]
    for pieces in (["aW4g", "b3JkZXI="], ["YW5k", "IHRoZW4="]):
        audio = [("voice.audio", {"data": data, "seq": seq}) for seq, data in enumerate(pieces)]
        frames += [("voice.start", {}), *audio, ("voice.stop", {"chunks": 2})]
    context = {"connectionId": record["_id"], "gatewayUrl": record["gateway"]}
    context |= {"domainName": "", "stage": "", "apiId": ""}
    events = [
        {
            "requestContext": context | {"requestTimeEpoch": int(time.time() * 1000) + at},
            "body": json.dumps({"type": kind, "conversationId": chat, "payload": payload}),
        }
        for at, (kind, payload) in enumerate(frames)
    ]
    # One recording after the other, each with its frames shuffled.
    chance = random.Random(seed)
    shuffled = [*events[:2], *chance.sample(events[2:6], 4), *chance.sample(events[6:], 4)]
    code = (
        "import app, json, sys, threading, time\n"
        "from chalicelib.adapters import queues, sockets\n"
        "from chalicelib.abilities.voice import recordings, schemas\n"
        "from chalicelib.assistant.turns import dictation\n"
        "start = lambda work, *given: threading.Thread(target=work, args=given).start()\n"
        "sockets.keeps_order = lambda _: False\n"
        "class Queue:\n"
        "    send = lambda job: start(dictation.run, schemas.RecordingJob(**job))\n"
        "recordings.TRANSCRIPTIONS = Queue\n"
        "for event in json.loads(sys.argv[1]):\n"
        "    start(app.message, event, None); time.sleep(0.05)"
    )
    assert fiko.python(code, json.dumps(shuffled)).returncode == 0
    assert [text for role, text, _ in me.history(chat) if role == "user"] == ["in order", "and then"]


def test_engines_with_openais_api(make_fiko, engines):
    both = {"PROVIDER": "openai", "URL": f"{engines.url}/v1", "API_KEY": "sk-private"}
    fiko = make_fiko(**{f"{side}_{name}": value for side in ("STT", "TTS") for name, value in both.items()}).start()
    with Client.as_somebody(fiko) as me, me.socket() as socket:
        socket.send("tts.mode", enabled=True)
        dictate(socket, me.conversation(), b"hello", mime="audio/mp4")
        assert said(socket.until("tts.done")) == ["You said: hello"]
        heard, spoken = engines.requests
        assert {heard.headers["Authorization"], spoken.headers["Authorization"]} == {"Bearer sk-private"}
        assert (form_of(heard)["model"].get_content(), form_of(heard)["file"].get_filename()) == (
            "whisper-1",
            "speech.mp4",
        )
        assert spoken.json == {"input": "You said: hello", "model": "tts-1", "voice": "alloy", "response_format": "wav"}
        engines.on("/v1/audio/transcriptions", "Incorrect key: sk-private", 401)
        dictate(socket, me.conversation(), b"hello")
        assert "sk-private" not in error_of(socket)["message"] + me.get("/api/system").text


def test_engines_that_are_off(make_fiko, engines):
    fiko = make_fiko(TTS_URL=engines.url, TTS_ENABLED="false").start()
    with Client.as_somebody(fiko) as me, me.socket() as socket:
        features = {each["key"]: each for each in me.ok("GET", "/api/system")["features"]}
        assert [(features[key]["enabled"], features[key]["configured"]) for key in ("stt", "tts")] == [
            (True, False),
            (False, True),
        ]
        assert "STT_URL" in features["stt"]["hint"] and "TTS_ENABLED" in features["tts"]["hint"]
        chat = me.conversation()
        for kind in ("voice.start", "voice.audio", "voice.stop", "tts.mode"):
            socket.send(kind, chat, data="AAAA", enabled=True)
            assert error_of(socket)["code"] == "not_implemented"
        assert socket.turn(chat, "typed").text == "You said: typed"
