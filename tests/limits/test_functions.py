"""Limits that a function judges alone. Each case takes a size, and says whether that got through whole, or raises."""

import asyncio
import base64
import io
import json
import wave
import zipfile
from functools import partial

import pytest
from pydantic import TypeAdapter

from chalicelib.abilities.connectors import vetting
from chalicelib.abilities.hands import screenshots
from chalicelib.abilities.knowledge import passages, reading
from chalicelib.abilities.knowledge.lightrag import server as lightrag
from chalicelib.abilities.knowledge.lightrag.schemas import ServerChoice
from chalicelib.abilities.knowledge.reading import package, pdf, text
from chalicelib.abilities.search.schemas import Search
from chalicelib.abilities.tools import json_schema
from chalicelib.abilities.tools.builtin import BUILTINS
from chalicelib.abilities.tools.builtins import file_search
from chalicelib.abilities.tools.call import Call
from chalicelib.abilities.voice.clips import clips
from chalicelib.abilities.voice.script import Script
from chalicelib.adapters import queues, speech
from chalicelib.adapters.address_guard import Reach
from chalicelib.adapters.storage import StorageError, key_of
from chalicelib.assistant.agents import archive, layout, packages
from chalicelib.assistant.conversations import service as conversations
from chalicelib.assistant.mcp_server import service as mcp
from chalicelib.assistant.prompt import composer
from chalicelib.assistant.prompt.transcript import Exchange
from chalicelib.assistant.tending import learning
from chalicelib.assistant.turns import answer, toolbox
from chalicelib.core import html_text, templating, wire
from chalicelib.core.caller import FIRST_TEAM, Caller
from chalicelib.core.errors import FikoError
from chalicelib.core.markdown import tree
from chalicelib.core.paging import fitting
from functions.framework import dispatch
from local.emulator.sockets import _Outbox
from local.hands import outline
from local.hands.network import Network
from local.hands.scratch import Scratch
from tests.limits.page import ROWS, limit, nested
from tests.support import documents
from tests.support.builtins import configurer
from tests.support.mcp_servers import described

MANIFEST = json.dumps({"format": 1, "name": "A"})
EMPTY_RESULT = r'{"content":[{"type":"text","text":"\"\""}],"isError":false}'
SKILL = json.dumps({"name": "skill", "description": "A skill.", "executorConfig": {"tool": "fiko.now"}})


def use(tool, /, **given):
    return BUILTINS[tool].bind(given)(Call(Caller(FIRST_TEAM, "someone")))


def zipped(files, method=zipfile.ZIP_STORED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method, compresslevel=1) as made:
        for name, content in ({"agent.json": MANIFEST} | files).items():
            made.writestr(name, content)
    return packed.getvalue()


def unpacked(files, method=zipfile.ZIP_STORED):
    return archive.unpack(zipped(files, method), layout.parts_among)


def is_usable(**fields):
    return not vetting.entries([described("a") | fields], [])[0]["problem"]


def spoken(prose):
    script = Script()
    script.text.add(prose)
    return script.take(is_whole=True)


def clipped(channels=1, rate=16_000):
    with wave.open(file := io.BytesIO(), "wb") as sound:
        sound.setparams((channels, 2, rate, 0, "NONE", ""))
        sound.writeframes(bytes(100_000))
    return list(clips(speech.Audio(file.getvalue(), "audio/wav")))


def word(*blocks):
    return reading.read(documents.docx(*blocks), "a.docx")


def blocks_fit(size):
    def shown(padding):
        return next(conversations._with_blocks([{"role": "assistant", "content": "a", "id": "a" * padding}]))

    return "blocks" in shown(size - len(wire.dumps(shown(0))))


def all_are_sent(count):
    """Three of them are the last exchange and the new message."""
    earlier = [Exchange(at, stored=1) for at in range(count - 3)]
    return composer._deeper(composer._Budget(1000), earlier) == earlier


async def stays_open(unread):
    outbox = _Outbox()
    return outbox.put(bytes(unread - 1)) and outbox.put(b"a")


