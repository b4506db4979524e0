"""The ways that a run ends. Each may be repeated; the first one counts."""

from chalicelib.core import wakeups
from chalicelib.core.wire import Document
from chalicelib.system import events
from chalicelib.system.notifications import outbox
from chalicelib.workflows.runs import store, views
from chalicelib.workflows.runs.schemas import RunFinished, Status


def succeed(run_id: str, output: str, usage: Document) -> None:
    _finish(run_id, {"status": "succeeded", "output": output, "outputPreview": views.preview(output)} | usage)


def fail(run_id: str, error: str, status: Status = "failed") -> None:
    """For a run in which no further step can start."""
    store.close_open_steps(run_id, error)
    _finish(run_id, {"status": status, "error": error} | views.usage_of(store.steps(run_id, 1, {"usage": 1})))


def stop(run: Document, status: Status, error: str) -> None:
    """From outside its steps. The marker comes first, so that even after a crash here nothing more starts."""
    while True:
        steps = store.steps(run["_id"], 1, {"stop": 1})
        if (steps and "stop" in steps[-1]) or store.add_step(run, {"index": len(steps) + 1, "stop": [status, error]}):
            break
    fail(run["_id"], error, status)
    wakeups.wake(stop_key(run["_id"]))


def fail_unstarted(run: Document, error: str) -> None:
    ended = run | {"status": "failed", "error": error, "finishedAt": run["startedAt"]} | _event(run["_id"])
    if store.add_ended(ended):
        _announce(ended)


def stop_key(run_id: str) -> str:
    return f"stop {run_id}"


def _finish(run_id: str, values: Document) -> None:
    if run := store.finish(run_id, values | _event(run_id)):
        wakeups.wake(run_id)
        _announce(run)
    elif store.read(run_id, {"_id": 1}) is None:
        store.delete_steps(run_id)  # Written after its workflow was deleted.


def _announce(run: Document) -> None:
    events.publish(RunFinished(run["teamId"], run["_id"], run["status"]))
    outbox.tell(store.RUNS, run)


def _event(run_id: str) -> Document:
    return outbox.event("run.finished", {"runId": run_id}, "workflowId", "status", "trigger")
