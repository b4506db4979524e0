"""A worker's tools as registry entries. Their names, schemas, permissions and risk are the catalog's."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

from chalicelib.abilities.hands import channel, errands, screenshots
from chalicelib.abilities.hands.catalog import ABILITIES, Ability
from chalicelib.abilities.tools import registry
from chalicelib.abilities.tools.call import Call, ToolFailed
from chalicelib.abilities.tools.remote import RemoteOutput, RemoteTool
from chalicelib.core.caller import Caller
from chalicelib.core.wire import Document
from chalicelib.system.installation.store import Snapshot

_SECONDS = 60


class HandTool(RemoteTool):
    kind = "hands"

    def __init__(self, ability: Ability) -> None:
        super().__init__(
            ability.described, name=ability.name, permissions=[ability.permission], risk=ability.risk, seconds=_SECONDS
        )
        self.ui = "file" if ability.name != "hands.list_files" else "table"

    def send(self, call: Call, params: Document) -> Document:
        errand = errands.current(call.caller)
        if errand is None or errand["state"] != "ready" or self.name not in errand["tools"]:
            raise errands.Gone
        return channel.request(errand, "tools/call", params)

    def bind(self, given: Document) -> Callable[[Call], Any]:
        run = super().bind(given)
        return lambda call: self._shown(call.caller, run(call))

    def _shown(self, caller: Caller, output: RemoteOutput) -> Document:
        data = output.get("data")
        if not isinstance(data, dict):
            raise ToolFailed("The worker's result is not an object.")
        if self.name != "hands.screenshot":
            return data
        return data | {"screenshot": screenshots.keep(caller, next(iter(output.get("attachments", ())), {}))["path"]}


@cache
def tool(name: str) -> HandTool:
    return HandTool(ABILITIES[name])


@registry.source
def _granted(caller: Caller, _snapshot: Snapshot) -> Iterable[HandTool]:
    """An agent's turn is granted these only if its worker was ready when the turn began."""
    if caller.agent_id is None or caller.origin == "visitor":
        return ()
    return [tool(name) for name in caller.grants or () if name in ABILITIES]