CASES = {
    "A response's body": lambda n: dispatch._response(["a" * (n - len(r"[\"\"]"))], 200, {}),
    "Events that a client leaves unread": lambda n: asyncio.run(stays_open(n)),
    "A page or an export's part": lambda n: len(fitting(["", "a" * (n - len('"","",'))])) == 2,
    "A reply with `blocks`": blocks_fit,
    "Messages in a prompt": all_are_sent,
    "Nesting of Markdown nodes": lambda n: json.dumps(tree.nodes(">" * n + " a")).count('quote"') == n,
    "Hits of a search": lambda n: wire.parse(Search, {"query": "a", "limit": n}).limit == n,
    "`X-Fiko-User`": lambda n: TypeAdapter(wire.UserName).validator.isinstance_python("a" * n),
    "A LightRAG key": lambda n: wire.parse(ServerChoice, {"url": "http://a.test", "apiKey": "a" * n}),
    "Depth of a DOCX's XML": lambda n: word("<a>" * (n - 2) + "</a>" * (n - 2), "Text."),
    "Columns that a DOCX's cell spans": lambda n: word(documents.table([documents.cell("Text.", span=n)])),
    "A passage": lambda n: len(list(passages.split(["a" * n]))) == 1,
    "The values put into a template": lambda n: templating.render("{{a}}", lambda _name: "a" * n),
    "Depth of an expression": lambda n: use("calc.eval", expression="(" * n + "1" + ")" * n),
    "Digits of a number": lambda n: use("calc.eval", expression="0." + "1" * n),
    "Exact arithmetic": lambda n: use("calc.eval", expression=f"2^{n - 1} - (2^{n - 1} - 1)")["result"] == 1,
    "An amount in `biz.vat`": lambda n: use("biz.vat", net=n, rate=20),
    "Rows in `biz.summary`": lambda n: use("biz.summary", rows=[1] * n),
    "Years in `date.workdays`": lambda n: use("date.workdays", **{"from": "2000-01-01", "to": f"{2000 + n}-01-01"}),
    "Factors of a compound unit": lambda n: use(
        "unit.convert", value=1, **dict.fromkeys(("from", "to"), "m" + "/s" * (n - 1))
    ),
    "A path": lambda n: key_of("a" * n),
    "A package": lambda n: unpacked({"a": bytes(n - len(zipped({"a": ""})))}),
    "Entries of a package": lambda n: unpacked(dict.fromkeys(map(str, range(n - 1)), "")),
    "A package, unpacked": lambda n: unpacked({"a": bytes(n - len(MANIFEST))}, zipfile.ZIP_DEFLATED),
    "A package's agent, soul and skills": lambda n: unpacked({"SOUL.md": bytes(n - len(MANIFEST))}),
    "Skills in a package": lambda n: packages._values(unpacked({f"skills/{at}.json": SKILL for at in range(n)})),
    "A package's `SOUL.md`": lambda n: packages._values(unpacked({"SOUL.md": "ş" * n})),
    "Text of a page or file at a time": lambda n: not outline.piece("a" * n, 0).get("nextOffset"),
    "A tool's result, as the model reads it": lambda n: "[cut:" not in toolbox.trim("a" * n, answer._MAX_RESULT_CHARS),
    "A message that Fiko learns from": lambda n: learning.candidates("I live in Kyiv.".ljust(n)),
    "Sentences learned from a message": lambda n: (
        len(learning.candidates("\n\n".join(f"I own {at} cats." for at in range(n)))) == n
    ),
    "A result from `/mcp`": lambda n: not mcp._success("a" * (n - len(EMPTY_RESULT)))["isError"],
    "Channels of its WAV file": clipped,
    "Samples a second in its WAV file": lambda n: clipped(rate=n),
    "A spoken sentence": lambda n: spoken("a" * n) == ["a" * n],
    "A listed tool's name or title": lambda n: is_usable(name="a" * n) or is_usable(title="a" * n),
    "A listed tool's description": lambda n: is_usable(description="a" * n),
    "A listed tool's input schema": lambda n: is_usable(inputSchema={"type": "object", "title": "a" * (n - 28)}),
    "Depth of a listed tool's input schema": lambda n: is_usable(inputSchema={"default": nested(n - 1)}),
}


def test_a_calculations_result():
    assert ROWS["A calculation's result"] == "About 1.8e308"
    assert [gets_through(lambda n: use("calc.eval", expression=f"{n}e307"), n) for n in (17.9, 18)] == [True, False]


