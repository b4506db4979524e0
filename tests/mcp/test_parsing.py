import re
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st
from mcp.shared.inbound import decode_header_value, encode_header_value

from chalicelib.abilities.connectors import vetting
from chalicelib.abilities.connectors.event_stream import EventStream
from chalicelib.core import mcp_wire

LINES = st.lists(st.text("ab :{é\u2028", min_size=1).map(lambda text: f"x{text}"), min_size=1, max_size=3)
KEYS = st.sampled_from(["type", "properties", "items", "$ref", "$defs", "$id", "anyOf", "pattern", "required", "a"])
LEAVES = st.sampled_from(["object", "#", "#/a", "#/items/0", "#x", "(", 1, True, None])
JSON = st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3))


@given(st.lists(LINES, max_size=4), st.sampled_from(["\n", "\r", "\r\n"]), st.sets(st.integers(1, 200)))
def test_events_are_the_same_wherever_the_stream_is_cut(sent, ending, cuts):
    text = "".join(f": note{ending}" + "".join(f"data: {line}{ending}" for line in lines) + ending for lines in sent)
    data, stream = text.encode(), EventStream()
    pieces = [data[start:end] for start, end in pairwise([0, *sorted(cuts), None])]
    assert [event.decode() for piece in pieces for event in stream.feed(piece)] == ["\n".join(each) for each in sent]


@given(st.text() | st.text().map("=?base64?{}?=".format))
def test_header_values_agree_with_the_sdk(text):
    assert decode_header_value(mcp_wire.to_header(text)) == mcp_wire.from_header(encode_header_value(text)) == text


@given(st.lists(st.fixed_dictionaries({"name": st.text("aA_-ç查", max_size=60), "inputSchema": JSON}), max_size=4))
def test_any_list_gives_distinct_valid_names(listed):
    keys = [entry["key"] for entry in vetting.entries(listed, [])]
    assert len(set(keys)) == len(keys) and all(re.fullmatch(r"[a-z0-9_]{1,43}", key) for key in keys)
