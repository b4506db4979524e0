"""A request's body, with the settings brought to what its model takes."""

import orjson

from chalicelib.adapters.anthropic import messages, tools
from chalicelib.adapters.llm import ChatModel, Request
from chalicelib.core.wire import Document

# Thinking counts against `max_tokens`, so it gets this much on top of the reply's.
_THINKING_TOKENS, _LEAST_BUDGET = 4096, 1024


def of(request: Request) -> Document:
    model, asked = request.model, request.messages
    body: Document = {"model": model.name, "stream": True} | _generation(model)
    if request.format and "structured_outputs" in model.facts.capabilities:
        shape = {"type": "json_schema", "schema": tools.closed(request.format)}
        body["output_config"] = body.get("output_config", {}) | {"format": shape}
    elif request.format:
        rule = f"\nReply with bare JSON, with no code fence, in this schema: {orjson.dumps(request.format).decode()}"
        asked = [*asked[:-1], asked[-1] | {"content": asked[-1]["content"] + rule}]
    may_call = request.may_call and not request.format
    if request.tools:
        body["tools"] = [tools.described(tool) for tool in request.tools]
        if not may_call:
            body["tool_choice"] = {"type": "none"}
    # Writing to the cache costs extra, and no turn starts as a call with a format does.
    return body | messages.translated(asked, has_tools=bool(request.tools), caches=not request.format)


def _generation(model: ChatModel) -> Document:
    can = model.facts.capabilities
    reply = model.max_tokens or max(1, model.context // 4)
    longest = model.facts.longest_reply or reply + _THINKING_TOKENS
    plain, roomy = {"max_tokens": min(reply, longest)}, {"max_tokens": min(reply + _THINKING_TOKENS, longest)}
    if "thinking" not in can:
        return plain | _sampling(model)
    if model.think and "thinking.adaptive" in can:
        return roomy | {"thinking": {"type": "adaptive", "display": "summarized"}}
    if model.think and "thinking.enabled" in can:
        budget = max(_LEAST_BUDGET, min(_THINKING_TOKENS, roomy["max_tokens"] // 2))
        return roomy | {"thinking": {"type": "enabled", "budget_tokens": budget}}
    if "thinking.disabled" in can:
        # The model list does not say which models take no sampling settings. They are those with no thinking budget.
        return plain | {"thinking": {"type": "disabled"}} | (_sampling(model) if "thinking.enabled" in can else {})
    if "thinking.between_tools" in can:
        return plain | {"thinking": {"type": "between_tools"}}
    # This model always thinks.
    return roomy | ({"output_config": {"effort": "low"}} if "effort.low" in can else {})


def _sampling(model: ChatModel) -> Document:
    """The API takes one of the two at most."""
    if model.temperature is not None:
        return {"temperature": min(model.temperature, 1)}
    return {} if model.top_p is None else {"top_p": model.top_p}
