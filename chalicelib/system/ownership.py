"""Work on all of a team's or a person's records. It walks the declared collections, so it misses no later one."""

from dataclasses import dataclass

from chalicelib.adapters.migrations import META
from chalicelib.adapters.mongo import COLLECTIONS, Owner
from chalicelib.core.caller import Caller
from chalicelib.core.wire import Document
from chalicelib.system import events


@dataclass(frozen=True)
class TeamErased(events.Event):
    """For what a team has outside the database."""

    team_id: str


@dataclass(frozen=True)
class DataAdopted(events.Event):
    old_owner: Document
    new_owner: Document


def erase_team(team_id: str) -> None:
    for collection in COLLECTIONS.values():
        if collection.owner is not Owner.INSTALLATION:
            collection.durable.delete_many({"teamId": team_id})
    events.publish(TeamErased(team_id))


def transfer(old: Caller, new: Caller) -> int:
    """Gives how many records moved. It may be repeated."""
    personal = [collection for collection in COLLECTIONS.values() if collection.owner is Owner.PERSON]
    _note_transfer()
    moved = sum(collection.durable.update_many(old.own, {"$set": new.own}).modified_count for collection in personal)
    events.publish(DataAdopted(old.own, new.own))
    _note_transfer()
    return moved


def _note_transfer() -> None:
    """A backup that sees this change starts again, since it may hold some records as each owner's."""
    META.table.update_one({"_id": "transfers"}, {"$inc": {"count": 1}}, upsert=True)
