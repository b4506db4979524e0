"""Targets that read files, and JSON of a certain shape."""

import gzip
import io
import json
import tarfile
import wave
import zipfile
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import bson
from hypothesis import strategies as st

import app  # noqa: F401 (declares the collections)
from chalicelib.abilities.connectors import vetting
from chalicelib.abilities.knowledge import reading
from chalicelib.abilities.tools import json_schema
from chalicelib.abilities.voice import clips
from chalicelib.adapters.speech import Audio
from chalicelib.assistant.agents import archive, layout, packages
from chalicelib.assistant.prompt import offer
from chalicelib.core import wire
from chalicelib.core.errors import BadRequest, ModelFault
from local.backup import archive as backups
from tests.fuzz.strategies import changed, damaged, target, written_with
from tests.support import documents

_SCHEMA = {"type": "object", "required": ["a"], "$defs": {"b": {"pattern": "^a", "enum": [1]}}}
_SCHEMA["properties"] = {"a": {"type": "string", "x-mcp-header": "A"}, "b": {"$ref": "#/$defs/b"}}
_LISTED = {"name": "find", "title": "Find", "description": "Finds.", "inputSchema": _SCHEMA}


@target(changed([_LISTED | {"annotations": {"readOnlyHint": True}, "outputSchema": {"type": "object"}}]))
def listed_tools(listed):
    wire.dumps(vetting.entries(listed if isinstance(listed, list) else [listed], []))


_RULES = {"c": {"type": "array", "items": {"multipleOf": 0.1}, "uniqueItems": True}, "d": {"anyOf": [{"$ref": "#"}]}}
_RULED = _SCHEMA | {"properties": _SCHEMA["properties"] | _RULES, "patternProperties": {"^e": False}}


@target(changed(_RULED | {"additionalProperties": False}), changed({"a": "a", "b": 1, "c": [0.3, 1], "d": {"a": "a"}}))
def schema(given, value):
    try:
        json_schema.check(given if isinstance(given, dict) else {})
    except ValueError:
        return
    wire.dumps(json_schema.problems(given, value))
    wire.dumps(offer.describe(SimpleNamespace(name="a", facts={"inputSchema": given, "description": "A."})))


_MANIFEST = {"format": 1, "name": "A", "tools": ["a"], "secretNames": ["A"], "heartbeat": {"tasks": ["a"]}}
_SKILL = {"name": "haiku", "description": "A.", "executorConfig": {"tool": "a"}, "parameters": [{"name": "a"}]}


def _zipped(manifest, skill, other, method):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as package:
        for name, content in {other: "", "agent.json": manifest, "skills/a.json": skill, "SOUL.md": "Soul."}.items():
            package.writestr(zipfile.ZipInfo(name), json.dumps(content), method)
    return packed.getvalue()


_NAMES = written_with("/", "\\", "..", ".", "skills", "agent.json", "__MACOSX", "İ", "C:", longest=20_000)


@target(damaged(st.builds(_zipped, changed(_MANIFEST), changed(_SKILL), _NAMES, st.sampled_from([0, 8]))))
def package(data):
    with suppress(archive.Refused):
        wire.dumps(packages._values(archive.unpack(data, layout.parts_among)))


def _read(data, name):
    with suppress(reading.Unreadable):
        wire.dumps(list(reading.read(data, name).pages))


@target(written_with(*',;\t|"\n\r a1\0', "sep=;\n", "a,b\n", longest=100_000), st.sampled_from(["utf-8", "utf-16"]))
def table(text, encoding):
    _read(text.encode(encoding), "a.csv")


_TAGS = [
    f"<{end}{tag}>" for tag in ("p", "table", "tr", "td", "ul", "ol", "li", "pre", "nav", "title") for end in ("", "/")
]
_TAGS += [
    '<td colspan="99999">',
    '<ol start="²">',
    '<meta charset="utf-7">',
    '<img alt="a">',
    "<!--",
    "&#0;",
    "a",
    "\n",
]


@target(written_with(*_TAGS, longest=100_000))
def web_page(text):
    _read(text.encode(), "a.html")


