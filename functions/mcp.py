import time

from chalicelib.assistant.mcp_server import protocol
from chalicelib.core.caller import Caller
from chalicelib.identity.access import service as access
from chalicelib.identity.access.schemas import Access, Arrival
from functions.framework.routes import Response, Unparsed, route

_LONG_SECONDS = 1


@route("POST /mcp", access=Access.MEMBER | Access.KEY_AS_BEARER)
def serve(caller: Caller, arrival: Arrival, body: Unparsed[protocol.RpcMessage]) -> Response[protocol.Answer | str]:
    """The Model Context Protocol."""
    began = time.monotonic()
    status, answer = protocol.answer(caller, arrival.headers, body)
    if time.monotonic() - began > _LONG_SECONDS:
        access.confirm(arrival)
    return Response(answer, status) if answer else Response("", status, {"Content-Type": "text/plain"})
