"""Searching documents."""

from chalicelib.abilities.knowledge import store
from chalicelib.abilities.knowledge.lightrag import searching as lightrag
from chalicelib.abilities.knowledge.lightrag.server import Failure
from chalicelib.abilities.knowledge.schemas import Hit, Hits
from chalicelib.abilities.knowledge.store import PASSAGES, SHOWN
from chalicelib.abilities.search.corpus import Question
from chalicelib.abilities.search.schemas import Search
from chalicelib.core.caller import Caller
from chalicelib.core.config import config
from chalicelib.core.wire import Document
from chalicelib.system.installation import store as state
from chalicelib.system.installation.store import Snapshot
from chalicelib.system.models import embeddings

_RECALLED = 4


def search(caller: Caller, asked: Search, *, in_turn: bool = False) -> Hits:
    snapshot = state.snapshot(caller.team)
    if not has_any(caller, snapshot):
        return {"items": [], "count": 0}
    question = Question(asked.query, embeddings.try_embed_now(snapshot.installation, asked.query))
    items = _hits(caller, _find(caller, snapshot, question, asked.limit, asked.min_score, in_turn=in_turn))
    return {"items": items, "count": len(items)}


def has_any(caller: Caller, snapshot: Snapshot) -> bool:
    return caller.knowledge_grants != [] and not PASSAGES.is_empty(caller, snapshot, SHOWN)


def recall(caller: Caller, snapshot: Snapshot, question: Question) -> list[Hit]:
    bar = question.bar(config().knowledge_recall_min_score)
    return _hits(caller, _find(caller, snapshot, question, _RECALLED, bar, in_turn=True))


def _find(
    caller: Caller, snapshot: Snapshot, question: Question, limit: int, bar: float, *, in_turn: bool
) -> lightrag.Found:
    """A turn makes do with Fiko's own index when the team's LightRAG server fails. Anything else is told."""
    link = lightrag.link_for(caller, snapshot, question)
    if link and not (in_turn and lightrag.is_resting(link)):
        try:
            return lightrag.search(link, caller, snapshot, question, limit, bar, in_turn=in_turn)
        except Failure:
            if not in_turn:
                raise
    return PASSAGES.search(caller, snapshot, SHOWN, question, limit=limit, min_score=bar, among=caller.knowledge_grants)


def _hits(caller: Caller, found: list[tuple[Document, float]]) -> list[Hit]:
    titles = store.titles(caller, [passage for passage, _ in found]) if found else []
    return [
        Hit(
            documentId=each["documentId"],
            title=title,
            text=each["text"],
            score=score,
            page=each["page"],
        )
        for (each, score), title in zip(found, titles, strict=True)
        if title is not None
    ]
