"""All that a worker is told. It comes in one variable, since anybody on the machine can read a command line."""

from pydantic import BaseModel

from chalicelib.core.config import Address

VARIABLE = "FIKO_BRIEFING"


class Briefing(BaseModel):
    socket_url: str
    token: str
    tools: list[str]
    seconds: float
    # Its own folder, which it deletes when it ends.
    home: str
    chromium: str
    allowed_hosts: tuple[Address, ...]
