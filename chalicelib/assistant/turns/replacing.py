"""Taking back a conversation's last exchange, to edit its message or to answer it again.

The turn names the old messages in `replaces`. They are set aside when it begins, and deleted only once what succeeds
them is stored: the edited message, or the new reply. A turn that ends without that brings them back.
"""

from dataclasses import dataclass

from chalicelib.assistant.conversations.store import MESSAGES, latest_messages
from chalicelib.core.caller import Caller
from chalicelib.core.errors import Conflict
from chalicelib.core.wire import Document

_FIELDS = dict.fromkeys(("role", "content", "status", "createdAt", "seq", "isTick"), 1)
# A message has one reply, and one more for each regeneration that failed after a tool had changed something.
_MOST_REPLIES = 100


@dataclass(frozen=True, slots=True)
class LastExchange:
    # As it was when the messages were read.
    conversation: Document
    question: Document
    replies: list[Document]

    @property
    def reply_ids(self) -> list[str]:
        return [reply["_id"] for reply in self.replies]


def last_exchange(caller: Caller, conversation: Document) -> LastExchange:
    replies: list[Document] = []
    # Two are nearly always enough.
    for limit in (2, _MOST_REPLIES):
        latest = list(latest_messages(caller, conversation["_id"], limit, fields=_FIELDS))
        if question := next((each for each in latest if each["role"] == "user"), None):
            replies = latest[: latest.index(question)]
            break
    if question is None:
        raise Conflict("There is no message to answer again or replace.")
    if question.get("isTick"):
        raise Conflict("The agent has written by itself since your last message. Send a new one.")
    if question["seq"] < conversation.get("line", 0):
        raise Conflict("The thread was reset after your last message. Send a new one.")
    return LastExchange(conversation, question, replies)


def set_aside(conversation: Document) -> None:
    if old := _old(conversation):
        MESSAGES.table.update_many(old, {"$set": {"replacedBy": conversation["turn"]["id"]}})


def bring_back(conversation: Document) -> None:
    """Before the turn ends, so that whoever finds it abandoned can still do this."""
    if old := _old(conversation):
        MESSAGES.table.update_many(old | {"replacedBy": conversation["turn"]["id"]}, {"$unset": {"replacedBy": ""}})


def discard(conversation: Document) -> None:
    if old := _old(conversation):
        MESSAGES.table.delete_many(old)


def _old(conversation: Document) -> Document | None:
    ids = conversation["turn"].get("replaces")
    return {"_id": {"$in": ids}} if ids else None
