from chalicelib.identity.access.schemas import Access, Arrival
from chalicelib.system import console
from functions.framework.routes import Response, route


@route("GET /", access=Access.ANYONE)
def page(arrival: Arrival) -> Response[bytes]:
    """The web console."""
    content, headers = console.page(arrival.prefix)
    return Response(content, headers=headers)


@route("GET /console/{version}/{folder}/{name}", access=Access.ANYONE | Access.ANY_ORIGIN)
def asset(version: str, folder: str, name: str) -> Response[bytes]:
    """One of its scripts or styles."""
    content, headers = console.asset(version, f"{folder}/{name}")
    return Response(content, headers=headers)
