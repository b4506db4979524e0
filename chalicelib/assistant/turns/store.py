"""A turn in progress is the `turn` field of its conversation, so one atomic write checks the owner and takes the lock.

Its id is the id of the reply. `aliveAt` is its lease; `boundTo` is the socket whose closing cancels it.
A regeneration has `again`, and its `messageId` is that of a message stored before.
A conversation that `isSealed` takes no turn.
"""

from collections.abc import Iterable

from pymongo import ReturnDocument

from chalicelib.assistant.conversations.store import CONVERSATIONS, MESSAGES, blank
from chalicelib.core import clock, leases, wakeups
from chalicelib.core.caller import Caller
from chalicelib.core.errors import ErrorDetail
from chalicelib.core.folding import fold
from chalicelib.core.wire import Document

MAX_LISTENERS = 200
_RUNNING = {"turn.aliveAt": {"$exists": True}}
_SIGNALS = {"turn.cancel": 1, "turn.listeners": 1}


def begin(
    caller: Caller, conversation_id: str, turn: Document, title: str, as_read: Document | None = None
) -> Document | None:
    """Takes two places in the history, for the message and its reply.

    None if it is not idle, not the caller's, or has had a turn or a reset since it was `as_read`.
    """
    now, seq = clock.now(), {"$add": ["$seq", 2]}
    change = {
        "turn": {"$mergeObjects": [{"$literal": _begun(turn)}, {"seq": seq}]},
        "title": {"$ifNull": ["$title", {"$literal": title}]},
        "seq": seq,
        # A tick may turn out to have nothing to say, and must then leave no trace.
        "updatedAt": "$updatedAt" if "tick" in turn else now,
    }
    idle = caller.speaker | {"_id": conversation_id, "turn": {"$exists": False}, "isSealed": None}
    if as_read:
        idle |= {"seq": as_read["seq"], "line": as_read.get("line")}
    return CONVERSATIONS.table.find_one_and_update(idle, [{"$set": change}], return_document=ReturnDocument.AFTER)


def begin_new(caller: Caller, conversation_id: str, turn: Document, title: str) -> Document:
    conversation = blank(caller) | {"_id": conversation_id, "title": title, "seq": 2, "turn": _begun(turn)}
    CONVERSATIONS.table.insert_one(conversation)
    return conversation


def _begun(turn: Document) -> Document:
    now = clock.now()
    return turn | {"createdAt": now, "aliveAt": now, "claimed": False}


def retitle(conversation: Document, old: str, new: str) -> None:
    CONVERSATIONS.table.update_one({"_id": conversation["_id"], "title": old}, {"$set": {"title": new}})


def add_question(conversation: Document, text: str) -> Document:
    message = _message(conversation, conversation["turn"]["messageId"], conversation["seq"] - 1)
    message |= {"role": "user", "content": text, "status": "complete"}
    MESSAGES.durable.insert_one(
        message | ({"isTick": True} if "tick" in conversation["turn"] else {"folded": fold(text)})
    )
    return message


def add_reply(conversation: Document, fields: Document) -> None:
    message = _message(conversation, conversation["turn"]["id"], conversation["seq"])
    MESSAGES.table.insert_one(message | {"role": "assistant", "folded": fold(fields["content"])} | fields)


def remove_reply(conversation: Document) -> None:
    MESSAGES.table.delete_one({"_id": conversation["turn"]["id"]})


def note_failure(conversation: Document, error: ErrorDetail) -> None:
    """A message that keeps its earlier reply shows no error. Only the request that waits on the turn is told."""
    turn = conversation["turn"]
    field = "againError" if "again" in turn and turn["replaces"] else "error"
    MESSAGES.durable.update_one({"_id": turn["messageId"]}, {"$set": {field: error}})


def clear_failure(conversation: Document) -> None:
    MESSAGES.durable.update_one({"_id": conversation["turn"]["messageId"]}, {"$unset": {"error": "", "againError": ""}})


