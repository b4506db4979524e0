"""Posting to a client's WebSocket, through whichever gateway holds it."""

import logging
import os
from typing import Protocol

from typing_extensions import TypedDict

from chalicelib.adapters import aws, http
from chalicelib.core import pulse
from chalicelib.core.errors import FikoError, TooLarge
from chalicelib.core.wire import MAX_SOCKET_BYTES

log = logging.getLogger("fiko")

# Less than a lease, which cannot be renewed meanwhile.
_PATIENCE_SECONDS = 5
# Marks the address of a gateway that is AWS's, and takes only signed calls.
_AWS = "aws+"


class Socket(TypedDict):
    id: str
    gateway: str


class Gateway(Protocol):
    """API Gateway's connection API. Each call says whether the socket was still there."""

    def post(self, socket_id: str, data: bytes) -> bool: ...

    def is_open(self, socket_id: str) -> bool: ...

    def close(self, socket_id: str) -> bool: ...


class _OtherProcess:
    def __init__(self, url: str) -> None:
        self._url = url

    def post(self, socket_id: str, data: bytes) -> bool:
        return self._call("POST", socket_id, data)

    def is_open(self, socket_id: str) -> bool:
        return self._call("GET", socket_id)

    def close(self, socket_id: str) -> bool:
        return self._call("DELETE", socket_id)

    def _call(self, method: str, socket_id: str, data: bytes | None = None) -> bool:
        url = f"{self._url}/@connections/{socket_id}"
        try:
            # A post is never interrupted: its sender must know whether it was delivered.
            with pulse.only(), http.request(method, url, data, patience=_PATIENCE_SECONDS) as response:
                response.drain_conn()
                return response.status == 200
        except http.Unreachable:
            return False
        except http.Broken:
            # A gateway that is only slow still has its client. One that died is found unreachable next time.
            return True


class _ApiGateway:
    def __init__(self, url: str) -> None:
        self._url = url

    def post(self, socket_id: str, data: bytes) -> bool:
        return self._call("post_to_connection", ConnectionId=socket_id, Data=data)

    def is_open(self, socket_id: str) -> bool:
        return self._call("get_connection", ConnectionId=socket_id)

    def close(self, socket_id: str) -> bool:
        return self._call("delete_connection", ConnectionId=socket_id)

    def _call(self, operation: str, **arguments: object) -> bool:
        try:
            with aws.calling("API Gateway"):
                api = aws.client("apigatewaymanagementapi", self._url)
                try:
                    getattr(api, operation)(**arguments)
                except api.exceptions.ClientError as error:
                    if error.response["ResponseMetadata"]["HTTPStatusCode"] == 410:
                        return False
                    raise
        except FikoError as error:
            # Only "gone" says that the client has left. A reply's last event repeats its text.
            log.warning("A call to a socket was lost: %s", error)
        return True


_in_this_process: dict[str, Gateway] = {}


def host(url: str, gateway: Gateway) -> None:
    """Say that the gateway at this address runs here, so that posts to it skip HTTP."""
    _in_this_process[url] = gateway


def gateway_of(socket: Socket) -> Gateway:
    url = socket["gateway"]
    if url.startswith(_AWS):
        return _ApiGateway(url.removeprefix(_AWS))
    return _in_this_process.get(url) or _OtherProcess(url)


def post(socket: Socket, data: bytes) -> bool:
    """False if the socket is gone."""
    if len(data) > MAX_SOCKET_BYTES:
        raise too_large()
    return gateway_of(socket).post(socket["id"], data)


def too_large() -> TooLarge:
    return TooLarge(f"A WebSocket message may have {MAX_SOCKET_BYTES} bytes.")


def pace(socket: Socket) -> float:
    """Seconds to gather a stream's pieces for one post. Smooth to the eye; on AWS each is billed, and a round trip."""
    return 0.3 if socket["gateway"].startswith(_AWS) else 0.1


def keeps_order(socket: Socket) -> bool:
    """Whether its frames are handled one at a time. API Gateway hands each to a function of its own."""
    return not socket["gateway"].startswith(_AWS)


def address(request_context: dict[str, str]) -> Socket:
    """The socket that an API Gateway event came from."""
    gateway = request_context.get("gatewayUrl") or _AWS + _connection_api(request_context)
    return {"id": request_context["connectionId"], "gateway": gateway}


def _connection_api(context: dict[str, str]) -> str:
    if exact := os.environ.get("AWS_ENDPOINT_URL_APIGATEWAYMANAGEMENTAPI"):
        return exact
    if emulator := os.environ.get("AWS_ENDPOINT_URL"):
        return f"{emulator.rstrip('/')}/_aws/execute-api/{context['apiId']}/{context['stage']}"
    return f"https://{context['domainName']}/{context['stage']}"
