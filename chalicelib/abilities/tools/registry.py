"""The tools that a caller has, and what they may do with them."""

import importlib
import pkgutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from chalicelib.abilities.tools import builtins, store
from chalicelib.abilities.tools.builtin import BUILTINS
from chalicelib.abilities.tools.tool import BuiltinTool, TeamTool, Tool
from chalicelib.core.caches import StampedCache
from chalicelib.core.caller import Caller
from chalicelib.core.errors import NotFound
from chalicelib.identity.permissions import service as permissions
from chalicelib.identity.permissions.schemas import Policy
from chalicelib.system.installation import store as state
from chalicelib.system.installation.store import Snapshot

for _module in pkgutil.iter_modules(builtins.__path__, f"{builtins.__name__}."):
    importlib.import_module(_module.name)

_tools: StampedCache[dict[str, Tool]] = StampedCache(50_000, len)

Source = Callable[[Caller, Snapshot], Iterable[Tool]]
_sources: list[Source] = []


def source(more: Source) -> Source:
    """Lets a feature above add to a caller's tools. A name that is taken stays with the tool that has it.

    It runs for every call and turn, so it should tell from the caller or the snapshot (which has the team's record),
    with no query, that it has nothing. While a tool is unchanged it should give the same object: prompts are cached
    by that.
    """
    _sources.append(more)
    return more


class NoSuchTool(NotFound):
    pass


@dataclass(frozen=True, slots=True)
class Registry:
    caller: Caller
    policy: Policy
    # By name: the team's own, oldest first, then the built-in ones, then those of each source.
    tools: dict[str, Tool]

    def get(self, id_or_name: str) -> Tool:
        if tool := self.tools.get(id_or_name) or next((t for t in self.tools.values() if t.id == id_or_name), None):
            return tool
        raise NoSuchTool(f"There is no tool {id_or_name:.80}.")

    def missing(self, tool: Tool) -> list[str]:
        granted = self.caller.grants is None or tool.name in self.caller.grants
        return tool.missing(self.policy) + ([] if granted else ["grant"])

    def usable(self) -> list[Tool]:
        return [
            tool for tool in self.tools.values() if tool.is_enabled and tool.is_executable and not self.missing(tool)
        ]


def of(caller: Caller, snapshot: Snapshot | None = None) -> Registry:
    now = snapshot or state.snapshot(caller.team)
    stamp = now.stamp(caller.team, store.TOPIC)

    def load(_stale: object) -> dict[str, Tool]:
        own = sorted(store.all_of(caller), key=lambda stored: stored["_id"]) if stamp else []
        tools: dict[str, Tool] = {stored["name"]: TeamTool(stored) for stored in own}
        for builtin in BUILTINS.values():
            # A team keeps its own tool when a later release brings one of the same name.
            if builtin.is_present() and builtin.name not in tools:
                tools[builtin.name] = BuiltinTool(builtin, now.installation.get("disabledTools", {}))
        return tools

    every = _tools.get(caller.team_id, (stamp, now.version), load)
    mine = {name: tool for name, tool in every.items() if not tool.for_agents or name in (caller.grants or ())}
    for more in _sources:
        for tool in more(caller, now):
            mine.setdefault(tool.name, tool)
    if caller.origin == "visitor":
        mine = {name: tool for name, tool in mine.items() if tool.for_visitors}
    return Registry(caller, permissions.policy_of(caller.user_id, now), mine)
