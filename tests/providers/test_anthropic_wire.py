import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chalicelib.adapters.anthropic import body, calling, tools
from chalicelib.adapters.anthropic.stream import Reply
from chalicelib.adapters.llm import ChatModel, Request, Sink
from chalicelib.core.errors import FikoError, ModelFault, SetupError
from infra import settings as stage
from tests.aws.test_deploy import dot_env  # noqa: F401 (a fixture)
from tests.support import anthropic_rules as rules

TEXT = st.sampled_from(["", " \n", "words"])
ROUND = st.tuples(TEXT, st.lists(st.text(min_size=1, max_size=100), max_size=3))
VALUE = st.one_of(st.none(), st.integers(0, 2), st.sampled_from(["", "{", "x"]))
KINDS = ["text", "tool_use", "thinking", "text_delta", "input_json_delta", "signature_delta", "new"]
PART = st.fixed_dictionaries(
    {"type": st.sampled_from(KINDS)}, optional=dict.fromkeys(["text", "partial_json", "id", "name", "input"], VALUE)
)
EVENT = st.fixed_dictionaries(
    {"type": st.sampled_from(["content_block_start", "content_block_delta", "message_delta", "error", "new"])},
    optional={"index": st.just(0), "delta": PART, "content_block": PART},
)
STAGE = {"FIKO_API_KEY": "k" * 32, "MONGO_URI": "mongodb://db.invalid", "ANTHROPIC_API_KEY": "dummy"}


def tool(name, **properties):
    return {"function": {"name": name, "description": "", "parameters": {"properties": properties}}}


@given(st.lists(st.tuples(TEXT, st.lists(ROUND, max_size=3)), max_size=4), TEXT, st.booleans())
def test_any_history_makes_a_request_that_is_taken(exchanges, last, has_tools):
    messages = [{"role": "system", "content": last}]
    for question, rounds in exchanges:
        messages.append({"role": "user", "content": question})
        for said, names in rounds:
            made = [{"function": {"name": name, "arguments": {}}} for name in names]
            messages.append({"role": "assistant", "content": said, "tool_calls": made})
            messages += [{"role": "tool", "tool_name": name, "content": "1"} for name in names]
    messages.append({"role": "user", "content": last})
    sent = body.of(Request(ChatModel(rules.BUDGET, 8192), messages, [tool("a.b")] * has_tools))
    rules.check(sent)
    assert sent["messages"][-1]["content"][-1]["text"] in (last, "(empty)")


@given(st.lists(st.text("ab._-é", min_size=1, max_size=70), unique=True, max_size=6))
def test_names_come_back_as_they_were(names):
    sent = list(map(tools.wire_name, names))
    assert all(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name) for name in sent)
    assert [tools.own_name(name, list(map(tool, names))) for name in sent] == names


@given(st.lists(EVENT, max_size=6))
def test_any_stream_gives_its_text_or_an_explained_error(events):
    heard = []
    lines = [b"data: " + json.dumps(event).encode() for event in [*events, {"type": "message_stop"}]]
    try:
        done = Reply(Sink(heard.append), []).read(lines)
    except FikoError:
        return
    assert done.text == "".join(heard)


def test_a_property_that_the_api_would_refuse_is_described_in_words():
    schema = tools.described(tool("a.b", **{"$top": {"type": "integer"}, "q": {}}))["input_schema"]
    assert (list(schema["properties"]), "$top" in schema["description"]) == (["q"], True)


def test_retries_end():
    made = []

    def attempt():
        made.append(1)
        raise calling.Passing("Overloaded.", 0.001)

    with pytest.raises(ModelFault, match="Overloaded"):
        calling.retrying(attempt, 60)
    assert len(made) == 5


def test_a_stage_on_claude_needs_no_ollama(dot_env):  # noqa: F811
    dot_env(STAGE | {"LLM_PROVIDER": "anthropic"})
    assert stage.gather(is_emulated=False) == STAGE | {"LLM_PROVIDER": "anthropic", "OLLAMA_EMBED_MODEL": "none"}


def test_a_stage_with_embeddings_does(dot_env):  # noqa: F811
    dot_env(STAGE | {"LLM_PROVIDER": "anthropic", "OLLAMA_EMBED_MODEL": "vectors"})
    with pytest.raises(SetupError, match="needs OLLAMA_URL"):
        stage.gather(is_emulated=False)


def test_a_stage_on_ollama_is_not_given_the_key(dot_env):  # noqa: F811
    dot_env(STAGE | {"OLLAMA_URL": "http://ollama.invalid"})
    assert "ANTHROPIC_API_KEY" not in stage.gather(is_emulated=False)
