"""Registering connectors, and choosing which of their tools may run."""

from typing import Literal

import orjson

from chalicelib.abilities.connectors import store
from chalicelib.abilities.connectors.schemas import (
    MAX_CONNECTORS,
    Connector,
    ConnectorDefinition,
    ConnectorTool,
    OneConnector,
    Switches,
)
from chalicelib.abilities.connectors.tool import ConnectedTool, announce, approve
from chalicelib.abilities.tools import registry
from chalicelib.abilities.tools.builtin import BUILTINS
from chalicelib.abilities.tools.http_masking import MASK
from chalicelib.abilities.tools.naming import RESERVED_PREFIXES
from chalicelib.abilities.tools.schemas import ToolsChanged
from chalicelib.abilities.tools.tool import sealed
from chalicelib.core import clock, templating, wire
from chalicelib.core.caller import Caller
from chalicelib.core.errors import Conflict, Invalid, NotFound
from chalicelib.core.ids import new_id
from chalicelib.core.paging import Page, Paging, page_of
from chalicelib.core.wire import Document
from chalicelib.system import events
from chalicelib.system.audit import service as audit
from chalicelib.system.installation import secret_key

_UNREAD = {"error": "Its tools have not been read yet.", "isStale": True}
_BLANK: Document = {"tools": [], "approved": {}, "server": None, "protocolVersion": None, "checkedAt": None}


def listing(caller: Caller, query: Paging) -> Page[Connector]:
    return page_of([_view(each) for each in store.all_of(caller, is_brief=True)], query)


def get(caller: Caller, connector_id: str) -> OneConnector:
    connector = _require(caller, connector_id)
    taken = _other_tools(caller)
    return {"connector": _view(connector), "tools": [_tool_view(connector, each, taken) for each in connector["tools"]]}


def create(caller: Caller, definition: ConnectorDefinition) -> OneConnector:
    if len(list(store.all_of(caller, is_brief=True))) >= MAX_CONNECTORS:
        raise Conflict(f"A team may have {MAX_CONNECTORS} connectors.")
    return _save(caller, definition, None)


def replace(caller: Caller, connector_id: str, raw: bytes) -> OneConnector:
    before = _require(caller, connector_id)
    return _save(caller, wire.parse(ConnectorDefinition, raw), before)


def refresh(caller: Caller, connector_id: str) -> OneConnector:
    from chalicelib.abilities.connectors import calling

    connector = _require(caller, connector_id)
    audit.describe(target=connector["name"])
    calling.refresh(caller, connector)
    return get(caller, connector_id)


def switch(caller: Caller, connector_id: str, asked: Switches) -> OneConnector:
    connector = _require(caller, connector_id)
    entries = {f"{connector['name']}.{entry['key']}": entry for entry in connector["tools"]}
    if unknown := sorted({*asked.enable, *asked.disable} - entries.keys()):
        raise NotFound(f"This connector has no tool {unknown[0]:.80}.")
    for name, digest in asked.enable.items():
        if name in asked.disable:
            raise Invalid.of([{"field": "disable", "message": f"{name} is also to be enabled"}])
        if problem := entries[name]["problem"]:
            raise Conflict(f"{name} cannot be enabled. {problem}")
        if digest != entries[name]["digest"]:
            raise Conflict(f"The server has changed {name} since you read it. Read it again.")
    switched = [*(f"+{name}" for name in asked.enable), *(f"-{name}" for name in asked.disable)]
    counts = {"enabled": len(asked.enable), "disabled": len(asked.disable)}
    audit.describe(target=connector["name"], detail=" ".join(switched), meta=counts)
    approve(caller, connector, [entries[name] for name in asked.enable], [entries[n]["key"] for n in asked.disable])
    events.publish(ToolsChanged(caller.team_id, connector_id))
    return get(caller, connector_id)


def delete(caller: Caller, connector_id: str) -> None:
    audit.describe(target=_require(caller, connector_id)["name"])
    store.delete(caller, connector_id)
    events.publish(ToolsChanged(caller.team_id, connector_id))


@events.on(secret_key.KeyForgotten)
def _drop_headers(_event: secret_key.KeyForgotten) -> None:
    store.drop_all_headers()


