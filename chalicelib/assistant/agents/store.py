from collections.abc import Iterable
from datetime import datetime

from pymongo import IndexModel, ReturnDocument
from pymongo.errors import DuplicateKeyError

from chalicelib.adapters.mongo import Collection, Owner
from chalicelib.assistant.agents.schemas import AgentQuery
from chalicelib.core import clock
from chalicelib.core.caller import Caller
from chalicelib.core.errors import Conflict
from chalicelib.core.folding import fold
from chalicelib.core.wire import Document

AGENTS = Collection(
    "agents",
    Owner.TEAM,
    IndexModel([("teamId", 1), ("folded", 1)], unique=True),
    IndexModel("heartbeat.nextAt", sparse=True),
    IndexModel("unpacking.since", sparse=True),
)
PAUSED: Document = {"heartbeat.enabled": False, "heartbeat.nextAt": None}


class NameTaken(Conflict):
    def __init__(self) -> None:
        super().__init__("The team has an agent of that name already.")


def add(caller: Caller, agent: Document) -> Document:
    agent = agent | caller.team | {"folded": fold(agent["name"])}
    try:
        AGENTS.durable.insert_one(agent)
    except DuplicateKeyError:
        raise NameTaken from None
    return agent


def find(caller: Caller, agent_id: str) -> Document | None:
    return AGENTS.table.find_one(caller.team | {"_id": agent_id})


def find_by_name(caller: Caller, name: str) -> Document | None:
    return AGENTS.table.find_one(caller.team | {"folded": fold(name)})


def by_name(caller: Caller, query: AgentQuery) -> Iterable[Document]:
    return AGENTS.page(caller.team | query.model_dump(include={"status"}, exclude_none=True), [("folded", 1)], query)


def count_standard(caller: Caller) -> int:
    return AGENTS.table.count_documents(caller.team | {"type": "standard"})


def change(agent: Document, values: Document, *, only_if: Document | None = None) -> Document | None:
    values = values | {"updatedAt": clock.now()} | ({"folded": fold(values["name"])} if "name" in values else {})
    try:
        return AGENTS.durable.find_one_and_update(
            {"_id": agent["_id"]} | (only_if or {}), {"$set": values}, return_document=ReturnDocument.AFTER
        )
    except DuplicateKeyError:
        raise NameTaken from None


def delete(agent: Document) -> None:
    AGENTS.durable.delete_one({"_id": agent["_id"]})


def due(now: datetime) -> list[Document]:
    return list(AGENTS.table.find({"heartbeat.nextAt": {"$lte": now}}, {"soul": 0}))


def take_tick(agent: Document, following: datetime) -> bool:
    """Only one sweep finds the time unchanged."""
    unchanged = {"_id": agent["_id"], "heartbeat.nextAt": agent["heartbeat"]["nextAt"]}
    return AGENTS.durable.update_one(unchanged, {"$set": {"heartbeat.nextAt": following}}).matched_count == 1


def beating_with(caller: Caller, field: str, grants: list[str]) -> list[Document]:
    return list(AGENTS.table.find(caller.team | {"heartbeat.enabled": True, field: {"$in": grants}}, {"ownerId": 1}))


def pause_heartbeats(owner_ids: list[str], team_id: str | None) -> None:
    theirs = {"ownerId": {"$in": owner_ids}, **({"teamId": team_id} if team_id else {})}
    AGENTS.durable.update_many(theirs | {"heartbeat.nextAt": {"$type": "date"}}, {"$set": PAUSED})


def hand_over(team_id: str, old_owner: str, new_owner: str) -> None:
    AGENTS.durable.update_many({"teamId": team_id, "ownerId": old_owner}, {"$set": {"ownerId": new_owner}})


def half_unpacked(before: datetime) -> list[Document]:
    return list(AGENTS.table.find({"unpacking.since": {"$lt": before}}))


def mark_unpacked(agent: Document) -> None:
    AGENTS.durable.update_one({"_id": agent["_id"]}, {"$unset": {"unpacking": ""}})
