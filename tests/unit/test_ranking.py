import math
import random
import struct
import subprocess
import sys
from zlib import crc32

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chalicelib.abilities.search import loading
from chalicelib.core.folding import fold
from chalicelib.core.ranking import Entry, Index, Part
from chalicelib.core.terms import terms_of

RECALL = 0.35
seeded = settings(derandomize=True, deadline=None, database=None)


def vector(cosine):
    return struct.pack("<2f", cosine, math.sqrt(1 - cosine**2))


QUERY = vector(1)


def whole(entries):
    return Index(Part(entries))


def index(*texts):
    return whole([Entry(terms_of(text), None) for text in texts])


def scores(among, query, asked=None, **options):
    return dict(among.search(query, asked, **{"limit": 50} | options))


@pytest.mark.parametrize("spellings", [("İSTANBUL", "istanbul", "ıstanbul"), ("ışık", "ISIK"), ("Київ", "КИЇВ")])
def test_spellings_fold_alike(spellings):
    assert len({fold(text) for text in spellings}) == len({terms_of(text) for text in spellings}) == 1


def test_stored_terms_keep_their_format():
    codes = sorted(crc32(form) for form in (b"the ", b"garden ", b"gar", b"gard", b"garde", b"2041 "))
    assert terms_of("The gardens, 2041") == struct.pack("<6I", *codes)


def test_terms_need_no_numpy():
    code = "import sys, chalicelib.core.terms; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("Where do I live?", "I live in Ankara."),
        ("cats", "Has a cat."),
        ("kedi", "Kedimin adı Pamuk."),
        ("Львів брат", "Мій брат живе у Львові."),
        ("绿茶", "我喜欢喝绿茶。"),
        ("茶", "我喜欢喝绿茶。"),
        ("किताब", "यह किताब अच्छी है"),
        ("inv2041", "Invoice INV-2041 is unpaid."),
        ("weather", "get_weather_report"),
    ],
)
@pytest.mark.parametrize("others", [0, 2000])
def test_a_good_match_is_recalled_without_vectors(query, text, others):
    assert list(scores(index(text, *["Plays chess"] * others), query, min_score=RECALL)) == [0]


@pytest.mark.parametrize("query", ["hello", "what is it?", "bu ne?", "що це?", "what is 2+2", "translate", "", "?!"])
def test_nothing_is_recalled_when_nothing_is_relevant(query):
    among = index("Hello, it is what it is", "Bu ne güzel", "Це те, що треба", "Has 2 sons", "Likes travel")
    assert scores(among, query, min_score=RECALL) == {}


def test_keyword_mode_scores_the_part_of_the_query_found():
    among = index("the red kite", "the red car", "the kitchen", "The Who")
    found = scores(among, "the red kite", QUERY, mode="keyword")
    assert list(found) == [0, 1]
    assert found[0] == 1 > found[1]
    assert scores(among, "the who", mode="keyword")[3] == 1


def test_rare_words_and_exact_numbers_decide():
    assert next(iter(scores(index(*["report"] * 9, "zebra"), "zebra report"))) == 9
    assert list(scores(index("INV-20410", "INV-2041"), "INV-2041")) == [1, 0]


def test_modes_treat_missing_and_foreign_vectors():
    vectors = [vector(0.6), None, struct.pack("<3f", 1, 0, 0), vector(-0.5)]
    among = whole([Entry(terms_of("tea"), each) for each in vectors])
    assert scores(among, "tea", QUERY, mode="semantic") == {0: 0.6}
    assert scores(among, "tea", None, mode="semantic") == {}
    hybrid = scores(among, "tea", QUERY)
    assert hybrid[1] == hybrid[2] == 1 > hybrid[0] > hybrid[3] > RECALL


@pytest.mark.parametrize(("cosine", "recalled"), [(0.25, False), (0.5, True)])
def test_the_best_hit_is_not_scaled_up(cosine, recalled):
    among = whole([Entry(terms_of("tea"), vector(cosine))])
    assert bool(scores(among, "drink", QUERY, min_score=RECALL)) == recalled


def test_limit_keeps_the_earliest_of_equals():
    assert index("red", *["red tea"] * 9).search("red tea", None, limit=2) == [(1, 1), (2, 1)]
    assert index().search("tea", QUERY, limit=5) == Index().search("tea", QUERY, limit=5) == []


@seeded
@given(st.lists(st.tuples(st.booleans(), st.sampled_from([None, "a", "b"])), max_size=12))
def test_a_term_helps_only_its_neighbours_in_a_document_and_once(rows):
    among = whole([Entry(terms_of("tea" * holds), vector(0), group) for holds, group in rows])
    found = scores(among, "tea", QUERY)
    holders = {at for at, (holds, _) in enumerate(rows) if holds}
    near = {at for at, (_, group) in enumerate(rows) if group and (True, group) in rows[max(at - 1, 0) : at + 2]}
    assert set(found) == holders | near
    assert len({found[at] for at in near - holders}) <= 1
    assert scores(among, "tea", mode="keyword") == dict.fromkeys(holders, 1)


@seeded
@given(st.lists(st.text(), min_size=1, max_size=5))
def test_any_text_finds_itself(texts):
    found = scores(index(*texts), texts[0], mode="keyword")
    assert found.get(0) == (1 if terms_of(texts[0]) else None)
    assert all(0 < score <= 1 for score in found.values())


@pytest.mark.parametrize("seed", range(5))
def test_an_index_that_is_kept_up_scores_as_a_new_one(own_database, monkeypatch, seed):
    monkeypatch.setattr(loading, "SHARD_RECORDS", 4)
    monkeypatch.setattr(loading, "_LISTED_AT_ONCE", 7)
    chance, table, kept = random.Random(seed), own_database.passages, None
    for step in range(40):
        group = f"doc{chance.randrange(15):02}"
        table.delete_many({"group": group})
        for number in range(chance.randrange(4)):
            words = " ".join(chance.sample(["tea", "kettle", "cup", "pot", "leaf"], 2))
            search = {"terms": terms_of(words), "vector": chance.choice([None, vector(chance.random())]), "model": "m"}
            table.insert_one({"_id": f"{group} {number}", "rev": f"{step} {number}", "group": group, "search": search})
        before, kept = kept, loading.refresh(table, {}, "group", "m", kept)
        records = list(table.find(sort=[("_id", 1)]))
        anew = whole([Entry(each["search"]["terms"], each["search"]["vector"], each["group"]) for each in records])
        assert kept.ids == [each["_id"] for each in records]
        assert kept.index.search("tea kettle", QUERY, limit=50) == anew.search("tea kettle", QUERY, limit=50)
        assert not before or sum(shard not in kept.shards for shard in before.shards) <= 1
