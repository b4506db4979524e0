"""Scripted speech engines. A "recording" is its own words, and a sentence's audio spells the sentence."""

import base64
import io
import wave
from email import message_from_bytes, policy

from tests.support.web_server import reply


def wav(samples):
    file = io.BytesIO()
    with wave.open(file, "wb") as out:
        out.setparams((1, 2, 22050, 0, "NONE", ""))
        out.writeframes(samples)
    return file.getvalue()


def samples_of(clip):
    with wave.open(io.BytesIO(base64.b64decode(clip["data"]))) as file:
        return file.readframes(file.getnframes())


def said(frames):
    return [samples_of(clip).decode("utf-16-le") for clip in frames.all("tts.audio")]


def form_of(request):
    head = f"Content-Type: {request.headers['Content-Type']}\r\n\r\n".encode()
    parts = message_from_bytes(head + request.body, policy=policy.HTTP).iter_parts()
    return {part.get_param("name", header="Content-Disposition"): part for part in parts}


def transcribe(request):
    return reply({"text": form_of(request)["file"].get_payload(decode=True).decode()})


def synthesize(request):
    text = request.json.get("text") or request.json["input"]
    return reply(wav(text.encode("utf-16-le")), headers={"Content-Type": "text/html"})


def script_engines(server):
    server.routes |= dict.fromkeys(["/inference", "/v1/audio/transcriptions"], transcribe)
    server.routes |= dict.fromkeys(["/synthesize", "/v1/audio/speech"], synthesize)


def chunk(socket, conversation, data, **fields):
    return socket.send("voice.audio", conversation, data=base64.b64encode(data).decode(), **fields)


def dictate(socket, conversation, audio, size=5, **start):
    socket.send("voice.start", conversation, **start)
    for at in range(0, len(audio), size):
        chunk(socket, conversation, audio[at : at + size])
    return socket.send("voice.stop", conversation)
