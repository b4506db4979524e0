"""A guarded request made by a tool: whatever goes wrong becomes one of the tool errors."""

from collections.abc import Callable, Mapping

from chalicelib.abilities.tools.call import ToolFailed, ToolFault, ToolUnreachable
from chalicelib.adapters import guarded_http, http
from chalicelib.adapters.address_guard import BadUrl, Reach, Refused
from chalicelib.adapters.guarded_http import BadRedirect, Listener, Reply
from chalicelib.core.clipping import clipped
from chalicelib.core.errors import FikoError, Invalid, PermissionDenied

_EXCERPT_LENGTH = 500
_ERRORS: dict[type[Exception], type[FikoError]] = {
    Refused: PermissionDenied,
    BadRedirect: ToolFailed,
    http.Unreachable: ToolUnreachable,
    http.Broken: ToolFault,
    http.Silent: ToolFault,
}


def send(
    method: str,
    url: str,
    *,
    reach: Reach,
    max_bytes: int,
    headers: Mapping[str, str] | None = None,
    body: bytes | None = None,
    mask: Callable[[str], str] = str,
    listen: Listener | None = None,
) -> Reply:
    """The executor's pulse is the time limit."""
    try:
        return guarded_http.request(
            method, url, reach=reach, max_bytes=max_bytes, seconds=None, headers=headers, body=body, listen=listen
        )
    except BadUrl as error:
        raise Invalid.of([{"field": "url", "message": str(error)}]) from None
    except tuple(_ERRORS) as error:
        raise _ERRORS[type(error)](mask(str(error))) from None


def excerpt(text: str) -> str:
    """Of what a server said, for an error's message."""
    return clipped(" ".join(text.split()), _EXCERPT_LENGTH)


def failure(reply: Reply, who: str, detail: str = "") -> ToolFailed:
    """The error for a bad status: a 5xx may pass, and a 4xx will not."""
    kind = ToolFault if reply.status >= 500 else ToolFailed
    return kind(f"{who} answered {reply.status}{f': {detail}' if detail else '.'}")
