"""The nodes that call the model, a tool or a search, as the person whose run it is."""

from dataclasses import replace

from pydantic import Field

from chalicelib.abilities.knowledge import finding as knowledge
from chalicelib.abilities.memory import service as memories
from chalicelib.abilities.memory.schemas import MemoryQuery
from chalicelib.abilities.search.schemas import Search
from chalicelib.abilities.skills import use as skills
from chalicelib.abilities.skills.schemas import SkillSearch
from chalicelib.abilities.tools import executor, registry
from chalicelib.abilities.tools.builtin import BUILTINS
from chalicelib.abilities.tools.call import Call
from chalicelib.abilities.tools.schemas import Execution
from chalicelib.abilities.tools.tool import BuiltinTool
from chalicelib.adapters.llm import Request
from chalicelib.core import wire
from chalicelib.core.caller import Caller
from chalicelib.core.config import config as settings
from chalicelib.core.wire import Document, ModelName
from chalicelib.system.installation import store as state
from chalicelib.system.models import service as models
from chalicelib.workflows.nodes.kind import (
    Config,
    NodeFailed,
    Outcome,
    Output,
    Scope,
    Template,
    json_problem,
    node,
    parsed,
)

# Below this a hit has next to nothing in common with the query.
_RELEVANT = 0.3


def _found(items: list[Document], lines: list[str]) -> Outcome:
    text = "\n\n".join(lines)
    return Outcome(Output({"text": text, "items": items, "count": len(items)}, text))


def _query(scope: Scope, template: str) -> str:
    if text := scope.text(template).strip():
        return text
    raise NodeFailed("query came to empty text.")


class LlmConfig(Config):
    prompt: Template = ""
    system: Template = Field("", title="System prompt")
    model: ModelName = Field("", description="Without it, the default model.", json_schema_extra={"format": "model"})
    temperature: float | None = Field(None, ge=0, le=2, description="From 0, the steadiest, to 2.")


@node("llm", "Model", required=("prompt",))
def ask(config: LlmConfig, scope: Scope) -> Outcome:
    """Asks the model, and gives its answer."""
    model = models.chat_model(scope.caller, state.snapshot(scope.caller.team), config.model or None)
    if config.temperature is not None:
        model = replace(model, temperature=config.temperature)
    messages = [{"role": "system", "content": scope.text(config.system)}] if config.system else []
    messages.append({"role": "user", "content": scope.text(config.prompt)})
    answer = models.chat(scope.caller, Request(model, messages, []), models.Watcher())
    if answer.cut_short:
        raise NodeFailed("The model's answer was cut short by maxTokens or contextSize.")
    if not answer.text.strip():
        raise NodeFailed("The model gave an empty reply.")
    return Outcome(
        Output(answer.text), usage={"promptTokens": answer.prompt_tokens, "completionTokens": answer.completion_tokens}
    )


class ToolConfig(Config):
    name: str = Field("", title="Tool", max_length=64, json_schema_extra={"format": "tool"})
    input: Template = Field("", description="A JSON template. Without it, {{prev}} if that is an object.")

    def problems(self, caller: Caller) -> dict[str, str]:
        tool = registry.of(caller).tools.get(self.name)
        unknown = (
            {"name": "there is no such tool that can be run"} if self.name and not (tool and tool.is_executable) else {}
        )
        problem = self.input and json_problem(self.input)
        return unknown | ({"input": problem} if problem else {})


def _may_change_something(config: ToolConfig, caller: Caller) -> bool:
    """Only of Fiko's own tools is it known that they do not. Another server may act on a GET."""
    if config.name not in BUILTINS:
        return True
    tool = registry.of(caller).tools.get(config.name)
    return not isinstance(tool, BuiltinTool) or tool.changes


@node(
    "tool",
    "Tool",
    required=("name",),
    has_effect=_may_change_something,
    is_personal=lambda config: config.name.startswith("memory."),
)
def call(config: ToolConfig, scope: Scope) -> Outcome:
    """Runs a tool, and gives its output."""
    given = scope.json(config.input) if config.input else parsed(scope.lookup("prev"))
    if config.input and not isinstance(given, dict):
        raise NodeFailed("input must come to a JSON object.")
    checked = wire.parse(Execution, {"input": given if isinstance(given, dict) else {}})
    output = executor.execute(Call(scope.caller), config.name, checked.input or {})["output"]
    if config.name not in BUILTINS and output.get("truncated"):
        raise NodeFailed("The server's answer is longer than the 1 MiB that an HTTP tool reads.")
    return Outcome(Output(output), usage={"toolCalls": 1})


class RagConfig(Config):
    query: Template = ""
    limit: int = Field(0, ge=0, le=10, description="Up to 10. 0 means 5.")


@node("rag", "Knowledge", required=("query",))
def search_knowledge(config: RagConfig, scope: Scope) -> Outcome:
    """Finds passages in the team's documents."""
    asked = wire.parse(Search, {"query": _query(scope, config.query), "limit": config.limit, "minScore": _RELEVANT})
    hits = knowledge.search(scope.caller, asked)["items"]
    return _found([dict(hit) for hit in hits], [f"[{hit['title']}] {hit['text']}" for hit in hits])


class MemoryConfig(Config):
    limit: int = Field(0, ge=0, le=50, description="Up to 50. 0 means 10.")


@node("memory", "Memory", is_personal=lambda _config: True, is_available=lambda: settings().memory_enabled)
def read_memory(config: MemoryConfig, scope: Scope) -> Outcome:
    """Gives the latest memories of the person whose run it is."""
    notes = memories.listing(scope.caller, MemoryQuery(limit=config.limit or 10))["items"]
    items: list[Document] = [
        {"id": n["id"], "content": n["content"], "kind": n["kind"], "tags": n["tags"]} for n in notes
    ]
    return _found(items, [note["content"] for note in notes])


class SkillConfig(Config):
    query: Template = ""


@node("skill", "Skill", required=("query",))
def find_skills(config: SkillConfig, scope: Scope) -> Outcome:
    """Finds the skills that match a text, with their instructions."""
    asked = wire.parse(SkillSearch, {"query": _query(scope, config.query), "limit": 3, "minScore": _RELEVANT})
    items: list[Document] = [
        {
            "id": hit["skill"]["id"],
            "name": hit["skill"]["name"],
            "description": hit["skill"]["description"],
            "score": hit["score"],
        }
        | {key: hit["skill"]["executorConfig"].get(key) for key in ("prompt", "tool")}
        for hit in skills.search(scope.caller, asked)["items"]
    ]
    return _found(items, [f"{each['name']}: {each['description']}\n{each['prompt'] or ''}".strip() for each in items])
