"""These routes name their team in the path, so the caller's role in it is checked by the service."""

from chalicelib.core.caller import Caller
from chalicelib.core.paging import Page, Paging
from chalicelib.identity.access.schemas import Access, Arrival
from chalicelib.identity.invitations import service as invitations
from chalicelib.identity.invitations.schemas import Invitation, IssuedInvitation, NewInvitation
from chalicelib.identity.teams import service as teams
from chalicelib.identity.teams.schemas import Member, OneMember, OneTeam, RoleChange, Team, TeamName
from functions.framework.routes import route

MEMBER = Access.MEMBER | Access.WITH_ACCOUNTS
SESSION = Access.SESSION | Access.WITH_ACCOUNTS


@route("GET /api/teams", access=MEMBER)
def mine(caller: Caller, query: Paging) -> Page[Team]:
    """Your teams, with your role in each."""
    return teams.mine(caller, query)


@route("POST /api/teams", access=SESSION, status=201, audit="team.create")
def create(caller: Caller, body: TeamName) -> OneTeam:
    """Make a team that you own."""
    return {"team": teams.create(caller, body.name)}


@route("GET /api/teams/{id}", access=MEMBER)
def read(caller: Caller, id: str) -> OneTeam:
    """One of your teams."""
    return {"team": teams.get(caller, id)}


@route("PUT /api/teams/{id}", access=MEMBER, audit="team.rename")
def rename(caller: Caller, id: str, body: TeamName) -> OneTeam:
    """Rename it. For its owners and admins."""
    return {"team": teams.rename(caller, id, body.name)}


@route("DELETE /api/teams/{id}", access=SESSION, status=204, audit="team.delete")
def delete(caller: Caller, id: str) -> None:
    """Delete it with all its data, every member's conversations included. For its owners."""
    teams.delete(caller, id)


@route("GET /api/teams/{id}/members", access=MEMBER)
def members(caller: Caller, id: str, query: Paging) -> Page[Member]:
    """Its members, in the order in which they joined."""
    return teams.members(caller, id, query)


@route("PUT /api/teams/{id}/members/{user}", access=SESSION, audit="team.role")
def set_role(caller: Caller, id: str, user: str, body: RoleChange) -> OneMember:
    """Change a member's role. Only an owner makes or changes an owner."""
    return {"member": teams.set_role(caller, id, user, body.role)}


@route("DELETE /api/teams/{id}/members/{user}", access=SESSION, status=204, audit="team.remove")
def remove(caller: Caller, id: str, user: str) -> None:
    """Remove a member, or with your own id, leave."""
    teams.remove(caller, id, user)


@route("POST /api/teams/{id}/invitations", access=SESSION, status=201, audit="team.invite")
def invite(caller: Caller, arrival: Arrival, id: str, body: NewInvitation) -> IssuedInvitation:
    """Make a link that lets one person in. It is shown only now, and e-mailed if `email` is given."""
    return invitations.create(caller, arrival, id, body)


@route("GET /api/teams/{id}/invitations", access=MEMBER)
def open_invitations(caller: Caller, id: str, query: Paging) -> Page[Invitation]:
    """The invitations that can still be used."""
    return invitations.open_ones(caller, id, query)


@route("DELETE /api/teams/{id}/invitations/{invitation}", access=MEMBER, status=204, audit="team.uninvite")
def withdraw(caller: Caller, id: str, invitation: str) -> None:
    """Withdraw one."""
    invitations.withdraw(caller, id, invitation)
