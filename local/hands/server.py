"""The worker as an MCP server. It has the granted tools and no others."""

import asyncio
import base64
import inspect
from collections.abc import Callable
from typing import Any

from mcp import types
from mcp.server.lowlevel import Server
from playwright.async_api import Error

from chalicelib import VERSION
from chalicelib.abilities.hands.catalog import ABILITIES
from chalicelib.core.errors import FikoError
from chalicelib.core.wire import Document
from local.hands.browser import Browser, summary
from local.hands.scratch import Scratch


def build(granted: list[str], scratch: Scratch, browser: Browser | None) -> Server[Any]:
    actions: dict[str, Callable[[Any], Any]] = {
        "hands.list_files": scratch.listing,
        "hands.read_file": scratch.read,
        "hands.write_file": scratch.write,
    }
    if browser:
        actions |= {
            "hands.open": browser.open,
            "hands.read": browser.read,
            "hands.click": browser.click,
            "hands.type": browser.type,
            "hands.screenshot": browser.screenshot,
        }
    one_at_a_time = asyncio.Lock()

    async def list_tools(_context: object, _params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[types.Tool.model_validate(ABILITIES[name].described) for name in granted])

    async def call_tool(_context: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        if params.name not in granted:
            return _failure(f"There is no tool {params.name:.80}.")
        try:
            async with one_at_a_time:
                done = actions[params.name](ABILITIES[params.name].arguments.model_validate(params.arguments or {}))
                return _success(await done if inspect.isawaitable(done) else done)
        except Error as error:
            return _failure(summary(error))
        except FikoError as error:
            return _failure(str(error))

    return Server("fiko-hands", version=VERSION, on_list_tools=list_tools, on_call_tool=call_tool)


def _success(output: Document) -> types.CallToolResult:
    content: list[types.ContentBlock] = []
    if picture := output.pop("picture", None):
        content.append(types.ImageContent(data=base64.b64encode(picture).decode(), mime_type="image/png"))
    return types.CallToolResult(content=content, structured_content=_sendable(output))


def _failure(reason: str) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=_sendable(reason))], is_error=True)


def _sendable(value: Any) -> Any:
    """A page's script can make half a surrogate pair, which UTF-8 cannot carry."""
    if isinstance(value, dict):
        return {name: _sendable(each) for name, each in value.items()}
    if isinstance(value, list):
        return list(map(_sendable, value))
    return value.encode(errors="replace").decode() if isinstance(value, str) else value
