from chalicelib.identity.access import perimeter
from chalicelib.identity.access.schemas import Access, Arrival
from chalicelib.system import console
from functions.framework.routes import Response, route


@route("GET /", access=Access.ANYONE)
def page(arrival: Arrival) -> Response[bytes]:
    """The web console."""
    content, headers = console.page(arrival.prefix)
    return Response(content, headers=headers)


@route("GET /widget.js", access=Access.ANYONE | Access.ANY_ORIGIN)
def widget(arrival: Arrival) -> Response[bytes]:
    """The script that puts a channel's chat on a site."""
    content, headers = console.widget_loader(perimeter.socket_url(arrival))
    return Response(content, headers=headers)


@route("GET /console/{version}/{folder}/{name}", access=Access.ANYONE | Access.ANY_ORIGIN)
def asset(version: str, folder: str, name: str) -> Response[bytes]:
    """One of its scripts or styles."""
    content, headers = console.asset(version, f"{folder}/{name}")
    return Response(content, headers=headers)
