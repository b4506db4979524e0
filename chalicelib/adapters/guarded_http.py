"""HTTP to a URL that a user or a model chose. It uses no proxy, and shares no connection between calls."""

import logging
import math
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from email.message import Message
from http.client import HTTPException
from typing import Any
from urllib.parse import quote, urljoin

import urllib3
from urllib3.connection import HTTPConnection

from chalicelib import VERSION
from chalicelib.adapters import guarded_socket, http
from chalicelib.adapters.address_guard import BadUrl, Origin, Reach
from chalicelib.core import pulse
from chalicelib.core.decoding import decode

MAX_REDIRECTS = 5
MAX_URL_LENGTH = 32 * 1024

Listener = Callable[[Mapping[str, str], bytes], bool]
"""Given a reply's headers and each piece of its body as it comes. True hangs up."""

_PIECE_BYTES = 64 * 1024
_REDIRECTS = (301, 302, 303, 307, 308)
_USUAL_HEADERS = {"User-Agent": f"Fiko/{VERSION}", "Accept": "*/*", "Accept-Encoding": "gzip, deflate"}

# Its one warning, about a reply's malformed headers, quotes the URL, which may hold a secret.
logging.getLogger("urllib3.connection").setLevel(logging.ERROR)


class BadRedirect(Exception):
    """The request arrived, and its redirect will not be followed. Trying again would not help."""


class _Overdue(Exception):
    pass


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    url: str
    headers: Mapping[str, str]
    body: bytes
    truncated: bool

    @property
    def media_type(self) -> str:
        return media_type(self.headers.get("Content-Type", ""))

    def text(self) -> str:
        """Raises ValueError for what is not text."""
        header = Message()
        header["Content-Type"] = self.headers.get("Content-Type", "")
        charset = header.get_content_charset("utf-8" if self.media_type.endswith("json") else None)
        try:
            return decode(self.body, charset) if self.body else ""
        except UnicodeDecodeError as error:
            if not (self.truncated and error.end == len(error.object)):
                raise
            # Our own cut fell inside a character.
            return decode(self.body[: error.start - error.end], charset)


def media_type(content_type: str) -> str:
    return content_type.partition(";")[0].strip().lower()


@dataclass(frozen=True, slots=True)
class _Request:
    method: str
    url: str
    headers: Mapping[str, str]
    body: bytes | None
    listen: Listener | None = None


class _Connection(HTTPConnection):
    response_class = http.BulkResponse
    auto_open = 0

    def send(self, data: Any) -> None:
        guarded_socket.send(self.sock, data)


def request(
    method: str,
    url: str,
    *,
    reach: Reach,
    max_bytes: int,
    seconds: float | None,
    headers: Mapping[str, str] | None = None,
    body: bytes | None = None,
    listen: Listener | None = None,
    follows_redirects: bool = True,
) -> Reply:
    """Any status is a reply. `max_bytes` counts after decompression; `seconds` is None if the pulse has a time limit.

    Raises `BadUrl`, `Refused`, `BadRedirect`, `http.Unreachable` (nothing was sent) or `http.Broken` (it may have
    arrived). Their messages name at most a host and port.
    """
    sent = False
    origin = _origin(url)
    if credentials := urllib3.util.parse_url(url).auth_decoded_joined:
        headers = {**urllib3.make_headers(basic_auth=credentials), **(headers or {})}
    asked = _Request(method, url, headers or {}, body, listen)
    try:
        with pulse.during(pulse.limit(math.inf if seconds is None else seconds, _Overdue)):
            for _ in range(MAX_REDIRECTS + 1):
                with closing(_Connection(origin.host, origin.port, timeout=None)) as connection:
                    connection.sock, sent = guarded_socket.connect(origin, reach), True
                    reply = _exchange(connection, origin, asked, max_bytes)
                if not (follows_redirects and _redirects(reply.status, reply.headers)):
                    return reply
                asked, origin = _follow(asked, origin, reply)
    except _Overdue:
        late = http.Silent if sent else http.Unreachable
        raise late(f"{origin.authority} did not finish answering in {seconds:g} s.") from None
    except http.Unreachable as error:
        if sent:
            raise http.Broken(f"The request arrived and was redirected. {error}") from None
        raise
    raise BadRedirect(f"The server redirected more than {MAX_REDIRECTS} times.")


def _origin(url: str) -> Origin:
    if len(url) > MAX_URL_LENGTH:
        raise BadUrl(f"it is longer than {MAX_URL_LENGTH} characters")
    return Origin.of(url)


def _redirects(status: int, headers: Mapping[str, str]) -> bool:
    return status in _REDIRECTS and "Location" in headers


def _exchange(connection: _Connection, origin: Origin, asked: _Request, max_bytes: int) -> Reply:
    host = origin.authority.removesuffix(":443" if origin.scheme == "https" else ":80")
    headers = urllib3.HTTPHeaderDict({"Host": host, **_USUAL_HEADERS, "Connection": "close"})
    headers.update(asked.headers)
    # http.client writes Latin-1, which lacks most letters. This makes it write UTF-8.
    on_wire = {name: value.encode().decode("latin-1") for name, value in headers.items()}
    target = urllib3.util.parse_url(asked.url).request_uri
    try:
        # A server may answer, and hang up, before it has read a large body.
        with suppress(BrokenPipeError, ConnectionResetError):
            connection.request(asked.method, target, asked.body, on_wire, preload_content=False)
        with closing(connection.getresponse()) as response:
            body = b"" if _redirects(response.status, response.headers) else _read(response, max_bytes, asked.listen)
    except urllib3.exceptions.DecodeError:
        raise http.Broken(f"The reply from {origin.authority} could not be decompressed.") from None
    except (OSError, HTTPException, urllib3.exceptions.HTTPError):
        raise http.Broken(f"The connection to {origin.authority} broke before a whole reply came.") from None
    return Reply(response.status, asked.url, response.headers, body[:max_bytes], len(body) > max_bytes)


def _read(response: http.Response, max_bytes: int, listen: Listener | None) -> bytes:
    if listen is None:
        body = response.read(max_bytes + 1)
        # Only a read at the end notices that a body is shorter than was promised.
        return body + response.read(1) if len(body) <= max_bytes else body
    heard = bytearray()
    while piece := response.read1(_PIECE_BYTES):
        heard += piece
        if len(heard) > max_bytes or listen(response.headers, piece):
            break
    return bytes(heard)


def _follow(asked: _Request, origin: Origin, reply: Reply) -> tuple[_Request, Origin]:
    location = quote(reply.headers["Location"].strip(), safe="%/:?#[]@!$&'()*+,;=", encoding="latin-1")
    try:
        asked = replace(asked, url=urljoin(asked.url, location))
        onward = _origin(asked.url)
    except ValueError:
        raise BadRedirect(f"{origin.authority} redirected to what is not an http or https URL.") from None
    if reply.status == 303 or (reply.status in (301, 302) and asked.method == "POST"):
        headers = {name: value for name, value in asked.headers.items() if not name.lower().startswith("content-")}
        asked = _Request("GET", asked.url, headers, None)
    if onward == origin:
        return asked, origin
    if asked.method != "GET":
        raise BadRedirect(f"The server redirected the {asked.method} to {onward}. It is not sent to another origin.")
    return _Request("GET", asked.url, {}, None), onward
