"""A scope's records as an index in memory, kept in shards so that a change builds only its own again.

It imports numpy, so import it lazily.
"""

import itertools
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass

from chalicelib.adapters.mongo import Table
from chalicelib.core.ranking import Entry, Index, Part
from chalicelib.core.wire import Document

SHARD_RECORDS = 2048
_READ_AT_ONCE = 5000
# Their ids and revs must fit one MongoDB document.
_LISTED_AT_ONCE = 100_000


@dataclass(frozen=True)
class _Shard:
    ids: list[str]
    revs: list[str]
    groups: list[str]
    part: Part


@dataclass(frozen=True)
class Loaded:
    model: str | None
    shards: list[_Shard]
    ids: list[str]
    groups: list[str]
    index: Index


def refresh(table: Table, where: Document, group_by: str | None, model: str | None, stale: Loaded | None) -> Loaded:
    """Reads only the records whose `rev` it does not know."""
    old = stale.shards if stale and stale.model == model else []
    ids, revs = _listed(table, where)
    cuts = [0, *(bisect_left(ids, shard.ids[0]) for shard in old[1:]), len(ids)]
    shards: list[_Shard] = []
    for before, (start, end) in itertools.zip_longest(old, itertools.pairwise(cuts)):
        if before and before.revs == revs[start:end]:
            shards.append(before)
            continue
        known = dict(zip(before.revs, before.part.entries(), strict=True)) if before else {}
        listed = dict(zip(ids[start:end], revs[start:end], strict=True))
        held = {key: (rev, known[rev]) for key, rev in listed.items() if rev in known}
        held |= _read(table, [key for key in listed if key not in held], group_by, model)
        shards += _shards(held)
    return Loaded(
        model,
        shards,
        list(itertools.chain.from_iterable(shard.ids for shard in shards)),
        list(itertools.chain.from_iterable(shard.groups for shard in shards)),
        Index(*(shard.part for shard in shards)),
    )


def _listed(table: Table, where: Document) -> tuple[list[str], list[str]]:
    """As two arrays, which cost the driver a tenth of what a document for each record would."""
    ids: list[str] = []
    revs: list[str] = []
    both = {"$group": {"_id": None, "ids": {"$push": "$_id"}, "revs": {"$push": "$rev"}}}
    while True:
        rest = where | ({"_id": {"$gt": ids[-1]}} if ids else {})
        stages: list[Document] = [{"$match": rest}, {"$sort": {"_id": 1}}, {"$limit": _LISTED_AT_ONCE}, both]
        found: Document = next(table.aggregate(stages), {"ids": [], "revs": []})
        ids += found["ids"]
        revs += found["revs"]
        if len(found["ids"]) < _LISTED_AT_ONCE:
            return ids, revs


def _read(table: Table, ids: list[str], group_by: str | None, model: str | None) -> dict[str, tuple[str, Entry]]:
    fields = dict.fromkeys(filter(None, ("rev", "search.terms", "search.vector", "search.model", group_by)), 1)
    read = {}
    for at in range(0, len(ids), _READ_AT_ONCE):
        for record in table.find({"_id": {"$in": ids[at : at + _READ_AT_ONCE]}}, fields, batch_size=_READ_AT_ONCE):
            search = record["search"]
            vector = search["vector"] if search["model"] == model else None
            read[record["_id"]] = (record["rev"], Entry(search["terms"], vector, record.get(group_by or "")))
    return read


def _shards(held: dict[str, tuple[str, Entry]]) -> Iterator[_Shard]:
    """A document's passages stay in one, since each is scored with its neighbours."""
    ids: list[str] = []
    for _, group in itertools.groupby(sorted(held), lambda key: held[key][1].group or key):
        ids += group
        if len(ids) >= SHARD_RECORDS:
            yield _shard(ids, held)
            ids = []
    if ids:
        yield _shard(ids, held)


def _shard(ids: list[str], held: dict[str, tuple[str, Entry]]) -> _Shard:
    # Taken out, so that a first load never holds all the vectors twice.
    revs, entries = zip(*map(held.pop, ids), strict=True)
    groups = [entry.group or key for key, entry in zip(ids, entries, strict=True)]
    return _Shard(ids, list(revs), groups, Part(entries))