def holding(folder, files):
    for name, content in files.items():
        (folder / name).write_text(content)


def filled(folder, count):
    holding(folder, {f"f{at}": "" for at in range(count)})


def scratch(folder, *sizes):
    made = Scratch(folder / "scratch")
    for at, size in enumerate(sizes):
        with (source := folder / "download").open("wb") as file:
            file.truncate(size)
        made.add_download(f"f{at}", source)
    return True


def search(query, **options):
    return use("fs.search", query=query, **options)


# These also get a folder, which is the root of the file tools.
ON_DISK = {
    "A file of `fs.*`": lambda _, n: use("fs.write_text", path="a", content="a" * n),
    "Depth of a path": lambda _, n: use("fs.write_text", path="/".join("a" * n), content=""),
    "Text of one `fs.read_text`": lambda root, n: (
        holding(root, {"a": "a" * n}) or not use("fs.read_text", path="a")["truncated"]
    ),
    "Entries of `fs.list`": lambda root, n: filled(root, n) or not use("fs.list")["truncated"],
    "Matches of `fs.search`": lambda root, n: filled(root, n) or not search("f")["truncated"],
    "A line that `fs.search` shows": lambda root, n: (
        holding(root, {"a": "a" * n}) or search("a", contentRegex=True)["items"][0]["text"] == "a" * n
    ),
    "Each output of `sys.exec`": lambda root, n: (
        holding(root, {"a": "a" * n}) or not use("sys.exec", command="cat", args=["a"])["truncated"]
    ),
    "Files in the scratch folder": lambda root, n: scratch(root, *[0] * n),
    "The scratch folder": lambda root, n: scratch(root, n - 1, 1),
}
PAGES = {
    "A fetched page, decompressed": lambda n: "<p>a".ljust(n),
    "A fetched page's text": lambda n: "<p>" + "a" * n,
    "A fetched page's title": lambda n: f"<title>{'a' * n}</title><p>a",
}


def gets_through(case, size):
    try:
        return bool(case(size))
    except (FikoError, StorageError, reading.Unreadable, templating.TemplateError):
        return False


def both_sides(case, most):
    return [gets_through(case, most), gets_through(case, most + 1)]


@pytest.fixture
def configure(tmp_path):
    with configurer(tmp_path) as configure:
        yield configure


@pytest.mark.parametrize("what", CASES)
def test_the_limit_gets_through_and_one_more_does_not(configure, what):
    configure()
    assert both_sides(CASES[what], limit(what)) == [True, False]


@pytest.mark.parametrize("what", ON_DISK)
def test_a_limit_on_files(tmp_path, configure, what):
    def case(size):
        (root := tmp_path / str(size)).mkdir()
        configure(TOOL_FS_ROOT=root, TOOL_EXEC_ENABLED="true", TOOL_EXEC_ALLOW="cat")
        return ON_DISK[what](root, size)

    assert both_sides(case, limit(what)) == [True, False]


@pytest.mark.parametrize("what", PAGES)
def test_a_limit_on_web_pages(site, configure, what):
    configure(TOOL_HTTP_ALLOW_PRIVATE="true")

    def case(size):
        url = site.on("/page", PAGES[what](size), headers={"Content-Type": "text/html; charset=utf-8"})
        return not use("web.fetch", url=url)["truncated"]

    assert both_sides(case, limit(what)) == [True, False]


def test_hits_of_a_web_search(site, configure):
    configure(WEB_SEARCH_PROVIDER="searxng", WEB_SEARCH_URL=site.url)

    def found(count, size=0):
        hits = [{"url": f"https://a.test/{at}", "title": "A", "content": "A"} for at in range(count)]
        site.on("/search", json.dumps({"results": hits}).rjust(size), headers={"Content-Type": "application/json"})
        return use("web.search", query="a")["count"] == count

    assert both_sides(found, limit("Hits of a web search")) == [True, False]
    assert both_sides(partial(found, 1), limit("A search provider's answer")) == [True, False]


def test_a_speech_engines_answer(site, configure):
    configure(TTS_URL=site.url)

    def case(size):
        site.on("/synthesize", b"RIFF\0\0\0\0WAVE".ljust(size), headers={"Content-Type": "audio/wav"})
        return speech.synthesize("A")

    assert both_sides(case, limit("A speech engine's answer")) == [True, False]


