"""A registry entry. The executor and the turn see every kind of tool through this one face."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import orjson

from chalicelib.abilities.tools.builtin import Builtin, Risk, View
from chalicelib.abilities.tools.call import Call
from chalicelib.abilities.tools.http_masking import MASK
from chalicelib.abilities.tools.schemas import Kind, RetryPolicy, ToolFacts
from chalicelib.core import crypto, wire
from chalicelib.core.caller import Caller
from chalicelib.core.config import Permission
from chalicelib.core.errors import Conflict, Invalid
from chalicelib.core.wire import Document
from chalicelib.identity.permissions.schemas import Policy
from chalicelib.identity.secrets import service as secrets
from chalicelib.system.installation import secret_key

if TYPE_CHECKING:
    from chalicelib.abilities.tools.http_tool import HttpConfig

_DEFAULT_SECONDS = 15
_ONCE: RetryPolicy = {"maxAttempts": 1, "backoffMs": 0}
_VIEW_BY_PREFIX: dict[str, View] = {
    "biz": "table",
    "memory": "table",
    "knowledge": "table",
    "fs": "file",
    "web": "list",
    "sys": "code",
}


class Tool(ABC):
    id: str
    name: str
    is_enabled: bool
    permissions: list[Permission]
    risk: Risk
    ui: View
    seconds: float
    retry: RetryPolicy = _ONCE
    # Whether a call may have an effect, rather than only read.
    changes: bool
    is_executable = True
    for_agents, for_visitors = False, True

    @property
    @abstractmethod
    def facts(self) -> ToolFacts: ...

    @abstractmethod
    def bind(self, given: Document) -> Callable[[Call], Any]:
        """Check the input, and give what runs the tool on it."""

    def describe(self, kind: Kind, title: str, description: str, input_schema: Document) -> ToolFacts:
        """The facts of a tool that has no definition of a team's."""
        return {
            "id": self.id,
            "name": self.name,
            "title": title,
            "description": description,
            "version": "1.0.0",
            "status": "enabled" if self.is_enabled else "disabled",
            "kind": kind,
            "builtin": kind == "builtin",
            "inputSchema": input_schema,
            "outputSchema": None,
            "permissions": self.permissions,
            "risk": self.risk,
            "timeoutMs": int(self.seconds * 1000),
            "retry": self.retry,
            "config": {},
            "tags": [self.name.partition(".")[0]],
            "ui": self.ui,
            "createdAt": None,
            "updatedAt": None,
        }

    def switch(self, caller: Caller, *, is_enabled: bool) -> None:
        """Enable or disable a source's tool for the team."""
        raise Conflict(f"{self.name} cannot be enabled or disabled.")

    def secret_names(self) -> set[str]:
        """The secrets that a call needs."""
        return set()

    def missing(self, policy: Policy) -> list[str]:
        """What the policy lacks to run it."""
        lacking: list[str] = [
            each for each in dict.fromkeys(["execute", *self.permissions]) if each not in policy["grants"]
        ]
        gates = {"high": policy["allowHighRisk"], "critical": policy["allowCritical"]}
        return lacking if gates.get(self.risk, True) else [*lacking, f"risk:{self.risk}"]


class BuiltinTool(Tool):
    def __init__(self, builtin: Builtin, disabled: Document) -> None:
        self.id, self.name = "tool_" + builtin.name.replace(".", "_"), builtin.name
        self.is_enabled = not disabled.get(self.id)
        self.permissions, self.risk, self.ui = [builtin.permission], builtin.risk, builtin.ui
        self.seconds, self.changes = builtin.seconds, builtin.changes
        self._builtin, self.for_agents = builtin, builtin.for_agents
        self.for_visitors = builtin.for_visitors

    @cached_property
    def facts(self) -> ToolFacts:
        builtin = self._builtin
        facts = self.describe("builtin", builtin.title, builtin.description, builtin.input_schema)
        return {**facts, "outputSchema": builtin.output_schema}

    def bind(self, given: Document) -> Callable[[Call], Any]:
        return self._builtin.bind(given)


class TeamTool(Tool):
    def __init__(self, stored: Document) -> None:
        self.stored = stored
        self._definition = definition = orjson.loads(stored["definition"])
        self.id, self.name, self.is_enabled = stored["_id"], stored["name"], stored["status"] == "enabled"
        self.permissions, self.risk, self.retry = definition["permissions"], definition["risk"], definition["retry"]
        self.ui = (
            _VIEW_BY_PREFIX.get(self.name.partition(".")[0], "json") if definition["ui"] == "auto" else definition["ui"]
        )
        self.seconds = definition["timeoutMs"] / 1000 or _DEFAULT_SECONDS
        self.is_executable = definition["kind"] == "http"
        self.changes = definition["config"].get("method") != "GET"

    @cached_property
    def facts(self) -> ToolFacts:
        facts: ToolFacts = self._definition | {key: self.stored[key] for key in ("status", "createdAt", "updatedAt")}
        facts.update({"id": self.id, "builtin": False, "ui": self.ui})
        if self.is_executable:
            facts["config"] = facts["config"] | {"headers": {name: MASK for name, _ in self.stored["headers"]}}
        return facts

    def bind(self, given: Document) -> Callable[[Call], Any]:
        from chalicelib.abilities.tools import json_schema

        if problems := json_schema.problems(self._definition["inputSchema"], given):
            raise Invalid.of(problems)
        return lambda call: self._request(given, call)

    def secret_names(self) -> set[str]:
        from chalicelib.abilities.tools import http_tool

        return http_tool.secret_names(self.config) if self.is_executable else set()

    @cached_property
    def config(self) -> "HttpConfig":
        from chalicelib.abilities.tools.http_tool import HttpConfig

        return wire.parse(HttpConfig, self._definition["config"] | {"headers": unsealed(self.stored)})

    def _request(self, given: Document, call: Call) -> Any:
        from chalicelib.abilities.tools import http_tool

        defaults = self._definition["inputSchema"].get("properties", {}).items()
        given = {
            name: part["default"] for name, part in defaults if isinstance(part, dict) and "default" in part
        } | given
        return http_tool.run(self.config, given, secrets.reveal(call.caller, self.secret_names()))


def sealed(caller: Caller, headers: dict[str, str]) -> list[tuple[str, bytes]]:
    """For a record's `headers`."""
    if headers:
        secret_key.bind()
    return [(name, crypto.seal(value, _header_place(caller.team_id))) for name, value in headers.items()]


def unsealed(record: Document) -> dict[str, str]:
    return {name: crypto.unseal(value, _header_place(record["teamId"])) for name, value in record["headers"]}


def _header_place(team_id: str) -> str:
    return f"tool header {team_id}"
