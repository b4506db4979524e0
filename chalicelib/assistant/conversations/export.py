"""A conversation as a file to keep, in as many parts as it takes."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeVar
from urllib.parse import quote

import orjson

from chalicelib.assistant.conversations import schemas, store
from chalicelib.assistant.conversations import service as conversations
from chalicelib.assistant.conversations.schemas import ExportPart, ExportQuery, Message
from chalicelib.core.caller import Caller
from chalicelib.core.folding import fold
from chalicelib.core.markdown.parsing import parse
from chalicelib.core.paging import fitting

T = TypeVar("T")

_NAME_CHARS = 60
_NOT_IN_NAMES = re.compile(r"""[\s\\/:*?"'<>|%;.]+""")
_MARKUP = re.compile(r"[\\`*_\[\]<>#&~|]")
_FENCE = re.compile(rb"`{3,}|~{3,}")


class Download(NamedTuple):
    body: str | ExportPart
    headers: dict[str, str]


def part(caller: Caller, conversation_id: str, query: ExportQuery) -> Download:
    conversation = conversations.get(caller, conversation_id)
    title = conversation["title"]
    if query.format == "json":
        messages, more = _next(caller, conversation_id, query.cursor, lambda message: message)
        return Download({"conversation": conversation, "messages": messages}, _saved_as(title, "json") | more)
    sections, more = _next(caller, conversation_id, query.cursor, _section)
    heading = "" if query.cursor else f"# {_line(title)}\n"
    headers = {"Content-Type": "text/markdown; charset=utf-8"} | _saved_as(title, "md") | more
    return Download(heading + "".join(sections), headers)


def _next(
    caller: Caller, conversation_id: str, cursor: str | None, write: Callable[[Message], T]
) -> tuple[list[T], dict[str, str]]:
    """What fits in one reply, and the header that leads to the rest."""
    places: list[int] = []

    def written() -> Iterator[T]:
        for stored in store.messages_after(caller, conversation_id, schemas.seq_of(cursor) if cursor else -1):
            places.append(stored["seq"])
            yield write(conversations.message_view(stored, conversation_id))

    kept = fitting(written())
    return kept, {"X-Next-Cursor": schemas.cursor_at(places[len(kept) - 1])} if len(places) > len(kept) else {}


def _saved_as(title: str, extension: str) -> dict[str, str]:
    name = "".join(filter(str.isprintable, _NOT_IN_NAMES.sub("-", title)))[:_NAME_CHARS].strip("-") or "conversation"
    plain = "-".join(re.findall(r"[a-z0-9]+", fold(name)))[:_NAME_CHARS] or "conversation"
    names = f"filename=\"{plain}.{extension}\"; filename*=UTF-8''{quote(name, safe='')}.{extension}"
    return {"Content-Disposition": f"attachment; {names}"}


def _section(message: Message) -> str:
    return "".join(f"\n{block}\n" for block in _blocks(message) if block)


def _blocks(message: Message) -> Iterable[str]:
    status = message["status"] if message["status"] != "complete" else None
    facts = (f"{message['createdAt']:%Y-%m-%d %H:%M} UTC", message.get("model"), status)
    yield f"## {message['role'].title()}"
    yield f"*{_line(', '.join(filter(None, facts)))}*"
    for run in message.get("toolRuns", ()):
        yield f"**Tool:** {_line(run['name'])} ({run['status']}, {run['durationMs']} ms)"
        exchanged = {key: value for key, value in run.items() if key in ("input", "output", "error")}
        yield _fenced(orjson.dumps(exchanged, option=orjson.OPT_INDENT_2).decode(), "json")
    yield _closed(message["content"])
    if "error" in message:
        yield f"**Error:** {_line(message['error']['message'])}"
    for source in message.get("sources", ()):
        yield f"**Source:** {_line(source['title'])}" + (f", page {source['page']}" if source["page"] else "")
        yield f"> {_line(source['text'])}"


def _closed(text: str) -> str:
    """A code block or an HTML comment that is left open would swallow every later message."""
    if not any(opening in text for opening in ("```", "~~~", "<")):
        return text
    last = parse(f"{text}\n\n# next")[-1][0]
    if last.name == "Heading":
        return text
    fence = _FENCE.search(text.encode(), last.start) if last.name == "CodeBlock" else None
    return f"{text}\n{fence[0].decode()}" if fence else _fenced(text)


def _fenced(text: str, language: str = "") -> str:
    fence = max(re.findall("`{2,}", text), default="``") + "`"
    return f"{fence}{language}\n{text}\n{fence}"


def _line(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
