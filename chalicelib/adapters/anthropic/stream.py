"""A reply, put together from its server-sent events."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NotRequired

import orjson
from pydantic import TypeAdapter
from typing_extensions import TypedDict

from chalicelib.adapters.anthropic import calling, tools
from chalicelib.adapters.llm import MAX_REPLY_CHARS, Completion, Sink
from chalicelib.core.errors import ModelError, ModelFault
from chalicelib.core.wire import Document

_CUT_SHORT = ("max_tokens", "model_context_window_exceeded")
# `input_tokens` alone is only what comes after the last cache mark.
_PROMPT = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
# For each kind of delta, the field that holds its piece.
_PIECES = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "signature_delta": "signature",
    "input_json_delta": "partial_json",
}


class _Message(TypedDict):
    usage: NotRequired[Document]


class _Event(TypedDict):
    type: str
    index: NotRequired[int]
    message: NotRequired[_Message]
    content_block: NotRequired[Document]
    delta: NotRequired[Document]
    usage: NotRequired[Document]
    error: NotRequired[calling.Problem]


_EVENT = TypeAdapter(_Event)


@dataclass(slots=True)
class _Block:
    start: Document
    pieces: dict[str, list[str]] = field(default_factory=dict)

    def whole(self, name: str) -> str:
        return "".join(self.pieces.get(name, ()))


class Reply:
    def __init__(self, sink: Sink, offered: list[Document]) -> None:
        self._sink, self._offered = sink, offered
        self.has_spoken = False

    def read(self, lines: Iterable[bytes]) -> Completion:
        self._blocks: dict[int, _Block] = {}
        self._usage: dict[str, int] = {}
        self._stop, self._size, self._is_done = "", 0, False
        # Read to the end even after `message_stop`, so that the connection can be used again.
        for line in lines:
            if line.startswith(b"data:"):
                try:
                    self._take(calling.parse(_EVENT, line[5:]))
                except KeyError:
                    raise calling.not_the_api() from None
            if self._size > MAX_REPLY_CHARS:
                self._stop, self._is_done = "max_tokens", True
                break
        if not self._is_done:
            raise calling.Passing("The model's reply broke off before its end.")
        if self._stop == "refusal":
            raise ModelError("The model declined to answer this. Reword it, or start a new conversation.")
        if self._stop == "schema_enforcement_failed":
            raise ModelFault("The model's answer did not have the shape that was asked for.")
        try:
            return self._completion()
        except KeyError:
            raise calling.not_the_api() from None

    def _take(self, event: _Event) -> None:
        """The API may add kinds of events and deltas, and those are passed over."""
        match event["type"]:
            case "content_block_delta" if name := _PIECES.get(event["delta"]["type"]):
                self._add(self._blocks[event["index"]], name, event["delta"][name])
            case "content_block_start":
                block = self._blocks[event["index"]] = _Block(event["content_block"])
                for name in _PIECES.values():
                    self._add(block, name, block.start.get(name) or "")
            case "message_start":
                self._count(event["message"].get("usage", {}))
            case "message_delta":
                self._stop = event["delta"].get("stop_reason") or self._stop
                self._count(event.get("usage", {}))
            case "message_stop":
                self._is_done = True
            case "error":
                raise calling.in_stream(event["error"])

    def _add(self, block: _Block, name: str, piece: object) -> None:
        if not isinstance(piece, str):
            raise calling.not_the_api()
        if not piece:
            return
        block.pieces.setdefault(name, []).append(piece)
        self._size += len(piece) if name != "signature" else 0
        if name == "text":
            self.has_spoken = True
            self._sink.text(piece)
        elif name == "thinking":
            self._sink.reasoning(piece)

    def _count(self, usage: Document) -> None:
        """Each count is a total so far."""
        self._usage |= {name: value for name, value in usage.items() if isinstance(value, int)}
        self._sink.counted(*self._tokens())

    def _tokens(self) -> tuple[int, int]:
        return sum(self._usage.get(name, 0) for name in _PROMPT), self._usage.get("output_tokens", 0)

    def _completion(self) -> Completion:
        done = Completion(cut_short=self._stop in _CUT_SHORT)
        done.prompt_tokens, done.completion_tokens = self._tokens()
        blocks, content = list(self._blocks.values()), []
        if done.cut_short and blocks and blocks[-1].start["type"] == "tool_use":
            blocks.pop()  # Half a call must not run.
        for block in blocks:
            match kind := block.start["type"]:
                case "text":
                    done.text += (text := block.whole("text"))
                    content += [{"type": kind, "text": text}] if text.strip() else []
                case "tool_use":
                    name, given = block.start["name"], _input(block)
                    done.tool_calls.append({"name": tools.own_name(name, self._offered), "arguments": given})
                    shown = given if isinstance(given, dict) else {}
                    content.append({"type": kind, "id": block.start["id"], "name": name, "input": shown})
                case "thinking":
                    content.append({"type": kind} | {name: block.whole(name) for name in ("thinking", "signature")})
                case "redacted_thinking":
                    content.append(block.start)
        if any(each["type"].endswith("thinking") for each in content):
            done.verbatim = content
        return done


def _input(block: _Block) -> Any:
    """What is not JSON goes on as text, and the model is told so as that call's result."""
    written = block.whole("partial_json")
    try:
        return orjson.loads(written) if written else block.start.get("input") or {}
    except orjson.JSONDecodeError:
        return written
