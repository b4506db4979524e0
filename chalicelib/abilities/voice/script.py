"""From a reply's Markdown, as it arrives, to the sentences to say."""

import re
from collections.abc import Iterator

from chalicelib.core import sentences
from chalicelib.core.markdown.parsing import Block, Growing, Token

# Engines refuse or crawl through long texts, and the listener waits for the first.
MAX_CHARS = 300

_UNSPOKEN = ("CodeBlock", "HtmlBlock", "Image")
_INLINE = ("Emphasis", "Strong", "Strikethrough", "Link", "TableCell", "Image")
# Addresses, and marks that are still open, which the parser takes for text. "2*3" and "2 * 3" are sums.
_NOT_WORDS = re.compile(
    r"\(?(?i:https?://|www\.)[!-~]*[0-9A-Za-z/)]|[`|]+|~~"
    r"|\*{2,}|(?<![\w)*])\*(?!\s)|(?<!\s)\*(?![\w(])|(?<!\w)_+|_+(?!\w)"
)
_BRACKETS = str.maketrans("[]", "  ")
# The parser takes "a<b and c>d" for a tag too.
_TAG = re.compile(r"</?\w+ ?/?>|<!--.*|.*=.*", re.DOTALL)
# Turkish and German write any ordinal with a dot, also before a capital.
_ORDINAL = re.compile(r"\W*\d+\.\s*|.*[çğıöşüÇĞİÖŞÜ].*\s\d{1,3}\.\s*", re.DOTALL)
_WORD = re.compile(r"[^\W_]")
_PAUSES = (re.compile(r".{100,}[,;:—，、；：]\s*", re.DOTALL), re.compile(r".+\s", re.DOTALL))

# Each character with the place in the source that follows it.
_Prose = tuple[str, list[int]]


class Script:
    """What was said is remembered as a place in the source, which holds when later text changes how a block reads."""

    def __init__(self) -> None:
        self.text = Growing()
        self._said = 0

    def take(self, *, is_whole: bool = False) -> list[str]:
        finished, growing = self.text.read(is_whole=is_whole)
        units = [unit for block in finished + growing for unit in _units(block, self._said)]
        taken = []
        for index, (text, places) in enumerate(units):
            # The last stays open unless what follows it cannot be said, as a code block cannot.
            is_open = bool(growing) and index == len(units) - 1 and _is_last(growing[-1], places[-1])
            at = 0
            # An image that is still being written reads as text.
            ready = (text + " " * self.text.ends_in_space).partition("![")[0] if is_open else text
            for end in _ends(ready, is_open):
                taken.append(" ".join(_NOT_WORDS.sub("", text[at:end]).translate(_BRACKETS).split()).lstrip(", "))
                at = end
                self._said = places[min(end, len(text)) - 1]
        return [sentence for sentence in taken if _WORD.search(sentence)]


def _is_last(block: Block, place: int) -> bool:
    if place <= block[0].start:
        return False
    later = (token for token in block if token.kind == "Start" and token.start >= place)
    return not any(token.name == "CodeBlock" for token in later)


def _units(block: Block, said: int) -> Iterator[_Prose]:
    """The unsaid text of each paragraph, heading, item and row."""
    pieces: list[str] = []
    places: list[int] = []
    hidden, first = 0, block[0]
    # A reply of "42." is a list to the parser.
    if (
        first.name == "List"
        and first.value is not None
        and first.start >= said
        and (first.value != 1 or len(block) == 4)
    ):
        yield str(first.value), [first.start + 1] * len(str(first.value))
    for token in block:
        if token.name in _UNSPOKEN:
            hidden += 1 if token.kind == "Start" else -1
        if token.kind in ("Start", "End") and token.name not in _INLINE and places:
            yield "".join(pieces), places
            pieces, places = [], []
        elif not hidden and token.end > said:
            for character, place in _characters(token):
                if place > said:
                    pieces.append(character)
                    places.append(place)


def _characters(token: Token) -> Iterator[tuple[str, int]]:
    if token.kind in ("Text", "Code") or (token.kind == "InlineHtml" and not _TAG.fullmatch(token.value)):
        place = token.start
        for character in token.value:
            place += len(character.encode())
            yield character, min(place, token.end)
    elif token.kind in ("SoftBreak", "HardBreak", "InlineHtml"):
        yield " ", token.end
    elif token.kind == "Start" and token.name == "TableCell":
        yield from ((character, token.start) for character in ", ")


def _ends(text: str, is_open: bool) -> Iterator[int]:
    at = 0
    for found in sentences.END.finditer(text):
        # A number that opens a sentence counts something. After any other, only the next word can tell.
        is_undecided = is_open and found.end() == len(text) and text[found.start() - 1 : found.start()].isdigit()
        if not (is_undecided or _ORDINAL.fullmatch(text, at, found.end())):
            yield from _pauses(text, at, found.end())
            yield (at := found.end())
    yield from _pauses(text, at, len(text))
    if not is_open and at < len(text):
        yield len(text)


def _pauses(text: str, at: int, end: int) -> Iterator[int]:
    while end - at > MAX_CHARS:
        found = filter(None, (pause.match(text, at, at + MAX_CHARS) for pause in _PAUSES))
        yield (at := next((pause.end() for pause in found), at + MAX_CHARS))
