"""Ollama's HTTP API, with its odd endings turned into errors."""

from collections.abc import Iterator
from contextlib import contextmanager

import orjson
from pydantic import TypeAdapter, ValidationError
from typing_extensions import TypedDict

from chalicelib.adapters import http
from chalicelib.adapters.llm import (
    MAX_REPLY_CHARS,
    Completion,
    Listed,
    ModelFacts,
    PromptTooLong,
    Request,
    Sink,
    ToolCall,
    UnknownModel,
)
from chalicelib.adapters.think_tags import ThinkTags
from chalicelib.core.config import USUAL_OLLAMA_URL, config
from chalicelib.core.errors import FikoError, ModelError, ModelFault, TimedOut
from chalicelib.core.wire import Document

_LOOKUP_SECONDS = 10


class _ToolCall(TypedDict):
    function: ToolCall


class _Message(TypedDict, total=False):
    content: str | None
    thinking: str | None
    tool_calls: list[_ToolCall] | None


class _Answer(TypedDict, total=False):
    """What Fiko reads of any of Ollama's answers."""

    error: str
    models: list[Listed] | None
    capabilities: list[str] | None
    model_info: Document | None
    embeddings: list[list[float]] | None
    message: _Message
    done: bool
    done_reason: str
    prompt_eval_count: int
    eval_count: int


_ANSWER = TypeAdapter(_Answer)


def installed() -> list[Listed]:
    with _call("GET", "/api/tags", None, _LOOKUP_SECONDS) as response:
        return _parse(response.data).get("models") or []


def facts(name: str) -> ModelFacts:
    with _call("POST", "/api/show", {"model": name}, _LOOKUP_SECONDS) as response:
        shown = _parse(response.data)
    lengths = (value for key, value in (shown.get("model_info") or {}).items() if key.endswith(".context_length"))
    return ModelFacts(frozenset(shown.get("capabilities") or ["completion"]), next(lengths, None))


def embed(model: str, texts: list[str], patience: float) -> list[list[float]]:
    with _call("POST", "/api/embed", {"model": model, "input": texts}, patience) as response:
        return _parse(response.data).get("embeddings") or []


def chat(request: Request, sink: Sink) -> Completion:
    model = request.model
    options = {
        "num_ctx": model.context,
        "temperature": model.temperature,
        "top_p": model.top_p,
        "num_predict": model.max_tokens,
    }
    body: Document = {
        "model": model.name,
        "messages": request.messages,
        "stream": True,
        # Left to itself, Ollama drops old messages when a prompt, or then the reply, passes the context.
        "truncate": False,
        "shift": False,
        "options": {name: value for name, value in options.items() if value is not None},
    }
    tools = request.tools if request.may_call else []
    optional = {"think": model.think, "tools": tools or None, "format": request.format}
    body |= {name: value for name, value in optional.items() if value is not None}
    with _call("POST", "/api/chat", body, config().ollama_timeout) as response:
        return _read_reply(http.lines(response), sink)


def _read_reply(lines: Iterator[bytes], sink: Sink) -> Completion:
    completion, done, size = Completion(), False, 0
    pieces: list[str] = []

    def text(piece: str) -> None:
        pieces.append(piece)
        sink.text(piece)

    tags = ThinkTags(text, sink.reasoning)
    # Read to the end even after `done`, so that the connection can be used again.
    for line in lines:
        part = _parse(line)
        if "error" in part:
            raise _error(500, part["error"])
        message = part.get("message") or {}
        if thought := message.get("thinking"):
            sink.reasoning(thought)
        if content := message.get("content"):
            tags.feed(content)
        if calls := message.get("tool_calls"):
            completion.tool_calls += [call["function"] for call in calls]
        size += len(content or thought or "")
        if part.get("done") or size > MAX_REPLY_CHARS:
            done = True
            completion.cut_short = not part.get("done") or part.get("done_reason") == "length"
            completion.prompt_tokens = part.get("prompt_eval_count", 0)
            completion.completion_tokens = part.get("eval_count", 0)
            if size > MAX_REPLY_CHARS:
                break
    if not done:
        raise ModelFault("The model's reply broke off before its end. Ollama ends a reply that keeps repeating itself.")
    tags.finish()
    completion.text = "".join(pieces)
    return completion


@contextmanager
def _call(method: str, path: str, body: Document | None, patience: float) -> Iterator[http.Response]:
    url = (config().ollama_url or USUAL_OLLAMA_URL) + path
    try:
        with http.request(method, url, orjson.dumps(body) if body else None, patience=patience) as response:
            if response.status != 200:
                raise _error(response.status, _complaint(response))
            yield response
    except http.Unreachable as error:
        raise ModelFault(f"Ollama cannot be reached ({error}). `fiko doctor` says what to do.") from error
    except http.Silent as error:
        raise TimedOut(f"Ollama sent nothing for {patience:g} seconds.") from error
    except http.Broken as error:
        raise ModelFault(f"Ollama stopped answering: {error}.") from error


def _parse(data: bytes) -> _Answer:
    try:
        return _ANSWER.validate_json(data)
    except ValidationError:
        raise ModelFault("The model server's answer is not Ollama's JSON. Check OLLAMA_URL.") from None


def _complaint(response: http.Response) -> str:
    try:
        return _parse(response.read(4096))["error"]
    except (ModelFault, KeyError):
        return f"HTTP {response.status}"


def _error(status: int, complaint: str) -> FikoError:
    if "exceeds the context length" in complaint:
        return PromptTooLong("The prompt does not fit the model's context.")
    if status == 404 and not complaint.startswith("HTTP"):
        return UnknownModel(f"Ollama: {complaint}. `fiko model` lists and adds models.")
    return (ModelFault if status >= 500 or status == 429 else ModelError)(f"Ollama: {complaint}")
