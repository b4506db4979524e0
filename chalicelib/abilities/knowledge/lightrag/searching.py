"""LightRAG chooses what is found, but gives no scores. Fiko's ranking does, so that `minScore` means what it did."""

from chalicelib.abilities.knowledge.lightrag import store
from chalicelib.abilities.knowledge.lightrag.server import SHORTEST_QUESTION, Failure, Rejected, Server, Statement
from chalicelib.abilities.knowledge.store import PASSAGES, SHOWN, passage_id
from chalicelib.abilities.search.corpus import Question
from chalicelib.core import clock, leases
from chalicelib.core.caller import Caller
from chalicelib.core.terms import terms_of
from chalicelib.core.wire import Document
from chalicelib.system.installation.store import Snapshot
from chalicelib.system.models import embeddings

Found = list[tuple[Document, float]]

_SEARCH_SECONDS, _RECALL_SECONDS = 10, 2
# After a failure, turns do without the server for so long.
_REST_SECONDS = 30
_SCORED_STATEMENTS = 8
_EMBED_SECONDS = 1


def link_for(caller: Caller, snapshot: Snapshot, question: Question) -> Document | None:
    """None if Fiko's own index must answer. LightRAG cannot search within some documents: its graph mixes them all."""
    if caller.knowledge_grants is not None or len(question.text.strip()) < SHORTEST_QUESTION:
        return None
    return store.serving(caller.team, snapshot)


def is_resting(link: Document) -> bool:
    return bool(link["downAt"] and link["downAt"] > leases.cutoff(_REST_SECONDS))


def search(
    link: Document, caller: Caller, snapshot: Snapshot, question: Question, limit: int, bar: float, *, in_turn: bool
) -> Found:
    try:
        findings = Server(link, seconds=_RECALL_SECONDS if in_turn else _SEARCH_SECONDS).find(question.text, limit)
    except Rejected:
        raise  # It is this one question that the server will not take.
    except Failure as error:
        store.note(link, {"downAt": clock.now(), "dueAt": clock.now(), "error": str(error)})
        raise
    if link["downAt"]:
        store.note(link, {"downAt": None})
    # Only ids are taken from the server, so what Fiko has deleted cannot come back from it.
    ids = [passage_id(*each) for each in findings.passages]
    chosen = store.shown(caller.team, ids)
    # LightRAG also finds nothing when it has lost its data, or its embedder.
    among = [*chosen, *store.without_copy(caller.team)] if chosen else None
    found = PASSAGES.search(caller, snapshot, SHOWN, question, limit=limit, min_score=bar, among=among)
    if bar == 0:
        scored = {passage["_id"] for passage, _ in found}
        found += [(chosen[key], 0.0) for key in ids if key in chosen and key not in scored]
    if link.get("cleanFor") == store.stamp(caller.team, snapshot):
        # The documents' own words keep at least half of the places.
        found += _scored(caller, snapshot, question, findings.statements, limit // 2, bar)
    return sorted(found, key=lambda each: -each[1])[:limit]


def _scored(
    caller: Caller, snapshot: Snapshot, question: Question, statements: list[Statement], limit: int, bar: float
) -> Found:
    from chalicelib.core.ranking import Entry, Index, Part

    if not (statements and limit):
        return []
    living = store.living(caller.team, {edition for each in statements for edition in each.editions})
    kept = [each for each in statements if living.keys() >= set(each.editions)][: max(limit, _SCORED_STATEMENTS)]
    if not kept:
        return []
    texts = [each.text for each in kept]
    vectors = embeddings.try_embed_few(snapshot.installation, texts, _EMBED_SECONDS) if question.vector else None
    index = Index(
        Part([Entry(terms_of(text), vectors[at] if vectors else None, None) for at, text in enumerate(texts)])
    )
    hits = index.search(question.text, question.vector if vectors else None, mode="hybrid", limit=limit, min_score=bar)
    editions = [each.editions[0] for each in kept]
    return [
        (
            {"documentId": living[editions[at]], "edition": editions[at], "text": texts[at], "page": None},
            round(score, 4),
        )
        for at, score in hits
    ]
