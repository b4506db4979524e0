import base64
from typing import Annotated

from pydantic import BeforeValidator, Field

from chalicelib.core.wire import Input

MAX_BYTES, MAX_SECONDS, MAX_CHUNKS = 12 * 1024 * 1024, 300, 20_000
# A client stops its recorder at the limit, and its last chunk still has to travel.
LONGEST_SECONDS = MAX_SECONDS + 5


def _decoded(text: object) -> bytes:
    try:
        if isinstance(text, str):
            return base64.b64decode(text, validate=True)
    except ValueError:
        pass
    raise ValueError("must be base64 text")


class Start(Input):
    mime: str = Field("audio/webm", max_length=100, pattern=r"^(?i:audio|video)/[A-Za-z0-9.+-]+ *(;[ -~]*)?$")
    blocks: bool = False
    detach: bool = False


class Chunk(Input):
    data: Annotated[bytes, BeforeValidator(_decoded)]
    seq: int | None = Field(None, ge=0, lt=MAX_CHUNKS)


class Stop(Input):
    chunks: int | None = Field(None, ge=0, le=MAX_CHUNKS)
    discard: bool = False


class Mode(Input):
    enabled: bool


class RecordingJob(Input):
    recording_id: str
