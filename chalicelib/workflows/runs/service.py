"""Starting, reading and cancelling runs."""

import time
from contextlib import suppress

from chalicelib.core import clock, crypto, pulse, wakeups
from chalicelib.core.caller import Caller
from chalicelib.core.config import config
from chalicelib.core.errors import (
    Conflict,
    FieldError,
    NotAvailable,
    NotFound,
    NotRunnable,
    PermissionDenied,
    TooManyAtOnce,
)
from chalicelib.core.ids import new_id
from chalicelib.core.paging import Page, page
from chalicelib.core.wire import WAIT_SECONDS, Document
from chalicelib.identity.events import AccessEnded
from chalicelib.identity.teams import service as teams
from chalicelib.system import events
from chalicelib.system.audit import service as audit
from chalicelib.workflows.graphs import cron, graph, validation
from chalicelib.workflows.graphs import service as workflows
from chalicelib.workflows.graphs import store as workflow_records
from chalicelib.workflows.nodes import KINDS
from chalicelib.workflows.runs import ending, runner, store, views
from chalicelib.workflows.runs.schemas import Execution, RunQuery, RunRequest


def start(caller: Caller, workflow_id: str, asked: RunRequest) -> Execution:
    workflow = workflows.require(caller, workflow_id)
    drawn = graph.load(workflow["graph"])
    if problems := validation.to_run(drawn, caller):
        raise NotRunnable.of(problems)
    if problems := validation.unavailable(drawn):
        raise NotAvailable(_summary(problems), fields=problems)
    run = _record(caller, workflow, new_id("exec"), asked)
    _add(run)
    audit.describe(meta={"run": run["_id"]})
    runner.start(run["_id"])
    return views.run_view(run, [])


def await_end(caller: Caller, run_id: str, seconds: float = WAIT_SECONDS) -> Execution:
    """It is still `running` if the time is up first."""
    deadline = time.monotonic() + seconds
    with wakeups.expecting(run_id) as ended:
        while store.is_running(run_id) and time.monotonic() < deadline:
            pulse.wait(ended, 0.1)
    return get(caller, run_id)


def get(caller: Caller, run_id: str) -> Execution:
    return views.run_view(require(caller, run_id), store.steps(run_id, 1, store.WITHOUT_OUTCOME))


def require(caller: Caller, run_id: str) -> Document:
    """A shared workflow's runs are the team's to see, except those that read a person's own memories."""
    run = store.find(caller, run_id)
    if run and run["userId"] == caller.user_id:
        return run
    if run and not run["isPersonal"] and (workflow_records.find(caller, run["workflowId"]) or {}).get("shared"):
        return run
    raise NotFound("There is no such run.")


def listing(caller: Caller, query: RunQuery) -> Page[Execution]:
    return page(map(views.run_view, store.newest(caller, workflow_records.shared_ids(caller), query)), query)


def cancel(caller: Caller, run_id: str) -> Execution:
    run = require(caller, run_id)
    if caller.user_id != run["userId"] and caller.user_id != workflows.require(caller, run["workflowId"])["userId"]:
        raise PermissionDenied("Only who started a run, or made its workflow, may cancel it.")
    if run["status"] != "running":
        raise Conflict(f"The run has ended already: it is {run['status']}.")
    ending.stop(run, "cancelled", "The run was cancelled.")
    return get(caller, run_id)


def fire_schedules() -> None:
    """However many times were missed, one run is made. One that finds no seat stays due."""
    for workflow in workflow_records.due():
        schedule = workflow["schedule"]
        with suppress(TooManyAtOnce):
            _fire(workflow)
            workflow_records.reschedule(workflow, cron.next_time(schedule["cron"], schedule["timezone"], clock.now()))


@events.on(workflows.WorkflowDeleted)
def _delete_runs(event: workflows.WorkflowDeleted) -> None:
    for run in store.running({"workflowId": event.workflow_id}):
        ending.stop(run, "cancelled", "The workflow was deleted.")
    store.delete_of(event.team_id, event.workflow_id)


@events.on(AccessEnded)
def _stop_work_of_leavers(event: AccessEnded) -> None:
    workflow_records.pause_schedules(event.theirs)
    for run in store.running(event.theirs):
        ending.stop(run, "cancelled", "The person whose run it was no longer has access.")


def _fire(workflow: Document) -> None:
    """The run's id follows from the time that is due, so any number of sweeps make it once."""
    caller, schedule = Caller(workflow["teamId"], workflow["userId"], origin="tick"), workflow["schedule"]
    if not teams.has_access(caller):
        return
    run_id = "exec_" + crypto.digest(f"{workflow['_id']} {schedule['nextRunAt']}")[:32]
    drawn = graph.load(workflow["graph"])
    problems = validation.to_run(drawn, caller) + validation.unavailable(drawn)
    run = _record(caller, workflow, run_id, RunRequest(input=schedule["input"]))
    if problems:
        # On record, so that a schedule that has stopped working is seen.
        ending.fail_unstarted(run, _summary(problems))
    elif _add(run):
        with audit.recording(caller, "workflow.run", actor="system"):
            audit.describe(target=workflow["_id"], meta={"run": run_id})
            runner.start(run_id)


def _record(caller: Caller, workflow: Document, run_id: str, asked: RunRequest) -> Document:
    drawn, now = graph.load(workflow["graph"]), clock.now()
    return caller.own | {
        "_id": run_id,
        "workflowId": workflow["_id"],
        "workflowName": workflow["name"],
        "graph": workflow["graph"],
        "caller": caller.to_document(),
        "trigger": "schedule" if caller.origin == "tick" else "person",
        "isPersonal": any(KINDS[kind].is_personal(drawn.configs[node]) for node, kind in drawn.types.items()),
        "input": asked.input,
        "conversationId": asked.conversation_id,
        "status": "running",
        "startedAt": now,
        "deadline": now + config().workflow_run_timeout,
    }


def _add(run: Document) -> bool:
    """False if it was there already."""
    outcome = store.add(run, config().workflow_max_concurrent)
    if outcome == "full":
        raise TooManyAtOnce(f"You have {config().workflow_max_concurrent} runs going, which is maxConcurrent.")
    return outcome == "added"


def _summary(problems: list[FieldError]) -> str:
    return f"The workflow cannot run. {NotRunnable.of(problems)}"
