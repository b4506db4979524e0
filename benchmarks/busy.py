"""`python -m benchmarks.busy`: ten people chat on a slow one-slot model, first alone and then while 300 PDFs load.

Both times they write at the same moments. Somebody's first token also waits for the replies ahead of theirs, so the
two sets of times are compared rank by rank. It exits with 1 if anything fails, or loading adds more than a second.
"""

import argparse
import asyncio
import random
import statistics
import time
from collections import Counter

from benchmarks import table
from benchmarks.fiko import Fiko
from benchmarks.scenarios import sentence
from benchmarks.server import workplace
from benchmarks.slow_model import SlowModel
from benchmarks.verdict import Check, conclude, none_of
from tests.support.documents import pdf

PEOPLE, MOST_ADDED_SECONDS = 10, 1
_THINKING_SECONDS = 30


async def person(fiko, name, seconds, reply, failures):
    """Gives the seconds to each first token."""
    chance, waits, began = random.Random(name), [], time.perf_counter()
    moment = chance.uniform(0, _THINKING_SECONDS)
    async with fiko.http.ws_connect(f"{fiko.url}/ws", headers={"X-Fiko-User": name}, heartbeat=None) as socket:
        frames, chat = asyncio.Queue(), "new"

        async def read():
            async for message in socket:
                frames.put_nowait(message.json())

        reader = asyncio.create_task(read())
        while moment < seconds:
            await asyncio.sleep(began + moment - time.perf_counter())
            sent, text = time.perf_counter(), ""
            await socket.send_json({"type": "text.message", "conversationId": chat, "payload": {"text": sentence()}})
            while (frame := await asyncio.wait_for(frames.get(), 120))["type"] not in ("conversation.state", "error"):
                if frame["type"] == "assistant.text.delta":
                    waits += [] if text else [time.perf_counter() - sent]
                    text += frame["payload"]["delta"]
            if frame["type"] == "error" or text.strip() != reply.strip():
                failures.append(frame["payload"])
                break
            chat, moment = frame["conversationId"], moment + chance.uniform(0.5, 1.5) * _THINKING_SECONDS
        reader.cancel()
    return waits


async def upload(fiko, count, pages):
    for number in range(count):
        data = pdf(*("\n".join(sentence(12) + "." for _ in range(30)) for _ in range(pages)))
        async with fiko.http.post(f"{fiko.url}/api/knowledge?filename={number}.pdf", data=data) as response:
            response.raise_for_status()


async def statuses(fiko):
    every = ("queued", "processing", "ready", "failed")
    return Counter({each: (await fiko.call("GET", f"/api/knowledge?status={each}&limit=1"))["total"] for each in every})


async def measure(pdfs, pages, seconds, per_passage):
    async with workplace() as (folder, http):
        model = SlowModel(folder, slots=1, tokens=40, per_token=0.025, per_prompt=0.3, per_passage=per_passage)
        fiko, failures = Fiko(folder / "fiko", http, model.url, OLLAMA_MAX_CONCURRENT=1), []

        async def chatting():
            people = (person(fiko, f"person{number}", seconds, model.reply, failures) for number in range(PEOPLE))
            return sorted(wait for waits in await asyncio.gather(*people) for wait in waits)

        try:
            await model.start()
            await fiko.start()
            await fiko.until_ready("chatModel", "embedModel")
            alone = await chatting()
            began = time.perf_counter()
            loading, _ = await asyncio.gather(chatting(), upload(fiko, pdfs, pages))
            meanwhile = now = await statuses(fiko)
            while now["queued"] + now["processing"]:
                await asyncio.sleep(1)
                now = await statuses(fiko)
            took, vectors = time.perf_counter() - began, await fiko.call("POST", "/api/knowledge/reindex")
        finally:
            fiko.stop()
            model.kill()
    table.show(
        ("First token, s", "Messages", "Median", "Nine in ten", "Worst"),
        *(
            (name, len(waits), statistics.median(waits), waits[len(waits) * 9 // 10], waits[-1])
            for name, waits in (("Alone", alone), ("While loading", loading))
        ),
    )
    print(f"\n{pdfs} PDFs, {vectors['total']:,} passages, took {took:.0f} s.\n")
    added = max(after - before for before, after in zip(alone, loading, strict=False))
    return [
        none_of("No message fails", failures, len(alone) + len(loading)),
        Check("Every PDF is ready", f"{now['ready']} of {pdfs}", now["ready"] == pdfs),
        Check("Every passage has its vector", f"{vectors['queued']} lack one", not vectors["queued"]),
        Check("Loading went on beside the chat", f"{meanwhile['ready']} were ready", 0 < meanwhile["ready"] < pdfs),
        Check(f"Loading adds at most {MOST_ADDED_SECONDS} s", f"{added:.2f} s", added <= MOST_ADDED_SECONDS),
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pdfs", type=int, default=300)
    parser.add_argument("--pages", type=int, default=1, help="of each PDF")
    parser.add_argument("--seconds", type=float, default=150, help="of chat, each time; loading must outlast it")
    parser.add_argument("--per-passage", type=float, default=0.15, help="seconds to embed 300 characters")
    conclude(asyncio.run(measure(**vars(parser.parse_args()))))
