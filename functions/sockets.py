"""The WebSocket's three routes."""

from chalice import Blueprint, Response
from chalice.app import WebsocketAPI, WebsocketEvent

from chalicelib.identity.connections import service as connections
from chalicelib.system import failures, frames
from chalicelib.system.installation import service as installation
from functions.framework.dispatch import arrival_of, error_response
from functions.framework.frames import Frame, on_frame, receive

blueprint = Blueprint(__name__)
# Without this Chalice leaves a blueprint's socket handlers unwrapped, and Lambda cannot call them. Fiko never posts
# through it; giving it an address only keeps it from asking for an AWS region.
blueprint.websocket_api = WebsocketAPI()
blueprint.websocket_api.configure("unused", "unused")


@blueprint.on_ws_connect()
def connect(event: WebsocketEvent) -> Response | None:
    try:
        installation.prepare()
        connections.connect(_sender(event), arrival_of(event.to_dict(), is_socket=True))
    except Exception as error:
        return error_response(failures.explain(error))
    return None


@blueprint.on_ws_message()
def message(event: WebsocketEvent) -> None:
    context = event.to_dict()["requestContext"]
    receive(_sender(event), event.body, context["requestTimeEpoch"], context.get("requestId"))


@blueprint.on_ws_disconnect()
def disconnect(event: WebsocketEvent) -> None:
    connections.disconnect(event.connection_id)


@on_frame("ping", senders=None)
def ping(frame: Frame) -> None:
    frames.send(frame.sender, "pong", {})


def _sender(event: WebsocketEvent) -> frames.Listener:
    return frames.sender_of(event.to_dict()["requestContext"])
