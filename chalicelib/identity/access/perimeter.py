"""Where a request comes from. Without these checks any web page that the user opens could drive their assistant."""

import ipaddress
from collections.abc import Iterable
from functools import lru_cache
from urllib.parse import urlsplit

from chalicelib.adapters import hosting
from chalicelib.core.config import config, is_loopback
from chalicelib.core.errors import PermissionDenied, SetupError, Unauthorized
from chalicelib.identity.access.schemas import Arrival

_FORWARDING = frozenset(
    {"forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip", "cf-connecting-ip"}
)
_PORTS = {"http": 80, "https": 443}


def check(arrival: Arrival) -> None:
    check_host(arrival)
    origin = arrival.headers.get("origin")
    if origin is not None and not (_is_same_origin(origin, arrival.headers.get("host", "")) or is_listed(origin)):
        raise PermissionDenied("This Origin is not allowed. CORS_ALLOW_ORIGINS lists the pages that may call Fiko.")


def check_host(arrival: Arrival) -> None:
    if config().is_open and not hosting.may_be_open():
        raise SetupError("Here Fiko needs FIKO_API_KEY or FIKO_USERS_ENABLED, and answers nobody until it has one.")
    host = arrival.headers.get("host", "")
    if not hosting.checks_host() and not _is_our_host(_site(f"http://{host}")[1]):
        raise PermissionDenied(
            "This Host is not allowed. Use localhost, or set FIKO_PUBLIC_URL, with a key or accounts."
        )


def require_local(arrival: Arrival) -> None:
    if not is_local(arrival):
        raise Unauthorized("Without a key or accounts, Fiko answers only programs on its own machine, and no proxy.")


def is_listed(origin: str) -> bool:
    return is_among(origin, (config().fiko_public_url, *config().cors_allow_origins))


def is_among(origin: str, urls: Iterable[str | None]) -> bool:
    return any(_site(origin) == _site(url) for url in urls if url)


def is_local(arrival: Arrival) -> bool:
    """Whether a program on this machine made the request itself. A proxy also connects from loopback."""
    return (
        is_loopback(arrival.source_ip)
        and is_loopback(_site(f"http://{arrival.headers.get('host', '')}")[1])
        and _FORWARDING.isdisjoint(arrival.headers)
        # A bare nginx `proxy_pass` adds no header and rewrites Host; only its HTTP/1.0 gives it away.
        and arrival.protocol != "HTTP/1.0"
        and config().fiko_public_url is None
    )


def base_url(arrival: Arrival) -> str:
    """For links that lead back here."""
    return (
        config().fiko_public_url or f"{'https' if is_secure() else 'http'}://{arrival.headers['host']}{arrival.prefix}"
    )


def socket_url(arrival: Arrival) -> str | None:
    return config().fiko_ws_url or (f"ws://{arrival.headers['host']}/ws" if is_local(arrival) else None)


def is_secure() -> bool:
    """Whether clients come over TLS."""
    public = config().fiko_public_url
    return public.startswith("https:") if public else hosting.ends_tls()


def client_network(arrival: Arrival) -> str:
    """Whom to count a request against. Only a trusted proxy is believed about whom it forwards for."""
    hops = [*arrival.headers.get("x-forwarded-for", "").split(","), arrival.source_ip]
    network = arrival.source_ip
    for hop in reversed(hops):
        try:
            address = ipaddress.ip_address(hop.strip())
        except ValueError:
            break
        address = getattr(address, "ipv4_mapped", None) or address
        # One IPv6 subscriber has a whole /64.
        network = str(address if address.version == 4 else ipaddress.IPv6Network((int(address), 64), strict=False))
        if not any(address in proxies for proxies in config().fiko_trusted_proxies):
            break
    return network


def _is_our_host(name: str) -> bool:
    if is_loopback(name):
        return True
    if config().is_open:
        return False
    public = config().fiko_public_url
    # Rebinding needs a name, so a load balancer may probe by address.
    return public is None or name == _site(public)[1] or _is_address(name)


def _is_same_origin(origin: str, host: str) -> bool:
    site = _site(origin)
    return site[0] in _PORTS and site == _site(f"{site[0]}://{host}")


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


@lru_cache(maxsize=256)
def _site(url: str) -> tuple[str, str, int | None]:
    """Scheme, host and port; all empty if the text is no address."""
    try:
        parts = urlsplit(url)
        if parts.username is None:
            return parts.scheme, parts.hostname or "", parts.port or _PORTS.get(parts.scheme)
    except ValueError:
        pass
    return "", "", None
