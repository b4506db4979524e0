"""Cuts a document into passages short enough to embed well, and whole enough to read alone."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from chalicelib.core.sentences import CLOSERS, FULL_STOP, LOWER_CASE, OTHER_STOPS, WIDE_STOPS

# In characters. A token is seldom shorter than one, so the embedder's 512 tokens hold a passage in any script.
LONGEST = 500
_USUAL = 350
_SHORTEST = 100

_PARAGRAPH = re.compile(r"\n[^\S\n]*\n\s*")
# A small number before a dot is mostly an ordinal.
_SENTENCE = rf"(?:{FULL_STOP}(?<!\b\d\.)(?<!\b\d\d\.)|{OTHER_STOPS}){CLOSERS}"
# Best first. A line that goes on in lower case was only wrapped, as in a PDF.
_NO_LOWER_CASE = rf"(?![\s{LOWER_CASE}])"
_BREAKS = tuple(
    re.compile(pattern)
    for pattern in (
        rf"{_SENTENCE}[^\S\n]*\n\s*{_NO_LOWER_CASE}",
        rf"{_SENTENCE}\s+{_NO_LOWER_CASE}|{WIDE_STOPS}{CLOSERS}",
        r"\n",
        r"[.;:!?]\s|[；：]",
        r",\s|[，、]",
        r"\s",
    )
)
_TEXT = re.compile(r"\S")


class Passage(NamedTuple):
    text: str
    page: int


def split(pages: Sequence[str]) -> Iterator[Passage]:
    """Every character but the white space between passages is in exactly one. Pages count from 1."""
    for number, page in enumerate(pages, 1):
        text, end = page.rstrip(), 0
        while first := _TEXT.search(text, end):
            end = _end(text, first.start())
            yield Passage(text[first.start() : end].rstrip(), number)


def _end(text: str, start: int) -> int:
    low, high = start + _SHORTEST, start + LONGEST
    # A new paragraph is often a new subject, and two subjects in one vector blur each other.
    for gap in _PARAGRAPH.finditer(text, low, high):
        if not _introduces(text[start : gap.start()]):
            return gap.end()
    if len(text) <= high:
        return len(text)
    # Even shares of what is left of the paragraph, so that its last passage is no scrap.
    later = _PARAGRAPH.search(text, high - 1, high + LONGEST)
    stop = later.start() if later else len(text)
    aim = start + (stop - start) // math.ceil((stop - start) / _USUAL)
    high = min(high, stop - _SHORTEST)
    for pattern in _BREAKS:
        if ends := [found.end() for found in pattern.finditer(text, low, high + 1) if found.end() <= high]:
            return min(ends, key=lambda end: abs(end - aim))
    return aim


def _introduces(text: str) -> bool:
    """Whether it ends in a heading or a colon, which belongs with what follows."""
    *before, last = text.rstrip().rsplit("\n", 2)
    alone = not before or not before[-1].strip()
    return last.startswith("#") or last.endswith(":") or (alone and len(last) < 60 and last[-1].isalnum())
