"""A tool that an MCP server offers, whatever carries the messages to it."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, NotRequired

import orjson
from typing_extensions import TypedDict

from chalicelib.abilities.tools.builtin import Risk
from chalicelib.abilities.tools.call import Call, ToolFailed
from chalicelib.abilities.tools.schemas import Kind, ToolFacts
from chalicelib.abilities.tools.tool import Tool
from chalicelib.core.clipping import clipped
from chalicelib.core.config import Permission
from chalicelib.core.errors import Invalid
from chalicelib.core.wire import Document

_ERROR_LENGTH = 2000


class RemoteOutput(TypedDict):
    text: NotRequired[str]
    data: NotRequired[Any]
    # Images, sounds and resources, as MCP has them. They come last, since a model reads only the start of an output.
    attachments: NotRequired[list[Document]]


class RemoteTool(Tool):
    kind: Kind = "connector"
    # Off for a schema that `json_schema.check` refuses. The server then has the only say on the input.
    checks_input = True

    def __init__(
        self,
        described: Document,
        *,
        name: str,
        id: str | None = None,
        is_enabled: bool = True,
        permissions: Sequence[Permission] = ("execute",),
        risk: Risk = "medium",
        seconds: float = 30,
    ) -> None:
        """`described` is an entry of the server's `tools/list`, and `name` is what Fiko calls it."""
        self.described, self.name, self.id = described, name, id or "tool_" + name.replace(".", "_")
        self.is_enabled, self.permissions, self.risk, self.seconds = is_enabled, list(permissions), risk, seconds
        self.ui = "json"
        self.changes = (described.get("annotations") or {}).get("readOnlyHint") is not True

    @abstractmethod
    def send(self, call: Call, params: Document) -> Document:
        """Send `tools/call` with these params, keeping the pulse, and give its `result`."""

    @cached_property
    def facts(self) -> ToolFacts:
        described = self.described
        title = described.get("title") or described["name"]
        return self.describe(self.kind, title, described.get("description") or "", described["inputSchema"])

    def bind(self, given: Document) -> Callable[[Call], Any]:
        from chalicelib.abilities.tools import json_schema

        if self.checks_input and (problems := json_schema.problems(self.described["inputSchema"], given)):
            raise Invalid.of(problems)
        return lambda call: output_of(self.send(call, {"name": self.described["name"], "arguments": given}))


def output_of(result: Document) -> RemoteOutput:
    """From a `CallToolResult`. Raises `ToolFailed` if that reports an error."""
    blocks, data = result.get("content") or [], result.get("structuredContent")
    if not (isinstance(blocks, list) and all(isinstance(block, dict) for block in blocks)):
        raise ToolFailed("The server's result is not one that MCP allows: its content must be a list of objects.")
    texts = [block["text"] for block in blocks if _is_text(block)]
    text = "\n".join(texts)
    if result.get("isError"):
        reason = text.strip() or (orjson.dumps(data).decode() if data else "The tool failed, and gave no reason.")
        raise ToolFailed(clipped(reason, _ERROR_LENGTH))
    output = RemoteOutput()
    if data is None or (text and not _repeats(text, data)):
        output["text"] = text
    if data is not None:
        output["data"] = data
    if attachments := [block for block in blocks if not _is_text(block)]:
        output["attachments"] = attachments
    return output


def _is_text(block: Document) -> bool:
    return block.get("type") == "text" and isinstance(block.get("text"), str)


def _repeats(text: str, data: object) -> bool:
    """Servers send structured content as text too, for older clients. The SDKs wrap a plain value in `result`."""
    with suppress(orjson.JSONDecodeError):
        parsed = orjson.loads(text)
        if data in (parsed, {"result": parsed}):
            return True
    return data == {"result": text}
