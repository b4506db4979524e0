"""A turn's three doors: REST and the socket start it, and a queue runs it."""

from chalice import Blueprint
from chalice.app import SQSEvent

from chalicelib.assistant.turns import following, queueing, worker
from chalicelib.assistant.turns import service as turns
from chalicelib.assistant.turns.schemas import (
    Accepted,
    Asking,
    Cancel,
    Following,
    NewMessage,
    SocketAsking,
    SocketMessage,
    TurnJob,
)
from chalicelib.core.caller import Caller
from chalicelib.core.wire import Document, WaitQuery
from chalicelib.identity.access import service as access
from chalicelib.identity.access.schemas import Access, Arrival
from functions.framework.frames import Frame, on_frame
from functions.framework.jobs import consume
from functions.framework.routes import Response, route

blueprint = Blueprint(__name__)


@route("POST /api/conversations/{id}/messages", access=Access.MEMBER, status=(202, 200), audit="message.send")
def send(caller: Caller, arrival: Arrival, id: str, query: WaitQuery, body: NewMessage) -> Response[Accepted]:
    """Send a message. Its reply is made in the background."""
    return _answer(caller, arrival, query, turns.start(caller, id, body))


@route("POST /api/conversations/{id}/regenerate", access=Access.MEMBER, status=(202, 200), audit="message.regenerate")
def regenerate(caller: Caller, arrival: Arrival, id: str, query: WaitQuery, body: Asking) -> Response[Accepted]:
    """Answer your last message again. The new reply takes the earlier one's place."""
    return _answer(caller, arrival, query, turns.regenerate(caller, id, body))


def _answer(caller: Caller, arrival: Arrival, query: WaitQuery, accepted: Accepted) -> Response[Accepted]:
    if not query.wait:
        return Response(accepted)
    ended = following.await_reply(caller, accepted)
    access.confirm(arrival)
    return Response(ended, 200) if ended else Response(accepted)


@route("POST /api/conversations/{id}/cancel", access=Access.MEMBER, status=204, audit="conversation.cancel")
def cancel(caller: Caller, id: str, body: Cancel) -> None:
    """Stop the reply in progress, if there is one."""
    following.cancel(caller, id, body.reason)


@on_frame("text.message", audit="message.send")
def send_on_socket(frame: Frame, payload: SocketMessage) -> None:
    turns.start(frame.caller, frame.conversation_id, payload, frame.sender)


@on_frame("conversation.regenerate", audit="message.regenerate")
def regenerate_on_socket(frame: Frame, payload: SocketAsking) -> None:
    turns.regenerate(frame.caller, frame.conversation_id, payload, frame.sender)


@on_frame("conversation.cancel", audit="conversation.cancel")
def cancel_on_socket(frame: Frame, payload: Cancel) -> None:
    following.cancel(frame.caller, frame.conversation_id, payload.reason, frame.sender)


@on_frame("conversation.subscribe")
def subscribe(frame: Frame, payload: Following) -> None:
    following.subscribe(frame.caller, frame.conversation_id, frame.sender, payload)


# A turn holds its worker while it waits for the model, and must start at once to say that it waits.
@blueprint.on_sqs_message(queue=queueing.TURNS.name, batch_size=1, maximum_concurrency=500)
def run_turn(event: SQSEvent) -> Document:
    return consume(event, TurnJob, worker.run)
