from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, StringConstraints
from typing_extensions import TypedDict

from chalicelib.adapters.address_guard import Origin
from chalicelib.core.wire import Definition, trimmed


def _base_url(url: str) -> str:
    origin, parts = Origin.of(url), urlsplit(url)
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise ValueError("may have no user, password, query or fragment; the key has its own field")
    return f"{origin}{parts.path.rstrip('/')}"


class ServerChoice(Definition):
    url: Annotated[str, trimmed(1, 500), AfterValidator(_base_url)]
    api_key: Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[ -~]{1,1000}$")] | None = Field(
        None, description="The server's LIGHTRAG_API_KEY. Left out, the stored one stays if the `url` is the same."
    )


class CopyCounts(TypedDict):
    queued: int
    processing: int
    ready: int
    failed: int


class LightragServer(TypedDict):
    url: str
    hasKey: bool
    error: str | None
    documents: CopyCounts


class FormerServer(TypedDict):
    url: str
    error: str | None


class KnowledgeBackend(TypedDict):
    lightrag: LightragServer | None
    # Servers from which the team's copies are still to be removed.
    leaving: list[FormerServer]


class SyncJob(Definition):
    link_id: str
