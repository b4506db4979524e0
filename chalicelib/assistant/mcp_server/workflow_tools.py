"""A caller's workflows, as tools. Their names have no dot, so that none can be a registry's name too."""

import time
from collections.abc import Callable
from functools import cache, cached_property
from typing import Any, ClassVar

from pydantic import ConfigDict, Field

from chalicelib.abilities.tools.call import Call, ToolFailed
from chalicelib.abilities.tools.naming import slug
from chalicelib.abilities.tools.schemas import ToolFacts
from chalicelib.abilities.tools.tool import Tool
from chalicelib.core import crypto, wire
from chalicelib.core.caller import Caller
from chalicelib.core.config import config
from chalicelib.core.wire import WAIT_SECONDS, Document, Input
from chalicelib.system.audit import service as audit
from chalicelib.workflows.graphs import service as workflows
from chalicelib.workflows.graphs.schemas import MAX_INPUT
from chalicelib.workflows.runs import service as runs
from chalicelib.workflows.runs.schemas import RunRequest

_PREFIX = "workflow_"
# The run's id must get out before the executor's time limit ends the call.
_MARGIN_SECONDS = 1


class Start(Input):
    model_config = ConfigDict(extra="forbid")

    input: str = Field("", max_length=MAX_INPUT, description="The workflow's input.")


class Run(Input):
    run_id: str = Field(max_length=128)


class _RunTool(Tool):
    """Made for one request."""

    takes: ClassVar[type[Input]] = Run

    def __init__(self, name: str, title: str, description: str, seconds: float) -> None:
        self.id = self.name = _PREFIX + name
        self.is_enabled, self.permissions, self.risk, self.ui = True, [], "low", "json"
        self.seconds = min(seconds, config().tool_max_wait.total_seconds())
        self._waits_until = time.monotonic() + self.seconds - _MARGIN_SECONDS
        self._title, self._description = title, description

    @cached_property
    def facts(self) -> ToolFacts:
        return self.describe("builtin", self._title, self._description, _schema(self.takes))

    def outcome(self, caller: Caller, run_id: str) -> Document:
        run = runs.await_end(caller, run_id, self._waits_until - time.monotonic())
        state = {"runId": run_id, "status": run["status"]}
        if run["status"] == "running":
            return state | {"next": f"It is still running. Call {_PREFIX}result with this runId."}
        if run["status"] != "succeeded":
            raise ToolFailed(f"The run {run_id} ended as {run['status']}: {run.get('error', '')}")
        return state | {"output": run.get("output", "")}


class _Workflow(_RunTool):
    takes, changes = Start, True

    def __init__(self, workflow: Document, seconds: float) -> None:
        name = "_".join(filter(None, (slug(workflow["name"])[:30].rstrip("_"), _mark(workflow))))
        about = f"Run the workflow “{workflow['name']}”. {workflow['description']}".strip()
        super().__init__(name, workflow["name"], about, seconds)
        self._workflow_id = workflow["_id"]

    def bind(self, given: Document) -> Callable[[Call], Any]:
        asked = RunRequest(input=wire.parse(Start, given).input)

        def run(call: Call) -> Document:
            with audit.recording(call.caller, "workflow.run"):
                audit.describe(target=self._workflow_id)
                started = runs.start(call.caller, self._workflow_id, asked)
            return self.outcome(call.caller, started["id"])

        return run


class _Result(_RunTool):
    changes = False

    def __init__(self, seconds: float) -> None:
        super().__init__("result", "A workflow's result", "Wait for a workflow run that was still running.", seconds)

    def bind(self, given: Document) -> Callable[[Call], Any]:
        run_id = wire.parse(Run, given).run_id
        return lambda call: self.outcome(call.caller, runs.require(call.caller, run_id)["_id"])


class _Cancel(_RunTool):
    changes = True

    def __init__(self, seconds: float) -> None:
        super().__init__("cancel", "Cancel a workflow", "Stop a workflow run that is still running.", seconds)

    def bind(self, given: Document) -> Callable[[Call], Any]:
        run_id = wire.parse(Run, given).run_id

        def run(call: Call) -> Document:
            with audit.recording(call.caller, "workflow.cancel"):
                audit.describe(target=run_id)
                return {"runId": run_id, "status": runs.cancel(call.caller, run_id)["status"]}

        return run


def of(caller: Caller) -> list[Tool]:
    own = [_Workflow(workflow, WAIT_SECONDS) for workflow in workflows.titles(caller)]
    return [_Result(WAIT_SECONDS), _Cancel(WAIT_SECONDS), *own] if own else []


def named(caller: Caller, name: str, seconds: float) -> Tool | None:
    """A workflow is found by the mark that ends its name, so a client's list outlasts a renaming."""
    if "." in name or not name.startswith(_PREFIX):
        return None
    if fixed := next((tool for tool in (_Result(seconds), _Cancel(seconds)) if tool.name == name), None):
        return fixed
    return next((_Workflow(each, seconds) for each in workflows.titles(caller) if name.endswith(_mark(each))), None)


def _mark(workflow: Document) -> str:
    return crypto.digest(workflow["_id"])[:10]


@cache
def _schema(model: type[Input]) -> Document:
    return model.model_json_schema()
