from datetime import datetime, timedelta

from chalicelib.core import clock, crypto
from chalicelib.core.caller import FIRST_TEAM, Caller, TeamRole
from chalicelib.core.config import config
from chalicelib.core.errors import Conflict, NotFound, PermissionDenied
from chalicelib.core.paging import Page, Paging, page, page_of
from chalicelib.core.wire import Document
from chalicelib.identity.accounts import store as accounts
from chalicelib.identity.events import AccessChanged, AccessEnded
from chalicelib.identity.teams import store
from chalicelib.identity.teams.schemas import MAX_TEAMS_PER_PERSON, Member, Team, TeamRow
from chalicelib.system import events, ownership
from chalicelib.system.audit import service as audit
from chalicelib.system.installation import store as state
from chalicelib.system.usage import service as usage

_RANK: dict[TeamRole, int] = {"member": 0, "admin": 1, "owner": 2}


class NoSuchTeam(NotFound):
    def __init__(self) -> None:
        super().__init__("There is no such team among yours. In a terminal, `fiko login` picks another.")


def default_of(account: Document) -> Document:
    """The team that a request gets when it names none."""
    user_id, wanted = account["_id"], account["defaultTeamId"]
    if team := wanted and store.find_for(user_id, wanted):
        return dict(team)
    # Never another shared team: what the person writes next was not meant for its members.
    own = own_team(account)
    accounts.change(user_id, {"defaultTeamId": own["_id"]}, only_if={"defaultTeamId": wanted})
    return own


def own_team(account: Document) -> Document:
    """A team that has nobody else in it, made if need be."""
    user_id = account["_id"]
    if team := store.alone_in(user_id):
        return team
    # Named for the default that it replaces, so that requests which arrive together make the same one.
    fresh_id = "team_" + crypto.digest(f"{user_id} {account['defaultTeamId']}")[:32]
    store.create(account["displayName"], user_id, fresh_id)
    return store.alone_in(user_id) or store.create(account["displayName"], user_id)


def was_member_at(team: Document, user_id: str, moment: datetime) -> bool:
    """False for what they made before a removal, even if they have come back."""
    return bool(_member(team, user_id)["joinedAt"] <= moment)


def role_in(team: Document, user_id: str) -> TeamRole:
    role: TeamRole = _member(team, user_id)["role"]
    return role


def outranks_or_equals(role: TeamRole, other: TeamRole) -> bool:
    return _RANK[role] >= _RANK[other]


def require(caller: Caller, team_id: str, at_least: TeamRole = "member") -> Document:
    team = store.find_for(caller.user_id, team_id) if _may_see(caller, team_id) else None
    if team is None:
        raise NoSuchTeam
    if not outranks_or_equals(role_in(team, caller.user_id), at_least):
        raise PermissionDenied(f"Only a team's {'owners' if at_least == 'owner' else 'owners and admins'} may do that.")
    return team


def get(caller: Caller, team_id: str) -> Team:
    return view(require(caller, team_id), caller.user_id)


def mine(caller: Caller, paging: Paging) -> Page[Team]:
    teams = [team for team in store.all_for(caller.user_id) if _may_see(caller, team["_id"])]
    return page_of([view(team, caller.user_id) for team in teams], paging)


def everybodys(paging: Paging) -> Page[TeamRow]:
    found = list(store.living(paging))
    snapshot = state.snapshot(*({"teamId": team["_id"]} for team in found))
    plan_ids = (usage.plan_of(Caller(team["_id"], ""), snapshot)["id"] for team in found)
    rows = zip(found, plan_ids, strict=True)
    return page(
        (TeamRow(id=team["_id"], name=team["name"], members=len(team["members"]), planId=plan) for team, plan in rows),
        paging,
    )


def require_any(team_id: str) -> str:
    """For an administrator. With accounts off, the first team has no record."""
    if team_id != FIRST_TEAM and not store.exists(team_id):
        raise NoSuchTeam
    return team_id


def has_access(caller: Caller) -> bool:
    """Asked before something runs in a person's name while they are away."""
    if not config().fiko_users_enabled:
        return caller.team_id == FIRST_TEAM
    if account := accounts.find(caller.user_id):
        return not account["disabled"] and store.find_for(caller.user_id, caller.team_id) is not None
    return config().fiko_api_key is not None and caller.own == Caller(FIRST_TEAM, config().chat_default_user_id).own


def create(caller: Caller, name: str) -> Team:
    if len(store.all_for(caller.user_id)) >= MAX_TEAMS_PER_PERSON:
        raise Conflict(f"You are in {MAX_TEAMS_PER_PERSON} teams, which is the most.")
    team = view(store.create(name, caller.user_id), caller.user_id)
    audit.describe(target=team["id"])
    return team


