"""A workflow's runs: their routes, the step function, and the jobs that drive and follow them."""

from chalice import Blueprint
from chalice.app import SQSEvent

from chalicelib.core import logs, wire
from chalicelib.core.caller import Caller
from chalicelib.core.paging import Page
from chalicelib.core.wire import Document, WaitQuery
from chalicelib.identity.access import service as access
from chalicelib.identity.access.schemas import Access, Arrival
from chalicelib.workflows.runs import following, runner, step
from chalicelib.workflows.runs import service as runs
from chalicelib.workflows.runs.schemas import (
    Execution,
    FollowJob,
    OneExecution,
    RunQuery,
    RunRequest,
    StepJob,
    Subscription,
)
from functions.framework.frames import Frame, on_frame
from functions.framework.jobs import consume, invocation
from functions.framework.routes import Response, route

blueprint = Blueprint(__name__)


@route("POST /api/workflows/{id}/run", access=Access.MEMBER, status=(202, 200), audit="workflow.run")
def start(caller: Caller, arrival: Arrival, id: str, query: WaitQuery, body: RunRequest) -> Response[OneExecution]:
    """Start a run in the background."""
    execution = runs.start(caller, id, body)
    if query.wait:
        execution = runs.await_end(caller, execution["id"])
        access.confirm(arrival)
    return Response({"execution": execution}, 202 if execution["status"] == "running" else 200)


@route("GET /api/workflows/runs", access=Access.MEMBER)
def listing(caller: Caller, query: RunQuery) -> Page[Execution]:
    """Runs, newest first, without their steps."""
    return runs.listing(caller, query)


@route("GET /api/workflows/runs/{id}", access=Access.MEMBER)
def read(caller: Caller, id: str) -> OneExecution:
    """One run, with its steps."""
    return {"execution": runs.get(caller, id)}


@route("POST /api/workflows/runs/{id}/cancel", access=Access.MEMBER, audit="workflow.cancel")
def cancel(caller: Caller, id: str) -> OneExecution:
    """Interrupt the step in progress. No later one starts."""
    return {"execution": runs.cancel(caller, id)}


@on_frame("workflow.subscribe")
def subscribe(frame: Frame, payload: Subscription) -> None:
    following.subscribe(frame.caller, payload.run_id, frame.sender)


@blueprint.lambda_function()
def workflow_step(event: Document, context: object) -> Document:
    """Its result is its next event."""
    job = wire.parse(StepJob, event)
    with logs.request(event.get("requestId")), logs.timed("step", run=job.run_id), invocation(context):
        return {**step.step(job.run_id, job.index), **logs.carried()}


@blueprint.on_sqs_message(queue=runner.RUNS.name, batch_size=1, maximum_concurrency=200)
def drive_run(event: SQSEvent) -> Document:
    return consume(event, StepJob, runner.drive)


@blueprint.on_sqs_message(queue=following.FOLLOWING.name, batch_size=1, maximum_concurrency=200)
def follow_run(event: SQSEvent) -> Document:
    return consume(event, FollowJob, following.follow)