def _require(caller: Caller, connector_id: str) -> Document:
    if connector := store.find(caller, connector_id):
        return connector
    raise NotFound("There is no such connector.")


def _save(caller: Caller, definition: ConnectorDefinition, before: Document | None) -> OneConnector:
    """A server that does not answer is saved all the same, with the reason, so that nothing typed is lost."""
    from chalicelib.abilities.connectors import calling
    from chalicelib.abilities.tools import http_tool

    audit.describe(target=definition.name)
    config = wire.parse(http_tool.HttpConfig, {"url": definition.url, "headers": definition.headers})
    earlier = calling.config_of(before) if before else None
    headers = http_tool.unmasked_headers(config, earlier, "headers")
    _check_request(config.url, headers)
    if not (before and before["name"] == definition.name):
        _check_name(caller, definition.name)
    connector_id, now = before["_id"] if before else new_id("conn"), clock.now()
    values = definition.model_dump(by_alias=True) | _UNREAD
    values |= {"url": config.url, "headers": sealed(caller, headers), "revision": new_id("rev"), "updatedAt": now}
    # What was approved of one server says nothing of another.
    if not earlier or http_tool.origin(earlier) != http_tool.origin(config):
        values |= _BLANK | {"createdAt": before["createdAt"] if before else now}
    elif before:
        announce(caller, definition.name, before["approved"])
    if not store.save(caller, connector_id, values, is_new=before is None):
        raise Conflict("A connector of that name exists already.", fields=[{"field": "name", "message": "is taken"}])
    events.publish(ToolsChanged(caller.team_id, connector_id))
    return refresh(caller, connector_id)


def _check_request(url: str, headers: dict[str, str]) -> None:
    for field, template in [("url", url), *(("headers", value) for value in headers.values())]:
        if not all(name.startswith("secret.") for name in templating.names(template)):
            raise Invalid.of([{"field": field, "message": "its only placeholders are of the form {{secret.NAME}}"}])
    for name in headers:
        if name.lower() in ("accept", "content-type", "last-event-id") or name.lower().startswith("mcp-"):
            raise Invalid.of([{"field": "headers", "message": f"{name} is set by Fiko"}])


def _check_name(caller: Caller, name: str) -> None:
    if any(each.startswith(f"{name}.") for each in (*RESERVED_PREFIXES, *BUILTINS, *_other_tools(caller))):
        raise Invalid.of([{"field": "name", "message": f"other tools' names begin with {name}. already"}])


def _other_tools(caller: Caller) -> set[str]:
    return {name for name, tool in registry.of(caller).tools.items() if not isinstance(tool, ConnectedTool)}


def _status(connector: Document, entry: Document) -> Literal["enabled", "disabled", "changed", "unusable"]:
    if entry["problem"]:
        return "unusable"
    approved = connector["approved"].get(entry["key"])
    return "disabled" if approved is None else "enabled" if approved == entry["digest"] else "changed"


def _view(connector: Document) -> Connector:
    statuses = [_status(connector, entry) for entry in connector["tools"]]
    return {
        "id": connector["_id"],
        "name": connector["name"],
        "url": connector["url"],
        "headers": {name: MASK for name, _ in connector["headers"]},
        "permissions": connector["permissions"],
        "risk": connector["risk"],
        "timeoutMs": connector["timeoutMs"],
        "status": "error" if connector["error"] else "ok",
        "error": connector["error"],
        "server": connector["server"],
        "protocolVersion": connector["protocolVersion"],
        "toolCount": len(statuses),
        "enabledCount": statuses.count("enabled"),
        "changedCount": statuses.count("changed"),
        "checkedAt": connector["checkedAt"],
        "createdAt": connector["createdAt"],
        "updatedAt": connector["updatedAt"],
    }


def _tool_view(connector: Document, entry: Document, taken: set[str]) -> ConnectorTool:
    described, name = orjson.loads(entry["described"]), f"{connector['name']}.{entry['key']}"
    return {
        "name": name,
        "remoteName": entry["remoteName"],
        "title": described["title"],
        "description": described["description"],
        "inputSchema": described["inputSchema"],
        "readOnly": described["annotations"]["readOnlyHint"],
        "digest": entry["digest"],
        "status": "unusable" if name in taken else _status(connector, entry),
        "problem": "Another tool has this name." if name in taken else entry["problem"],
    }
