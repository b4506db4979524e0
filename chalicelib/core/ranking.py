"""The hybrid ranking that skills, memories and knowledge share. It imports numpy, so import it lazily.

An entry's keyword score is the part of the query that it covers, with rare terms weighing more. Neither that nor a
cosine is scaled by the best hit, so a threshold means the same among any entries.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from chalicelib.core.terms import Term, asked_by

Mode = Literal["hybrid", "semantic", "keyword"]
_Scores = NDArray[np.float64]
_Positions = NDArray[np.intp]

_KEYWORD_WEIGHT = 0.5
# The first words in common say more than the last, and a long request is never covered whole.
_DIMINISHING = 0.75
# What a term is worth in a neighbouring passage: a subject is often named a sentence earlier.
_CONTEXT_WEIGHT = 2 / 3
# Rarity is judged as if among this many unrelated entries more, or a lone entry's every word would seem worthless.
_UNSEEN_ENTRIES = 10
# Lifts the blend, in the same order, so that a match by meaning alone passes 0.35 from a cosine of 0.44.
_LIFT = 1.75


class Entry(NamedTuple):
    terms: bytes
    # Little-endian float32, of unit length.
    vector: bytes | None
    # A passage's document. Give a document's passages together and in order.
    group: str | None = None


class Part:
    """Some entries, made ready for an index. It is immutable, so threads and indexes may share it."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self.size = len(entries)
        self._without_vectors = [entry._replace(vector=None) for entry in entries]
        # A term in the high half and a position in the low: one sort makes the inverted index.
        postings = np.frombuffer(b"".join([entry.terms for entry in entries]), "<u4").astype(np.uint64)
        postings <<= 32
        postings |= np.repeat(np.arange(self.size, dtype=np.uint32), [len(entry.terms) // 4 for entry in entries])
        postings.sort()
        self.postings = postings

        # Whether each entry continues the one before it.
        groups = [None, *(entry.group for entry in entries)]
        self.continues = np.array([this is not None and this == last for last, this in pairwise(groups)], np.bool_)

        by_length: defaultdict[int, dict[int, bytes]] = defaultdict(dict)
        for position, entry in enumerate(entries):
            if entry.vector:
                by_length[len(entry.vector)][position] = entry.vector
        self.vectors = {
            length: (np.fromiter(rows, np.intp), np.frombuffer(b"".join(rows.values()), "<f4").reshape(len(rows), -1))
            for length, rows in by_length.items()
        }

    def entries(self) -> list[Entry]:
        entries = self._without_vectors.copy()
        for positions, matrix in self.vectors.values():
            for position, row in zip(positions.tolist(), matrix, strict=True):
                entries[position] = Entry(entries[position].terms, row.tobytes(), entries[position].group)
        return entries


class Index:
    """Positions count through the parts in order. It scores the same however the groups are shared among them."""

    def __init__(self, *parts: Part) -> None:
        *starts, self._size = accumulate((part.size for part in parts), initial=0)
        self._parts = list(zip(starts, parts, strict=True))
        # There is one more, for past the end.
        self._continues = np.concatenate([*(part.continues for part in parts), [False]])
        self._has_context = bool(self._continues.any())

    def search(
        self,
        query: str,
        vector: bytes | None,
        *,
        mode: Mode = "hybrid",
        limit: int,
        min_score: float = 0,
        among: list[int] | None = None,
    ) -> list[tuple[int, float]]:
        """Positions and their scores, above 0 and at most 1, best first. Of equals, the earlier entry comes first."""
        terms = [] if mode == "semantic" else asked_by(query, literally=mode == "keyword")
        coverage, told = self._coverage(terms)
        scores = coverage * told
        for start, part in self._parts:
            if mode != "keyword" and vector and len(vector) in part.vectors:
                within, matrix = part.vectors[len(vector)]
                positions = within + start
                # Unlike a matrix product, this wakes no BLAS threads, which would go on spinning afterwards.
                cosines = np.vecdot(matrix, np.frombuffer(vector, "<f4")).clip(0, 1)
                scores[positions] = cosines if mode == "semantic" else _blend(cosines, coverage[positions])
        if among is not None:
            scores *= np.bincount(np.array(among, np.intp), minlength=self._size)
        return _best(scores, limit, min_score)

    def _coverage(self, terms: list[Term]) -> tuple[_Scores, NDArray[np.bool_]]:
        """How much of the query each entry covers, and whether a telling term is part of that."""
        told = np.zeros(self._size, np.bool_)
        if not terms or not self._size:
            return np.zeros(self._size), told
        codes, shares, telling = zip(*terms, strict=True)
        lowest = np.array(codes, np.uint64) << 32
        bounds = np.array([lowest, lowest | 0xFFFFFFFF])
        spans = [part.postings.searchsorted(bounds) for _, part in self._parts]
        in_parts = np.array([ends - starts for starts, ends in spans])
        counts = in_parts.sum(axis=0)
        weights = np.log((self._size + _UNSEEN_ENTRIES) / np.maximum(counts, 1)) * shares
        # A query of less than one word's worth, like "what is 2+2", is not answered by whatever holds a 2.
        weights = np.repeat(weights * (min(sum(shares), 1) / weights.sum()), counts)

        # By term, and within a term by position.
        ranges = zip(*(span.T.tolist() for span in spans), strict=True)
        found = np.concatenate(
            [part.postings[a:b] for each in ranges for (_, part), (a, b) in zip(self._parts, each, strict=True)]
        )
        if len(self._parts) > 1:
            found += np.repeat(
                np.tile(np.array([at for at, _ in self._parts], np.uint64), len(codes)), in_parts.T.ravel()
            )
        positions = found.astype(np.uint32).astype(np.intp)
        told[positions[np.repeat(telling, counts)]] = True
        coverage = self._sum(positions, weights)
        if self._has_context:
            coverage += _CONTEXT_WEIGHT * self._context(found, positions, weights)
        return coverage, told

    def _context(self, found: NDArray[np.uint64], positions: _Positions, weights: _Scores) -> _Scores:
        """The weight of the terms that each entry lacks, but the passage before or after it has."""
        # The distance to the term's next holder; to another term's it is vast.
        gaps = np.diff(found)
        forward, backward = self._continues[positions + 1], self._continues[positions]
        forward[:-1] &= gaps != 1
        # An entry between two holders is counted once.
        backward[1:] &= (gaps != 1) & ~((gaps == 2) & forward[:-1])
        to_next, to_last = self._sum(positions, weights * forward), self._sum(positions, weights * backward)
        return np.roll(to_next, 1) + np.roll(to_last, -1)

    def _sum(self, positions: _Positions, weights: _Scores) -> _Scores:
        return np.bincount(positions, weights, self._size).astype(np.float64, copy=False)


def _blend(cosines: _Scores, coverage: _Scores) -> _Scores:
    blend = (1 - _KEYWORD_WEIGHT) * cosines + _KEYWORD_WEIGHT * coverage**_DIMINISHING
    return 1 - np.maximum(1 - blend, 0) ** _LIFT


def _best(scores: _Scores, limit: int, min_score: float) -> list[tuple[int, float]]:
    # Rounding lets a whole match be exactly 1.
    scores = scores.round(6)
    passing = np.flatnonzero((scores > 0) & (scores >= min_score))
    if len(passing) > limit > 0:
        passing = passing[scores[passing] >= np.partition(scores[passing], -limit)[-limit]]
    best = passing[np.argsort(-scores[passing], kind="stable")[:limit]]
    return list(zip(best.tolist(), scores[best].tolist(), strict=True))
