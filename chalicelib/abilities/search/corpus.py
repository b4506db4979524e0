"""A collection whose records can be searched.

Each record has a `search` field: the text to embed, its terms, its vector with the model that made it, and `doneFor`,
the model for which it needs no more work. Its `rev` changes whenever any of that does. A process keeps an index of each
scope.
"""

from functools import partial
from typing import TYPE_CHECKING, Literal, NamedTuple

from pymongo import IndexModel

from chalicelib.abilities.search.schemas import Search
from chalicelib.adapters.mongo import Collection, Owner
from chalicelib.core.caches import StampedCache
from chalicelib.core.caller import Caller
from chalicelib.core.ids import new_id
from chalicelib.core.terms import terms_of
from chalicelib.core.wire import Document
from chalicelib.system import events
from chalicelib.system.installation import store as state
from chalicelib.system.installation.store import Snapshot
from chalicelib.system.models import embeddings
from chalicelib.system.ownership import DataAdopted

if TYPE_CHECKING:
    from chalicelib.abilities.search.loading import Loaded

Mode = Literal["hybrid", "semantic", "keyword"]

CORPORA: dict[str, "Corpus"] = {}
WITHOUT_SEARCH = {"search": 0}


class Question(NamedTuple):
    text: str
    vector: bytes | None

    def bar(self, usual: float) -> float:
        """The score from which a hit is relevant. Keywords alone score lower."""
        return usual if self.vector else min(usual, 0.35)


# About 400 MB at 768 dimensions, for a server with many large teams.
_loaded: "StampedCache[Loaded]" = StampedCache(100_000, lambda loaded: len(loaded.ids) + 10)


class Corpus:
    def __init__(self, name: str, owner: Owner, *indexes: IndexModel, group_by: str | None = None) -> None:
        self.name, self._group_by = name, group_by
        self.scope_fields = ["teamId", "userId"] if owner is Owner.PERSON else ["teamId"]
        scope = [(field, 1) for field in self.scope_fields]
        self.collection = Collection(
            name,
            owner,
            *indexes,
            IndexModel([*scope, ("shelf", 1), ("_id", 1), ("rev", 1)]),
            IndexModel([("search.doneFor", 1), *scope]),
        )
        CORPORA[name] = self

    def scope(self, caller: Caller) -> Document:
        return caller.own if self.collection.owner is Owner.PERSON else caller.team

    @staticmethod
    def searchable(
        text: str, vector: bytes | None = None, model: str | None = None, words: str | None = None
    ) -> Document:
        """The fields to store. `words` is what keywords match, if that is more than the text."""
        made_by = model if vector else None
        search = {
            "text": text,
            "terms": terms_of(words or text),
            "vector": vector,
            "model": made_by,
            "doneFor": made_by or "",
        }
        return {"rev": new_id("rev"), "search": search}

    def embedded(self, text: str, installation: Document) -> Document:
        """As `searchable`, with a vector if one can be had now. Without one, call `upkeep.request` after storing."""
        return self.searchable(
            text, embeddings.try_embed_now(installation, text), embeddings.model_in_use(installation)
        )

    def is_empty(self, caller: Caller, snapshot: Snapshot, shelf: str) -> bool:
        loaded = self._load(caller, snapshot, shelf)
        return loaded is None or not loaded.ids

    def find(self, caller: Caller, shelf: str, asked: Search) -> list[tuple[Document, float]]:
        """A hybrid search by itself, outside a turn."""
        snapshot = state.snapshot(self.scope(caller))
        if self.is_empty(caller, snapshot, shelf):
            return []
        question = Question(asked.query, embeddings.try_embed_now(snapshot.installation, asked.query))
        return self.search(caller, snapshot, shelf, question, limit=asked.limit, min_score=asked.min_score)

    def search(
        self,
        caller: Caller,
        snapshot: Snapshot,
        shelf: str,
        question: Question,
        *,
        mode: Mode = "hybrid",
        limit: int,
        min_score: float = 0,
        among: list[str] | None = None,
    ) -> list[tuple[Document, float]]:
        """The best records with their scores. Only those whose `shelf` field is the given one take part.

        `among` narrows that to the records and groups that have those ids.
        """
        loaded = self._load(caller, snapshot, shelf)
        if loaded is None:
            return []
        allowed = set(among or ())
        known_as = enumerate(zip(loaded.ids, loaded.groups, strict=True))
        positions = None if among is None else [at for at, names in known_as if not allowed.isdisjoint(names)]
        hits = loaded.index.search(*question, mode=mode, limit=limit, min_score=min_score, among=positions)
        scores = {loaded.ids[position]: round(score, 4) for position, score in hits}
        # Read afresh, so that nothing deleted can come out of a cache.
        wanted = {"_id": {"$in": list(scores)}}
        found = {each["_id"]: each for each in self.collection.table.find(wanted, WITHOUT_SEARCH)} if scores else {}
        mine = self.scope(caller) | {"shelf": shelf}
        return [(found[key], score) for key, score in scores.items() if mine.items() <= found.get(key, {}).items()]

    def _load(self, caller: Caller, snapshot: Snapshot, shelf: str) -> "Loaded | None":
        scope, model = self.scope(caller), embeddings.model_in_use(snapshot.installation)
        stamp = snapshot.stamp(scope, self.name)
        if stamp is None:
            return None
        from chalicelib.abilities.search.loading import refresh

        load = partial(refresh, self.collection.table, scope | {"shelf": shelf}, self._group_by, model)
        return _loaded.get((self.name, state.key_of(scope), shelf), (stamp, model), load)


@events.on(DataAdopted)
def _see_adopted_records(event: DataAdopted) -> None:
    for corpus in CORPORA.values():
        if corpus.collection.owner is Owner.PERSON:
            state.restamp(event.new_owner, corpus.name)
