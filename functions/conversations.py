from chalicelib.assistant.conversations import export as exports
from chalicelib.assistant.conversations import search
from chalicelib.assistant.conversations import service as conversations
from chalicelib.assistant.conversations.schemas import (
    Conversation,
    ConversationsQuery,
    ExportPart,
    ExportQuery,
    MarkdownText,
    Messages,
    MessagesQuery,
    NewConversation,
    OneConversation,
    Rename,
)
from chalicelib.core.caller import Caller
from chalicelib.core.paging import Page
from chalicelib.identity.access.schemas import Access
from functions.framework.routes import Response, route


@route("POST /api/conversations", access=Access.MEMBER, status=201, audit="conversation.create")
def create(caller: Caller, body: NewConversation) -> OneConversation:
    """Start a conversation. Without a title, its first message gives it one."""
    return {"conversation": conversations.create(caller, body.title)}


@route("GET /api/conversations", access=Access.MEMBER)
def newest(caller: Caller, query: ConversationsQuery) -> Page[Conversation]:
    """Your conversations, or those that hold a text, the last used first."""
    return search.find(caller, query)


@route("GET /api/conversations/{id}", access=Access.MEMBER)
def read(caller: Caller, id: str) -> OneConversation:
    """One conversation."""
    return {"conversation": conversations.get(caller, id)}


@route("PUT /api/conversations/{id}", access=Access.MEMBER, audit="conversation.rename")
def rename(caller: Caller, id: str, body: Rename) -> OneConversation:
    """Change its title."""
    return {"conversation": conversations.rename(caller, id, body.title)}


@route("DELETE /api/conversations/{id}", access=Access.MEMBER, status=204, audit="conversation.delete")
def delete(caller: Caller, id: str) -> None:
    """Delete it with its messages. A reply in progress stops."""
    conversations.delete(caller, id)


@route("GET /api/conversations/{id}/messages", access=Access.MEMBER)
def messages(caller: Caller, id: str, query: MessagesQuery) -> Messages:
    """Its last messages, oldest first."""
    return conversations.messages(caller, id, query)


@route("GET /api/conversations/{id}/export", access=Access.MEMBER, audit="conversation.export")
def export(caller: Caller, id: str, query: ExportQuery) -> Response[MarkdownText | ExportPart]:
    """Download it. While an answer has the header `X-Next-Cursor`, another part follows."""
    download = exports.part(caller, id, query)
    return Response(download.body, headers=download.headers)
