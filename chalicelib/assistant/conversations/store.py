from collections.abc import Iterable, Iterator
from dataclasses import replace

from pymongo import IndexModel, ReturnDocument
from pymongo.errors import DuplicateKeyError

from chalicelib.adapters.mongo import Collection, Owner, containing
from chalicelib.core import clock, crypto
from chalicelib.core.caller import Caller
from chalicelib.core.ids import new_id
from chalicelib.core.paging import Paging
from chalicelib.core.wire import Document
from chalicelib.system.notifications import outbox

CONVERSATIONS = Collection(
    "conversations",
    Owner.PERSON,
    IndexModel([("teamId", 1), ("userId", 1), ("agentId", 1), ("updatedAt", -1), ("_id", -1)]),
    # These hold only the conversations that have a turn in progress, or work due.
    IndexModel("turn.aliveAt", sparse=True),
    IndexModel("tending.dueAt", sparse=True),
    outbox.INDEX,
)
MESSAGES = Collection(
    "messages",
    Owner.PERSON,
    IndexModel([("teamId", 1), ("userId", 1), ("conversationId", 1), ("seq", -1)], unique=True),
)

# A message with `replacedBy` is set aside while that turn makes its successor. Nobody reads it, not even the model.
_STANDING: Document = {"replacedBy": None}
# What started a tick is only for the model to read.
_VISIBLE = _STANDING | {"isTick": None}
_LAST_USED = [("updatedAt", -1), ("_id", -1)]
# All of `turn`, since MongoDB is slower to pick out a dotted field.
_SUMMARY = {"title": 1, "sessionId": 1, "agentId": 1, "resetAt": 1, "createdAt": 1, "updatedAt": 1, "turn": 1}
_SHOWN = {
    "role": 1,
    "content": 1,
    "status": 1,
    "createdAt": 1,
    "model": 1,
    "toolRuns": 1,
    "sources": 1,
    "error": 1,
    "seq": 1,
}


def create(caller: Caller, title: str | None, conversation_id: str | None = None) -> Document:
    conversation = blank(caller) | {"_id": conversation_id or new_id("conv"), "title": title}
    CONVERSATIONS.durable.insert_one(conversation)
    return conversation


def ensure(caller: Caller, conversation_id: str, fields: Document) -> None:
    CONVERSATIONS.table.update_one({"_id": conversation_id}, {"$setOnInsert": blank(caller) | fields}, upsert=True)


def blank(caller: Caller) -> Document:
    now = clock.now()
    first = {"agentId": caller.agent_id, "sessionId": new_id("sess"), "seq": 0, "createdAt": now, "updatedAt": now}
    return caller.speaker | first


def thread(caller: Caller, agent_id: str, title: str) -> Document:
    """The id follows from the agent and the person, so requests that arrive together make one thread."""
    theirs = caller.speaker | {"agentId": agent_id}
    if found := CONVERSATIONS.table.find_one(theirs, sort=_LAST_USED):
        return found
    try:
        return create(replace(caller, agent_id=agent_id), title, f"conv_{crypto.digest(str(theirs))[:32]}")
    except DuplicateKeyError:
        # Or the thread of that id was adopted, and is another's now.
        return CONVERSATIONS.table.find_one(theirs) or create(replace(caller, agent_id=agent_id), title)


def draw_line(caller: Caller, conversation_id: str) -> Document | None:
    """None during a turn."""
    line = {"line": {"$add": ["$seq", 1]}, "resetAt": clock.now()}
    drawn: list[Document] = [{"$unset": ["window", "compacted"]}, {"$set": line}]
    idle = caller.speaker | {"_id": conversation_id, "turn": {"$exists": False}}
    return CONVERSATIONS.durable.find_one_and_update(idle, drawn, return_document=ReturnDocument.AFTER)


def delete_threads(caller: Caller, agent_id: str) -> None:
    """Everybody's."""
    for each in CONVERSATIONS.table.find(caller.team | {"agentId": agent_id}, {"userId": 1}):
        delete(Caller(caller.team_id, each["userId"]), each["_id"])


