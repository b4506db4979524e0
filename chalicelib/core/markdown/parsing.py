"""The parser's events, grouped by block, for a text that is whole or still arriving."""

import time
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    import pyromark

# An open block is parsed again as it grows. Pausing by its size keeps that work, and what is sent of it, linear.
_BYTES_A_SECOND, _ALWAYS_BYTES = 40_000, 2000


class Token(NamedTuple):
    """`kind` is `Start` or `End` with a tag's name and value, or else a leaf, whose name is its kind."""

    kind: str
    name: str
    value: Any
    # Bytes of UTF-8 from the start of the whole text.
    start: int
    end: int


Block = list[Token]


@cache
def _parser() -> "pyromark.Markdown":
    from pyromark import Markdown, Options

    return Markdown(options=Options.ENABLE_TABLES | Options.ENABLE_STRIKETHROUGH | Options.ENABLE_TASKLISTS)


def _tagged(event: Any) -> tuple[str, Any]:
    return (event, None) if isinstance(event, str) else next(iter(event.items()))


def parse(text: str, offset: int = 0) -> list[Block]:
    blocks: list[Block] = []
    depth = 0
    for event, span in _parser().events_with_range(text):
        kind, value = _tagged(event)
        name, value = _tagged(value) if kind in ("Start", "End") else (kind, value)
        if depth == 0:
            blocks.append([])
        depth += (kind == "Start") - (kind == "End")
        blocks[-1].append(Token(kind, name, value, offset + span["start"], offset + span["end"]))
    return blocks


class Growing:
    """A text that arrives in pieces. A finished block is given once, and is never parsed again."""

    def __init__(self) -> None:
        self._rest, self._offset = bytearray(), 0
        self._is_read, self._due = True, 0.0

    def add(self, piece: str) -> None:
        self._rest += piece.encode()
        self._is_read = False

    @property
    def is_due(self) -> bool:
        return not self._is_read and time.monotonic() >= self._due

    @property
    def has_unread(self) -> bool:
        return not self._is_read

    @property
    def ends_in_space(self) -> bool:
        return self._rest[-1:].isspace()

    def read(self, *, is_whole: bool = False) -> tuple[list[Block], list[Block]]:
        """The blocks that have been finished since the last reading, and those that may still change."""
        blocks = parse(self._rest.decode(), self._offset)
        finished, cut = (len(blocks), len(self._rest)) if is_whole else self._finished(blocks)
        del self._rest[:cut]
        self._offset += cut
        self._is_read = True
        self._due = time.monotonic() + max(0, len(self._rest) - _ALWAYS_BYTES) / _BYTES_A_SECOND
        return blocks[:finished], blocks[finished:]

    def _finished(self, blocks: list[Block]) -> tuple[int, int]:
        """A block is finished once another has begun on a whole line: "#" may yet become "#tag"."""
        whole_lines = self._rest.rfind(b"\n")
        for index in range(len(blocks) - 1, 0, -1):
            if (start := blocks[index][0].start - self._offset) <= whole_lines:
                # From the start of its line, since indentation has a meaning.
                return index, max(self._rest.rfind(b"\n", 0, start), self._rest.rfind(b"\r", 0, start)) + 1
        return 0, 0
