"""The model's own way to memories and documents."""

from typing import Annotated

from pydantic import Field
from typing_extensions import TypedDict

from chalicelib.abilities.knowledge import finding as passages
from chalicelib.abilities.knowledge import service as knowledge
from chalicelib.abilities.knowledge.schemas import DocumentQuery, Hits
from chalicelib.abilities.memory import finding
from chalicelib.abilities.memory import service as memories
from chalicelib.abilities.memory.schemas import Content, NewMemory, Outcome
from chalicelib.abilities.search.schemas import Search
from chalicelib.abilities.tools.builtin import builtin
from chalicelib.abilities.tools.call import Call
from chalicelib.core import clock
from chalicelib.core.config import config

Asked = Annotated[str, Field(min_length=1, max_length=10_000, pattern=r"\S")]


class Note(TypedDict):
    id: str
    content: str


class Notes(TypedDict):
    items: list[Note]


class SavedNote(Note):
    outcome: Outcome


class Listed(TypedDict):
    id: str
    title: str
    status: str


class Listing(TypedDict):
    items: list[Listed]
    total: int


def _remembers() -> bool:
    return config().memory_enabled


@builtin("memory.search", "Search memory", ui="table", is_present=_remembers, for_visitors=False)
def search_memory(query: Asked, call: Call) -> Notes:
    """Search what you remember about the user."""
    found = finding.search(call.caller, Search.model_validate({"query": query, "minScore": 0.2}))["items"]
    return {"items": [{"id": each["id"], "content": each["content"]} for each in found]}


@builtin("memory.save", "Remember", ui="table", changes=True, is_present=_remembers, for_visitors=False)
def save_memory(content: Content, call: Call) -> SavedNote:
    """Remember a fact when the user asks you to."""
    saved = memories.save(call.caller, NewMemory(content=content), said_at=call.asked_at or clock.now())
    return {"id": saved["memory"]["id"], "content": saved["memory"]["content"], "outcome": saved["outcome"]}


@builtin(
    "memory.forget",
    "Forget",
    ui="table",
    permission="write",
    risk="medium",
    changes=True,
    is_present=_remembers,
    for_visitors=False,
)
def forget_memory(id: str, call: Call) -> Note:
    """Delete one memory, by the id that memory.search gave."""
    content = memories.get(call.caller, id)["content"]
    memories.delete(call.caller, id)
    return {"id": id, "content": content}


@builtin("knowledge.search", "Search documents", ui="table", seconds=20)
def search_knowledge(query: Asked, call: Call) -> Hits:
    """Search the user's documents."""
    return passages.search(call.caller, Search.model_validate({"query": query, "minScore": 0.3}), in_turn=True)


@builtin("knowledge.list", "List documents", ui="table")
def list_knowledge(call: Call) -> Listing:
    """List the user's newest documents."""
    found = knowledge.listing(call.caller, DocumentQuery())
    return {
        "items": [{"id": each["id"], "title": each["title"], "status": each["status"]} for each in found["items"]],
        "total": found["total"],
    }
