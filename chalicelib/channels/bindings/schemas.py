from datetime import datetime
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field
from typing_extensions import TypedDict

from chalicelib.assistant.agents.schemas import Reference
from chalicelib.core.config import http_url
from chalicelib.core.errors import Invalid
from chalicelib.core.wire import Input, trimmed

MAX_PER_AGENT = 20
USUAL_TTL_SECONDS, LONGEST_TTL_SECONDS = 15 * 60, 24 * 3600

Transport = Literal["web"]
Count = Annotated[int, Field(ge=1, le=10**7)]


def _origin(text: str) -> str:
    url = urlsplit(http_url(text))
    if url.path or url.query or url.fragment or url.username is not None or "*" in url.netloc:
        raise ValueError("must be only a scheme, a host and a port, as in https://example.com; there is no wildcard")
    # As a browser sends it.
    return f"{url.scheme}://{url.netloc.lower().encode('idna').decode()}"


Origins = Annotated[list[Annotated[str, trimmed(1, 300), AfterValidator(_origin)]], Field(min_length=1, max_length=50)]


class LimitsChange(Input):
    visitor_per_minute: Count | None = None
    visitor_per_day: Count | None = None
    channel_per_day: Count | None = None


class ChannelChange(Input):
    """What is not sent, or is null, stays."""

    refusal = Invalid

    origins: Origins | None = None
    enabled: bool | None = None
    tools: list[Reference] | None = Field(None, max_length=100, description="The only tools that visitors reach.")
    knowledge: list[Reference] | None = Field(None, max_length=2000, description='Documents\' ids, or "*" for all.')
    limits: LimitsChange | None = Field(None, description="Messages.")


class NewChannel(ChannelChange):
    transport: Transport
    origins: Origins


class Limits(TypedDict):
    visitorPerMinute: int
    visitorPerDay: int
    channelPerDay: int


class Channel(TypedDict):
    id: str
    agentId: str
    transport: Transport
    origins: list[str]
    enabled: bool
    # Why it takes no visitor, if it takes none.
    paused: str | None
    tools: list[str]
    knowledge: list[str]
    limits: Limits
    createdAt: datetime
    updatedAt: datetime


class OneChannel(TypedDict):
    channel: Channel


class NewToken(Input):
    # Never trimmed: on a site where "ali" and "ali " are two people, one would read the other's chat.
    external_id: Annotated[str, Field(max_length=200, pattern=r"\S")] | None = Field(
        None, description="Your own id for a person whom you have signed in. Without it the visitor is anonymous."
    )
    ttl_seconds: int = Field(USUAL_TTL_SECONDS, ge=1, le=LONGEST_TTL_SECONDS)
    renew: str | None = Field(None, max_length=4096, description="The visitor's last token, to stay the same stranger.")


class IssuedToken(TypedDict):
    token: str
    expiresAt: datetime
