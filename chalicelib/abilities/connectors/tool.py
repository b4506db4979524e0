"""Connectors' tools, as entries of the registry."""

from collections.abc import Iterable

import orjson

from chalicelib.abilities.connectors import store
from chalicelib.abilities.tools import registry
from chalicelib.abilities.tools.call import Call
from chalicelib.abilities.tools.remote import RemoteTool
from chalicelib.abilities.tools.schemas import Redefining
from chalicelib.core.caches import StampedCache
from chalicelib.core.caller import Caller
from chalicelib.core.errors import Conflict
from chalicelib.core.wire import Document
from chalicelib.system import events
from chalicelib.system.installation.store import Snapshot


class ConnectedTool(RemoteTool):
    def __init__(self, connector: Document, entry: Document) -> None:
        super().__init__(
            orjson.loads(entry["described"]),
            name=f"{connector['name']}.{entry['key']}",
            id=f"tool_{connector['_id']}_{entry['key']}",
            is_enabled=connector["approved"].get(entry["key"]) == entry["digest"],
            permissions=connector["permissions"],
            risk=connector["risk"],
            seconds=connector["timeoutMs"] / 1000,
        )
        self.checks_input, self.entry = entry["checksInput"], entry
        self._connector = {name: connector[name] for name in ("_id", "name", "revision", "teamId", "url", "headers")}
        self.facts["config"] = {"connectorId": connector["_id"]}

    def send(self, call: Call, params: Document) -> Document:
        from chalicelib.abilities.connectors import calling

        return calling.call_tool(call, self._connector["_id"], self.entry, params, self.described["inputSchema"])

    def secret_names(self) -> set[str]:
        from chalicelib.abilities.connectors import calling
        from chalicelib.abilities.tools import http_tool

        return http_tool.secret_names(calling.config_of(self._connector))

    def switch(self, caller: Caller, *, is_enabled: bool) -> None:
        key = self.entry["key"]
        approve(caller, self._connector, [self.entry] if is_enabled else [], [] if is_enabled else [key])


def announce(caller: Caller, connector_name: str, keys: Iterable[str]) -> None:
    if names := [f"{connector_name}.{key}" for key in keys]:
        events.publish(Redefining(caller.team_id, caller.user_id, "tools", names))


def approve(caller: Caller, connector: Document, entries: list[Document], withdrawn: Iterable[str]) -> None:
    announce(caller, connector["name"], (entry["key"] for entry in entries))
    values = {f"approved.{entry['key']}": entry["digest"] for entry in entries}
    if not store.change(caller, connector, values, withdrawn):
        raise Conflict("The connector was edited meanwhile. Read it again.")


_tools: StampedCache[list[ConnectedTool]] = StampedCache(
    64 * 1024 * 1024, lambda tools: 1000 + sum(len(tool.entry["described"]) for tool in tools)
)


@registry.source
def _of_team(caller: Caller, snapshot: Snapshot) -> list[ConnectedTool]:
    if not (stamp := snapshot.stamp(caller.team, store.TOPIC)):
        return []

    def load(_stale: object) -> list[ConnectedTool]:
        every = store.all_of(caller)
        return [ConnectedTool(each, entry) for each in every for entry in each["tools"] if not entry["problem"]]

    return _tools.get(caller.team_id, (stamp, snapshot.version), load)
