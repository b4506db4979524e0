"""Serving the web console: one page, and files whose address changes whenever any of them does."""

import hashlib
import html
import json
from functools import cache
from importlib.resources import files
from string import Template
from typing import NamedTuple
from urllib.parse import urlsplit

from chalicelib.adapters import storage
from chalicelib.core.config import config
from chalicelib.core.errors import NotFound

_TYPES = {"js": "text/javascript; charset=utf-8", "css": "text/css; charset=utf-8", "svg": "image/svg+xml"}
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'; connect-src 'self'"
)
# Addresses are taken from the tag's own, so it works under any prefix.
_LOADER = Template(
    "((tag) => import(new URL($module, tag.src)).then(({ mount }) => mount(tag, $socket)))(document.currentScript);\n"
)


class Served(NamedTuple):
    content: bytes
    headers: dict[str, str]


def page(prefix: str) -> Served:
    """`prefix` is what the gateway took off the path. A proxy may have taken more, which the public address shows."""
    public = config().fiko_public_url
    root = html.escape(urlsplit(public).path if public else prefix)
    template = Template(files("console").joinpath("index.html").read_text("utf-8"))
    headers = {
        "Content-Type": "text/html; charset=utf-8",
        "Content-Security-Policy": " ".join([_POLICY, *_other_origins()]),
        "Referrer-Policy": "no-referrer",
    }
    return Served(template.substitute(root=root, assets=f"{root}/console/{_version()}").encode(), headers)


def widget_loader(socket_url: str | None) -> Served:
    """Other people's pages name this one address for good, so it must not be cached past an upgrade."""
    module = f"console/{_version()}/widget/launcher.js"
    script = _LOADER.substitute(module=json.dumps(module), socket=json.dumps(socket_url))
    return Served(script.encode(), {"Content-Type": _TYPES["js"], "Cache-Control": "no-cache"})


def asset(version: str, path: str) -> Served:
    # A page from before an upgrade must not mix its modules with newer ones.
    if version != _version() or path not in _assets():
        raise NotFound("There is no such file. Reload the page.")
    kind = _TYPES[path.rpartition(".")[2]]
    return Served(_assets()[path], {"Content-Type": kind, "Cache-Control": "public, max-age=31536000, immutable"})


@cache
def _assets() -> dict[str, bytes]:
    """Each is one folder deep, since a gateway's path parameter holds no slash."""
    folders = (each for each in files("console").iterdir() if each.is_dir())
    found = {f"{folder.name}/{file.name}": file for folder in folders for file in folder.iterdir()}
    return {path: found[path].read_bytes() for path in sorted(found) if path.rpartition(".")[2] in _TYPES}


@cache
def _version() -> str:
    return hashlib.sha256(repr(_assets()).encode()).hexdigest()[:12]


@cache
def _other_origins() -> list[str]:
    """On AWS the socket and uploads have hosts of their own."""
    urls = map(urlsplit, filter(None, (config().fiko_ws_url, storage.upload_address())))
    return [f"{url.scheme}://{url.netloc}" for url in urls]
