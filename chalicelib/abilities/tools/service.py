"""Listing and defining tools."""

from chalicelib.abilities.tools import registry, store
from chalicelib.abilities.tools.builtin import BUILTINS
from chalicelib.abilities.tools.naming import RESERVED_PREFIXES
from chalicelib.abilities.tools.registry import Registry
from chalicelib.abilities.tools.schemas import (
    MAX_TOOLS_PER_TEAM,
    Redefining,
    Status,
    ToolDefinition,
    ToolQuery,
    ToolsChanged,
    ToolView,
)
from chalicelib.abilities.tools.tool import BuiltinTool, TeamTool, Tool, sealed
from chalicelib.core import clock, wire
from chalicelib.core.caller import Caller
from chalicelib.core.errors import BadRequest, Conflict, FieldError, Invalid, PermissionDenied
from chalicelib.core.folding import fold
from chalicelib.core.ids import new_id
from chalicelib.core.paging import Page, page_of
from chalicelib.core.wire import Document, Verdict
from chalicelib.system import events
from chalicelib.system.audit import service as audit
from chalicelib.system.installation import secret_key
from chalicelib.system.installation import store as state

_NAME_TAKEN = "a tool of that name exists already"


def search(caller: Caller, query: ToolQuery) -> Page[ToolView]:
    tools, wanted = registry.of(caller), query.model_dump(include={"status", "kind", "risk"}, exclude_none=True)
    views = (
        _view(tools, tool)
        for _, tool in sorted(tools.tools.items())
        if not query.for_visitors or (tool.for_visitors and tool.is_executable)
    )
    return page_of(
        [
            view
            for view in views
            if wanted.items() <= view.items()
            and (not query.tag or query.tag in view["tags"])
            and (not query.q or query.q in fold(f"{view['name']}\n{view['title']}\n{view['description']}"))
        ],
        query,
    )


def get(caller: Caller, id_or_name: str) -> ToolView:
    tools = registry.of(caller)
    return _view(tools, tools.get(id_or_name))


def create(caller: Caller, definition: ToolDefinition) -> ToolView:
    tools = registry.of(caller)
    if sum(isinstance(tool, TeamTool) for tool in tools.tools.values()) >= MAX_TOOLS_PER_TEAM:
        raise Conflict(f"A team may have {MAX_TOOLS_PER_TEAM} tools.")
    return _save(tools, definition, None)


def replace(caller: Caller, id_or_name: str, raw: bytes) -> ToolView:
    tools = registry.of(caller)
    before = _own(tools.get(id_or_name))
    return _save(tools, wire.parse(ToolDefinition, raw), before)


def validate(caller: Caller, raw: bytes, id_or_name: str | None) -> Verdict:
    def check() -> None:
        tools, definition = registry.of(caller), wire.parse(ToolDefinition, raw)
        before = _own(tools.get(id_or_name)) if id_or_name else None
        _config(definition, before)
        if _is_taken(tools, definition.name, before):
            raise Invalid.of([{"field": "name", "message": _NAME_TAKEN}])

    return wire.verdict(check)


def set_status(caller: Caller, id_or_name: str, status: Status) -> ToolView:
    tool = registry.of(caller).get(id_or_name)
    audit.describe(target=tool.name, detail=status)
    if isinstance(tool, TeamTool) and caller.manages_team:
        store.save(caller, {"_id": tool.id, "status": status, "updatedAt": clock.now()}, is_new=False)
    elif isinstance(tool, BuiltinTool) and caller.is_admin:
        state.change({f"disabledTools.{tool.id}": status == "disabled"})
    elif not isinstance(tool, BuiltinTool) and caller.manages_team:
        tool.switch(caller, is_enabled=status == "enabled")
    else:
        raise PermissionDenied("A team's owners and admins switch its tools, and an administrator the built-in ones.")
    events.publish(ToolsChanged(caller.team_id, tool.id))
    return get(caller, tool.id)


def delete(caller: Caller, id_or_name: str) -> None:
    tool = _own(registry.of(caller).get(id_or_name))
    store.delete(caller, tool.id)
    events.publish(ToolsChanged(caller.team_id, tool.id))


@events.on(secret_key.KeyForgotten)
def _drop_headers(_event: secret_key.KeyForgotten) -> None:
    store.drop_all_headers()


def _save(tools: Registry, definition: ToolDefinition, before: TeamTool | None) -> ToolView:
    caller, now = tools.caller, clock.now()
    config, headers = _config(definition, before)
    tool = {
        "_id": before.id if before else new_id("tool"),
        "name": definition.name,
        "status": definition.status,
        "definition": wire.dumps(
            definition.model_dump(by_alias=True, exclude={"status"}) | {"config": config}
        ).decode(),
        "headers": sealed(caller, headers),
        "createdAt": before.stored["createdAt"] if before else now,
        "updatedAt": now,
    }
    audit.describe(target=definition.name)
    if _is_taken(tools, definition.name, before):
        raise Conflict(f"name: {_NAME_TAKEN}")
    events.publish(Redefining(caller.team_id, caller.user_id, "tools", [definition.name]))
    if not store.save(caller, tool, is_new=before is None):
        raise Conflict(f"name: {_NAME_TAKEN}")
    events.publish(ToolsChanged(caller.team_id, str(tool["_id"])))
    return _view(tools, TeamTool(tool | caller.team))


def _config(definition: ToolDefinition, before: TeamTool | None) -> tuple[Document, dict[str, str]]:
    """The configuration to store in the clear, and the headers to seal."""
    if definition.kind != "http":
        if "headers" in definition.config:
            raise Invalid.of([{"field": "kind", "message": 'must be "http" for headers, which are then encrypted'}])
        return definition.config, {}
    from chalicelib.abilities.tools import http_tool

    def parsed(given: Document) -> http_tool.HttpConfig:
        try:
            return wire.parse(http_tool.HttpConfig, given)
        except BadRequest as error:
            raise Invalid.of([_inside_config(problem) for problem in error.fields or ()]) from None

    config = parsed(definition.config)
    headers = http_tool.unmasked_headers(
        config, before.config if before and before.is_executable else None, "config.headers"
    )
    parsed(definition.config | {"headers": headers})  # A Content-Type that was masked now has its say on the body.
    return config.model_dump(by_alias=True, exclude={"headers"}, exclude_none=True), headers


def _inside_config(problem: FieldError) -> FieldError:
    return {"field": f"config.{problem['field']}".rstrip("."), "message": problem["message"]}


def _is_taken(tools: Registry, name: str, before: Tool | None) -> bool:
    # Also the names of built-in tools that are absent.
    is_reserved = name in BUILTINS or name.startswith(RESERVED_PREFIXES)
    return name != (before and before.name) and (name in tools.tools or is_reserved)


def _own(tool: Tool) -> TeamTool:
    if not isinstance(tool, TeamTool):
        whose = "is built in" if isinstance(tool, BuiltinTool) else "is defined by its server"
        raise Conflict(f"{tool.name} {whose}. It can only be disabled.")
    return tool


def _view(tools: Registry, tool: Tool) -> ToolView:
    missing = tools.missing(tool)
    return {**tool.facts, "executable": tool.is_executable, "allowed": not missing, "missing": missing}
