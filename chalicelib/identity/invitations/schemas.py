from datetime import datetime
from typing import NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from chalicelib.core.caller import TeamRole
from chalicelib.core.mailboxes import EmailAddress
from chalicelib.core.wire import Input
from chalicelib.identity.accounts.schemas import AnyPassword, AnyUsername, DisplayName, User
from chalicelib.identity.teams.schemas import Team

_DAY = 86400
MAX_OPEN_PER_TEAM = 500


class Invitation(TypedDict):
    id: str
    role: TeamRole
    invitedBy: str
    createdAt: datetime
    expiresAt: datetime
    email: NotRequired[str]
    # Whether the provider took the e-mail.
    emailSent: NotRequired[bool]


class IssuedInvitation(TypedDict):
    invitation: Invitation
    token: str
    url: str
    emailError: NotRequired[str]


class NewInvitation(Input):
    role: TeamRole = "member"
    ttl_seconds: int = Field(7 * _DAY, ge=1, le=30 * _DAY)
    email: EmailAddress | None = Field(None, description="Where to send the link. It still works for whoever has it.")


class Acceptance(Input):
    """With a username and password it signs that account in, or makes it. Without, the caller must be signed in."""

    token: str = Field(max_length=200)
    username: AnyUsername | None = None
    password: AnyPassword | None = None
    display_name: DisplayName | None = None


class Joined(TypedDict):
    team: Team
    user: User
    token: NotRequired[str]
    expiresAt: NotRequired[datetime]