def find(caller: Caller, conversation_id: str) -> Document | None:
    return CONVERSATIONS.table.find_one(caller.speaker | {"_id": conversation_id})


def newest(caller: Caller, paging: Paging) -> Iterable[Document]:
    return CONVERSATIONS.page(caller.speaker | {"agentId": None}, _LAST_USED, paging, _SUMMARY)


def titles(caller: Caller, batch: int) -> Iterator[Document]:
    """Of all their conversations and threads, the last used first."""
    # With each agent named, MongoDB merges the index's ranges, and need not read them all to sort them.
    agents = {"agentId": {"$in": [None, *CONVERSATIONS.table.distinct("agentId", caller.speaker)]}}
    with CONVERSATIONS.table.find(caller.speaker | agents, {"title": 1}, sort=_LAST_USED, batch_size=batch) as found:
        yield from found


def summaries(caller: Caller, ids: list[str]) -> dict[str, Document]:
    return {each["_id"]: each for each in CONVERSATIONS.table.find(caller.speaker | {"_id": {"$in": ids}}, _SUMMARY)}


def last_used(caller: Caller) -> Document | None:
    return CONVERSATIONS.table.find_one(caller.speaker | {"agentId": caller.agent_id}, sort=_LAST_USED)


def rename(caller: Caller, conversation_id: str, title: str) -> Document | None:
    return CONVERSATIONS.durable.find_one_and_update(
        caller.speaker | {"_id": conversation_id},
        {"$set": {"title": title, "updatedAt": clock.now()}},
        return_document=ReturnDocument.AFTER,
    )


def delete(caller: Caller, conversation_id: str) -> bool:
    # Messages go first, so that a crash leaves none out of reach, and again last, for a turn that wrote meanwhile.
    delete_messages(caller, conversation_id)
    deleted = CONVERSATIONS.durable.delete_one(caller.speaker | {"_id": conversation_id}).deleted_count == 1
    delete_messages(caller, conversation_id)
    return deleted


def delete_messages(caller: Caller, conversation_id: str) -> None:
    MESSAGES.table.delete_many(caller.speaker | {"conversationId": conversation_id})


def find_message(caller: Caller, message_id: str) -> Document | None:
    return MESSAGES.table.find_one(caller.speaker | {"_id": message_id} | _STANDING)


def contents(caller: Caller, ids: list[str]) -> Iterable[Document]:
    return MESSAGES.table.find(caller.speaker | {"_id": {"$in": ids}}, {"content": 1, "conversationId": 1})


def newest_containing(caller: Caller, conversation_ids: list[str], folded_text: str) -> dict[str, str]:
    """A message's id for each of these conversations that has one."""
    where = caller.speaker | {"conversationId": {"$in": conversation_ids}} | containing(folded_text) | _VISIBLE
    stages: list[Document] = [
        {"$match": where},
        {"$group": {"_id": "$conversationId", "newest": {"$max": {"seq": "$seq", "id": "$_id"}}}},
    ]
    return {each["_id"]: each["newest"]["id"] for each in MESSAGES.table.aggregate(stages)}


def messages_after(caller: Caller, conversation_id: str, seq: int) -> Iterator[Document]:
    """Oldest first."""
    where = caller.speaker | {"conversationId": conversation_id, "seq": {"$gt": seq}} | _VISIBLE
    with MESSAGES.table.find(where, _SHOWN, sort=[("seq", 1)], batch_size=1000) as found:
        yield from found


def latest_messages(
    caller: Caller, conversation_id: str, limit: int, seq: Document | None = None, fields: Document = _SHOWN
) -> Iterable[Document]:
    """Newest first. `seq` bounds them, as `{"$lt": 40}` does."""
    where = caller.speaker | {"conversationId": conversation_id} | ({"seq": seq} if seq else {})
    where |= _VISIBLE if fields is _SHOWN else _STANDING
    return MESSAGES.table.find(where, fields, sort=[("seq", -1)], limit=limit, batch_size=limit + 1)
