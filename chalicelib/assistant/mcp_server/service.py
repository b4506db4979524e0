"""`tools/list` and `tools/call`.

Model providers refuse a dot in a tool's name, and clients pass names on as they are. So `calc.eval` is listed as
`calc-eval`. No name of Fiko's has a hyphen, so the way back is certain.
"""

import time
from itertools import islice
from typing import Any

from pydantic import Field

from chalicelib.abilities.tools import executor, registry
from chalicelib.abilities.tools.call import Call
from chalicelib.abilities.tools.schemas import ToolInput
from chalicelib.abilities.tools.tool import Tool
from chalicelib.assistant.mcp_server import workflow_tools
from chalicelib.core import paging, wire
from chalicelib.core.caller import Caller
from chalicelib.core.errors import FikoError
from chalicelib.core.wire import MAX_HTTP_BYTES, Document, Input

# Some clients read only the first page.
_PAGE = 1000
# A Lambda reply holds its body as a JSON string, where escaping can double it.
MAX_RESULT_BYTES = MAX_HTTP_BYTES // 2 - 8192


class Listing(Input):
    cursor: str | None = Field(None, pattern=r"^[0-9]{1,9}$")


class ToolCall(Input):
    name: str = Field(max_length=200)
    arguments: ToolInput | None = None


def listing(caller: Caller, asked: Listing) -> Document:
    tools, start = registry.of(caller), int(asked.cursor or 0)
    every = [*tools.usable(), *(tool for tool in workflow_tools.of(caller) if not tools.missing(tool))]
    page = paging.fitting(map(_described, islice(every, start, start + _PAGE)))
    return {"tools": page} | ({"nextCursor": str(start + len(page))} if start + len(page) < len(every) else {})


def call(caller: Caller, asked: ToolCall, deadline: float) -> Document:
    """A failure is a result too, for the client's model to read. Only an unknown name is raised."""
    if (seconds := deadline - time.monotonic()) < 1:
        return _failure("It was not run: the calls before it in the batch used up the request's time.")
    name = asked.name.replace("-", ".")
    tool = workflow_tools.named(caller, name, seconds) or name
    try:
        done = executor.execute(Call(caller), tool, asked.arguments or {}, seconds=seconds, via="mcp")
    except registry.NoSuchTool:
        raise
    except FikoError as error:
        return _failure(str(error))
    return _success(done["output"])


def _described(tool: Tool) -> Document:
    facts, name = tool.facts, tool.name.replace(".", "-")
    return {
        "name": name,
        "title": facts["title"] or name,
        "description": facts["description"] or facts["title"],
        # Some clients refuse an object's schema that has no `properties`.
        "inputSchema": {"properties": {}} | facts["inputSchema"],
        "annotations": {"readOnlyHint": not tool.changes},
    }


def _success(output: Any) -> Document:
    data = wire.dumps(output)
    result: Document = {"content": [{"type": "text", "text": data.decode()}], "isError": False}
    size = len(wire.dumps(result))
    if size > MAX_RESULT_BYTES:
        return _failure(f"The tool ran, but its result of {size} bytes is over the {MAX_RESULT_BYTES} that fit.")
    # It repeats the text, so nothing is lost where there is no room for it.
    has_room = size + len(data) <= MAX_RESULT_BYTES
    return result | {"structuredContent": output} if has_room and isinstance(output, dict) else result


def _failure(reason: str) -> Document:
    return {"content": [{"type": "text", "text": reason}], "isError": True}
