from datetime import datetime
from typing import Literal, NotRequired

from typing_extensions import TypedDict

ModelKind = Literal["chat", "embed"]
Status = Literal["ok", "degraded"]


class Setup(TypedDict):
    """How far `fiko up` is with getting a model ready."""

    state: Literal["ready", "loading", "failed"]
    detail: NotRequired[str]
    percent: NotRequired[int]


class Health(TypedDict):
    status: Status
    env: str
    version: str
    uptimeSeconds: int
    time: datetime
    wsPath: str
    # None behind a proxy, where only the client knows the address: there it is `wsPath` on the same host.
    wsUrl: str | None
    wsConnections: int
    llmProvider: str
    chatModel: Setup
    embedModel: Setup


class Feature(TypedDict):
    key: str
    title: str
    group: str
    enabled: bool
    configured: bool
    provider: NotRequired[str]
    detail: NotRequired[str]
    hint: NotRequired[str]
    # What everybody who uses it should know.
    warning: NotRequired[str]
