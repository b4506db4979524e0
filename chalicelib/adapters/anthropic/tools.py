"""Tools and schemas, in the forms that the API takes."""

import hashlib
import re

import orjson

from chalicelib.core.wire import Document

_DOTTED = re.compile(r"[a-zA-Z0-9_.]{1,64}")
_PROPERTY = re.compile(r"[a-zA-Z0-9_.-]{1,64}")


def wire_name(name: str) -> str:
    """The API allows no dot. A tool's name has no hyphen, so the two can be swapped; any other name gets a digest."""
    if _DOTTED.fullmatch(name):
        return name.replace(".", "-")
    return f"{re.sub(r'[^a-zA-Z0-9_]', '-', name[:55])}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def own_name(name: str, offered: list[Document]) -> str:
    names = (tool["function"]["name"] for tool in offered)
    return next((each for each in names if wire_name(each) == name), name.replace("-", "."))


def described(tool: Document) -> Document:
    function = tool["function"]
    schema = _accepted(function["parameters"]) | {"type": "object"}
    return {"name": wire_name(function["name"]), "description": function["description"], "input_schema": schema}


def closed(schema: Document) -> Document:
    """The shape of an answer must name each type, and forbid other properties."""
    if "properties" in schema:
        properties = {name: closed(each) for name, each in schema["properties"].items()}
        return schema | {"properties": properties, "additionalProperties": False}
    return {"type": "string"} | schema


def _accepted(schema: Document) -> Document:
    """One property with a name such as `$filter` would fail every request, so it is described in words instead."""
    if "items" in schema:
        schema = schema | {"items": _accepted(schema["items"])}
    if "properties" not in schema:
        return schema
    plain = {name: _accepted(each) for name, each in schema["properties"].items() if _PROPERTY.fullmatch(name)}
    if odd := {name: each for name, each in schema["properties"].items() if name not in plain}:
        words = f"{schema.get('description', '')} It also takes these properties: {orjson.dumps(odd).decode()}"
        schema = schema | {"description": words.strip()}
    return schema | {"properties": plain}
