"""Lasting facts from a user's message.

A memory is one of the user's own sentences, word for word. The model only says which kind each is, so it cannot make a
fact up, nor lose a "not".
"""

import re
from contextlib import suppress

from chalicelib.abilities.memory import service as memories
from chalicelib.abilities.memory import store as memory_records
from chalicelib.abilities.memory.schemas import LONGEST, NewMemory
from chalicelib.assistant.conversations.store import find_message
from chalicelib.assistant.prompt import aside
from chalicelib.assistant.prompt.setting import Setting
from chalicelib.core import sentences
from chalicelib.core.config import config
from chalicelib.core.errors import Conflict
from chalicelib.core.folding import fold
from chalicelib.core.wire import Document
from chalicelib.system.audit import service as audit

# A longer message is mostly pasted, and its "I" is somebody else.
_LONGEST_MESSAGE, _MOST_SENTENCES = 2000, 8
# Code, a quoted line, what follows "Translate this:", and a quotation of some length.
_NOT_THE_USERS = re.compile(
    r'```.*?(?:```|\Z)|^[^\S\n]*>[^\n]*|[^.!?\n]*:[^\S\n]*\n.*|"[^"]{25,}"|[“„][^“”„]{25,}[“”]|«[^»]{25,}»',
    re.DOTALL | re.MULTILINE,
)
_WRAPPED = re.compile(rf"\n(?=[{sentences.LOWER_CASE}])")
# A supposition, or a question that lacks its mark.
_NO_STATEMENT = re.compile(
    r"(?:if|suppose|imagine|assuming|eger|diyelim|якщо|если|when|how|what|whats|why|where|who|which|is|are|does"
    r"|(?:can|could|do|should|would|will) (?:i|you|we))\b"
)

_LASTING = ["personal fact", "preference", "work fact"]
_KINDS = ["command", "greeting", "thanks", "feeling", "small talk", *_LASTING]
# Examples first and the sentence last, so that the examples stay cached from one sentence to the next.
# The starter model is swayed by every word here, even the JSON key. After any change, run the slow tests.
_QUESTION = """\
Label sentences.
"Draw me a cat." is a command.
"Hello there!" is a greeting.
"I am bored now." is a feeling.
"It is cold outside." is small talk.
"I want a summary of this." is a command.
"My sister is a pilot." is a personal fact.
"I love jazz." is a preference.
"Our team uses Postgres." is a work fact.
Now label this one, in JSON: "{}\""""


def candidates(text: str) -> list[str]:
    """The sentences that could be facts. Most messages have none, and cost no call."""
    if not (config().memory_enabled and config().memory_auto_learn) or len(text) > _LONGEST_MESSAGE:
        return []
    found = []
    lines = _NOT_THE_USERS.sub("\n\n", _WRAPPED.sub(" ", text)).split("\n")
    for sentence in (" ".join(each.split()) for line in lines for each in sentences.split(line)):
        if sentence.rstrip("!").endswith(("?", "？")):
            # "I am vegetarian, what can I cook?" still says something.
            sentence = sentence.partition(", ")[0] if sentence.count(", ") == 1 else ""
        has_substance = len(sentence.split()) > 1 or (not sentence.isascii() and len(sentence) > 8)
        if has_substance and 8 <= len(sentence) <= LONGEST and not _NO_STATEMENT.match(fold(sentence)):
            found.append(sentence)
    return list(dict.fromkeys(found))[:_MOST_SENTENCES]


def learn(now: Setting, message: Document) -> None:
    forgotten = memory_records.forgotten_at(now.caller)
    if forgotten and message["createdAt"] <= forgotten:
        return
    facts = [
        each
        for each in candidates(message["content"])
        if aside.choose(now, _QUESTION.format(each), _KINDS, key="label") in _LASTING
    ]
    if facts and find_message(now.caller, message["_id"]) is None:
        return  # It was edited while the model read it.
    # Saved only now, so that giving way half through cannot bring back one that the user has deleted since.
    for fact in facts:
        with suppress(Conflict), audit.recording(now.caller, "memory.create", actor="agent"):
            memories.save(
                now.caller,
                NewMemory(content=fact),
                said_at=message["createdAt"],
                conversation_id=message["conversationId"],
            )
