"""The tools that a model is shown.

The list is the start of the cached prompt, so it depends only on the caller's tools, never on the message, and it has a
budget. What does not fit is reached through `tools.search` and `tools.call`.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from typing import Any

from chalicelib.abilities.tools.registry import Registry
from chalicelib.abilities.tools.tool import TeamTool, Tool
from chalicelib.adapters.llm import ChatModel
from chalicelib.core.config import config
from chalicelib.core.terms import terms_of
from chalicelib.core.wire import Document

SEARCH, CALL = "tools.search", "tools.call"

# The built-in tools that earn a place first. The rest follow in their own order.
_MOST_USED = [
    "hands.start",
    "hands.open",
    "calc.eval",
    "unit.convert",
    "fiko.now",
    "memory.save",
    "memory.search",
    "memory.forget",
    "knowledge.search",
    "web.search",
    "web.fetch",
    "fiko.echo",
    "fs.read_text",
    "fs.list",
    "fs.search",
    "fs.write_text",
    "date.diff",
    "date.add",
]
_SHOWN_KEYWORDS = ("type", "description", "enum", "required")
# A schema that refers to itself would multiply without these.
_MAX_DEPTH, _MAX_PARTS = 6, 300
_FOUND = 5


@dataclass(frozen=True, slots=True)
class Offer:
    shown: list[Document]
    names: frozenset[str]
    usable: dict[str, Tool]
    size: int

    def find(self, query: str) -> Document:
        """The result of `tools.search`. With no match it gives every name, for the model to choose from."""
        from chalicelib.core.ranking import Entry, Index, Part

        tools = list(self.usable.values())
        texts = (
            f"{tool.name.replace('.', ' ').replace('_', ' ')} {tool.facts['title']} {tool.facts['description']}"
            for tool in tools
        )
        hits = Index(Part([Entry(terms_of(text), None) for text in texts])).search(
            query.replace(".", " "), None, mode="keyword", limit=_FOUND
        )
        if not hits:
            return {"items": [], "names": [name for name in self.usable if name not in self.names]}
        return {"items": [describe(tools[position])["function"] for position, _ in hits]}


def offer(registry: Registry, model: ChatModel) -> Offer:
    # A quarter of the context at most, at three bytes a token.
    budget = min(config().tool_prompt_bytes, model.context * 3 // 4) if model.takes_tools else 0
    return _offer(tuple(registry.usable()), budget)


# A changed tool is a new object, so nothing here can go stale.
@lru_cache(maxsize=256)
def _offer(usable: tuple[Tool, ...], budget: int) -> Offer:
    ordered = sorted(usable, key=_rank)
    shown = [describe(tool) for tool in ordered]
    if _size(shown) > budget:
        room, fitting = budget - _size(_FOR_THE_REST), []
        if room < 0:
            return Offer([], frozenset(), {}, 0)
        for each in shown:
            if _size([each]) <= room:
                room -= _size([each])
                fitting.append(each)
        shown = fitting + _FOR_THE_REST
    names = frozenset(each["function"]["name"] for each in shown)
    return Offer(shown, names, {tool.name: tool for tool in ordered}, _size(shown) if shown else 0)


def describe(tool: Tool) -> Document:
    schema = tool.facts["inputSchema"]
    return _function(
        tool.name,
        tool.facts["description"] or tool.facts["title"],
        {"properties": {}} | _plain(schema, schema, 0, count()),
    )


def _rank(tool: Tool) -> int:
    if isinstance(tool, TeamTool):
        return -1
    return _MOST_USED.index(tool.name) if tool.name in _MOST_USED else len(_MOST_USED)


def _size(described: list[Document]) -> int:
    """With spaces and escapes, which is the most that it can take."""
    return len(json.dumps(described))


def _function(name: str, description: str, parameters: Document) -> Document:
    return {"type": "function", "function": {"name": name, "description": description, "parameters": parameters}}


def _plain(part: Any, root: Document, depth: int, seen: Iterator[int]) -> Document:
    """A schema in the few keywords that Ollama passes on. The executor checks the rest, and says what is wrong."""
    if not isinstance(part, dict) or depth > _MAX_DEPTH or next(seen) > _MAX_PARTS:
        return {}
    plain: Document = {}
    if "$ref" in part:
        from chalicelib.abilities.tools.json_schema import resolve

        plain = _plain(resolve(root, part["$ref"]), root, depth + 1, seen)
    for choices in filter(None, (part.get("anyOf"), part.get("oneOf"), part.get("allOf"))):
        plain |= _plain(next((each for each in choices if each != {"type": "null"}), {}), root, depth, seen)
    plain |= {key: part[key] for key in _SHOWN_KEYWORDS if key in part}
    if "properties" in part:
        plain["properties"] = {name: _plain(each, root, depth + 1, seen) for name, each in part["properties"].items()}
    if "items" in part:
        plain["items"] = _plain(part["items"], root, depth + 1, seen)
    if isinstance(plain.get("type"), list):
        plain["type"] = next((each for each in plain["type"] if each != "null"), "null")
    return plain


def _parameters(**properties: str) -> Document:
    return {
        "type": "object",
        "properties": {n: {"type": kind} for n, kind in properties.items()},
        "required": list(properties),
    }


_FOR_THE_REST = [
    _function(SEARCH, "Find more tools by keywords.", _parameters(query="string")),
    _function(CALL, "Run a tool that tools.search found.", _parameters(name="string", arguments="object")),
]
