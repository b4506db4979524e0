from dataclasses import dataclass
from typing import cast

import orjson

from chalicelib.core import clock, locale, wire
from chalicelib.core.caller import Caller
from chalicelib.core.errors import Invalid, NotFound, PermissionDenied
from chalicelib.core.folding import fold
from chalicelib.core.ids import new_id
from chalicelib.core.paging import Page, page
from chalicelib.core.wire import Document
from chalicelib.system import events
from chalicelib.system.audit import service as audit
from chalicelib.workflows.graphs import cron, store, validation
from chalicelib.workflows.graphs.graph import Graph
from chalicelib.workflows.graphs.schemas import (
    MAX_GRAPH_BYTES,
    MAX_NAME,
    Drawing,
    Schedule,
    Workflow,
    WorkflowDefinition,
    WorkflowQuery,
    WorkflowVerdict,
)

_SHOWN = ("userId", "name", "description", "shared", "schedule", "createdAt", "updatedAt")


@dataclass(frozen=True)
class WorkflowDeleted(events.Event):
    team_id: str
    workflow_id: str


class NoSuchWorkflow(NotFound):
    def __init__(self) -> None:
        super().__init__("There is no such workflow.")


def listing(caller: Caller, query: WorkflowQuery) -> Page[Workflow]:
    return page(map(_view, store.newest(caller, query)), query)


def titles(caller: Caller) -> list[Document]:
    """The id, name and description of each that the caller may run, oldest first."""
    return sorted(store.titles(caller), key=lambda each: each["_id"])


def get(caller: Caller, workflow_id: str) -> Workflow:
    return _view(require(caller, workflow_id))


def require(caller: Caller, workflow_id: str) -> Document:
    if stored := store.find(caller, workflow_id):
        return stored
    raise NoSuchWorkflow


def create(caller: Caller, definition: WorkflowDefinition) -> Workflow:
    return _save(caller, new_id("wf"), _values(definition, None), is_new=True)


def replace(caller: Caller, workflow_id: str, definition: WorkflowDefinition) -> Workflow:
    return _save(caller, workflow_id, _values(definition, _require_own(caller, workflow_id)), is_new=False)


def duplicate(caller: Caller, workflow_id: str) -> Workflow:
    """The copy is the caller's own, and neither shared nor scheduled."""
    original, ending = _view(require(caller, workflow_id)), f" {locale.default_name('(copy)')}"
    copy = original | {"name": original["name"][: MAX_NAME - len(ending)] + ending, "shared": False, "schedule": None}
    return create(caller, wire.parse(WorkflowDefinition, wire.dumps(copy)))


def delete(caller: Caller, workflow_id: str) -> None:
    _require_own(caller, workflow_id)
    # Its runs go first, so that after a crash it can be deleted again, and once more for any that began meanwhile.
    events.publish(WorkflowDeleted(caller.team_id, workflow_id))
    store.delete(caller, workflow_id)
    events.publish(WorkflowDeleted(caller.team_id, workflow_id))


def validate(caller: Caller, raw: bytes) -> WorkflowVerdict:
    """A graph that is sound is checked for running too, even while it has no name."""
    verdict = wire.verdict(lambda: _values(wire.parse(WorkflowDefinition, raw), None))
    if any(error["field"].startswith(("nodes", "edges")) or not error["field"] for error in verdict["errors"]):
        return {**verdict, "runnable": False, "runErrors": []}
    drawing = wire.parse(Drawing, raw)
    if problems := validation.structural(drawing):
        return {"valid": False, "errors": verdict["errors"] + problems, "runnable": False, "runErrors": []}
    graph = Graph.of(drawing)
    problems = validation.to_run(graph, caller) + validation.unavailable(graph)
    return {**verdict, "runnable": verdict["valid"] and not problems, "runErrors": problems}


def _require_own(caller: Caller, workflow_id: str) -> Document:
    stored = require(caller, workflow_id)
    if stored["userId"] != caller.user_id:
        raise PermissionDenied("Only its maker changes a shared workflow. Duplicate it to have your own.")
    return stored


def _values(definition: WorkflowDefinition, before: Document | None) -> Document:
    """The graph is kept as JSON text, since its configurations' keys are anybody's."""
    if problems := validation.structural(definition):
        raise Invalid.of(problems)
    graph = definition.model_dump_json(by_alias=True, include={"nodes", "edges"})
    if len(graph.encode()) > MAX_GRAPH_BYTES:
        raise Invalid.of([{"field": "nodes", "message": f"the graph may have {MAX_GRAPH_BYTES} bytes"}])
    return {
        "name": definition.name,
        "description": definition.description,
        "folded": fold(f"{definition.name}\n{definition.description}"),
        "graph": graph,
        "shared": definition.shared,
        "schedule": definition.schedule and _schedule(definition.schedule, before["schedule"] if before else None),
    }


def _schedule(schedule: Schedule, before: Document | None) -> Document:
    values = schedule.model_dump()
    if before and values.items() <= before.items():
        return before  # With its next time, which may be due already.
    next_run = cron.next_time(schedule.cron, schedule.timezone, clock.now())
    return values | {"nextRunAt": next_run if schedule.enabled else None}


def _save(caller: Caller, workflow_id: str, values: Document, *, is_new: bool) -> Workflow:
    audit.describe(target=workflow_id)
    if saved := store.save(caller, workflow_id, values, is_new=is_new):
        return _view(saved)
    raise NoSuchWorkflow


def _view(stored: Document) -> Workflow:
    return cast(
        Workflow, {"id": stored["_id"], **{name: stored[name] for name in _SHOWN}, **orjson.loads(stored["graph"])}
    )
