"""Starting a turn. The reply itself is made in `worker`."""

import textwrap
from collections.abc import Callable

from chalicelib.abilities.voice import speaking
from chalicelib.assistant.agents import acting
from chalicelib.assistant.conversations import service as conversations
from chalicelib.assistant.conversations.schemas import ConversationCreated
from chalicelib.assistant.turns import following, queueing, replacing, store
from chalicelib.assistant.turns.schemas import Accepted, Asking, NewMessage, SocketAsking
from chalicelib.core.caller import Caller
from chalicelib.core.errors import Conflict, FikoError
from chalicelib.core.ids import new_id
from chalicelib.core.wire import Document
from chalicelib.system import events
from chalicelib.system.audit import service as audit
from chalicelib.system.frames import Listener

# In place of an id, it starts a conversation with its first message, and so saves a round trip.
NEW = "new"

_TITLE_CHARS = 60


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
    queueing.enqueue(
        _begin(caller, conversation_id, _fields(Asking(), None) | {"tick": {"text": text, "tasks": tasks}}, "")
    )


def _fields(asked: Asking, listener: Listener | None) -> Document:
    fields: Document = {"model": asked.model or None, "boundTo": None, "listeners": []}
    if listener and isinstance(asked, SocketAsking):
        fields |= {
            "boundTo": None if asked.detach else listener["id"],
            "listeners": [following.entry_of(listener, asked)],
        }
        if speaking.is_wanted(listener):
            fields["spokenTo"] = listener
    return fields


def _hand_over(conversation: Document, question: Document, accepted: Callable[[], None] = lambda: None) -> Accepted:
    turn = conversation["turn"]
    if "spokenTo" in turn:
        speaking.give_floor(turn["spokenTo"], turn["id"])
    accepted()
    queueing.enqueue(conversation)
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
    if conversation.get("isSealed"):
        raise Conflict("This conversation goes on in another.")
    if "turn" in conversation and not queueing.fail_if_abandoned(conversation):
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


def _title(text: str) -> str:
    line = " ".join(text.lstrip()[: _TITLE_CHARS * 4].split())
    short = textwrap.shorten(line, _TITLE_CHARS, placeholder="…")
    # Text without spaces, as in Chinese, has no word to break at.
    return short if len(short) > _TITLE_CHARS // 2 or short == line else line[: _TITLE_CHARS - 1] + "…"