def claim(conversation_id: str, turn_id: str) -> Document | None:
    """With the `seq` that the turn began at, since later places may have been taken while it waited."""
    found = CONVERSATIONS.table.find_one_and_update(
        {"_id": conversation_id, "turn.id": turn_id, "turn.claimed": False},
        {"$set": {"turn.claimed": True, "turn.aliveAt": clock.now()}},
    )
    return found and found | {"seq": found["turn"].get("seq", found["seq"])}


def signals(conversation: Document) -> Document | None:
    """What others wrote to the turn. None once it is no longer the conversation's turn."""
    # By `_id` alone, which MongoDB answers without planning a query.
    turn: Document = (CONVERSATIONS.table.find_one({"_id": conversation["_id"]}) or {}).get("turn", {})
    return turn if turn.get("id") == conversation["turn"]["id"] else None


def renew(conversation: Document) -> None:
    CONVERSATIONS.table.update_one(_this_turn(conversation), {"$set": {"turn.aliveAt": clock.now()}})


def journal_claim(conversation: Document) -> None:
    """Before an effect. A crash of MongoDB may undo a claim that it has not journaled, and the turn would run again."""
    change = {"$set": {"turn.claimed": True, "turn.aliveAt": clock.now()}}
    CONVERSATIONS.durable.update_one(_this_turn(conversation), change)


def end(conversation: Document, changes: Document) -> Document | None:
    """Free the conversation. Gives the turn's last signals, or None if something else had ended it."""
    is_silent_tick = "tick" in conversation["turn"] and not changes
    change = {"$unset": {"turn": ""}, "$set": {} if is_silent_tick else changes | {"updatedAt": clock.now()}}
    before = CONVERSATIONS.durable.find_one_and_update(_this_turn(conversation), change, _SIGNALS)
    return before and before["turn"]


def end_abandoned(conversation: Document) -> Document | None:
    """As `end`, unless its worker has shown life since it was read."""
    unchanged = _this_turn(conversation) | {"turn.aliveAt": conversation["turn"]["aliveAt"]}
    before = CONVERSATIONS.table.find_one_and_update(unchanged, {"$unset": {"turn": ""}}, _SIGNALS)
    return before and before["turn"]


def signal(caller: Caller, conversation_id: str, listener: Document | None, cancel: str | None) -> Document | None:
    """Add a listener if there is room, ask for a stop, or both. Gives the turn as it was, if one is running."""
    change: Document = {"$set": {"turn.cancel": cancel}} if cancel else {}
    if listener:
        change["$push"] = {"turn.listeners": {"$each": [listener], "$slice": MAX_LISTENERS}}
    running = CONVERSATIONS.table.find_one_and_update(caller.speaker | {"_id": conversation_id} | _RUNNING, change)
    if running:
        wakeups.wake(signal_key(running["_id"]))
    return running


def signal_key(conversation_id: str) -> str:
    return f"signal {conversation_id}"


def cancel_bound_to(socket_id: str, reason: str) -> None:
    cancel_all({"turn.boundTo": socket_id}, reason)


def cancel_all(which: Document, reason: str) -> None:
    going = _RUNNING | which | {"turn.cancel": None}
    while running := CONVERSATIONS.table.find_one_and_update(going, {"$set": {"turn.cancel": reason}}):
        wakeups.wake(signal_key(running["_id"]))


def is_any_running(which: Document) -> bool:
    return CONVERSATIONS.table.find_one(which | {"turn.aliveAt": {"$gte": leases.cutoff()}}, {"_id": 1}) is not None


def gone_quiet() -> Iterable[Document]:
    return CONVERSATIONS.table.find({"turn.aliveAt": {"$lt": leases.cutoff()}})


def _this_turn(conversation: Document) -> Document:
    return {"_id": conversation["_id"], "turn.id": conversation["turn"]["id"]}


def _message(conversation: Document, message_id: str, seq: int) -> Document:
    return {
        "_id": message_id,
        "teamId": conversation["teamId"],
        "userId": conversation["userId"],
        "conversationId": conversation["_id"],
        "seq": seq,
        "createdAt": clock.now(),
    }
