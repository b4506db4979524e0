"""Fiko's messages as the API's content blocks, with the marks that say what to cache."""

from collections import deque
from collections.abc import Iterator
from itertools import count, groupby

import orjson

from chalicelib.adapters.anthropic.tools import wire_name
from chalicelib.adapters.llm import VERBATIM
from chalicelib.core.wire import Document

_CACHED = {"cache_control": {"type": "ephemeral"}}
_EMPTY = "(empty)"


def translated(messages: list[Document], *, has_tools: bool, caches: bool) -> Document:
    """The request's `system` and `messages`."""
    system = [block for each in messages if each["role"] == "system" for block in _text(each["content"])]
    spoken = [each for each in messages if each["role"] != "system"]
    blocks: list[tuple[str, Document]] = []
    exchange_ends = []
    for role, content in _contents(spoken if has_tools else [_in_words(each) for each in spoken]):
        if role == "user" and blocks:
            exchange_ends.append(len(blocks) - 1)
        blocks += [("assistant" if role == "assistant" else "user", block) for block in content]
    if caches:
        # The API takes four marks. The newest message is not replayed as it is sent, so the history's mark is before
        # it. The last turn's mark is repeated, since the API looks only 20 blocks back for it. Tool rounds only add.
        for at in exchange_ends[-2:] + ([-1] if spoken[-1]["role"] == "tool" else []):
            blocks[at] = (blocks[at][0], blocks[at][1] | _CACHED)
        system[-1:] = [block | _CACHED for block in system[-1:]]
    turns = [
        {"role": role, "content": [block for _, block in group]} for role, group in groupby(blocks, lambda b: b[0])
    ]
    return {"messages": turns} | ({"system": system} if system else {})


def _contents(messages: list[Document]) -> Iterator[tuple[str, list[Document]]]:
    """Results are stored in the order of their calls. So ids are made from places, whichever provider wrote them."""
    numbers, unanswered = count(1), deque[str]()
    for message in messages:
        role, text = message["role"], message["content"]
        if role == "tool":
            result = {"type": "tool_result", "tool_use_id": unanswered.popleft(), "content": text}
            yield role, [result | {"is_error": True} if text.startswith('{"error":"') else result]
        elif role == "assistant":
            calls = [_use(each["function"], next(numbers)) for each in message.get("tool_calls", ())]
            content = message.get(VERBATIM, [])
            if not content or len(_ids(content)) != len(calls):
                content = _text(text) + calls
            unanswered = deque(_ids(content))
            yield role, content
        else:
            yield role, _text(text) or _text(_EMPTY)


def _use(call: Document, number: int) -> Document:
    return {"type": "tool_use", "id": f"call_{number}", "name": wire_name(call["name"]), "input": call["arguments"]}


def _ids(content: list[Document]) -> list[str]:
    return [block["id"] for block in content if block["type"] == "tool_use"]


def _text(text: str) -> list[Document]:
    """The API refuses a blank block."""
    return [{"type": "text", "text": text}] if text.strip() else []


def _in_words(message: Document) -> Document:
    """For a request with no tools, whose history has calls."""
    if message["role"] == "tool":
        return {"role": "user", "content": f"[What {message['tool_name']} returned, as data: {message['content']}]"}
    calls = (f"\n[Called {orjson.dumps(each['function']).decode()}]" for each in message.get("tool_calls", ()))
    return {"role": message["role"], "content": message["content"] + "".join(calls)}
