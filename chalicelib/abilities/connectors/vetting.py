"""A server's list of tools is a stranger's text, bound for a prompt. One bad tool does not spoil the others."""

import re
from collections.abc import Iterator

import orjson

from chalicelib.abilities.connectors.schemas import MAX_KEY
from chalicelib.abilities.tools import json_schema
from chalicelib.abilities.tools.http_masking import MASK
from chalicelib.abilities.tools.http_tool import HEADER_NAME
from chalicelib.abilities.tools.naming import slug
from chalicelib.core import crypto, pulse, wire
from chalicelib.core.wire import Document

MAX_DESCRIPTION, MAX_SCHEMA_BYTES = 16_000, 64 * 1024
_MAX_NAME = 200
# A model reads these and a person does not see them: tags, spare variation selectors, and overrides of direction.
_HIDDEN = re.compile("[\U000e0000-\U000e01ef\u202d\u202e]")


def entries(listed: list[object], before: list[Document]) -> list[Document]:
    """What to store. A tool keeps its key for as long as it is listed, whatever comes to clash with it."""
    known = {entry["remoteName"]: entry for entry in before}
    named: dict[str, Document] = {}
    for place, tool in enumerate(listed, 1):
        name = tool.get("name") if isinstance(tool, dict) else None
        if isinstance(tool, dict) and isinstance(name, str) and 0 < len(name) <= _MAX_NAME and name.isprintable():
            named.setdefault(name, tool)
        else:
            named[f"nameless {place}"] = {}
    keys = {name: known[name]["key"] for name in named if name in known}
    # A name that needs no change has the first claim to itself.
    for name in sorted(named.keys() - keys.keys(), key=lambda name: (slug(name) != name, name)):
        keys[name] = _key(name, set(keys.values()))
    return [_entry(name, keys[name], tool, known.get(name)) for name, tool in sorted(named.items())]


def _key(name: str, taken: set[str]) -> str:
    key, mark = slug(name), name
    while not key or key in taken or len(key) > MAX_KEY:
        mark = crypto.digest(mark)
        key = f"{slug(name)[: MAX_KEY - 7] or 'tool'}_{mark[:6]}"
    return key


def _entry(name: str, key: str, tool: Document, before: Document | None) -> Document:
    pulse.beat()
    hints = tool["annotations"] if isinstance(tool.get("annotations"), dict) else {}
    schema = tool.get("inputSchema")
    described = {
        "name": name,
        "title": tool.get("title") or hints.get("title") or "",
        "description": tool.get("description") or "",
        "inputSchema": {"type": "object"} | schema if isinstance(schema, dict) else schema,
        "annotations": {"readOnlyHint": hints.get("readOnlyHint") is True},
    }
    digest = crypto.digest(orjson.dumps(described, option=orjson.OPT_SORT_KEYS).decode())[:32]
    problem, checks_input = None, False
    if before and before["digest"] == digest:
        problem, checks_input = before["problem"], before["checksInput"]
    else:
        try:
            checks_input = _vet(described if tool else None)
        except ValueError as error:
            problem = str(error)
    if problem:
        described |= {"title": "", "description": "", "inputSchema": {"type": "object"}}
    # As text, since MongoDB gives keys such as `$ref` a meaning.
    text = wire.dumps(described).decode()
    return {
        "key": key,
        "remoteName": name,
        "digest": digest,
        "problem": problem,
        "checksInput": checks_input,
        "described": text,
    }


def _vet_words(described: Document) -> None:
    if MASK in described["name"]:
        raise ValueError("Its name holds the value of one of the connector's headers or secrets, which Fiko masks.")
    for field, longest in (("title", _MAX_NAME), ("description", MAX_DESCRIPTION)):
        if not isinstance(described[field], str) or len(described[field]) > longest:
            raise ValueError(f"Its {field} is not text of at most {longest} characters.")


def _vet(described: Document | None) -> bool:
    """Whether Fiko can check the tool's input. Raises `ValueError` if it cannot be used at all."""
    if described is None:
        raise ValueError(f"It has no name of 1 to {_MAX_NAME} printable characters.")
    _vet_words(described)
    schema = described["inputSchema"]
    if not isinstance(schema, dict) or schema["type"] != "object":
        raise ValueError("Its input schema does not describe an object.")
    if len(wire.dumps(schema)) > MAX_SCHEMA_BYTES or wire.is_deeper(schema, wire.MAX_JSON_DEPTH):
        raise ValueError(f"Its input schema has more than {MAX_SCHEMA_BYTES} bytes or {wire.MAX_JSON_DEPTH} levels.")
    if _HIDDEN.search(wire.dumps(described).decode()):
        raise ValueError("Its description has invisible characters, which can hide instructions for the model.")
    if not all(isinstance(name, str) and HEADER_NAME.fullmatch(name) for name in _values(schema, "x-mcp-header")):
        raise ValueError("Its input schema has an x-mcp-header that is no header's name.")
    try:
        json_schema.check(schema)
    except ValueError as error:
        targets = (json_schema.resolve(schema, each) for each in {*map(str, _values(schema, "$ref"))})
        if not (json_schema.is_well_formed(schema) and all(map(json_schema.is_well_formed, targets))):
            raise ValueError(f"Its input schema cannot be used: {error}") from None
        return False
    return True


def _values(part: object, keyword: str) -> Iterator[object]:
    if isinstance(part, dict) and keyword in part:
        yield part[keyword]
    for inner in part.values() if isinstance(part, dict) else part if isinstance(part, list) else ():
        yield from _values(inner, keyword)