_ATTRIBUTE = st.sampled_from(["", "0", "-1", "1", "2", "²", "64", "9" * 5000, "restart", "continue"])
_NAMED = "p r t tbl tr tc tcPr trPr pPr gridSpan gridBefore vMerge tblHeader numPr ilvl numId footnoteReference"
_NAMED += " outlineLvl pStyle sym br del vanish txbxContent fldChar"
_ELEMENT = st.sampled_from(_NAMED.split())
_XML = st.recursive(
    st.sampled_from([documents.paragraph("a"), documents.table(["a", "b"], ["c"]), documents.cell("a"), ""]),
    lambda inner: st.builds(
        '<w:{0} w:val="{1}" w:id="{1}" w:char="{1}">{2}</w:{0}>'.format,
        _ELEMENT,
        _ATTRIBUTE,
        st.lists(inner, max_size=3).map("".join),
    ),
)
_CELLS = st.builds(documents.cell, _XML, span=_ATTRIBUTE, merge=st.none() | _ATTRIBUTE)
_TABLES = st.lists(st.lists(_CELLS, max_size=3), min_size=1, max_size=3).map(lambda rows: documents.table(*rows))
_WORD = (_XML | _TABLES).map(lambda body: documents.docx(body, footnotes=["A note."]))


@target(_WORD | damaged(_WORD))
def word(data):
    _read(data, "a.docx")


@target(
    damaged(written_with(*"a-\n 1.", "Page 1", longest=300).map(lambda text: documents.pdf(ascii(text)[1:-1], "b")))
)
def pdf(data):
    _read(data, "a.pdf")


def _wav(channels, width, size):
    with wave.open(file := io.BytesIO(), "wb") as sound:
        sound.setparams((channels, width, 16_000, 0, "NONE", ""))
        sound.writeframes(bytes(size))
    return file.getvalue()


@target(damaged(st.builds(_wav, st.sampled_from([1, 2, 600]), st.integers(1, 4), st.sampled_from([0, 3, 200_001]))))
def sound(data):
    with suppress(ModelFault):
        assert all(len(clip.data) <= clips.MAX_BYTES for clip in clips.clips(Audio(data, "audio/wav")))


with tarfile.open(Path(__file__).parents[1] / "backup" / "format-1.tar.gz") as _tar:
    _OF_A_BACKUP = json.load(_tar.extractfile("manifest.json"))
_RECORD = bson.encode({"_id": "a", "b": [{"c": 1.5}], "d": bson.DatetimeMS(1), "e": b"f", "g": bson.Regex("h")})
_PATHS = written_with("records/skills/", "files/files/team_a/", "/", "..", "a", "\udcff", longest=2000)
_KINDS = [tarfile.REGTYPE] * 4 + [bytes([kind]) for kind in b"125LKSxg"]
_EXTENDED = st.dictionaries(
    st.sampled_from(["size", "path", "hdrcharset", *(f"GNU.sparse.{each}" for each in ("map", "size", "realsize"))]),
    st.sampled_from(["", "a", "0", "-1", "-1024", "0,1", "9" * 30, "0," + "9" * 12]),
    max_size=2,
)


def _tarred(manifest, path, kind, size, extended, content, times):
    """`size` is what the middle member claims to have. Headers are written one by one, so that their checksums hold."""

    def member(name, data, form=tarfile.PAX_FORMAT, **fields):
        header = tarfile.TarInfo(name)
        for field, value in ({"size": len(data)} | fields).items():
            setattr(header, field, value)
        return header.tobuf(form) + data + bytes(-len(data) % tarfile.BLOCKSIZE)

    claims = {"pax_headers": extended} if size is None else {"form": tarfile.GNU_FORMAT, "size": size}
    middle = member(path, content, type=kind, **claims) * times
    return member("manifest.json", json.dumps(manifest).encode()) + middle + member("end.txt", b"%d" % (times + 1))


_TARS = st.builds(
    _tarred,
    st.just(_OF_A_BACKUP) | changed(_OF_A_BACKUP),
    st.sampled_from(["records/skills/1.bson", "files/files/team_a/a"]) | _PATHS,
    st.sampled_from(_KINDS),
    st.none() | st.sampled_from([0, -1, -1024, 2**33, 2**70]),
    _EXTENDED,
    damaged(st.just(_RECORD)),
    st.sampled_from([1, 1, 1, 1000]),
)


@target(_TARS.map(gzip.compress) | damaged(_TARS).map(gzip.compress) | damaged(_TARS.map(gzip.compress)))
def backup(data):
    with suppress(BadRequest):
        backups.verify(io.BytesIO(data))
