"""What Fiko adds between a model's first finished sentence and its audio, beyond the real Piper's own time."""

import asyncio
import json
import statistics
import time

from aiohttp import web

from benchmarks import stand_in
from benchmarks.fiko import Fiko
from benchmarks.server import workplace
from benchmarks.table import show
from local.provision.piper import DEFAULT_VOICE, PrivatePiper
from local.provision.ports import LOOPBACK, free_port

_TURNS, _TOKEN_SECONDS = 30, 0.02
_FIRST = "The train to the coast leaves at about nine in the morning."
_REST = "It stops twice on the way, and you can buy a ticket on board."


def servers(http, piper_url, marks):
    """A model that notes when it begins the second sentence, and a relay that times Piper."""

    async def chat(request):
        response = web.StreamResponse()
        await response.prepare(request)
        for sentence in (_FIRST, _REST):
            marks["finished"] = time.perf_counter()
            for word in sentence.split():
                await response.write(stand_in.line(f" {word}"))
                await asyncio.sleep(_TOKEN_SECONDS)
        await response.write(stand_in.line("", **stand_in.ENDING))
        return response

    async def synthesize(request):
        began = time.perf_counter()
        async with http.post(f"{piper_url}/synthesize", json=await request.json()) as answer:
            audio = await answer.read()
        marks.setdefault("engine", time.perf_counter() - began)
        return web.Response(body=audio)

    app = web.Application()
    app.add_routes([web.post("/api/chat", chat), web.post("/synthesize", synthesize)])
    app.add_routes(route for route in stand_in.routes if route.path != "/api/chat")
    return web.AppRunner(app, access_log=None)


async def timed_turn(fiko, socket, marks):
    marks.clear()
    await socket.send_json(
        {"type": "text.message", "conversationId": await fiko.create_chat(), "payload": {"text": "?"}}
    )
    while (kind := json.loads(await socket.receive_str())["type"]) != "tts.done":
        if kind == "tts.audio":
            marks.setdefault("heard", time.perf_counter())
    return marks["engine"] * 1000, (marks["heard"] - marks["finished"] - marks["engine"]) * 1000


async def main():
    async with workplace() as (folder, http):
        piper, port, marks = PrivatePiper(folder, DEFAULT_VOICE), free_port(), {}
        runner, url = servers(http, piper.url, marks), f"http://{LOOPBACK}:{port}"
        await runner.setup()
        await web.TCPSite(runner, LOOPBACK, port).start()
        try:
            piper.start(lambda *_: None)
            async with Fiko(folder / "fiko", http, url, TTS_URL=url).running() as fiko:
                socket = await http.ws_connect(f"{fiko.url}/ws")
                await socket.send_json({"type": "tts.mode", "payload": {"enabled": True}})
                engine, added = zip(*[await timed_turn(fiko, socket, marks) for _ in range(_TURNS)], strict=True)
        finally:
            piper.stop()
            await runner.cleanup()
    rows = (("Piper's own time", engine), ("Added by Fiko", added))
    show(("To the first audio, ms", "Median", "Worst"), *((name, statistics.median(ms), max(ms)) for name, ms in rows))


if __name__ == "__main__":
    asyncio.run(main())