def rename(caller: Caller, team_id: str, name: str) -> Team:
    team = require(caller, team_id, "admin")
    store.rename(team_id, name)
    return view(team | {"name": name}, caller.user_id)


def delete(caller: Caller, team_id: str) -> None:
    require(caller, team_id, "owner")
    if team_id == FIRST_TEAM:
        raise Conflict("The first team cannot be deleted: it holds the shared key's data, and what awaits adoption.")
    events.publish(AccessEnded(store.mark_deleted(team_id), team_id))
    ownership.erase_team(team_id)


def sweep() -> None:
    """Erase each deleted team once more, for a crash half way and for work that was under way."""
    for team in store.deleted_before(clock.now() - timedelta(minutes=2)):
        ownership.erase_team(team["_id"])
        store.remove(team["_id"])


def members(caller: Caller, team_id: str, paging: Paging) -> Page[Member]:
    shown = require(caller, team_id)["members"][paging.offset : paging.offset + paging.limit]
    return page(_member_views(shown), paging)


def set_role(caller: Caller, team_id: str, user_id: str, role: TeamRole) -> Member:
    member = _change(caller, require(caller, team_id, "owner" if role == "owner" else "admin"), user_id, role)
    audit.describe(detail=f"role={role}")
    events.publish(AccessChanged([user_id]))
    return _member_views([member | {"role": role}])[0]


def remove(caller: Caller, team_id: str, user_id: str) -> None:
    """A person's own records in the team stay, out of everybody's reach, and are theirs again if they return."""
    _change(caller, require(caller, team_id, "member" if user_id == caller.user_id else "admin"), user_id, None)
    events.publish(AccessEnded([user_id], team_id))


def view(team: Document, user_id: str) -> Team:
    return {
        "id": team["_id"],
        "name": team["name"],
        "role": role_in(team, user_id),
        "owners": sum(member["role"] == "owner" for member in team["members"]),
        "createdAt": team["createdAt"],
    }


def _change(caller: Caller, team: Document, user_id: str, role: TeamRole | None) -> Document:
    member = _member(team, user_id)
    if not outranks_or_equals(role_in(team, caller.user_id), member["role"]):
        raise PermissionDenied("Only an owner may change or remove an owner.")
    if not store.change_member(team["_id"], member, role, _disabled_owners(team)):
        raise Conflict("A team must keep an owner whose account is enabled. Make somebody else an owner first.")
    if member["role"] == "owner":
        _keep_managed(team["_id"])  # The owner who stays may have been disabled meanwhile.
    return member


def keep_managed(user_id: str) -> None:
    """For each team of an account that was disabled or enabled."""
    for team in store.all_for(user_id):
        _keep_managed(team["_id"])


def _keep_managed(team_id: str) -> None:
    """Disabling an account is never refused, so a team whose owners are all disabled gets another."""
    while team := store.find(team_id):
        disabled = set(accounts.disabled_among([member["userId"] for member in team["members"]]))
        able = [member for member in team["members"] if member["userId"] not in disabled]
        # Members are in the order in which they joined, and the first of equals wins.
        heir = max(able, key=lambda member: _RANK[member["role"]], default=None)
        if heir is None or heir["role"] == "owner":
            return
        if store.change_member(team_id, heir, "owner", []):
            with audit.recording(Caller(team_id, heir["userId"]), "team.role", actor="system"):
                audit.describe(target=heir["userId"], detail="role=owner")
            events.publish(AccessChanged([heir["userId"]]))


def _disabled_owners(team: Document) -> list[str]:
    return accounts.disabled_among([member["userId"] for member in team["members"] if member["role"] == "owner"])


def _may_see(caller: Caller, team_id: str) -> bool:
    return caller.signed_in_by == "session" or (caller.signed_in_by == "key" and team_id == caller.team_id)


def _member(team: Document, user_id: str) -> Document:
    member: Document | None = next((each for each in team["members"] if each["userId"] == user_id), None)
    if member is None:
        raise NotFound("There is no such member.")
    return member


def _member_views(shown: list[Document]) -> list[Member]:
    people = {account["_id"]: account for account in accounts.find_many([member["userId"] for member in shown])}
    return [
        {
            "userId": member["userId"],
            "username": people[member["userId"]]["username"],
            "displayName": people[member["userId"]]["displayName"],
            "role": member["role"],
            "joinedAt": member["joinedAt"],
        }
        for member in shown
    ]
