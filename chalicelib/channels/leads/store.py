"""A lead's threads are ordinary conversations, whose `userId` is the lead's id."""

from collections.abc import Iterable

from pymongo import IndexModel, ReturnDocument
from pymongo.errors import DuplicateKeyError

from chalicelib.adapters.mongo import Collection, Owner, containing
from chalicelib.assistant.conversations.store import CONVERSATIONS, MESSAGES
from chalicelib.channels.leads.schemas import LeadQuery
from chalicelib.core import clock, crypto, leases
from chalicelib.core.caller import Caller
from chalicelib.core.folding import fold
from chalicelib.core.paging import Paging
from chalicelib.core.wire import Document
from chalicelib.system.notifications import outbox

_LAST_SEEN, _NEWEST = [("lastSeenAt", -1), ("_id", -1)], [("at", -1), ("_id", -1)]
LEADS = Collection("leads", Owner.TEAM, IndexModel([("teamId", 1), ("mergedInto", 1), *_LAST_SEEN]), outbox.INDEX)
MERGES = Collection(
    "lead_merges",
    Owner.TEAM,
    IndexModel([("teamId", 1), *_NEWEST]),
    IndexModel([("teamId", 1), ("toLeadId", 1)]),
    IndexModel("pendingAt", sparse=True),
    outbox.INDEX,
)


def thread_id(lead_id: str, channel_id: str) -> str:
    return f"conv_{crypto.digest(f'{lead_id} {channel_id}')[:32]}"


def merge_id(from_lead_id: str) -> str:
    """A past is merged once, whatever becomes of that."""
    return f"merge_{crypto.digest(from_lead_id)[:32]}"


def see(team_id: str, lead_id: str, external_id: str | None, if_new: Document) -> Document:
    now = clock.now()
    first = {"externalId": external_id, "folded": fold(external_id or ""), "mergedInto": None, "createdAt": now}
    change = {"$set": {"lastSeenAt": now}, "$setOnInsert": first | if_new | {"teamId": team_id}}
    lead = LEADS.table.find_one_and_update({"_id": lead_id}, change, upsert=True, return_document=ReturnDocument.AFTER)
    return lead or {}


def find(team_id: str, lead_id: str) -> Document | None:
    return LEADS.table.find_one({"teamId": team_id, "_id": lead_id})


def last_seen(caller: Caller, query: LeadQuery) -> Iterable[Document]:
    named = {} if query.known is None else {"externalId": {"$ne" if query.known else "$eq": None}}
    return LEADS.page(caller.team | {"mergedInto": None} | named | containing(query.q), _LAST_SEEN, query)


def set_merged_into(lead_id: str, other: str | None) -> None:
    LEADS.table.update_one({"_id": lead_id}, {"$set": {"mergedInto": other}})


def delete(lead_id: str) -> None:
    LEADS.durable.delete_one({"_id": lead_id})


def delete_with_merges(team_id: str, lead_ids: list[str]) -> None:
    MERGES.table.delete_many({"_id": {"$in": list(map(merge_id, lead_ids))}, "teamId": team_id})
    LEADS.durable.delete_many({"_id": {"$in": lead_ids}, "teamId": team_id})


def threads(team_id: str, lead_id: str) -> list[Document]:
    return list(CONVERSATIONS.table.find({"teamId": team_id, "userId": lead_id}))


def only_with(team_id: str, agent_id: str) -> Iterable[str]:
    """The leads who have written to this agent, and to no other."""
    stages: list[Document] = [
        {"$match": {"teamId": team_id, "channelId": {"$exists": True}}},
        {"$group": {"_id": "$userId", "agents": {"$addToSet": "$agentId"}}},
        {"$match": {"agents": [agent_id]}},
    ]
    return (each["_id"] for each in CONVERSATIONS.table.aggregate(stages))


def add_merge(merge: Document) -> bool:
    try:
        MERGES.durable.insert_one(merge)
    except DuplicateKeyError:
        return False
    return True


def find_merge(team_id: str, wanted_id: str) -> Document | None:
    return MERGES.table.find_one({"teamId": team_id, "_id": wanted_id})


def find_merge_of(team_id: str, from_lead_id: str) -> Document | None:
    return find_merge(team_id, merge_id(from_lead_id))


def is_merged(team_id: str, lead_id: str) -> bool:
    merge = find_merge_of(team_id, lead_id)
    return merge is not None and merge["state"] != "undone"


def merges_into(team_id: str, lead_id: str) -> list[Document]:
    return list(MERGES.table.find({"teamId": team_id, "toLeadId": lead_id}))


def newest_merges(caller: Caller, paging: Paging) -> Iterable[Document]:
    return MERGES.page(caller.team, _NEWEST, paging)


def change_merge(merge: Document, only_if: Document, values: Document, *, is_done: bool = False) -> Document | None:
    change = {"$set": values, "$unset": {"pendingAt": ""}} if is_done else {"$set": values | {"pendingAt": clock.now()}}
    return MERGES.durable.find_one_and_update(
        {"_id": merge["_id"]} | only_if, change, return_document=ReturnDocument.AFTER
    )


def unfinished_merges(seconds: float) -> list[Document]:
    return list(MERGES.table.find({"pendingAt": {"$lt": leases.cutoff(seconds)}}))


def delete_merge(merge: Document) -> None:
    MERGES.table.delete_one({"_id": merge["_id"]})


def seal(conversation_id: str) -> Document | None:
    """No turn begins in it from now on. None if one is running."""
    idle = {"_id": conversation_id, "turn": {"$exists": False}}
    return CONVERSATIONS.table.find_one_and_update(idle, {"$set": {"isSealed": True}})


def unseal(conversation_id: str) -> None:
    CONVERSATIONS.table.update_one({"_id": conversation_id}, {"$unset": {"isSealed": ""}})


def reserve(conversation_id: str, places: int) -> int:
    """Room at the end of a thread. Gives the last place before it."""
    change = {"$inc": {"seq": places}, "$set": {"updatedAt": clock.now()}}
    before = CONVERSATIONS.table.find_one_and_update({"_id": conversation_id}, change)
    return int(before["seq"]) if before else 0


def move(team_id: str, source: tuple[str, str], target: tuple[str, str], places: range, shift: int) -> int:
    """Each side is a lead and a thread. It may be repeated; it gives how many messages have arrived in all."""

    def within(side: tuple[str, str], by: int) -> Document:
        seq = {"$gte": places.start + by, "$lt": places.stop + by}
        return {"teamId": team_id, "userId": side[0], "conversationId": side[1], "seq": seq}

    moved = {"userId": target[0], "conversationId": target[1], "seq": {"$add": ["$seq", shift]}}
    MESSAGES.table.update_many(within(source, 0), [{"$set": moved}])
    return MESSAGES.table.count_documents(within(target, shift))


def drop_summary(conversation_id: str) -> None:
    """Moving its line, here to before the start, also voids a summary that is being written."""
    CONVERSATIONS.table.update_one(
        {"_id": conversation_id}, {"$unset": {"compacted": "", "window": ""}, "$inc": {"line": -1}}
    )
