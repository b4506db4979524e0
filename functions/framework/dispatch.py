"""From an API Gateway event to a route's handler, and back."""

from contextlib import nullcontext
from typing import Any
from urllib.parse import unquote

import chalice

from chalicelib.core import logs, wire
from chalicelib.core.caller import Caller
from chalicelib.core.config import config
from chalicelib.core.errors import FikoError, MethodNotAllowed, NotFound, TooLarge
from chalicelib.core.wire import MAX_HTTP_BYTES, Document
from chalicelib.identity.access import perimeter
from chalicelib.identity.access import service as access
from chalicelib.identity.access.schemas import Access, Arrival
from chalicelib.system import failures
from chalicelib.system.audit import service as audit
from chalicelib.system.installation import service as installation
from functions.framework.routes import Response, Route

# What a reply's headers leave for its body.
_ROOM = MAX_HTTP_BYTES - 4096
_ALWAYS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
_PREFLIGHT = {
    "Access-Control-Allow-Methods": "GET, POST, PUT, DELETE",
    "Access-Control-Allow-Headers": "Authorization, Content-Type, X-Fiko-Auth, X-Fiko-Team, X-Fiko-User, "
    "MCP-Protocol-Version, Mcp-Method, Mcp-Name",
    "Access-Control-Max-Age": "600",
}


def arrival_of(event: Document, *, is_socket: bool = False) -> Arrival:
    context = event["requestContext"]
    return Arrival(
        headers={name.lower(): value for name, value in (event.get("headers") or {}).items()},
        source_ip=(context.get("identity") or {}).get("sourceIp") or "",
        protocol=context.get("protocol", "HTTP/1.1"),
        socket_query=_query_of(event) if is_socket else {},
        prefix=_prefix_of(event),
    )


def _prefix_of(event: Document) -> str:
    """The context has the path as the client sent it: under a stage's name, or a custom domain's base path."""
    whole, resource = event["requestContext"].get("path") or "", event["requestContext"].get("resourcePath") or ""
    parts = whole.rstrip("/").split("/")
    return "/".join(parts[: max(0, len(parts) - resource.rstrip("/").count("/"))])


def respond(routes: dict[str, Route], request: chalice.app.Request) -> chalice.Response:
    """`routes` are those of the request's path, by method."""
    context = request.context
    # The route as declared: the path as sent may hold a name or a token.
    with (
        logs.request(context.get("requestId")) as request_id,
        logs.timed("request", route=f"{request.method} {context['resourcePath']}") as line,
    ):
        response = _answer(routes, request)
        line["status"] = response.status_code
    response.headers["X-Request-Id"] = request_id
    return response


def _answer(routes: dict[str, Route], request: chalice.app.Request) -> chalice.Response:
    arrival = arrival_of(request.to_original_event())
    origin, is_listed = arrival.headers.get("origin", ""), False
    is_public = any(Access.ANY_ORIGIN in route.access for route in routes.values())
    try:
        is_listed = bool(origin) and perimeter.is_listed(origin)
        (perimeter.check_host if is_public else perimeter.check)(arrival)
        response = _choose(routes, request, arrival)
    except Exception as error:
        response = error_response(failures.explain(error))
    if is_public:
        response.headers["Access-Control-Allow-Origin"] = "*"
    elif is_listed:
        response.headers.update(
            {
                "Access-Control-Allow-Origin": origin,
                "Access-Control-Allow-Credentials": "true",
                "Access-Control-Expose-Headers": "Content-Disposition, Retry-After, X-Next-Cursor, X-Request-Id",
                "Vary": "Origin",
            }
        )
    return response


def error_response(error: FikoError) -> chalice.Response:
    return _response({"error": error.detail()}, error.status, error.headers)


def _choose(routes: dict[str, Route], request: chalice.app.Request, arrival: Arrival) -> chalice.Response:
    if not routes:
        raise NotFound("There is no such path. /api/openapi.json lists them.")
    allow = {"Allow": ", ".join(routes)}
    if request.method == "OPTIONS":
        return _response(None, 204, allow | _PREFLIGHT)
    route = routes.get("GET" if request.method == "HEAD" else request.method)
    if route is None:
        error = MethodNotAllowed(f"This path takes {allow['Allow']}.")
        error.headers = allow
        raise error
    installation.prepare()
    if Access.WITH_ACCOUNTS in route.access and not config().fiko_users_enabled:
        raise NotFound("This path needs accounts. FIKO_USERS_ENABLED=true turns them on.")
    if Access.KEY_AS_BEARER in route.access:
        arrival = access.with_key_from_bearer(arrival)
    caller = None if Access.ANYONE in route.access else access.authenticate(arrival)
    with audit.recording(caller, route.audit) if caller and route.audit else nullcontext():
        if caller:
            access.authorize(caller, route.access)
        result = route.handler(**_arguments(route, request, arrival, caller))
    if isinstance(result, Response):
        return _response(result.body, result.status or route.statuses[0], result.headers)
    return _response(result, route.statuses[0], {})


def _arguments(route: Route, request: chalice.app.Request, arrival: Arrival, caller: Caller | None) -> dict[str, Any]:
    arguments: dict[str, Any] = {name: unquote((request.uri_params or {})[name]) for name in route.path_names}
    audit.describe(target="/".join(arguments.values()))
    if "caller" in route.wants:
        arguments["caller"] = caller
    if "arrival" in route.wants:
        arguments["arrival"] = arrival
    if route.query:
        arguments["query"] = wire.parse(route.query, _query_of(request.to_original_event()))
    if route.is_unparsed:
        arguments["body"] = request.raw_body
    elif route.body:
        # Whatever the Content-Type, so that a bare `curl -d` works. Forms on other sites fail the Origin check.
        arguments["body"] = wire.parse(route.body, request.raw_body.strip() or "{}")
    return arguments


def _query_of(event: Document) -> dict[str, str]:
    """An empty parameter counts as one that was not sent."""
    return {
        name: values[-1] for name, values in (event.get("multiValueQueryStringParameters") or {}).items() if values[-1]
    }


def _response(body: object, status: int, headers: dict[str, str]) -> chalice.Response:
    # Chalice encodes only the types that it holds to be binary. Any other body must be text by now.
    if isinstance(body, bytes) and headers["Content-Type"].startswith(("text/", "image/svg")):
        body = body.decode()
    if isinstance(body, bytes | str):
        return chalice.Response(body, {**_ALWAYS, **headers}, status)
    data = b"" if status == 204 else wire.dumps(body)
    # Lambda counts the body as a JSON string, and past its limit the client would get a bare 502.
    if len(data) > _ROOM // 2 and len(data) + data.count(b'"') + data.count(b"\\") > _ROOM:
        raise TooLarge(f"The response would pass {MAX_HTTP_BYTES} bytes. Ask for less at a time.")
    return chalice.Response(data.decode(), {"Content-Type": "application/json", **_ALWAYS, **headers}, status)
