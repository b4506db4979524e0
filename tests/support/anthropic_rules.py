"""What Anthropic's API refuses, and what it caches, for the scripted server."""

import hashlib
import json
import re

BUDGET, ADAPTIVE, ALWAYS = "claude-budget", "claude-adaptive", "claude-always"
THINKING = {BUDGET: {"enabled", "disabled"}, ADAPTIVE: {"adaptive", "disabled"}, ALWAYS: {"adaptive"}}
CONTEXT, LONGEST = 200_000, 32_000
_FIELDS = {"model", "stream", "max_tokens", "messages", "system", "tools", "tool_choice", "thinking", "output_config"}


class Invalid(Exception):
    pass


def _need(holds, complaint):
    if not holds:
        raise Invalid(complaint)


def _bare(block):
    return {key: value for key, value in block.items() if key != "cache_control"}


def _digest(body, blocks):
    return hashlib.sha256(json.dumps([body.get("tools"), list(map(_bare, blocks))]).encode()).hexdigest()


def _blocks(body, messages):
    return body.get("system", []) + [block for message in messages for block in message["content"]]


def signature(body, messages, thought):
    """It binds a thought to all that came before it."""
    return _digest(body, [*_blocks(body, messages), {"thought": thought}])


def usage(body, cache):
    """A mark writes its prefix, and finds one that was written up to 20 blocks before it."""
    blocks = _blocks(body, body["messages"])
    marks = [at + 1 for at, block in enumerate(blocks) if "cache_control" in block]
    reached = (end for mark in marks for end in range(max(1, mark - 19), mark + 1))
    found = max((end for end in reached if _digest(body, blocks[:end]) in cache), default=0)
    cache.update(_digest(body, blocks[:mark]) for mark in marks)
    marked = max(marks, default=0)
    parts = {
        "cache_read_input_tokens": blocks[:found],
        "cache_creation_input_tokens": blocks[found:marked],
        "input_tokens": blocks[marked:],
    }
    return {name: len(part) for name, part in parts.items()}


def check(body):
    _need(body.keys() <= _FIELDS | {"temperature", "top_p"}, "Extra inputs are not permitted")
    _need(0 < body.get("max_tokens", 0) <= LONGEST, "max_tokens: required, and within the model's limit")
    _settings(body)
    _tools(body)
    _messages(body)
    if shape := body.get("output_config", {}).get("format", {}).get("schema"):
        _need(shape.get("additionalProperties") is False, "'additionalProperties' must be false")
        _need(all("type" in each for each in shape["properties"].values()), "Schema type is missing")


def _settings(body):
    thinking = body.get("thinking", {})
    kind, sampling = thinking.get("type"), body.keys() & {"temperature", "top_p"}
    _need(kind is None or kind in THINKING[body["model"]], f'"thinking.type.{kind}" is not supported')
    if kind == "enabled":
        _need(1024 <= thinking["budget_tokens"] < body["max_tokens"], "budget_tokens: out of range")
    _need(len(sampling) < 2, "`temperature` and `top_p` cannot both be specified")
    _need(body.get("temperature", 0) <= 1, "temperature: range: 0..1")
    _need(not sampling or (body["model"] == BUDGET and kind != "enabled"), "`temperature` is not supported here")


def _tools(body):
    names = [tool["name"] for tool in body.get("tools", [])]
    _need(names or "tool_choice" not in body, "tool_choice needs tools")
    _need(len(set(names)) == len(names), "Tool names must be unique")
    for tool in body.get("tools", []):
        _need(re.fullmatch(r"[\w-]{1,64}", tool["name"], re.ASCII), "tools.name: bad pattern")
        _need(tool["input_schema"]["type"] == "object", "input_schema.type: must be object")
        for key in tool["input_schema"].get("properties", {}):
            _need(re.fullmatch(r"[\w.-]{1,64}", key, re.ASCII), "Property keys: bad pattern")


def _messages(body):
    messages, asked, ids = body["messages"], [], []
    _need(messages and messages[0]["role"] == messages[-1]["role"] == "user", "must start and end with the user")
    _need(sum("cache_control" in block for block in _blocks(body, messages)) <= 4, "at most 4 cache_control blocks")
    _need(all(block.get("text", "x").strip() for block in _blocks(body, messages)), "text must be non-empty")
    for at, message in enumerate(messages):
        content = message["content"]
        _need(content and message["role"] in ("user", "assistant"), "bad role, or empty content")
        answered = [block.get("tool_use_id") for block in content]
        _need(answered[: len(asked)] == asked and not any(answered[len(asked) :]), "tool_use without its tool_result")
        uses = [block for block in content if block["type"] == "tool_use"]
        ids += (asked := [block["id"] for block in uses])
        for block in uses:
            _need(body.get("tools"), "tool_use needs tools")
            _need(re.fullmatch(r"[\w-]{1,200}", block["name"], re.ASCII), "tool_use.name: bad pattern")
            _need(isinstance(block["input"], dict), "tool_use.input: must be an object")
        for block in content:
            if block["type"] == "thinking":
                is_signed = block["signature"] == signature(body, messages[:at], block["thinking"])
                _need(is_signed and "cache_control" not in block, "Invalid `signature` in `thinking` block")
    _need(len(set(ids)) == len(ids), "tool_use ids must be unique")
    if body.get("thinking", {}).get("type") == "enabled" and messages[-1]["content"][-1]["type"] == "tool_result":
        _need(messages[-2]["content"][0]["type"].endswith("thinking"), "Expected `thinking`, but found `tool_use`")
