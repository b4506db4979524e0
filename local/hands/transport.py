"""MCP over a WebSocket that the server, not the client, has opened."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import anyio
import orjson
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp import types
from mcp.shared.message import SessionMessage
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed

from chalicelib.abilities.hands import parts
from chalicelib.core.wire import Document

Streams = tuple[MemoryObjectReceiveStream[SessionMessage | Exception], MemoryObjectSendStream[SessionMessage]]


@asynccontextmanager
async def dial(url: str, token: str) -> AsyncIterator[Streams]:
    """The streams that an MCP server runs on. They end when the socket does; it is never opened again."""
    arriving, read = anyio.create_memory_object_stream[SessionMessage | Exception]()
    write, leaving = anyio.create_memory_object_stream[SessionMessage]()
    async with (
        connect(url, additional_headers={"Authorization": f"Bearer {token}"}, proxy=None) as socket,
        asyncio.TaskGroup() as group,
    ):
        await _send(socket, parts.READY, {})
        pumps = [group.create_task(_listen(socket, arriving)), group.create_task(_speak(socket, leaving))]
        yield read, write
        for pump in pumps:
            pump.cancel()


async def _listen(socket: ClientConnection, arriving: MemoryObjectSendStream[SessionMessage | Exception]) -> None:
    gathered: dict[str, list[Document]] = defaultdict(list)
    with arriving, suppress(ConnectionClosed):
        async for text in socket:
            frame = orjson.loads(text)
            if frame["type"] == parts.MESSAGE:
                part = frame["payload"]
                gathered[part["message"]].append(part)
                if len(gathered[part["message"]]) == part["count"]:
                    whole = parts.join(gathered.pop(part["message"]))
                    await arriving.send(SessionMessage(types.jsonrpc_message_adapter.validate_json(whole)))


async def _speak(socket: ClientConnection, leaving: MemoryObjectReceiveStream[SessionMessage]) -> None:
    with leaving, suppress(ConnectionClosed):
        async for each in leaving:
            # Fiko takes only answers.
            if isinstance(each.message, types.JSONRPCResponse | types.JSONRPCError):
                data = each.message.model_dump_json(by_alias=True, exclude_unset=True).encode()
                for part in parts.split(str(each.message.id), data):
                    await _send(socket, parts.MESSAGE, part)


async def _send(socket: ClientConnection, kind: str, payload: Document) -> None:
    await socket.send(orjson.dumps({"type": kind, "payload": payload}), text=True)
