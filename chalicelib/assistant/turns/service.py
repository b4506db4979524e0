"""Starting, following and stopping turns. The reply itself is made in `worker`."""

import textwrap
import time
from collections.abc import Callable
from typing import cast

from chalicelib.abilities.voice import speaking
from chalicelib.adapters.queues import Queue
from chalicelib.assistant.agents import acting
from chalicelib.assistant.conversations import service as conversations
from chalicelib.assistant.conversations.schemas import ConversationCreated
from chalicelib.assistant.conversations.store import find_message
from chalicelib.assistant.turns import replacing, store
from chalicelib.assistant.turns.broadcast import IDLE, Broadcast
from chalicelib.assistant.turns.schemas import Accepted, Asking, Following, NewMessage, SocketAsking
from chalicelib.core import clock, leases, pulse, wakeups
from chalicelib.core.caller import Caller
from chalicelib.core.errors import Conflict, FikoError, TooManyAtOnce, Unavailable
from chalicelib.core.ids import new_id
from chalicelib.core.wire import WAIT_SECONDS, Document
from chalicelib.identity.connections.service import SocketClosed
from chalicelib.identity.events import AccessEnded
from chalicelib.system import events, frames
from chalicelib.system.audit import service as audit
from chalicelib.system.frames import Listener

TURNS = Queue("turns", redeliver=False)
# In place of an id, it starts a conversation with its first message, and so saves a round trip.
NEW = "new"

_TITLE_CHARS = 60
# A queued turn has no worker to renew its lease, and a cold function may take a while to claim it.
_UNCLAIMED_SECONDS = 30
_GIVE_UP_SECONDS = 300


def start(
    caller: Caller,
    conversation_id: str,
    new: NewMessage,
    listener: Listener | None = None,
    accepted: Callable[[], None] = lambda: None,
) -> Accepted:
    """`accepted` is called once the message is stored, and before any of the turn's events."""
    if new.replaces is not None:
        conversation, question = _begin_edit(caller, conversation_id, _fields(new, listener), new)
    else:
        if conversation_id == NEW:
            conversation = _begin_new(caller, new, listener)
        else:
            conversation = _begin(caller, conversation_id, _fields(new, listener), _title(new.text))
        question = store.add_question(conversation, new.text)
    audit.describe(meta={"characters": len(new.text)})
    return _hand_over(conversation, question, accepted)


def regenerate(caller: Caller, conversation_id: str, asked: Asking, listener: Listener | None = None) -> Accepted:
    last = _last_exchange(caller, conversation_id)
    # Learning twice from one message would bring back a memory that was deleted in between.
    again = {"wasAnswered": any(reply["status"] != "stopped" for reply in last.replies)}
    fields = _fields(asked, listener) | {"messageId": last.question["_id"], "replaces": last.reply_ids, "again": again}
    conversation = _begin(caller, conversation_id, fields, "", last.conversation)
    replacing.set_aside(conversation)
    store.clear_failure(conversation)
    return _hand_over(conversation, last.question)


def start_tick(caller: Caller, conversation_id: str, text: str, tasks: list[str]) -> None:
    """Its message is stored only if it leads to a reply."""
    _enqueue(_begin(caller, conversation_id, _fields(Asking(), None) | {"tick": {"text": text, "tasks": tasks}}, ""))


def _fields(asked: Asking, listener: Listener | None) -> Document:
    fields: Document = {"model": asked.model or None, "boundTo": None, "listeners": []}
    if listener and isinstance(asked, SocketAsking):
        fields |= {"boundTo": None if asked.detach else listener["id"], "listeners": [_entry(listener, asked)]}
        if speaking.is_wanted(listener):
            fields["spokenTo"] = listener
    return fields


def _hand_over(conversation: Document, question: Document, accepted: Callable[[], None] = lambda: None) -> Accepted:
    turn = conversation["turn"]
    if "spokenTo" in turn:
        speaking.give_floor(turn["spokenTo"], turn["id"])
    accepted()
    _enqueue(conversation)
    return {"message": conversations.message_view(question, conversation["_id"]), "replyId": turn["id"]}


def _begin_new(caller: Caller, new: NewMessage, listener: Listener | None) -> Document:
    conversation_id = new_id("conv")
    fields = _fields(new, listener and {**listener, "conversationId": conversation_id})
    conversation = store.begin_new(caller, conversation_id, _turn(caller, fields), _title(new.text))
    audit.describe(target=conversation_id, detail="in a new conversation")
    events.publish(ConversationCreated(caller.team_id, conversation_id))
    return conversation


def _turn(caller: Caller, fields: Document) -> Document:
    return {"id": new_id("msg"), "messageId": new_id("msg"), "caller": caller.to_document()} | fields


def _begin_edit(caller: Caller, conversation_id: str, fields: Document, new: NewMessage) -> tuple[Document, Document]:
    last = _last_exchange(caller, conversation_id)
    if last.question["_id"] != new.replaces:
        raise Conflict("replaces: only your last message can be replaced.")
    fields = fields | {"replaces": [new.replaces, *last.reply_ids]}
    conversation = _begin(caller, conversation_id, fields, "", last.conversation)
    replacing.set_aside(conversation)
    question = store.add_question(conversation, new.text)
    replacing.discard(conversation)
    if not conversation["agentId"]:
        store.retitle(conversation, _title(last.question["content"]), _title(new.text))
    return conversation, question


