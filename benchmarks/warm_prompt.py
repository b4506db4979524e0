"""`python -m benchmarks.warm_prompt`: the first token on turn 20, with a real model and other memories on each turn.

Fiko has the whole conversation, with learning on. Two others get its first 18 turns as history and are sent turns 19
and 20, so each has had the turn before to fill the model's cache. One is Fiko's own two requests with the recalled
memories moved into the system prompt, sent straight to Ollama. The other is Open WebUI with the same 50 memories.
All use one Ollama, context size, temperature and reply limit. Only Fiko has background work; Open WebUI sends no tools.
Fiko's next message is sent once its learning is done, or after `--pause` seconds: sooner than a person would write it.
"""

import argparse
import asyncio
import json
import statistics
import time

from benchmarks import ollamas, table
from benchmarks.fiko import Fiko
from benchmarks.open_webui import OpenWebUI
from benchmarks.server import workplace
from benchmarks.small_talk import MEMORIES, MESSAGES
from benchmarks.tap import Tap
from chalicelib.system.models.provider import OLLAMA_CONTEXT
from local.provision.starters import EMBED, TINY_CHAT

REPLY_TOKENS = 100


async def timed_turn(server, tap, text, chat):
    """Gives the seconds to the first token, and the call that the model got for it."""
    before = len(tap.calls)
    turn = await server.turn(text, chat)
    assert turn.first_token, f"{server.name} gave no reply to: {text}"
    return turn.first_token, next(
        call for call in tap.calls[before:] if call.request["messages"][-1]["content"].endswith(text)
    )


def recalled(call):
    prompt = "".join(message["content"] for message in call.request["messages"])
    return {memory for memory in MEMORIES if memory in prompt}


def require_other_memories(earlier, later):
    assert recalled(later) and recalled(earlier) != recalled(later), "The recalled memories did not change."


async def first_turn(fiko, tap, began):
    await fiko.until_ready("chatModel")
    ready = time.perf_counter()
    turn = await fiko.turn("Hello! What can you help me with?")
    assert turn.first_token, "Fiko gave no reply."
    await fiko.until_ready("embedModel")
    await tap.until_quiet()
    return [
        ("From the start, model not loaded, to “The model is ready”, s", ready - began, ""),
        ("From then to a first turn's first token, s", turn.first_token, "10 at most"),
    ]


async def converse(fiko, tap, pause):
    for memory in MEMORIES:
        await fiko.add_memory(memory)
    await tap.until_quiet()
    chat, before, timed = await fiko.create_chat(), len(tap.calls), []
    for text in MESSAGES:
        await tap.until_quiet(pause)
        timed.append(await timed_turn(fiko, tap, text, chat))
    seconds, calls = zip(*timed, strict=True)
    require_other_memories(*calls[-2:])
    assert sum(message["role"] == "user" for message in calls[-1].request["messages"]) >= 20, "History was dropped."
    background = [call for call in tap.calls[before:] if "format" in call.request]
    assert len(background) >= len(MESSAGES) - 1, "Learning did not run after every turn."
    return timed, [
        ("Fiko's first token on turns 11 to 20, median, s", statistics.median(seconds[10:]), ""),
        ("The slowest of those, s", max(seconds[10:]), ""),
        ("Different sets of memories recalled in 20 turns", len({frozenset(recalled(call)) for call in calls}), ""),
        ("Background calls between turns, finished", sum(bool(call.ending) for call in background), ""),
        ("Background calls that gave way to a turn", sum(not call.ending for call in background), ""),
        ("Memories gained by learning", await fiko.count_memories() - len(MEMORIES), ""),
    ]


async def with_memories_on_top(http, tap, request, text):
    system, *history, last = request["messages"]
    block = last["content"].removesuffix(text).removesuffix("The user's message:\n")
    messages = [system | {"content": block + system["content"]}, *history, last | {"content": text}]
    began = time.perf_counter()
    async with http.post(f"{tap.url}/api/chat", json=request | {"messages": messages}) as response:
        response.raise_for_status()
        await response.content.readline()
        seconds = time.perf_counter() - began
        await response.read()
    return seconds, tap.calls[-1]


async def in_open_webui(folder, http, tap, model, history):
    peer = OpenWebUI(folder / "peer", http, tap.url, RAG_EMBEDDING_MODEL=EMBED)
    peer.model = model if ":" in model else f"{model}:latest"
    # "legacy" leaves out its tool schemas, which would fill most of this context.
    peer.model_options = {
        "num_ctx": OLLAMA_CONTEXT,
        "max_tokens": REPLY_TOKENS,
        "temperature": 0,
        "function_calling": "legacy",
    }
    async with peer.running():
        for memory in MEMORIES:
            await peer.add_memory(memory)
        chat = await peer.create_chat(history)
        timed = [await timed_turn(peer, tap, text, chat) for text in MESSAGES[-2:]]
    require_other_memories(*(call for _, call in timed))
    assert len(timed[-1][1].request["messages"]) == 40, "History was dropped."
    return timed[-1]


async def measure(folder, http, tap, options):
    await (await http.post(f"{tap.url}/api/generate", json={"model": options.model, "keep_alive": 0})).read()
    settings = {"OLLAMA_MODEL": options.model, "OLLAMA_EMBED_MODEL": EMBED, "OLLAMA_MAX_CONCURRENT": 1}
    fiko = Fiko(folder / "fiko", http, tap.url, MEMORY_AUTO_LEARN=True, **settings)
    fiko.model_options = {"maxTokens": REPLY_TOKENS, "temperature": 0}
    began = time.perf_counter()
    async with fiko.running():
        facts = await first_turn(fiko, tap, began)
        if options.first_turn_only:
            return facts, {}
        timed, more = await converse(fiko, tap, options.pause)
        stored = json.loads(await fiko.read_chat((await fiko.call("GET", "/api/conversations"))["items"][0]["id"]))
    for (_, call), text in zip(timed[-2:], MESSAGES[-2:], strict=True):
        on_top = await with_memories_on_top(http, tap, call.request, text)
    history = [{"role": each["role"], "content": each["content"]} for each in stored["items"][:36]]
    return facts + more, {
        "Fiko, learning on": timed[-1],
        "The same, memories on top, straight to Ollama": on_top,
        OpenWebUI.name: await in_open_webui(folder, http, tap, options.model, history),
    }


def comparison(last_turns):
    own = next(iter(last_turns.values()))[0]
    for name, (seconds, call) in last_turns.items():
        tokens, reading = call.ending["prompt_eval_count"], call.ending["prompt_eval_duration"] / 1e9
        waiting = (call.ending["total_duration"] - call.ending["eval_duration"]) / 1e9 - reading
        yield name, seconds, reading, waiting, tokens, len(recalled(call)), f"{seconds / own:.1f}×"


async def main(options):
    async with workplace() as (folder, http):
        with ollamas.real(folder, options.model, EMBED) as url:
            async with Tap(http, url).running() as tap:
                facts, last_turns = await measure(folder, http, tap, options)
    if last_turns:
        times = ("First token, s", "Ollama reading, s", "Other time in Ollama, s")
        table.show(
            ("Turn 20", *times, "Prompt tokens", "Of the 50 memories", "Fiko is ahead by"), *comparison(last_turns)
        )
        print()
    table.show((f"With {options.model}", "Measured", "Target"), *facts)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=TINY_CHAT, help="it is unloaded first, so that Fiko starts cold")
    parser.add_argument("--pause", type=float, default=5, help="the longest wait for an idle model before a message")
    parser.add_argument("--first-turn-only", action="store_true", help="time only the first turn after the start")
    asyncio.run(main(parser.parse_args()))
