"""Finds conversations by plain text in their titles and messages.

Messages are scanned, in the `folded` form that each is stored with. An index that found parts of words would cost every
turn hundreds of keys. The scan goes from the last used conversation back, and stops once the page is full.
"""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import islice

from chalicelib.assistant.conversations import service as conversations
from chalicelib.assistant.conversations import store
from chalicelib.assistant.conversations.schemas import Conversation, ConversationsQuery
from chalicelib.core.caller import Caller
from chalicelib.core.folding import fold
from chalicelib.core.paging import Page, page

_CONVERSATIONS_AT_ONCE = 500
_CHARS_AT_ONCE = 1000
_CHARS_BEFORE, _CHARS_AFTER = 40, 100


def find(caller: Caller, query: ConversationsQuery) -> Page[Conversation]:
    if not query.q:
        return conversations.newest(caller, query)
    hits = dict(islice(_hits(caller, query.q, query.limit), query.offset, query.offset + query.limit))
    found = {key: conversations.view(stored) for key, stored in store.summaries(caller, list(hits)).items()}
    for message in store.contents(caller, list(filter(None, hits.values()))):
        if item := found.get(message["conversationId"]):
            item["match"] = {"messageId": message["_id"], "snippet": snippet(message["content"], query.q)}
    return page((found[key] for key in hits if key in found), query)


def _hits(caller: Caller, wanted: str, at_once: int) -> Iterator[tuple[str, str | None]]:
    """Each conversation's id, with that of its message if one matches."""
    titles = store.titles(caller, _CONVERSATIONS_AT_ONCE)
    while batch := list(islice(titles, at_once)):
        # A common word fills a page from the first few.
        at_once = min(2 * at_once, _CONVERSATIONS_AT_ONCE)
        messages = store.newest_containing(caller, [each["_id"] for each in batch], wanted)
        for each in batch:
            if each["_id"] in messages or wanted in fold(each["title"] or ""):
                yield each["_id"], messages.get(each["_id"])


def snippet(content: str, wanted: str) -> str:
    """The first match as it was written, with what is around it, on one line."""
    text = " ".join(content.split())
    end = _end_of_match(text, wanted)
    first, last = max(0, end - len(wanted) - _CHARS_BEFORE), end + _CHARS_AFTER
    return f"{'…' if first else ''}{text[first:last].strip()}{'…' if last < len(text) else ''}"


def _end_of_match(text: str, wanted: str) -> int:
    """Folding changes lengths, so a place in the folded text says nothing about the text itself."""
    for at in range(0, len(text), _CHARS_AT_ONCE):
        # Parts overlap by a match whose every letter is written with separate accents.
        part = text[at : at + _CHARS_AT_ONCE + 4 * len(wanted)]
        if wanted in fold(part):
            break
    else:
        return 0
    return at + bisect_left(range(len(part)), True, key=lambda size: wanted in fold(part[:size]))