def _last_exchange(caller: Caller, conversation_id: str) -> replacing.LastExchange:
    return replacing.last_exchange(caller, _require_idle(caller, conversation_id))


def _require_idle(caller: Caller, conversation_id: str) -> Document:
    conversation = conversations.require(caller, conversation_id)
    if "turn" in conversation and not _fail_if_abandoned(conversation):
        raise Conflict("A reply is still being written in this conversation. Wait for it, or cancel it.")
    return conversation


def _begin(
    caller: Caller, conversation_id: str, fields: Document, title: str, as_read: Document | None = None
) -> Document:
    turn = _turn(caller, fields)
    while (conversation := store.begin(caller, conversation_id, turn, title, as_read)) is None:
        _require_idle(caller, conversation_id)
        if as_read:
            raise Conflict("The conversation has changed meanwhile. Read it again.")
    try:
        if conversation["agentId"]:
            acting.active(caller, conversation["agentId"])
    except FikoError:
        store.end(conversation, {})
        raise
    return conversation


def await_reply(caller: Caller, accepted: Accepted) -> Accepted | None:
    """None if the turn is still running when the time is up. A turn that failed raises its error."""
    conversation_id, turn_id = accepted["message"]["conversationId"], accepted["replyId"]
    if not _await_end(caller, conversation_id, turn_id):
        return None
    question = find_message(caller, accepted["message"]["id"]) or {}
    if error := question.get("error") or question.get("againError"):
        raise FikoError.from_detail(error)
    if reply := find_message(caller, turn_id):
        return {**accepted, "reply": conversations.message_view(reply, conversation_id)}
    return accepted


def stop_and_wait(caller: Caller, conversation_id: str, reason: str) -> None:
    if running := store.signal(caller, conversation_id, None, reason):
        _await_end(caller, conversation_id, running["turn"]["id"])


def _await_end(caller: Caller, conversation_id: str, turn_id: str) -> bool:
    deadline = time.monotonic() + WAIT_SECONDS
    with wakeups.expecting(turn_id) as ended:
        while (stored := conversations.require(caller, conversation_id)).get("turn", {}).get("id") == turn_id:
            if time.monotonic() >= deadline:
                return False
            if not _fail_if_abandoned(stored):
                pulse.wait(ended, 0.1)
    return True


def subscribe(caller: Caller, conversation_id: str, listener: Listener, how: Following) -> None:
    _signal(caller, conversation_id, _entry(listener, how), None)


def cancel(caller: Caller, conversation_id: str, reason: str, listener: Listener | None = None) -> None:
    _signal(caller, conversation_id, _entry(listener, None) if listener else None, reason or "user")


def _signal(caller: Caller, conversation_id: str, entry: Document | None, stop: str | None) -> None:
    if running := store.signal(caller, conversation_id, entry, stop):
        if not stop and len(running["turn"]["listeners"]) >= store.MAX_LISTENERS:
            raise TooManyAtOnce(f"A turn takes {store.MAX_LISTENERS} subscriptions.")
        _fail_if_abandoned(running)
        return
    conversations.require(caller, conversation_id)
    if entry:
        frames.send(cast(Listener, entry), *IDLE)


def _entry(listener: Listener, how: Following | None) -> Document:
    """Who does not follow the turn hears only of its ending."""
    return {**listener, "entryId": new_id("sub"), "endingOnly": how is None, "blocks": bool(how and how.blocks)}


@events.on(SocketClosed)
def _cancel_bound_turns(event: SocketClosed) -> None:
    store.cancel_bound_to(event.socket_id, "disconnected")


@events.on(AccessEnded)
def _cancel_turns_of_leavers(event: AccessEnded) -> None:
    # By whom the turn runs as, which for a visitor's is the agent's owner.
    which = {"turn.caller.user_id" if name == "userId" else name: value for name, value in event.theirs.items()}
    store.cancel_all(which, "access_ended")


def sweep() -> None:
    """Queue again what no worker claimed, and fail what a dead worker left."""
    for conversation in store.gone_quiet():
        turn = conversation["turn"]
        if not turn["claimed"] and (clock.now() - turn["createdAt"]).total_seconds() < _GIVE_UP_SECONDS:
            _enqueue(conversation)
        else:
            _fail_if_abandoned(conversation)


def _enqueue(conversation: Document) -> None:
    job = {"teamId": conversation["teamId"], "userId": conversation["userId"], "conversationId": conversation["_id"]}
    TURNS.send(job | {"turnId": conversation["turn"]["id"]})


def _fail_if_abandoned(conversation: Document) -> bool:
    turn = conversation["turn"]
    if turn["aliveAt"] >= leases.cutoff(leases.SECONDS if turn["claimed"] else _UNCLAIMED_SECONDS):
        return False
    replacing.bring_back(conversation)
    last = store.end_abandoned(conversation)
    if last is None:
        return False
    error = Unavailable("The server stopped before it finished this reply. Send the message again.")
    store.remove_reply(conversation)
    store.note_failure(conversation, error.detail())
    broadcast = Broadcast(turn["id"])
    broadcast.admit(last["listeners"])
    broadcast.end(error)
    return True


def _title(text: str) -> str:
    line = " ".join(text.lstrip()[: _TITLE_CHARS * 4].split())
    short = textwrap.shorten(line, _TITLE_CHARS, placeholder="…")
    # Text without spaces, as in Chinese, has no word to break at.
    return short if len(short) > _TITLE_CHARS // 2 or short == line else line[: _TITLE_CHARS - 1] + "…"
