"""MCP's messages on the socket, in both directions. Each goes in numbered parts, which may arrive in any order."""

import base64
from collections.abc import Iterable
from typing import Self

from pydantic import Field, model_validator

from chalicelib.core.errors import TooLarge
from chalicelib.core.wire import Document, Input

READY, MESSAGE = "hands.ready", "hands.message"

# With base64 and the envelope, a part fits one of API Gateway's 32 KB frames.
_PART_CHARACTERS = 30_000
_MAX_PARTS = 256
MAX_MESSAGE_BYTES = _PART_CHARACTERS // 4 * 3 * _MAX_PARTS


class Part(Input):
    message: str = Field(min_length=1, max_length=64, description="For a response, the id of its request.")
    number: int = Field(ge=0)
    count: int = Field(ge=1, le=_MAX_PARTS)
    data: str = Field(max_length=_PART_CHARACTERS)

    @model_validator(mode="after")
    def _is_one_of_them(self) -> Self:
        if self.number >= self.count:
            raise ValueError("number must be less than count")
        return self


def split(message_id: str, message: bytes) -> list[Document]:
    if len(message) > MAX_MESSAGE_BYTES:
        raise TooLarge(f"A message to or from a worker may have {MAX_MESSAGE_BYTES} bytes.")
    text = base64.b64encode(message).decode()
    pieces = [text[at : at + _PART_CHARACTERS] for at in range(0, len(text), _PART_CHARACTERS)]
    return [
        {"message": message_id, "number": number, "count": len(pieces), "data": piece}
        for number, piece in enumerate(pieces)
    ]


def join(parts: Iterable[Document]) -> bytes:
    """Raises ValueError if they are not base64."""
    ordered = sorted(parts, key=lambda part: part["number"])
    return base64.b64decode("".join(part["data"] for part in ordered), validate=True)
