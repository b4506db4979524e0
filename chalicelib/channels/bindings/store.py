from collections.abc import Iterable

from pymongo import IndexModel, ReturnDocument

from chalicelib.adapters.mongo import Collection, Owner
from chalicelib.core import clock
from chalicelib.core.caller import Caller
from chalicelib.core.wire import Document

CHANNELS = Collection("channels", Owner.TEAM, IndexModel([("teamId", 1), ("agentId", 1), ("_id", 1)]))


def add(channel: Document) -> None:
    CHANNELS.durable.insert_one(channel)


def find(team_id: str, channel_id: str) -> Document | None:
    return CHANNELS.table.find_one({"teamId": team_id, "_id": channel_id})


def of_agent(team_id: str, agent_id: str) -> Iterable[Document]:
    return CHANNELS.table.find({"teamId": team_id, "agentId": agent_id}, sort=[("_id", 1)])


def change(caller: Caller, channel_id: str, values: Document) -> Document | None:
    return CHANNELS.durable.find_one_and_update(
        caller.team | {"_id": channel_id},
        {"$set": values | {"updatedAt": clock.now()}},
        return_document=ReturnDocument.AFTER,
    )


def delete(channel: Document) -> None:
    CHANNELS.durable.delete_one({"_id": channel["_id"]})
