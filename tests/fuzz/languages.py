"""Targets that read text: what people type, and what models and servers write."""

import json
from contextlib import suppress
from datetime import UTC, datetime
from urllib.parse import urlsplit

from hypothesis import strategies as st

from chalicelib.abilities.connectors.event_stream import EventStream
from chalicelib.abilities.knowledge import passages
from chalicelib.abilities.tools import http_masking
from chalicelib.abilities.tools.builtin import BUILTINS
from chalicelib.abilities.tools.builtins import calc
from chalicelib.abilities.tools.call import ToolFailed
from chalicelib.abilities.voice.script import MAX_CHARS, Script
from chalicelib.adapters.address_guard import BadUrl, Origin
from chalicelib.adapters.storage import StorageError, key_of
from chalicelib.adapters.think_tags import ThinkTags
from chalicelib.assistant.turns.calls_in_text import CallsInText
from chalicelib.core import durations, mailboxes, patterns, sentences, templating, terms, wire
from chalicelib.core.errors import Invalid
from chalicelib.core.markdown import tree
from chalicelib.workflows.graphs import cron
from chalicelib.workflows.nodes import flow
from chalicelib.workflows.nodes.kind import NodeFailed
from tests.fuzz.strategies import target, values, written_with

_NUMBERS = st.sampled_from(["0", "1", "2", "-1", ".5", "170", "8191", "(1/3)", "9" * 20, "pi", "x"])
_NUMBERS |= st.sampled_from(["1e308", "1e-308", "9e999", "1e-999"])
_SUMS = st.recursive(
    _NUMBERS,
    lambda inner: (
        st.builds("({}{}{})".format, inner, st.sampled_from("+-*/%^"), inner)
        | st.builds("{}({})".format, st.sampled_from(sorted(calc.FUNCTIONS)), st.lists(inner, max_size=3).map(";".join))
    ),
    max_leaves=8,
).map(lambda text: text.replace(";", " ,"))


@target(_SUMS | written_with("(", ")", *"+-*/%^,.e19 x×²", "**", "9^9^9", "1/7+", "sqrt(", ", ", longest=10_000))
def expression(text):
    with suppress(ToolFailed):
        assert json.loads(wire.dumps(calc.evaluate(text, {"x": 3})))["result"] is not None


_FRAMES = st.sampled_from(["{}", '{{"a": "{}"}}', "[{}]", "http://host.test/{}", "<a>{}</a>"])
_FILLING = written_with("{{v}}", "{{v.0}}", "{{", "}}", *'"\\:,/?#.[ \n', "..", "<![CDATA[", "]]>", longest=50_000)


@target(st.builds(str.format, _FRAMES, _FILLING), values)
def template(text, value):
    def filled(place):
        return templating.render(text, lambda name: templating.dig({"v": value}, name), place)

    for place in ("text", "form", "xml"):
        with suppress(templating.TemplateError):
            filled(place)
    with suppress(templating.TemplateError):
        assert "\n" not in filled("header")
    with suppress(templating.TemplateError):
        json.loads(filled("json"))
    with suppress(templating.TemplateError):
        url = filled("url")
        assert not text.startswith("http://host.test/") or urlsplit(url).netloc == "host.test"


_MARKS = ["*", "**", "_", "`", "```\n", "~~", "# ", "> ", "- ", "- [ ] ", "1. ", "[", "](", ")", "![", "<b>", "<!--"]
_MARKS += ["|", "|-|\n", "\n", "\n\n", "\r", "    ", "\\", "&#0;", "http://a.test/", "www.", "[a]: b\n", "[a]"]
_MARKS += ["Ünal. ", "a", "3. "]


@target(written_with(*_MARKS, longest=30_000))
def markdown(text):
    wire.dumps(tree.nodes(text))


@target(written_with(*_MARKS, longest=10_000), st.integers(1, 6))
def speech(text, pieces):
    script, size, said = Script(), len(text) // pieces + 1, []
    for at in range(0, len(text), size):
        script.text.add(text[at : at + size])
        said += script.take()
    assert all(0 < len(sentence) <= MAX_CHARS for sentence in said + script.take(is_whole=True))