def test_an_answer_from_lightrag(site, configure):
    configure()

    def case(size):
        site.on("/long", "{}".rjust(size), headers={"Content-Type": "application/json"})
        server = lightrag.Server({"_id": "a", "sealedKey": None, "url": site.url}, seconds=10)
        return server._call("POST", "/long", {}, lightrag._Reply)

    assert both_sides(case, limit("An answer from LightRAG")) == [True, False]


def test_a_response_to_the_browser(site):
    def fetch(size):
        return Network(Reach(private=True))._fetch(
            {"method": "GET", "url": site.on("/large", bytes(size)), "headers": {}}
        )

    most = limit("A response to the browser")
    assert len(base64.b64decode(fetch(most)["body"])) == most
    with pytest.raises(ValueError, match=str(most)):
        fetch(most + 1)


# The next two are judged after each piece that a parser is fed, so they are passed by more than one.
def test_a_tag_in_a_docx():
    def case(size):
        return word(f'<a b="{"b" * (size - 9)}"/>', "Text.")

    assert [gets_through(case, limit("A tag in a DOCX") + more) for more in (0, 2 * package._CHUNK)] == [True, False]


def test_a_pages_tags():
    def page(tags):
        return "<div>" * depth + "<br>" * tags + "Text."

    depth = 10_000
    most = limit("A page's tags, each times its depth") // depth
    assert html_text.readable(page(most - depth))[1] == "Text."
    with pytest.raises(ValueError, match="nested too deeply"):
        html_text.readable(page(most))


def test_a_queued_job(own_database):
    def case(size):
        queues.Queue("limits").send({"a": "a" * (size - len('{"a":""}'))})
        return own_database.jobs.delete_many({}).deleted_count

    assert both_sides(case, limit("A queued job")) == [True, False]


def test_screenshots(own_database):
    def keep(size):
        return screenshots.keep(caller, {"data": base64.b64encode(b"\x89PNG\r\n\x1a\n".ljust(size))})["id"]

    def are_kept(count):
        kept = [keep(8) for _ in range(count)]
        return all(screenshots.read(caller, each) for each in kept)

    caller = Caller(FIRST_TEAM, "someone", agent_id="agent")
    assert both_sides(keep, limit("A screenshot")) == [True, False]
    assert both_sides(are_kept, limit("A person's screenshots with an agent")) == [True, False]


def expanding_to(size):
    plain = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(documents.docx("a"))).infolist())
    return word("a" * (size - plain + 1))


# Too slow to reach in earnest. The constant must be the page's figure, and is then tried at a smaller one.
SCALED = {
    "Pages of a PDF": (pdf, "MAX_PAGES", 2, lambda _, n: reading.read(documents.pdf(*["a"] * n), "a.pdf")),
    "Text read from a file": (text, "MAX_CHARACTERS", 50, lambda _, n: reading.read(b"a" * n, "a.txt")),
    "A DOCX, unpacked": (package, "MAX_UNPACKED_BYTES", 20_000, lambda _, n: expanding_to(n)),
    "Steps in checking an input against its schema": (
        json_schema,
        "_MAX_STEPS",
        50,
        lambda _, n: not json_schema.problems({"items": {"type": "integer"}}, [1] * (n - 1)),
    ),
    "Entries that `fs.search` looks at": (
        file_search,
        "MAX_SCANNED",
        5,
        lambda root, n: filled(root, n) or not search("none")["truncated"],
    ),
    "What `fs.search` reads": (
        file_search,
        "MAX_READ_BYTES",
        5,
        lambda root, n: (
            holding(root, {f"f{at}": "a" for at in range(n)}) or not search("none", contentRegex=True)["truncated"]
        ),
    ),
}


@pytest.mark.parametrize("what", SCALED)
def test_a_large_limit_in_small(tmp_path, configure, monkeypatch, what):
    module, name, smaller, case = SCALED[what]
    assert getattr(module, name) == limit(what)
    monkeypatch.setattr(module, name, smaller)
    (root := tmp_path / "root").mkdir()
    configure(TOOL_FS_ROOT=root)
    assert both_sides(partial(case, root), smaller) == [True, False]
