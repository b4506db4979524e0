"""What Fiko's MCP server and its MCP client agree on.

The official SDK is asynchronous and slow to import, so the functions speak the protocol themselves. The tests hold both
sides to the SDK.
"""

import base64
import re

from chalicelib import VERSION
from chalicelib.core.wire import Document

# In this revision every request describes itself. The earlier ones, newest first, begin with `initialize`.
CURRENT = "2026-07-28"
WITH_HANDSHAKE = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")

FIKO = {"name": "fiko", "title": "Fiko", "version": VERSION}
META = "io.modelcontextprotocol/"

PARSE_ERROR, INVALID_REQUEST, METHOD_NOT_FOUND, INVALID_PARAMS = -32700, -32600, -32601, -32602
INTERNAL_ERROR, HEADER_MISMATCH, UNSUPPORTED_VERSION = -32603, -32020, -32022

_WRAPPED = re.compile(r"=\?base64\?(.*)\?=")


def result(request_id: object, value: Document) -> Document:
    return {"jsonrpc": "2.0", "id": request_id, "result": value}


def error(request_id: object, code: int, message: str, data: Document | None = None) -> Document:
    detail = {"code": code, "message": message} | ({"data": data} if data else {})
    return {"jsonrpc": "2.0", "id": request_id, "error": detail}


def to_header(text: str) -> str:
    if text.isascii() and text.isprintable() and text == text.strip() and not _WRAPPED.fullmatch(text):
        return text
    return f"=?base64?{base64.b64encode(text.encode()).decode()}?="


def from_header(value: str) -> str | None:
    """None if it is wrapped wrongly."""
    try:
        return base64.b64decode(found[1], validate=True).decode() if (found := _WRAPPED.fullmatch(value)) else value
    except ValueError:
        return None
