"""A worker's pictures are files of the person whose errand it was. A model is told only where one is."""

import base64
from contextlib import suppress

from chalicelib.abilities.hands import store
from chalicelib.abilities.hands.schemas import Screenshot
from chalicelib.abilities.tools.call import ToolFailed
from chalicelib.core import clock
from chalicelib.core.caller import Caller
from chalicelib.core.errors import NotFound
from chalicelib.core.ids import new_id
from chalicelib.core.wire import Document

# With base64 it still fits a function's answer.
_MAX_BYTES = 4 * 1024 * 1024
_PNG = b"\x89PNG\r\n\x1a\n"


class NoSuchScreenshot(NotFound):
    def __init__(self) -> None:
        super().__init__(f"There is no such screenshot. One is kept for {store.KEPT.days} days.")


def keep(caller: Caller, block: Document) -> Screenshot:
    """From an image block of MCP."""
    data, now = b"", clock.now()
    with suppress(ValueError, TypeError):
        data = base64.b64decode(block.get("data", ""), validate=True)
    if not data.startswith(_PNG) or len(data) > _MAX_BYTES:
        raise ToolFailed(f"The worker sent something that is not a PNG picture of at most {_MAX_BYTES} bytes.")
    record = {"_id": new_id("shot"), "sizeBytes": len(data), "createdAt": now, "expiresAt": now + store.KEPT}
    store.add_screenshot(caller, record | {"data": data})
    return view(record)


def read(caller: Caller, screenshot_id: str) -> bytes:
    if found := store.find_screenshot(caller, screenshot_id):
        return bytes(found["data"])
    raise NoSuchScreenshot


def delete(caller: Caller, screenshot_id: str) -> None:
    if not store.delete_screenshots(caller.own | {"_id": screenshot_id}):
        raise NoSuchScreenshot


def view(record: Document) -> Screenshot:
    return {
        "id": record["_id"],
        "path": f"/api/screenshots/{record['_id']}",
        "sizeBytes": record["sizeBytes"],
        "createdAt": record["createdAt"],
        "expiresAt": record["expiresAt"],
    }
