"""A team's members are in its own record, so that "it always keeps an owner" is one atomic condition."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime

from pymongo import IndexModel
from pymongo.errors import DuplicateKeyError

from chalicelib.adapters.mongo import Collection, Owner
from chalicelib.core import clock
from chalicelib.core.caller import TeamRole
from chalicelib.core.ids import new_id
from chalicelib.core.paging import Paging
from chalicelib.core.wire import Document
from chalicelib.identity.teams.schemas import MAX_MEMBERS

TEAMS = Collection("teams", Owner.INSTALLATION, IndexModel("members.userId"), IndexModel("deletedAt", sparse=True))


def create(name: str, owner_id: str, team_id: str | None = None) -> Document:
    now = clock.now()
    members = [{"userId": owner_id, "role": "owner", "joinedAt": now}]
    team = {"_id": team_id or new_id("team"), "name": name, "members": members, "createdAt": now}
    with suppress(DuplicateKeyError):  # Somebody else is making the same one.
        TEAMS.durable.insert_one(team)
    return team


def find(team_id: str) -> Document | None:
    return TEAMS.table.find_one({"_id": team_id})


def find_for(user_id: str, team_id: str) -> Document | None:
    return TEAMS.table.find_one({"_id": team_id, "members.userId": user_id})


def alone_in(user_id: str) -> Document | None:
    return TEAMS.table.find_one({"members.userId": user_id, "members": {"$size": 1}}, sort=[("createdAt", 1)])


def all_for(user_id: str) -> list[Document]:
    """Oldest first, each with only that person's membership and its owners'."""
    wanted = {"$or": [{"$eq": ["$$this.userId", {"$literal": user_id}]}, {"$eq": ["$$this.role", "owner"]}]}
    fields = {"name": 1, "createdAt": 1, "members": {"$filter": {"input": "$members", "cond": wanted}}}
    return sorted(TEAMS.table.find({"members.userId": user_id}, fields), key=lambda team: team["createdAt"])


def living(paging: Paging) -> Iterable[Document]:
    return TEAMS.page({"deletedAt": None}, [("_id", 1)], paging)


def exists(team_id: str) -> bool:
    return TEAMS.table.find_one({"_id": team_id, "deletedAt": None}, {"_id": 1}) is not None


def rename(team_id: str, name: str) -> None:
    TEAMS.durable.update_one({"_id": team_id}, {"$set": {"name": name}})


def add_member(team_id: str, user_id: str, role: TeamRole) -> None:
    """Nothing happens if they are in it already, or it is full or deleted."""
    has_room = {"members.0": {"$exists": True}, f"members.{MAX_MEMBERS - 1}": {"$exists": False}}
    member = {"userId": user_id, "role": role, "joinedAt": clock.now()}
    TEAMS.durable.update_one(
        {"_id": team_id, "members.userId": {"$ne": user_id}} | has_room, {"$push": {"members": member}}
    )


def change_member(team_id: str, member: Document, role: TeamRole | None, disabled: list[str]) -> bool:
    """None removes them. False if that would leave no owner but `disabled`, or their role changed since it was read."""
    conditions = [{"members": {"$elemMatch": {"userId": member["userId"], "role": member["role"]}}}]
    if member["role"] == "owner" and role != "owner":
        another = {"userId": {"$nin": [member["userId"], *disabled]}, "role": "owner"}
        conditions.append({"members": {"$elemMatch": another}})
    where = {"_id": team_id, "$and": conditions}
    if role is None:
        result = TEAMS.durable.update_one(where, {"$pull": {"members": {"userId": member["userId"]}}})
    else:
        them = [{"them.userId": member["userId"]}]
        result = TEAMS.durable.update_one(where, {"$set": {"members.$[them].role": role}}, array_filters=them)
    return result.matched_count == 1


def mark_deleted(team_id: str) -> list[str]:
    """Shuts everybody out, and gives who they were."""
    change = {"$set": {"name": "", "members": [], "deletedAt": clock.now()}}
    before = TEAMS.durable.find_one_and_update({"_id": team_id}, change)
    return [member["userId"] for member in before["members"]] if before else []


def deleted_before(moment: datetime) -> Iterable[Document]:
    return TEAMS.table.find({"deletedAt": {"$lt": moment}})


def remove(team_id: str) -> None:
    TEAMS.table.delete_one({"_id": team_id})
