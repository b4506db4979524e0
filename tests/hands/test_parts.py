import json
import random
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chalicelib.abilities.hands import parts
from chalicelib.abilities.tools.call import ToolFailed
from chalicelib.core.errors import TooLarge
from local.hands.outline import PIECE_CHARACTERS, outline, piece
from local.hands.scratch import MAX_BYTES, Scratch


@settings(max_examples=50)
@given(st.integers(1, 200_000), st.integers())
def test_parts_fit_a_frame_and_join_in_any_order(size, seed):
    chance = random.Random(seed)
    message = chance.randbytes(size)
    split = parts.split("m" * 64, message)
    assert all(len(json.dumps({"type": parts.MESSAGE, "id": "x" * 64, "payload": each})) < 32_000 for each in split)
    chance.shuffle(split)
    assert parts.join(parts.Part(**each).model_dump() for each in split) == message


def test_the_largest_message_is_taken_and_a_larger_one_refused():
    assert parts.Part(**parts.split("m", bytes(parts.MAX_MESSAGE_BYTES))[-1]).number == 255
    with pytest.raises(TooLarge):
        parts.split("m", bytes(parts.MAX_MESSAGE_BYTES + 1))


@given(st.lists(st.integers(0, 9000), max_size=8))
def test_reading_on_gives_the_whole_text(lengths):
    text = "\n".join("é" * length for length in lengths)
    pieces = [piece(text, 0)]
    while "nextOffset" in pieces[-1]:
        pieces.append(piece(text, pieces[-1]["nextOffset"]))
    assert "".join(each["content"] for each in pieces) == text
    assert all(len(each["content"]) <= PIECE_CHARACTERS for each in pieces)


def test_an_offset_past_the_end_is_named():
    with pytest.raises(ToolFailed, match="only 3 characters"):
        piece("abc", 4)


def test_a_download_that_cannot_fit_is_refused_unread(tmp_path):
    with (large := tmp_path / "large").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    scratch = Scratch(tmp_path / "scratch")
    tracemalloc.start()
    with pytest.raises(ToolFailed, match=str(MAX_BYTES)):
        scratch.add_download("large.bin", large)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < MAX_BYTES / 10


def test_an_outline_keeps_the_words_and_only_the_refs_of_controls():
    snapshot = """- generic [active] [ref=e1]:
  - heading "Hours" [level=1] [ref=e2]
  - paragraph [ref=e3]: closed
  - link "More" [ref=e4] [cursor=pointer]:
    - /url: /more
  - generic [ref=e5] [cursor=pointer]: Menu
  - textbox "Name" [ref=e6]"""
    assert outline(snapshot).split("\n") == [
        'heading "Hours" [level=1]',
        "closed",
        'link "More" [ref=e4]:',
        "/url: /more",
        "generic [ref=e5]: Menu",
        'textbox "Name" [ref=e6]',
    ]
