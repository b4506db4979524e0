"""The limits that request models declare. `python -m tests.limits.declared` prints their rows for docs/limits.md."""

from collections import defaultdict
from typing import NamedTuple

import app  # noqa: F401 (declares everything)
from chalicelib.abilities.hands.catalog import ABILITIES
from chalicelib.abilities.tools.builtin import BUILTINS
from chalicelib.abilities.tools.http_tool import HttpConfig
from chalicelib.assistant.agents.packages import _Manifest
from chalicelib.assistant.mcp_server import service as mcp
from chalicelib.assistant.mcp_server import workflow_tools
from chalicelib.workflows.nodes.kind import KINDS
from functions.framework.frames import FRAMES, _Envelope
from functions.framework.routes import ROUTES

UNITS = {"maxLength": "", "maxItems": " items", "maxProperties": " fields", "x-maxBytes": " bytes"}
UNITS |= {"maximum": "", "exclusiveMaximum": ""}


class Bound(NamedTuple):
    path: tuple
    keyword: str
    most: int
    schema: dict

    @property
    def field(self):
        return "".join("[]" if step == 0 else f".{step}" for step in self.path)[1:]

    def __str__(self):
        is_number = self.keyword.endswith("aximum")
        return f"`{self.field}` {'≤ ' * is_number}{self.most:,}{UNITS[self.keyword]}"


def bounds(model):
    whole = model.model_json_schema()

    def within(schema, path):
        if "$ref" in schema:
            schema = whole["$defs"][schema["$ref"].rpartition("/")[2]]
        for keyword in UNITS:
            if keyword in schema:
                yield Bound(path, keyword, int(schema[keyword]) - (keyword == "exclusiveMaximum"), schema)
        for choice in schema.get("anyOf", ()):
            yield from within(choice, path)
        if "items" in schema:
            yield from within(schema["items"], (*path, 0))
        for name, field in schema.get("properties", {}).items():
            yield from within(field, (*path, name))

    return list(within(whole, ()))


def models():
    """Each with the place where a client meets it."""
    for route in ROUTES:
        if route.body:
            yield f"`{route.method} {route.path}`", route.body
        if route.query:
            yield f"`{route.method} {route.path}?`", route.query
    yield "Any frame", _Envelope
    for kind, senders in FRAMES.items():
        for declared in senders.values():
            if model := declared.handler.__annotations__.get("payload"):
                yield f"Frame `{kind}`", model
    yield from ((f"Tool `{name}`", tool._arguments) for name, tool in BUILTINS.items())
    yield from ((f"Tool `{name}`", ability.arguments) for name, ability in ABILITIES.items())
    yield from ((f"Node `{name}`", kind.config) for name, kind in KINDS.items())
    yield "An HTTP tool's `config`", HttpConfig
    yield "A package's `agent.json`", _Manifest
    yield "MCP's `tools/call`", mcp.ToolCall
    yield "A workflow, as an MCP tool", workflow_tools.Start
    yield "A run, asked for over MCP", workflow_tools.Run


def rows():
    places = defaultdict(dict)
    for place, model in models():
        # Every list has the same bound on `offset`, which the page gives once.
        if said := ", ".join(str(bound) for bound in bounds(model) if bound.field != "offset"):
            places[said][place] = None
    return sorted(f"| {', '.join(sorted(where))} | {said} |" for said, where in places.items())


if __name__ == "__main__":
    print(*rows(), sep="\n")
