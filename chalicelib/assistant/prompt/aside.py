"""Background work puts its question at the end of a conversation's own prompt.

A prompt of its own would push the conversation out of the model's cache, and the next turn would read it all again.
"""

from dataclasses import replace

import pydantic_core

from chalicelib.adapters.llm import PromptTooLong
from chalicelib.assistant.prompt import composer
from chalicelib.assistant.prompt.setting import Setting
from chalicelib.core.wire import Document
from chalicelib.system.models import provider
from chalicelib.system.models import service as models


def choose(now: Setting, question: str, choices: list[str], key: str = "answer") -> str | None:
    answer = _field(_ask(now, question, 30, {key: {"enum": choices}}), key)
    return answer if answer in choices else None


def write(now: Setting, instruction: str, most_tokens: int) -> str:
    return _field(_ask(now, instruction, most_tokens, {"answer": {"type": "string"}}), "answer").strip()


def warm(now: Setting) -> None:
    """Have the model read the prompt before anybody waits for it, where that is free."""
    if not provider.current().is_hosted:
        _ask(now, "Hello", 1, None)


def _ask(now: Setting, text: str, most_tokens: int, fields: Document | None) -> str:
    """A forced shape also keeps the model from calling a tool, while the tools stay in the prompt."""
    history, window = now.material.history, now.window
    question = {"role": "user", "content": text, "seq": max(window.start, history[-1]["seq"] + 1 if history else 0)}
    shape = fields and {"type": "object", "properties": fields, "required": list(fields)}
    model = replace(now.model, max_tokens=most_tokens, temperature=0)
    while True:
        prompt = composer.compose(now.model, window, replace(now.material, history=[*history, question]))
        try:
            return models.chat_in_background(now.caller, model, prompt.messages, now.offer.shown, shape).text
        except PromptTooLong:
            if prompt.is_smallest:
                raise
            window = prompt.overflowed()


def _field(reply: str, key: str) -> str:
    """The token limit may have cut the JSON short, and not every server enforces a shape."""
    try:
        value = pydantic_core.from_json(reply, allow_partial="trailing-strings")
    except ValueError:
        return reply
    answer = value.get(key) if isinstance(value, dict) else reply
    return answer if isinstance(answer, str) else ""
