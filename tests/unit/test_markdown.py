import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chalicelib.abilities.voice.script import MAX_CHARS, Script
from chalicelib.assistant.turns.rendering import Rendering
from chalicelib.core.markdown import parsing
from chalicelib.core.markdown.tree import MAX_DEPTH, nodes

_PARTS = [
    "word", "Ayşe", " ", "  ", "    ", "\n", "\n", "\n\n", "\r\n", "# ", "#", "- ", "1. ", "> ", "```", "---",
    "===", "*", "**", "`", "|", "a|b\n-|-\n", "<b>", "<div>", "[a](http://x.y)", "![i](u)",
    "[j](javascript:x)", ". ", "&amp;", "😀",
]  # fmt: skip
pieces = st.lists(st.sampled_from(_PARTS), max_size=40)


def walk(children):
    for child in children:
        if isinstance(child, dict):
            yield child
            yield from walk(child.get("children", []))


def spoken(pieces):
    script, sentences = Script(), []
    for piece in pieces:
        script.text.add(piece)
        sentences += script.take()
    return sentences + script.take(is_whole=True)


def test_the_tree():
    assert nodes("## Hi\n\n3. *a* `b` see https://x.y/z_(1).\n\n```py\n<x>\n```") == [
        {"type": "heading", "level": 2, "children": ["Hi"]},
        {"type": "list", "start": 3, "children": [{"type": "item", "children": [
            {"type": "emphasis", "children": ["a"]}, " ", {"type": "code", "children": ["b"]}, " see ",
            {"type": "link", "href": "https://x.y/z_(1)", "children": ["https://x.y/z_(1)"]}, ".",
        ]}]},
        {"type": "codeBlock", "language": "py", "children": ["<x>\n"]},
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("<img src=x onerror=alert(1)>", "<img src=x onerror=alert(1)>"),
        ("a <script>b</script>", "a <script>b</script>"),
        ("![secret](https://evil.example/?q=1)", "secret"),
        ("[a](javascript:alert(1))", "a"),
        ("[a](JaVa&#83;cript:alert(1))", "a"),
        ("[a](//evil.example) [b](data:text/html,x) [c](/api/x)", "a b c"),
    ],
)
def test_what_is_not_on_the_list_stays_text(text, shown):
    assert nodes(text) == [{"type": "paragraph", "children": [shown]}]


def test_nesting_is_bounded():
    [quote] = nodes("> " * 5000 + "deep")
    assert len(list(walk([quote]))) == MAX_DEPTH and '"deep"' in json.dumps(quote)


@given(pieces)
def test_a_stream_renders_as_the_whole_does(pieces):
    rendering, shown = Rendering(""), []
    for piece in pieces:
        rendering.text.add(piece)
        for update in rendering.advance():
            shown[update["from"] :] = update["blocks"]
    assert shown == nodes("".join(pieces))
    assert all(node["href"].startswith("http") for node in walk(shown) if "href" in node)


def test_a_finished_block_is_not_parsed_again(monkeypatch):
    parsed, real = [], parsing.parse
    monkeypatch.setattr(parsing, "parse", lambda text, offset: parsed.append(text) or real(text, offset))
    rendering = Rendering("")
    for number in range(500):
        rendering.text.add(f"Paragraph {number}.\n\n")
        rendering.advance()
    assert max(text.count("Paragraph") for text in parsed) == 2


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        (
            "Dr. Ayşe geldi. Pi 3.14 eder! Bu 2. madde değil mi? Evet.",
            ["Dr. Ayşe geldi.", "Pi 3.14 eder!", "Bu 2. madde değil mi?", "Evet."],
        ),
        (
            'J. R. Tolkien said "Stop." Then 42. Mrs. Li left',
            ['J. R. Tolkien said "Stop."', "Then 42.", "Mrs. Li left"],
        ),
        (
            "# Plan\n\n1. **Mix it. Well** now\n2. Use [the pan](http://x.y)\n- `oil`",
            ["Plan", "Mix it.", "Well now", "Use the pan", "oil"],
        ),
        ("Run:\n```sh\nrm. This. File\n```\nDone ![a cat](u) at https://x.y/z.", ["Run:", "Done at ."]),
        ("1945.", ["1945"]),
        ("1.", ["1"]),
        ("So 2*3 or 2 * 3, `a[0]`, `<div>`, a<b and c>d <i>x</i>", ["So 2*3 or 2 * 3, a 0 , <div>, a<b and c>d x"]),
        ("Şimdi 1. Dünya Savaşı. Uzm. Ali", ["Şimdi 1. Dünya Savaşı.", "Uzm. Ali"]),
        ("Look ![A cat. On a mat](u) at www.x.y/a now\n\n<pre>\nx = 1\n</pre>", ["Look at now"]),
        ("见https://x.y/a。好", ["见。", "好"]),
        ("你好。再见！", ["你好。", "再见！"]),
    ],
)
@pytest.mark.parametrize("size", [1, 3, 1000])
def test_sentences(text, sentences, size):
    heard = spoken(text[at : at + size] for at in range(0, len(text), size))
    assert heard == sentences


def test_a_table_is_read_by_row():
    assert spoken(["Name|Age\n-|-\nAli|3\n"]) == ["Name, Age", "Ali, 3"]


@given(
    st.lists(st.sampled_from(["Word", "kelime", "şu", "3", " ", " ", ". ", "! ", ", ", "\n", "x" * 140]), max_size=60)
)
def test_every_word_is_said_once_and_in_order(pieces):
    text = "A" + "".join(pieces).replace("\n", "\nA")
    sentences = spoken(text[at : at + 3] for at in range(0, len(text), 3))
    assert list(filter(str.isalnum, "".join(sentences))) == list(filter(str.isalnum, text))
    assert max(map(len, sentences)) <= MAX_CHARS


@given(pieces)
def test_no_markup_is_said(pieces):
    assert not set("".join(spoken(pieces))) & set("`|[]")
