"""Fills in vectors that are missing, or that another model made. Until then those records are found by keywords."""

import logging
import math
import time

from pymongo import UpdateOne

from chalicelib.abilities.search.corpus import CORPORA, Corpus
from chalicelib.abilities.search.schemas import Queued
from chalicelib.adapters.queues import Queue
from chalicelib.core import clock, leases, pulse, wire
from chalicelib.core.errors import ModelError
from chalicelib.core.ids import new_id
from chalicelib.core.wire import Document
from chalicelib.system.audit import service as audit
from chalicelib.system.installation import store as state
from chalicelib.system.models import embeddings

log = logging.getLogger("fiko")

REINDEX = Queue("reindex")

# A job then queues its own rest, so that one large team does not hold up the others.
_SLICE_SECONDS = 5
_RETRY_SECONDS = 20
_MAX_SKIPPED = 200


class ReindexJob(wire.Input):
    corpus: str
    scope: dict[str, str]


def request(corpus: Corpus, scope: Document) -> None:
    if embeddings.model_in_use(state.read()):
        _note(corpus, scope)
        REINDEX.send({"corpus": corpus.name, "scope": scope})


def reindex(corpus: Corpus, scope: Document, *, force: bool) -> Queued:
    """Queue the work. With `force` every vector is made again; the old ones serve meanwhile."""
    model = embeddings.require_model(state.read())
    if force:
        corpus.collection.durable.update_many(scope, {"$set": {"search.doneFor": ""}})
    counts = Queued(total=corpus.collection.table.count_documents(scope), queued=count_due(corpus, scope, model))
    audit.describe(meta=dict(counts))
    if counts["queued"]:
        request(corpus, scope)
    return counts


def count_due(corpus: Corpus, scope: Document, model: str) -> int:
    return corpus.collection.table.count_documents(_due(model) | scope)


def has_failed(corpus: Corpus, scope: Document) -> bool:
    """Whether the latest job gave up on what is still due."""
    return bool(_progress(corpus, scope).get("failed"))


def run(job: ReindexJob) -> None:
    corpus = CORPORA[job.corpus]
    if fill(corpus, job.scope, seconds=_SLICE_SECONDS):
        request(corpus, job.scope)


def fill(corpus: Corpus, scope: Document, *, only: Document | None = None, seconds: float = math.inf) -> bool:
    """True if the time ran out first. What the model fails on is left to the sweep."""
    installation = state.read()
    model = embeddings.model_in_use(installation)
    if model is None:
        return False
    filler, deadline = _Filler(corpus, scope | (only or {}), installation, model), time.monotonic() + seconds
    try:
        # While this shows life, the sweep sends no second job after the same records.
        _note(corpus, scope)
        with pulse.during(leases.renewing(lambda: _note(corpus, scope))):
            while filler.fill_a_batch():
                if time.monotonic() > deadline and not filler.skipped:
                    return True
    finally:
        # Records that are picked out are not shown yet, so no index has to change for them.
        if filler.filled and not only:
            state.restamp(scope, corpus.name)
    if filler.skipped:
        _note(corpus, scope, failed=True)
    return False


def _note(corpus: Corpus, scope: Document, *, failed: bool = False) -> None:
    state.note(scope, {f"upkeep.{corpus.name}": {"aliveAt": clock.now(), "failed": failed}})


def sweep() -> None:
    """For a change of model, a model that was down, or a job that was lost."""
    model = embeddings.model_in_use(state.read())
    for corpus in CORPORA.values() if model else ():
        by_scope = {"$group": {"_id": {field: f"${field}" for field in corpus.scope_fields}}}
        for found in corpus.collection.table.aggregate([{"$match": _due(model or "")}, by_scope]):
            alive = _progress(corpus, found["_id"]).get("aliveAt")
            if alive is None or alive < leases.cutoff(_RETRY_SECONDS):
                request(corpus, found["_id"])


class _Filler:
    def __init__(self, corpus: Corpus, scope: Document, installation: Document, model: str) -> None:
        self.filled = 0
        self.skipped: list[str] = []
        self._table, self._scope, self._installation, self._model = corpus.collection.table, scope, installation, model
        self._embedding = embeddings.InBackground(installation, state.key_of(scope))

    def fill_a_batch(self) -> bool:
        """False when there is no more to do, or the model keeps failing."""
        where = _due(self._model) | self._scope | ({"_id": {"$nin": self.skipped}} if self.skipped else {})
        records = list(self._table.find(where, {"rev": 1, "search.text": 1}, limit=self._embedding.room))
        if not records or self._fill(records):
            return bool(records)
        is_down = embeddings.try_embed_now(self._installation, "test") is None
        # One text that the model cannot take must not keep the others waiting for good.
        self.skipped += [record["_id"] for record in records if is_down or not self._fill([record])]
        return not is_down and len(self.skipped) < _MAX_SKIPPED

    def _fill(self, records: list[Document]) -> bool:
        try:
            vectors = self._embedding.embed([record["search"]["text"] for record in records])
        except ModelError as error:
            log.info("Embedding failed, and will be tried again: %s", error)
            return False
        made = {"search.model": self._model, "search.doneFor": self._model}
        self._table.bulk_write(
            [
                # By `rev`, so that a record that was edited meanwhile does not get the vector of its old text.
                UpdateOne(
                    {"_id": record["_id"], "rev": record["rev"]},
                    {"$set": made | {"search.vector": vector, "rev": new_id("rev")}},
                )
                for record, vector in zip(records, vectors, strict=True)
            ]
        )
        self.filled += len(records)
        return True


def _progress(corpus: Corpus, scope: Document) -> Document:
    progress: Document = state.snapshot(scope).of(scope).get("upkeep", {}).get(corpus.name, {})
    return progress


def _due(model: str) -> Document:
    return {"search.doneFor": {"$ne": model}}
