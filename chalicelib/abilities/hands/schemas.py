from datetime import datetime
from typing import Literal

from typing_extensions import TypedDict

from chalicelib.abilities.tools.builtin import Risk
from chalicelib.core.config import Permission

Mode = Literal["none", "browser"]
State = Literal["starting", "ready", "ended"]
Ending = Literal["released", "idle", "expired", "revoked", "lost", "failed"]


class Errand(TypedDict):
    id: str
    state: State
    tools: list[str]
    startedAt: datetime
    usedAt: datetime
    expiresAt: datetime
    endedAt: datetime | None
    ending: Ending | None


class Screenshot(TypedDict):
    id: str
    # Where its owner fetches it.
    path: str
    sizeBytes: int
    createdAt: datetime
    expiresAt: datetime


class Grantable(TypedDict):
    name: str
    title: str
    permission: Permission
    risk: Risk
    # What the caller's own policy lacks for it.
    missing: list[str]


class Hands(TypedDict):
    # Why no worker can start here, if none can.
    problem: str | None
    # What the caller's own policy lacks to start one.
    missing: list[str]
    grantable: list[Grantable]
    # The caller's latest with this agent, newest first.
    errands: list[Errand]
    screenshots: list[Screenshot]
