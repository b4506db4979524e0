"""Fiko replaces some of jsonschema's keywords. They must judge alike, at a bounded cost."""

import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from chalicelib.abilities.tools import json_schema

VALUES = st.recursive(
    st.sampled_from([None, 1, 5, "x"]), lambda inner: st.dictionaries(st.sampled_from("ab"), inner), max_leaves=4
)
LEAVES = [True, False, {"type": "integer"}, {"minimum": 3}, {"required": ["a"]}, {"$ref": "#/$defs/text"}]
LEAVES += [{"$ref": "#named"}, {"properties": {"b": {"$ref": "#"}}}]
SCHEMAS = st.recursive(
    st.sampled_from(LEAVES),
    lambda inner: (
        st.dictionaries(st.sampled_from(["anyOf", "oneOf", "allOf"]), st.lists(inner, min_size=1, max_size=3))
        | st.fixed_dictionaries({"not": inner})
    ),
    max_leaves=8,
)


@given(SCHEMAS, VALUES)
def test_choices_and_references_judge_as_the_library_does(part, value):
    schema = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "$defs": {"text": {"$anchor": "named", "type": "string"}},
        "type": "object",
        "properties": {"a": part},
    }
    assert (not json_schema.problems(schema, {"a": value})) == Draft202012Validator(schema).is_valid({"a": value})


@pytest.mark.parametrize("keyword", ["anyOf", "oneOf", "allOf"])
@pytest.mark.parametrize("choice", [False, {"type": "null"}])
def test_many_choices_do_not_each_keep_a_copy_of_the_input(keyword, choice):
    text = "x" * 100_000
    tracemalloc.start()
    try:
        problems = json_schema.problems({"properties": {"a": {keyword: [choice] * 300}}}, {"a": text})
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert {each["field"] for each in problems} == {"a"}
    assert peak < 30 * len(text)
