from collections.abc import Iterable, Iterator
from typing import cast

import orjson

from chalicelib.assistant.conversations import schemas, store
from chalicelib.assistant.conversations.schemas import Conversation, Message, Messages, MessagesQuery
from chalicelib.core import locale
from chalicelib.core.caller import Caller
from chalicelib.core.errors import NotFound
from chalicelib.core.markdown import tree
from chalicelib.core.paging import Page, Paging, fitting, page
from chalicelib.core.wire import Document, dumps
from chalicelib.system import events
from chalicelib.system.audit import service as audit

# A message of this size still fits a page by itself.
_MOST_BYTES_WITH_BLOCKS = 3_100_000


class NoSuchConversation(NotFound):
    def __init__(self) -> None:
        super().__init__("There is no such conversation.")


def create(caller: Caller, title: str | None) -> Conversation:
    conversation = view(store.create(caller, title or None))
    audit.describe(target=conversation["id"])
    events.publish(schemas.ConversationCreated(caller.team_id, conversation["id"]))
    return conversation


def get(caller: Caller, conversation_id: str) -> Conversation:
    return view(require(caller, conversation_id))


def require(caller: Caller, conversation_id: str) -> Document:
    if stored := store.find(caller, conversation_id):
        return stored
    raise NoSuchConversation


def newest(caller: Caller, paging: Paging) -> Page[Conversation]:
    return page(map(view, store.newest(caller, paging)), paging)


def rename(caller: Caller, conversation_id: str, title: str) -> Conversation:
    renamed = store.rename(caller, conversation_id, title)
    if renamed is None:
        raise NoSuchConversation
    events.publish(schemas.ConversationRenamed(caller.team_id, conversation_id))
    return view(renamed)


def delete(caller: Caller, conversation_id: str) -> None:
    if not store.delete(caller, conversation_id):
        raise NoSuchConversation
    events.publish(schemas.ConversationDeleted(caller.team_id, conversation_id))


def messages(caller: Caller, conversation_id: str, query: MessagesQuery) -> Messages:
    before = {"$lt": schemas.seq_of(query.cursor)} if query.cursor else None
    found = list(store.latest_messages(caller, conversation_id, query.limit + 1, before))
    if not found:
        require(caller, conversation_id)
    shown = (message_view(stored, conversation_id) for stored in found[: query.limit])
    items = fitting(_with_blocks(shown) if query.blocks else shown)
    result = Messages(items=items[::-1], count=len(items), limit=query.limit, hasMore=len(found) > len(items))
    if result["hasMore"]:
        result["nextCursor"] = schemas.cursor_at(found[len(items) - 1]["seq"])
    return result


def _with_blocks(shown: Iterable[Message]) -> Iterator[Message]:
    """A reply whose nodes do not fit goes without them. It ends its page, so a request parses only one in vain."""
    for message in shown:
        if message["role"] == "assistant":
            message["blocks"] = tree.nodes(message["content"])
            if len(dumps(message)) > _MOST_BYTES_WITH_BLOCKS:
                del message["blocks"]
                yield message
                return
        yield message


def message_view(stored: Document, conversation_id: str) -> Message:
    shown = {
        "id": stored["_id"],
        "conversationId": conversation_id,
        "role": stored["role"],
        "content": stored["content"],
        "status": stored["status"],
        "createdAt": stored["createdAt"],
    }
    for optional in ("model", "error", "sources"):
        if optional in stored:
            shown[optional] = stored[optional]
    if "toolRuns" in stored:
        shown["toolRuns"] = orjson.loads(stored["toolRuns"])
    return cast(Message, shown)


def view(stored: Document) -> Conversation:
    return {
        "id": stored["_id"],
        "title": stored["title"] or locale.default_name("New conversation"),
        "sessionId": stored["sessionId"],
        "agentId": stored.get("agentId"),
        "channel": stored.get("channel", "app"),
        "resetAt": stored.get("resetAt"),
        "state": "busy" if "turn" in stored else "idle",
        "createdAt": stored["createdAt"],
        "updatedAt": stored["updatedAt"],
    }
