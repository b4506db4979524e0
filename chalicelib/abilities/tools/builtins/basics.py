"""Echo, the clock, and counting text."""

import math
import re
from functools import cache
from typing import Annotated
from zoneinfo import ZoneInfo, available_timezones

from pydantic import Field
from typing_extensions import TypedDict

from chalicelib.abilities.tools.builtin import builtin
from chalicelib.abilities.tools.call import ToolFailed
from chalicelib.core import clock, sentences
from chalicelib.core.folding import fold

_WORDS_A_MINUTE = 200

_PARAGRAPH_END = re.compile(r"\n[ \t]*\n")
_LETTER = re.compile(r"[^\W_]")


class Echo(TypedDict):
    message: str


class Now(TypedDict):
    time: str
    date: str
    weekday: str
    timezone: str
    unix: int


class TextStats(TypedDict):
    characters: int
    words: int
    sentences: int
    paragraphs: int
    lines: int
    readingSeconds: int


@builtin("fiko.echo", "Echo")
def echo(message: str) -> Echo:
    """Return the message unchanged."""
    return {"message": message}


@cache
def _zones() -> dict[str, str]:
    """By full name, and by city unless two zones of that name tell different times."""
    names = available_timezones()
    cities: dict[str, list[str]] = {}
    for name in names:
        if name.count("/") and not name.startswith("Etc/"):
            cities.setdefault(fold(name.rpartition("/")[2]), []).append(name)
    return {city: min(found) for city, found in cities.items() if _agree(found)} | {fold(name): name for name in names}


def _agree(names: list[str]) -> bool:
    return len(names) == 1 or len({clock.now().astimezone(ZoneInfo(name)).utcoffset() for name in names}) == 1


@builtin("fiko.now", "Current time")
def now(timezone: Annotated[str, Field(max_length=100)] = "") -> Now:
    """Get the current date and time, optionally in a zone like Europe/Paris."""
    name = _zones().get(fold(timezone).replace(" ", "_")) if timezone else ""
    if name is None:
        raise ToolFailed(f"Unknown timezone {timezone!r}. Use an IANA name, such as Europe/Istanbul or UTC.")
    moment = clock.now().astimezone(ZoneInfo(name) if name else None)
    return {
        "time": moment.isoformat(timespec="seconds"),
        "date": moment.date().isoformat(),
        "weekday": f"{moment:%A}",
        "timezone": name or f"{moment:%Z}",
        "unix": int(moment.timestamp()),
    }


def _worded(pieces: list[str]) -> int:
    return sum(1 for piece in pieces if _LETTER.search(piece))


@builtin("text.stats", "Text statistics", ui="form")
def text_stats(text: str) -> TextStats:
    """Count a text's characters, words, sentences and reading time."""
    words, lines = _worded(text.split()), text.splitlines()
    paragraphs = _PARAGRAPH_END.split("\n".join(lines))
    return {
        "characters": len(text),
        "words": words,
        "sentences": sum(_worded(sentences.split(paragraph)) for paragraph in paragraphs),
        "paragraphs": _worded(paragraphs),
        "lines": len(lines),
        "readingSeconds": math.ceil(words * 60 / _WORDS_A_MINUTE),
    }
