"""On whose behalf work is done."""

from dataclasses import dataclass
from typing import Literal, Self

from chalicelib.core.errors import PermissionDenied
from chalicelib.core.wire import Document

FIRST_TEAM = "team_default"

TeamRole = Literal["owner", "admin", "member"]


@dataclass(frozen=True, slots=True)
class Caller:
    team_id: str
    user_id: str
    is_admin: bool = False
    team_role: TeamRole = "member"
    signed_in_by: Literal["session", "key"] | None = None
    credential_id: str | None = None
    agent_id: str | None = None
    origin: Literal["person", "tick", "visitor"] = "person"
    # Tools that an agent or a channel was granted. It only narrows: None is whatever the person may use.
    grants: list[str] | None = None
    # The same for skills and documents, by id.
    skill_grants: list[str] | None = None
    knowledge_grants: list[str] | None = None
    # A visitor's lead and channel. `user_id` is then the agent's owner, whose permissions the turn has.
    visitor_id: str | None = None
    channel_id: str | None = None

    @property
    def manages_team(self) -> bool:
        return self.team_role != "member"

    def require_manager(self) -> None:
        if not self.manages_team:
            raise PermissionDenied("Only a team's owners and admins may do that.")

    @property
    def team(self) -> Document:
        """The fields that mark a record as the team's, and the filter that finds it."""
        return {"teamId": self.team_id}

    @property
    def own(self) -> Document:
        """The same for a person's record."""
        if self.origin == "visitor":
            raise PermissionDenied("A visitor has no personal records.")
        return {"teamId": self.team_id, "userId": self.user_id}

    @property
    def speaker(self) -> Document:
        """The same for a conversation, which a visitor has too."""
        return {"teamId": self.team_id, "userId": self.visitor_id or self.user_id}

    @property
    def share(self) -> str:
        """Who takes turns at the model. All of a channel's visitors count as one, so they cannot crowd a team out."""
        return self.channel_id or self.user_id

    def to_document(self) -> Document:
        return {name: getattr(self, name) for name in self.__slots__}

    @classmethod
    def from_document(cls, document: Document) -> Self:
        return cls(**document)
