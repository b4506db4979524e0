"""Searching memories."""

from chalicelib.abilities.memory import service, store
from chalicelib.abilities.memory.schemas import Hit, Hits
from chalicelib.abilities.memory.store import MEMORIES
from chalicelib.abilities.search.corpus import Question
from chalicelib.abilities.search.schemas import Search
from chalicelib.core.caller import Caller
from chalicelib.core.config import config
from chalicelib.core.wire import Document
from chalicelib.system.installation import store as state
from chalicelib.system.installation.store import Snapshot
from chalicelib.system.models import embeddings

_RECALLED, _RIVALS = 5, 2
_RIVAL_COSINE = 0.45


def search(caller: Caller, asked: Search) -> Hits:
    service.require_enabled()
    found = MEMORIES.find(caller, store.shelf(caller), asked)
    return {"items": [Hit(**service.view(stored), score=score) for stored, score in found], "count": len(found)}


def has_any(caller: Caller, snapshot: Snapshot) -> bool:
    may_recall = config().memory_enabled and caller.origin != "visitor"
    return may_recall and not MEMORIES.is_empty(caller, snapshot, store.shelf(caller))


def recall(caller: Caller, snapshot: Snapshot, question: Question) -> list[Document]:
    bar = config().memory_recall_min_score
    found = MEMORIES.search(caller, snapshot, store.shelf(caller), question, limit=_RECALLED, min_score=bar)
    return [stored for stored, _ in found]


def note_use(memory_ids: list[str]) -> None:
    if memory_ids:
        store.note_use(memory_ids)


def rivals(caller: Caller, memory: Document) -> list[Document]:
    """Older memories that this one may have made untrue. Likeness only finds them; it decides nothing."""
    snapshot = state.snapshot(caller.own)
    is_current = memory["search"]["model"] == embeddings.model_in_use(snapshot.installation)
    question = Question(memory["content"], memory["search"]["vector"] if is_current else None)
    found = MEMORIES.search(
        caller,
        snapshot,
        store.shelf(caller),
        question,
        mode="semantic" if question.vector else "hybrid",
        limit=_RIVALS * 4,
        min_score=question.bar(_RIVAL_COSINE),
    )
    return [
        other
        for other, _ in found
        if other["updatedAt"] <= memory["createdAt"]
        and other["_id"] < memory["_id"]
        # The assistant never overwrites what the user wrote.
        and (memory["origin"] == "user" or other["origin"] == "auto")
        # The same words in another order, as in who owes whom, are what models get wrong most.
        and sorted(other["gist"].split()) != sorted(memory["gist"].split())
    ][:_RIVALS]
