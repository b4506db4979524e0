"""Claude as a model provider."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NotRequired, TypeVar
from urllib.parse import quote

from pydantic import TypeAdapter
from typing_extensions import TypedDict

from chalicelib.adapters import http
from chalicelib.adapters.anthropic import body, calling
from chalicelib.adapters.anthropic.stream import Reply
from chalicelib.adapters.llm import VERBATIM, Completion, Listed, ModelFacts, Request, Sink, UnknownModel, storable
from chalicelib.core.config import config
from chalicelib.core.wire import Document

T = TypeVar("T")

_LOOKUP_SECONDS, _LOOKUP_PAUSE_SECONDS, _CHAT_PAUSE_SECONDS = 10, 2, 60


class _Model(TypedDict):
    """Other servers of this API give little more than the id."""

    id: str
    created_at: NotRequired[str]
    lifecycle: NotRequired[str]
    max_input_tokens: NotRequired[int | None]
    max_tokens: NotRequired[int | None]
    capabilities: NotRequired[Document | None]


class _Page(TypedDict):
    data: list[_Model] | None


_MODEL, _PAGE = TypeAdapter(_Model), TypeAdapter(_Page)


def installed() -> list[Listed]:
    page = _look_up("/v1/models?limit=1000", _PAGE)
    return [{"name": model["id"], "modified_at": model.get("created_at", "")} for model in page["data"] or ()]


def facts(name: str) -> ModelFacts:
    model = _look_up(f"/v1/models/{quote(name, safe='')}", _MODEL)
    if model.get("lifecycle") == "retired":
        raise UnknownModel(f"Anthropic has retired {name}. `fiko model` lists the others.")
    capabilities = frozenset(("completion", "tools", *_supported(model.get("capabilities") or {})))
    return ModelFacts(capabilities, model.get("max_input_tokens"), model.get("max_tokens"))


def chat(request: Request, sink: Sink) -> Completion:
    reply = Reply(sink, request.tools)

    def attempt() -> Completion:
        with calling.call("POST", "/v1/messages", body.of(request), config().anthropic_timeout) as response:
            return reply.read(http.lines(response))

    while True:
        try:
            # Text that a person has seen cannot be taken back.
            return calling.retrying(attempt, _CHAT_PAUSE_SECONDS, lambda: not reply.has_spoken)
        except calling.Refused as refusal:
            mended = _without_the_cause(request, str(refusal))
            if mended == request or reply.has_spoken:
                raise
            request = mended


def _without_the_cause(request: Request, complaint: str) -> Request:
    model = request.model
    if "temperature" in complaint or "top_p" in complaint:
        return replace(request, model=replace(model, temperature=None, top_p=None))
    if "thinking" in complaint and any(VERBATIM in message for message in request.messages):
        # Thinking is signed for the prompt before it, which changes when results are shortened to make room.
        return replace(request, model=replace(model, think=False), messages=storable(request.messages))
    return request


def _look_up(path: str, shape: TypeAdapter[T]) -> T:
    def attempt() -> T:
        with calling.call("GET", path, None, _LOOKUP_SECONDS) as response:
            return calling.parse(shape, response.data)

    return calling.retrying(attempt, _LOOKUP_PAUSE_SECONDS)


def _supported(tree: Document, prefix: str = "") -> Iterator[str]:
    """Such as `thinking` and `thinking.adaptive`."""
    for name, branch in tree.items():
        if isinstance(branch, dict):
            if branch.get("supported"):
                yield prefix + name
            yield from _supported(branch, prefix if name == "types" else f"{prefix}{name}.")
