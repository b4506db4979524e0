"""Outgoing HTTP whose waits keep the pulse, so that a cancel ends a call even before its first byte."""

import http.client
import io
import math
import socket
import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import urllib3
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.util.ssltransport import SSLTransport

from chalicelib.core import pulse

Response = urllib3.BaseHTTPResponse

_CONNECT_SECONDS = 3
_READ_BYTES = 64 * 1024
_TRICKLE_READS, _TRICKLE_BYTES, _GATHER_SECONDS = 4, 4096, 0.1


class Unreachable(Exception):
    """No connection was made, so the request had no effect."""


class Broken(Exception):
    """The exchange failed after the request may have arrived."""


class Silent(Broken):
    """The server sent nothing for too long."""


class _PulsingReader(io.RawIOBase):
    def __init__(self, sock: socket.socket, original: io.BufferedReader, gathers: bool) -> None:
        # http.client counts on the original file to hold the socket open until the body is read.
        self._sock, self._original, self._patience = sock, original, sock.gettimeout() or math.inf
        self._opened, self._short_reads = time.monotonic(), 0
        # TLS gives one record a read however many wait, so a nap there would only hold the stream back.
        self._short = _TRICKLE_BYTES if gathers and not isinstance(sock, ssl.SSLSocket | SSLTransport) else 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        began, pause = time.monotonic(), pulse.beat()
        if self._short_reads >= _TRICKLE_READS and began - self._opened > _GATHER_SECONDS:
            # Waking for each token of a model's stream costs more than all the rest of a turn. Let a few pile up.
            time.sleep(nap := min(pause, _GATHER_SECONDS))
            pause = max(pause - nap, 0.001)
        while True:
            self._sock.settimeout(min(pause, self._patience, 60))
            try:
                size = self._sock.recv_into(buffer)
            except TimeoutError:
                if time.monotonic() - began >= self._patience:
                    raise
                pause = pulse.beat()
            else:
                self._short_reads = self._short_reads + 1 if size < self._short else 0
                return size

    def close(self) -> None:
        self._original.close()
        super().close()


class _PulsingResponse(http.client.HTTPResponse):
    gathers = True

    def __init__(self, sock: socket.socket, *args: Any, **kwargs: Any) -> None:
        super().__init__(sock, *args, **kwargs)
        self.fp = io.BufferedReader(_PulsingReader(sock, self.fp, self.gathers), _READ_BYTES)


class BulkResponse(_PulsingResponse):
    """For a body that is wanted whole, as soon as it can be had."""

    gathers = False


@cache
def _pools(response: type[_PulsingResponse], proxy: str | None) -> urllib3.PoolManager:
    class Connection(HTTPConnection):
        response_class = response

    class SecureConnection(HTTPSConnection):
        response_class = response

    class Pool(urllib3.HTTPConnectionPool):
        ConnectionCls = Connection

    class SecurePool(urllib3.HTTPSConnectionPool):
        ConnectionCls = SecureConnection

    if proxy:
        login = urllib3.make_headers(proxy_basic_auth=urllib3.util.parse_url(proxy).auth_decoded_joined)
        manager: urllib3.PoolManager = urllib3.ProxyManager(proxy, proxy_headers=login, maxsize=64, retries=False)
    else:
        manager = urllib3.PoolManager(maxsize=64, retries=False)
    manager.pool_classes_by_scheme = {"http": Pool, "https": SecurePool}
    return manager


def _proxy_for(url: str) -> str | None:
    """Only a tunnel: over plain HTTP a proxy would read the key."""
    from urllib.request import getproxies, proxy_bypass

    target, proxy = urllib3.util.parse_url(url), getproxies().get("https")
    if not proxy or target.scheme != "https" or proxy_bypass(target.netloc or ""):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


@contextmanager
def request(
    method: str,
    url: str,
    body: bytes | None = None,
    *,
    patience: float,
    headers: dict[str, str] | None = None,
    is_bulk: bool = False,
    is_hosted: bool = False,
) -> Iterator[Response]:
    """Call a server that the operator named. `patience` is the longest silence; leaving early hangs up.

    Only a hosted service is reached through `HTTPS_PROXY`. The operator's own servers never are.
    """
    login = urllib3.make_headers(basic_auth=urllib3.util.parse_url(url).auth_decoded_joined)
    headers = {"Content-Type": "application/json"} | (headers or {}) | login
    timeout = urllib3.Timeout(connect=_CONNECT_SECONDS, read=patience)
    with translated():
        pools = _pools(BulkResponse if is_bulk else _PulsingResponse, _proxy_for(url) if is_hosted else None)
        response = pools.urlopen(
            method, url, body=body, headers=headers, timeout=timeout, preload_content=False, redirect=False
        )
        try:
            yield response
        finally:
            if not response.closed:
                response.close()
            response.release_conn()


@contextmanager
def translated() -> Iterator[None]:
    try:
        yield
    except (urllib3.exceptions.ProxyError, urllib3.exceptions.ProxySchemeUnknown) as error:
        # urllib3 also blames the proxy for a tunnel that drops after the request has gone through it.
        if isinstance(getattr(error, "original_error", None), ConnectionResetError):
            raise Broken("the connection through HTTPS_PROXY broke") from error
        raise Unreachable(f"HTTPS_PROXY failed: {error.__cause__ or error}") from error
    except urllib3.exceptions.ConnectTimeoutError as error:
        raise Unreachable(str(error.__cause__ or "no connection")) from error
    except urllib3.exceptions.ReadTimeoutError as error:
        # A wait for the server names a path, and one for a tunnel the proxy's whole address.
        if (error.url or "").startswith("http"):
            raise Unreachable("HTTPS_PROXY did not answer") from error
        raise Silent("the server went silent") from error
    except urllib3.exceptions.SSLError as error:
        raise Broken(f"TLS failed: {error}") from error
    except urllib3.exceptions.HTTPError as error:
        raise Broken("the connection broke") from error


def lines(response: Response) -> Iterator[bytes]:
    """Each line that is not blank, as soon as it is whole."""
    chunks = response.stream(None) if response.chunked else iter(lambda: response.read1(_READ_BYTES), b"")
    rest = b""
    for chunk in chunks:
        *whole, rest = (rest + chunk).split(b"\n")
        yield from filter(bytes.strip, whole)
    if rest.strip():
        yield rest
