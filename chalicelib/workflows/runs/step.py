"""The step function: it takes ids, does one node, records it, and says whether to go on. Any process may be next."""

from dataclasses import dataclass
from typing import Literal

from typing_extensions import TypedDict

from chalicelib.abilities.tools.call import ToolFailed
from chalicelib.abilities.tools.executor import ToolTimedOut
from chalicelib.core import clock, leases, pulse, wakeups
from chalicelib.core.errors import Unavailable
from chalicelib.core.ids import new_id
from chalicelib.core.templating import TemplateError
from chalicelib.core.wire import Document
from chalicelib.system import failures
from chalicelib.workflows.nodes import KINDS
from chalicelib.workflows.nodes.kind import NodeFailed, Outcome, Scope
from chalicelib.workflows.runs import ending, machine, progress, store, views
from chalicelib.workflows.runs.machine import Place
from chalicelib.workflows.runs.progress import Progress
from chalicelib.workflows.runs.schemas import MAX_OUTPUT_BYTES, MAX_RUN_BYTES, MAX_STEPS

_LOOK_SECONDS = 0.2
_INTERRUPTED = "The server stopped during this step. It may have had its effect, so it was not repeated."

State = Literal["go", "busy", "done"]


class Next(TypedDict):
    """`busy` means that another worker has the step."""

    runId: str
    index: int
    state: State


@dataclass(frozen=True, slots=True)
class _Result:
    fields: Document
    # None if it failed.
    after: Place | None


def step(run_id: str, index: int) -> Next:
    now = progress.take(run_id, index)
    if now is None:
        return {"runId": run_id, "index": index, "state": "done"}
    state = _step(now)
    return {"runId": run_id, "index": now.index, "state": state}


def _step(now: Progress) -> State:
    run_id, obstacle = now.run["_id"], now.obstacle
    now.renewing()
    if obstacle and "stop" in obstacle:
        ending.fail(run_id, obstacle["stop"][1], obstacle["stop"][0])
    elif obstacle and obstacle["status"] == "error":
        ending.fail(run_id, f"{obstacle['nodeId']}: {obstacle['error']}")
    elif now.place.node is None:
        _succeed(now)
    elif obstacle and obstacle["aliveAt"] >= leases.cutoff():
        return "busy"
    elif obstacle and obstacle["hasEffect"]:
        ending.stop(now.run, "failed", f"{now.place.node}: {_INTERRUPTED}")
    elif now.index > MAX_STEPS:
        ending.stop(now.run, "failed", f"The run passed maxSteps, which is {MAX_STEPS}.")
    elif now.seconds_left <= 0:
        ending.stop(now.run, "failed", _too_slow(now))
    else:
        return _run_node(now, now.place.node)
    return "done"


def _run_node(now: Progress, node: str) -> State:
    kind = KINDS[now.graph.types[node]]
    record = {
        "index": now.index,
        "nodeId": node,
        "nodeType": now.graph.types[node],
        "iteration": now.place.iteration,
        "input": views.preview(now.place.prev.value),
        "startedAt": clock.now(),
    }
    result: _Result | None
    if kind.is_pure:
        result = _compute(now, node)
        result = result if store.add_step(now.run, record | result.fields) else None
    else:
        result = _claim_and_compute(now, node, record)
    if result is None:
        return "go"  # Somebody else has written here. The next call reads what.
    if result.after is None:
        ending.fail(now.run["_id"], f"{node}: {result.fields['error']}")
        return "done"
    now.passed(result.after, len(result.fields["outcome"]), result.fields.get("usage", {}))
    if result.after.node is None:
        _succeed(now)
        return "done"
    now.obstacle = None
    progress.keep(now)
    return "go"


def _claim_and_compute(now: Progress, node: str, record: Document) -> _Result | None:
    """With an effect, the claim is journaled before it and the result after, so a crash can never lead to a repeat."""
    run_id, claim = now.run["_id"], new_id("claim")
    has_effect = KINDS[now.graph.types[node]].has_effect(now.graph.configs[node], now.caller)
    running = record | {"status": "running", "claim": claim, "aliveAt": clock.now(), "hasEffect": has_effect}
    if not (
        store.take_over(run_id, now.index, claim)
        if now.obstacle
        else store.add_step(now.run, running, is_durable=has_effect)
    ):
        return None

    def look() -> None:
        if not store.is_running(run_id):
            raise pulse.Interrupted("stopped")
        if now.seconds_left <= 0:
            raise NodeFailed(_too_slow(now))

    renewing = leases.renewing(lambda: store.update_step(run_id, now.index, claim, {"aliveAt": clock.now()}))
    try:
        with wakeups.expecting(ending.stop_key(run_id)) as stopped:
            # A step that only reads may as well learn of a stop at its first look.
            if has_effect and not store.is_running(run_id):
                raise pulse.Interrupted("stopped")
            with pulse.during(now.renewing, renewing, pulse.every(_LOOK_SECONDS, look, stopped)):
                result = _compute(now, node)
    except pulse.OutOfTime:
        # The lease is given up, so that whoever comes next need not wait for it.
        store.update_step(run_id, now.index, claim, {"aliveAt": leases.LONG_AGO})
        raise
    except pulse.Interrupted:
        ending.fail(run_id, "The run was stopped.")
        return None
    return result if store.update_step(run_id, now.index, claim, result.fields, is_durable=has_effect) else None


def _compute(now: Progress, node: str) -> _Result:
    try:
        outcome = KINDS[now.graph.types[node]].run(now.graph.configs[node], Scope(now.caller, now.place.lookup))
        return _result_of(now, outcome)
    except pulse.Interrupted:
        raise
    except Exception as error:
        cause = error if isinstance(error, TemplateError) else failures.explain(error)
        if type(cause) is Unavailable:
            raise  # The database's trouble, not the node's. The run is taken up again.
        made_a_call = {"usage": {"toolCalls": 1}} if isinstance(cause, ToolFailed | ToolTimedOut) else {}
        return _Result({"status": "error", "error": str(cause)[:1000], "finishedAt": clock.now(), **made_a_call}, None)


def _result_of(now: Progress, outcome: Outcome) -> _Result:
    encoded = progress.encode(outcome)
    if len(encoded) > MAX_OUTPUT_BYTES:
        raise NodeFailed(f"Its output passes maxOutputBytes, which is {MAX_OUTPUT_BYTES}.")
    if now.stored_bytes + len(encoded) > MAX_RUN_BYTES:
        raise NodeFailed(f"The outputs together pass maxRunBytes, which is {MAX_RUN_BYTES}.")
    after = machine.advance(now.graph, now.place, outcome)
    fields: Document = {
        "status": "ok",
        "outcome": encoded,
        "output": views.preview(outcome.output.value),
        "finishedAt": clock.now(),
    }
    if outcome.usage:
        fields["usage"] = outcome.usage
    if ended := {loop.node for loop in now.place.loops} - {loop.node for loop in after.loops}:
        fields["endsLoops"] = [(loop, views.preview(after.outputs[loop].value)) for loop in ended]
    return _Result(fields, after)


def _succeed(now: Progress) -> None:
    output = views.as_text(now.place.prev.value)
    if len(output.encode()) > MAX_OUTPUT_BYTES:
        ending.fail(now.run["_id"], f"The run's output passes maxOutputBytes, which is {MAX_OUTPUT_BYTES}.")
    else:
        ending.succeed(now.run["_id"], output, now.usage)


def _too_slow(now: Progress) -> str:
    return (
        f"The run passed runTimeoutSeconds, which is {(now.run['deadline'] - now.run['startedAt']).total_seconds():g}."
    )
