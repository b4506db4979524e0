"""Finding files by name, and lines by what they say."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NotRequired

from typing_extensions import TypedDict

from chalicelib.abilities.tools.builtins.file_root import MAX_FILE_BYTES
from chalicelib.adapters.storage import Entry, Kind, Storage, StorageError
from chalicelib.core import pulse
from chalicelib.core.clipping import clipped
from chalicelib.core.decoding import decode
from chalicelib.core.folding import fold
from chalicelib.core.patterns import searcher

MAX_MATCHES = 200
MAX_SCANNED = 50_000
MAX_READ_BYTES = 64 * 1024 * 1024
_SHOWN = 300
_SYNTAX = frozenset(r"\.^$*+?()[]{}|")


class Match(TypedDict):
    path: str
    type: Kind
    line: NotRequired[int]
    text: NotRequired[str]


class Matches(TypedDict):
    items: list[Match]
    scanned: int
    truncated: bool
    note: NotRequired[str]


def _matcher(query: str, in_content: bool) -> Callable[[str], bool]:
    folded = fold(query)
    if in_content and not _SYNTAX.isdisjoint(query):
        # "12.50" is a pattern and plain words at once.
        pattern = searcher(query)
        return lambda text: pattern(text) or folded in fold(text)
    if "*" in query:
        glob = searcher(f"^{'.*'.join(map(re.escape, folded.split('*')))}$")
        return lambda name: glob(fold(name))
    return lambda text: folded in fold(text)


class Search:
    """One search. A query that is not a usable pattern raises `ValueError`."""

    def __init__(self, files: Storage, query: str, in_content: bool) -> None:
        self._files, self._in_content = files, in_content
        self._matches = _matcher(query, in_content)
        self._scanned = self._read = self._unread = 0

    def through(self, entries: Iterable[Entry]) -> Matches:
        found: list[Match] = []
        for entry in entries:
            if self._scanned >= MAX_SCANNED or self._read >= MAX_READ_BYTES:
                return self._answer(found, truncated=True)
            self._scanned += 1
            for match in self._lines(entry) if self._in_content else self._name(entry):
                if len(found) == MAX_MATCHES:
                    return self._answer(found, truncated=True)
                found.append(match)
        return self._answer(found, truncated=False)

    def _name(self, entry: Entry) -> Iterator[Match]:
        if self._matches(posixpath.basename(entry.key)):
            yield {"path": entry.key, "type": entry.kind}

    def _lines(self, entry: Entry) -> Iterator[Match]:
        if entry.kind != "file" or not entry.size:
            return
        try:
            data = self._files.read(entry.key, MAX_FILE_BYTES)
            self._read += len(data)
            text = decode(data)
        except (StorageError, ValueError):
            self._unread += 1
            return
        for number, line in enumerate(text.splitlines(), 1):
            if number % 64 == 1 or len(line) > _SHOWN:
                pulse.beat()
            if self._matches(line):
                yield {"path": entry.key, "type": "file", "line": number, "text": clipped(line, _SHOWN)}

    def _answer(self, found: list[Match], *, truncated: bool) -> Matches:
        answer = Matches(items=sorted(found, key=lambda each: each["path"]), scanned=self._scanned, truncated=truncated)
        notes = {
            f"Results were limited after {self._scanned} entries; narrow the query or the path.": truncated,
            f"Files skipped as too large, unreadable or not text: {self._unread}.": self._unread,
            "Only names were searched; set contentRegex to look inside files.": not (found or self._in_content),
        }
        if note := " ".join(text for text, applies in notes.items() if applies):
            answer["note"] = note
        return answer
