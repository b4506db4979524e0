"""Runs and steps, as clients see them."""

from datetime import datetime
from typing import Any, cast

from chalicelib.core import wire
from chalicelib.core.clipping import clipped
from chalicelib.core.wire import Document
from chalicelib.workflows.runs.schemas import Execution, Step

PREVIEW_CHARS = 1000
USAGE = ("toolCalls", "promptTokens", "completionTokens")

_OF_A_STEP = (
    "index",
    "nodeId",
    "nodeType",
    "iteration",
    "status",
    "input",
    "output",
    "error",
    "startedAt",
    "finishedAt",
)
_OF_A_RUN = (
    "userId",
    "workflowId",
    "workflowName",
    "conversationId",
    "trigger",
    "input",
    "status",
    "error",
    "startedAt",
    "finishedAt",
)


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else wire.dumps(value).decode()


def preview(value: Any) -> str:
    return clipped(as_text(value), PREVIEW_CHARS)


def usage_of(steps: list[Document]) -> dict[str, int]:
    return {name: sum(step.get("usage", {}).get(name, 0) for step in steps) for name in USAGE}


def step_views(steps: list[Document]) -> list[Step]:
    """A loop's step is written as it begins, with its items. The step that ends the loop has its results."""
    views: list[Document] = []
    for step in steps:
        if "stop" not in step:
            views.append({name: step[name] for name in _OF_A_STEP if name in step} | _duration(step, "durationMs"))
        for loop, results in step.get("endsLoops", ()):
            next((view for view in reversed(views) if view["nodeId"] == loop), {})["output"] = results
    return cast(list[Step], views)


def run_view(run: Document, steps: list[Document] | None = None) -> Execution:
    """Without its steps it is a summary, whose output is a preview."""
    view = {"id": run["_id"]} | {name: run[name] for name in _OF_A_RUN if name in run} | _duration(run, "latencyMs")
    if steps is not None:
        view |= {"steps": step_views(steps)} | usage_of(steps) | ({"output": run["output"]} if "output" in run else {})
    else:
        view |= {name: run.get(name, 0) for name in USAGE}
        if "outputPreview" in run:
            view |= {"output": run["outputPreview"], "outputTruncated": len(run["outputPreview"]) > PREVIEW_CHARS}
    return cast(Execution, view)


def _duration(record: Document, name: str) -> Document:
    end: datetime | None = record.get("finishedAt")
    return {name: round((end - record["startedAt"]).total_seconds() * 1000)} if end else {}
