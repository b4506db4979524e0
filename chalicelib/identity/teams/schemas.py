from datetime import datetime
from typing import Annotated

from pydantic import StringConstraints
from typing_extensions import TypedDict

from chalicelib.core.caller import TeamRole
from chalicelib.core.wire import Input

MAX_MEMBERS, MAX_TEAMS_PER_PERSON = 5000, 200


class Team(TypedDict):
    id: str
    name: str
    role: TeamRole
    owners: int
    createdAt: datetime


class OneTeam(TypedDict):
    team: Team


class Member(TypedDict):
    userId: str
    username: str
    displayName: str
    role: TeamRole
    joinedAt: datetime


class OneMember(TypedDict):
    member: Member


class TeamName(Input):
    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=80)]


class RoleChange(Input):
    role: TeamRole


class TeamRow(TypedDict):
    id: str
    name: str
    members: int
    planId: str
