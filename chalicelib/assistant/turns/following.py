"""Waiting for, following and stopping a turn that is under way."""

import time
from typing import cast

from chalicelib.assistant.conversations import service as conversations
from chalicelib.assistant.conversations.schemas import ConversationDeleted
from chalicelib.assistant.conversations.store import find_message
from chalicelib.assistant.turns import queueing, store
from chalicelib.assistant.turns.broadcast import IDLE
from chalicelib.assistant.turns.schemas import Accepted, Following
from chalicelib.core import pulse, wakeups
from chalicelib.core.caller import Caller
from chalicelib.core.errors import FikoError, TooManyAtOnce
from chalicelib.core.ids import new_id
from chalicelib.core.wire import WAIT_SECONDS, Document
from chalicelib.identity.connections.service import SocketClosed
from chalicelib.identity.events import AccessEnded
from chalicelib.system import events, frames
from chalicelib.system.frames import Listener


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
            if not queueing.fail_if_abandoned(stored):
                pulse.wait(ended, 0.1)
    return True


def subscribe(caller: Caller, conversation_id: str, listener: Listener, how: Following) -> None:
    _signal(caller, conversation_id, entry_of(listener, how), None)


def cancel(caller: Caller, conversation_id: str, reason: str, listener: Listener | None = None) -> None:
    _signal(caller, conversation_id, entry_of(listener, None) if listener else None, reason or "user")


def _signal(caller: Caller, conversation_id: str, entry: Document | None, stop: str | None) -> None:
    if running := store.signal(caller, conversation_id, entry, stop):
        if not stop and len(running["turn"]["listeners"]) >= store.MAX_LISTENERS:
            raise TooManyAtOnce(f"A turn takes {store.MAX_LISTENERS} subscriptions.")
        queueing.fail_if_abandoned(running)
        return
    conversations.require(caller, conversation_id)
    if entry:
        frames.send(cast(Listener, entry), *IDLE)


def entry_of(listener: Listener, how: Following | None) -> Document:
    """Who does not follow the turn hears only of its ending."""
    return {**listener, "entryId": new_id("sub"), "endingOnly": how is None, "blocks": bool(how and how.blocks)}


@events.on(ConversationDeleted)
def _wake_its_worker(event: ConversationDeleted) -> None:
    wakeups.wake(store.signal_key(event.conversation_id))


@events.on(SocketClosed)
def _cancel_bound_turns(event: SocketClosed) -> None:
    store.cancel_bound_to(event.socket_id, "disconnected")


@events.on(AccessEnded)
def _cancel_turns_of_leavers(event: AccessEnded) -> None:
    # By whom the turn runs as, which for a visitor's is the agent's owner.
    which = {"turn.caller.user_id" if name == "userId" else name: value for name, value in event.theirs.items()}
    store.cancel_all(which, "access_ended")
