"""MCP servers on loopback: a real one, built on the official SDK, and a scripted one for what no SDK would send."""

import asyncio
import json
import socket
import threading
import uuid
from typing import Annotated

import uvicorn
from mcp.server import MCPServer
from mcp.server.mcpserver import Context, Image
from mcp.server.mcpserver.exceptions import ToolError
from mcp.shared.exceptions import MCPError
from mcp.shared.message import ServerMessageMetadata
from mcp.types import CreateMessageRequest, CreateMessageRequestParams, CreateMessageResult, EmptyResult, PingRequest
from pydantic import Field
from starlette.responses import PlainTextResponse

from tests.support.server import eventually
from tests.support.web_server import reply


def _shop(cancelled):
    shop = MCPServer("Shop", version="1.2", log_level="CRITICAL")

    @shop.tool(name="addUp")
    def add(a: int, b: int) -> int:
        """Add two numbers."""
        return a + b

    @shop.tool()
    def stock(region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})]) -> dict[str, str]:
        """Find the warehouse that serves a region."""
        return {"region": region}

    @shop.tool()
    def header(name: str, ctx: Context) -> str:
        """Repeat a header of the request."""
        return ctx.headers.get(name, "")

    @shop.tool()
    def fail() -> str:
        """Place an order that cannot be met."""
        raise ToolError("out of stock")

    @shop.tool()
    def picture() -> Image:
        """Show the product."""
        return Image(data=b"picture", format="png")

    @shop.tool()
    async def slow(seconds: float, ctx: Context) -> str:
        """Count the shelves."""
        await ctx.report_progress(1, 4, "counting")
        try:
            await asyncio.sleep(seconds)
        except asyncio.CancelledError:
            cancelled.set()
            raise
        return "counted"

    @shop.tool()
    async def sample(ctx: Context) -> str:
        """Ask the client's model."""
        related = ServerMessageMetadata(related_request_id=ctx.request_context.request_id)
        await ctx.session.send_request(PingRequest(), EmptyResult, metadata=related)
        request = CreateMessageRequest(params=CreateMessageRequestParams(messages=[], max_tokens=5))
        try:
            await ctx.session.send_request(request, CreateMessageResult, metadata=related)
        except MCPError as error:
            return f"refused: {error}"
        return "sampled"

    return shop


class SdkServer:
    """`is_earlier` makes it refuse the current revision, as a server from before that one does."""

    def __init__(self, is_earlier=False, port=0, **options):
        self.cancelled, self.methods = threading.Event(), []
        self.shop = _shop(self.cancelled)
        app = self.shop.streamable_http_app(**options)

        async def gate(scope, receive, send):
            self.methods.append(scope.get("method"))
            is_refused = is_earlier and (b"mcp-protocol-version", b"2026-07-28") in scope.get("headers", ())
            await (PlainTextResponse("Unsupported protocol version", 400) if is_refused else app)(scope, receive, send)

        listener = socket.create_server(("127.0.0.1", port))
        self.port = listener.getsockname()[1]
        self.address, self.url = f"127.0.0.1:{self.port}", f"http://127.0.0.1:{self.port}/mcp"
        self._server = uvicorn.Server(
            uvicorn.Config(gate, log_config=None, loop="asyncio", ws="none", timeout_graceful_shutdown=1)
        )
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()
        eventually(lambda: self._server.started)

    def stop(self):
        self._server.should_exit = True
        self._thread.join()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()


def described(name, **fields):
    return {"name": name, "description": "Does a thing.", "inputSchema": {"type": "object"}} | fields


def answer(request, **result):
    return {"jsonrpc": "2.0", "id": request.json["id"], "result": result}


def events(*messages):
    """The pieces of a stream. Text is sent as it is."""
    head, _ = reply(headers={"Content-Type": "text/event-stream", "Content-Length": None})
    return [head, *((m if isinstance(m, str) else f"data: {json.dumps(m)}\n\n").encode() for m in messages)]


class ScriptedServer:
    """A path of a `WebServer`. `on` maps a method to a function from the request to the pieces of its answer."""

    def __init__(self, site, *tools):
        path = f"/{uuid.uuid4().hex}"
        self.url, self.tools = site.url + path, list(tools)
        self.on = {
            "server/discover": lambda request: reply(answer(request, supportedVersions=["2026-07-28"])),
            "tools/list": self._page,
            "tools/call": lambda request: reply(
                answer(request, content=[{"type": "text", "text": request.json["params"]["name"]}])
            ),
        }
        site.routes[path] = lambda request: self.on[request.json["method"] if request.body else request.method](request)

    def _page(self, request):
        end = int(request.json["params"].get("cursor", 0)) + 3
        more = {"nextCursor": str(end)} if end < len(self.tools) else {}
        return reply(answer(request, tools=self.tools[end - 3 : end], **more))


class Connected:
    """A connector under a new name, with all its usable tools enabled."""

    def __init__(self, client, url, **fields):
        self.client, self.name = client, f"c{uuid.uuid4().hex[:8]}"
        self.definition = {"name": self.name, "url": url} | fields
        self.path = f"/api/connectors/{client.ok('POST', '/api/connectors', self.definition)['connector']['id']}"
        self.enable_all()

    @property
    def state(self):
        return self.client.ok("GET", self.path)["connector"]

    @property
    def tools(self):
        return {tool["name"].partition(".")[2]: tool for tool in self.client.ok("GET", self.path)["tools"]}

    def enable_all(self):
        usable = {tool["name"]: tool["digest"] for tool in self.tools.values() if not tool["problem"]}
        self.client.ok("PUT", f"{self.path}/tools", {"enable": usable})

    def refresh(self):
        return {
            tool["name"].partition(".")[2]: tool["status"]
            for tool in self.client.ok("POST", f"{self.path}/refresh")["tools"]
        }

    def run(self, tool, **given):
        return self.client.execute(f"{self.name}.{tool}", **given)

    def output(self, tool, **given):
        response = self.run(tool, **given)
        assert response.is_success, response.text
        return response.json()["output"]

    def error(self, tool, **given):
        return self.run(tool, **given).json()["error"]["message"]