_FIELD = st.just("*") | written_with(*"*/-,#L0129²", "31", "LW", "feb", "sun", "5L", longest=30)
_ZONES = st.sampled_from(["UTC", "Europe/Kyiv", "Australia/Lord_Howe", "Pacific/Apia", "Europe", "../UTC", ""])
_TIMES = st.datetimes(datetime(2000, 1, 1), datetime(2100, 1, 1), timezones=st.just(UTC))  # noqa: DTZ001


@target(st.lists(_FIELD, min_size=5, max_size=5).map(" ".join), _ZONES | st.text(max_size=64), _TIMES)
def schedule(line, zone, after):
    with suppress(Invalid):
        assert cron.next_time(line, zone, after) > after


@target(
    written_with("data:", "id:", "retry:", "event:", ":", " ", "\r", "\n", "{}", "9", longest=100_000), st.integers(1)
)
def event_stream(text, cut):
    data, stream = text.encode(), EventStream()
    cut %= len(data) + 1
    pieces = filter(None, (data[:cut], data[cut:]))
    assert [event for piece in pieces for event in stream.feed(piece)] == list(EventStream().feed(data))


@target(written_with(*"19.-+e x,", longest=100_000) | st.just("1" * 100_000 + "x"), written_with(*"19.e", longest=20))
def comparison(left, right):
    for compare in flow.OPERATORS.values():
        with suppress(NodeFailed):
            compare(left, right)


_UNIT = written_with(*"/*·^-24 ", "km", "s", "°C", "kg", "per", "square", "degrees", "GB", longest=60)


@target(_UNIT, _UNIT, st.sampled_from([0, -1, "1e999", "1e-999", 2.5]))
def unit(start, end, value):
    with suppress(ToolFailed, Invalid):
        wire.dumps(BUILTINS["unit.convert"].bind({"value": value, "from": start, "to": end})(None))


@target(written_with(*".!?…。\"')\n :#-1a'İ", "\n\n", "Dr. ", "A", "\u0301", "中", longest=100_000))
def prose(text):
    assert "".join("".join(each.text for each in passages.split([text])).split()) == "".join(text.split())
    sentences.split(text)
    terms.terms_of(text)
    terms.asked_by(text[:10_000], literally=False)


_ANSWERS = written_with(
    "<think>", "</think>", "<", "```json", "```", "<tool_call>", '{"name":', '"a"', *"[]} \n", longest=100_000
)


@target(_ANSWERS, st.integers(1, 50))
def answer(text, pieces):
    size, said, thought = len(text) // pieces + 1, [], []
    tags, calls = ThinkTags(thought.append, thought.append), CallsInText(said.append, {"a"})
    for at in range(0, len(text), size):
        tags.feed(text[at : at + size])
        calls.feed(text[at : at + size])
    tags.finish()
    assert calls.finish() or "".join(said) == text


@target(
    written_with(
        "%", "%25", "%73", "%c5", "\\", "\\u0073", "\\ud83d", "&", "&amp;", "&#115;", "ecret-value", longest=100_000
    )
)
def masking(text):
    assert "secret-value" not in http_masking.Masker(["secret-value"])(f"{text} secret-value")


@target(written_with(*"()[]{}*+?|\\^$a.,9", "{999}", "(?i)", "\\w", "\\pL", longest=1000))
def pattern(text):
    with suppress(ValueError):
        patterns.searcher(text)("a" * 1000)


@target(written_with(*"/.:@[]%\\#?<> a19hms", "http://", "..", "::", "xn--", "a.test", longest=8000))
def names(text):
    """Nothing is looked up or opened."""
    with suppress(BadUrl):
        assert 0 < Origin.of(f"http://{text}").port < 2**16
    with suppress(StorageError):
        assert not {"..", ""} & set((key_of(text) or "a").split("/"))
    for read in (mailboxes.sender, durations.parse_duration):
        with suppress(ValueError):
            read(text[:254])
