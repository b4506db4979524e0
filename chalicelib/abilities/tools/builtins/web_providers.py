"""The search engines behind `web.search`. One that did not really search is an error, never an empty result."""

import re
from collections.abc import Callable, Iterable
from typing import Any
from urllib.parse import parse_qs, urlencode

import orjson
from typing_extensions import TypedDict

from chalicelib.abilities.tools import http_call
from chalicelib.abilities.tools.call import ToolFailed, ToolFault
from chalicelib.adapters.address_guard import Reach
from chalicelib.adapters.guarded_http import Reply
from chalicelib.core.config import config
from chalicelib.core.html_text import readable

DUCKDUCKGO_URL = "https://html.duckduckgo.com/html/"
BRAVE_URL = "https://api.search.brave.com/res/v1/web/search"

# Unquoted, a word such as !w makes DuckDuckGo send the query on to another site.
_BANG = re.compile(r"(?<!\S)!\w\S*")
_MAX_BYTES = 2 * 1024 * 1024
_TRY_ANOTHER = "Try later, or set WEB_SEARCH_PROVIDER to searxng or brave."


class Hit(TypedDict):
    title: str
    url: str
    snippet: str


def _duckduckgo(query: str) -> list[Hit]:
    from lxml import etree

    reply = _get(DUCKDUCKGO_URL, {"q": _BANG.sub(r"'\g<0>'", query)}, Reach.web())
    page: Any = etree.fromstring(b"<html>" + reply.body, etree.HTMLParser(encoding="utf-8"))
    # By its markup, not its words: a result may well be about CAPTCHAs.
    if reply.status == 202 or page.xpath("//*[@id='challenge-form' or contains(@class, 'anomaly-modal')]"):
        raise ToolFailed(f"DuckDuckGo asked for a CAPTCHA instead of searching. {_TRY_ANOTHER}")
    if reply.status != 200:
        raise http_call.failure(reply, "DuckDuckGo", _TRY_ANOTHER)
    link, snippet = f".//a[{_has('result__a')}]", f".//*[{_has('result__snippet')}]"
    hits = _hits(
        (
            each.xpath(f"string({link})"),
            _unwrapped(each.xpath(f"string({link}/@href)")),
            each.xpath(f"string({snippet})"),
        )
        for each in page.xpath(f"//*[{_has('result')} and not({_has('result--ad')})]")
    )
    if not hits and not page.xpath("//*[contains(@class, 'no-result')]"):
        raise ToolFailed(f"DuckDuckGo's answer is not a page of results. {_TRY_ANOTHER}")
    return hits


def _has(name: str) -> str:
    return f"contains(concat(' ', normalize-space(@class), ' '), ' {name} ')"


def _unwrapped(link: str) -> str:
    """DuckDuckGo's links go through its own redirect."""
    path, _, query = link.partition("?")
    return parse_qs(query).get("uddg", [""])[0] if path.endswith("duckduckgo.com/l/") or path == "/l/" else link


def _searxng(query: str) -> list[Hit]:
    base = str(config().web_search_url).removesuffix("/search")
    reply = _get(f"{base}/search", {"q": query, "format": "json"}, Reach.pinned(base))
    if reply.status == 403:
        raise http_call.failure(reply, "SearXNG", "add json to search.formats in its settings.yml.")
    match _json(reply, "SearXNG"):
        case {"results": [], "unresponsive_engines": [_, *_] as engines}:
            raise ToolFault(f"SearXNG found nothing, and these engines failed: {orjson.dumps(engines).decode():.300}")
        case {"results": list(rows)}:
            return _hits((row.get("title"), row.get("url"), row.get("content")) for row in rows if type(row) is dict)
    raise ToolFailed("SearXNG's answer holds no results. Check WEB_SEARCH_URL.")


def _brave(query: str) -> list[Hit]:
    key = config().web_search_key
    headers = {"Accept": "application/json", "X-Subscription-Token": key.get_secret_value() if key else ""}
    reply = _get(BRAVE_URL, {"q": query}, Reach.web(), headers)
    if reply.status in (401, 403, 422):
        raise http_call.failure(reply, "Brave", "check WEB_SEARCH_KEY, and that the query has at most 50 words.")
    match _json(reply, "Brave"):
        case {"web": {"results": list(rows)}}:
            return _hits(
                (_plain(row.get("title")), row.get("url"), _plain(row.get("description")))
                for row in rows
                if type(row) is dict
            )
        case {"type": "search"}:
            return []
    raise ToolFailed("Brave's answer holds no results.")


def _plain(markup: object) -> str:
    return readable(str(markup or "")[:10_000])[1]


def _get(url: str, query: dict[str, str], reach: Reach, headers: dict[str, str] | None = None) -> Reply:
    return http_call.send("GET", f"{url}?{urlencode(query)}", reach=reach, max_bytes=_MAX_BYTES, headers=headers)


def _json(reply: Reply, who: str) -> object:
    if reply.status != 200:
        raise http_call.failure(reply, who)
    try:
        return orjson.loads(reply.body)
    except orjson.JSONDecodeError:
        raise ToolFailed(f"{who}'s answer is not JSON.") from None


def _hits(rows: Iterable[tuple[object, object, object]]) -> list[Hit]:
    """Each address once, and only those that are safe for a client to show as a link."""
    hits: dict[str, Hit] = {}
    for title, url, snippet in rows:
        if isinstance(url, str) and url.startswith(("http://", "https://")):
            hits.setdefault(url, Hit(title=_line(title), url=str(url), snippet=_line(snippet)))
    return list(hits.values())


def _line(text: object) -> str:
    return " ".join(str(text or "").split())


PROVIDERS: dict[str, Callable[[str], list[Hit]]] = {"duckduckgo": _duckduckgo, "searxng": _searxng, "brave": _brave}
