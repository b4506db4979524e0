"""Runs the tool calls of one turn, tells the client of each, and keeps their record."""

import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby
from typing import Any

import orjson

from chalicelib.abilities.skills import use as skill_use
from chalicelib.abilities.tools import executor
from chalicelib.abilities.tools.call import Call, ToolUnreachable
from chalicelib.abilities.tools.schemas import Execution
from chalicelib.adapters.llm import ToolCall
from chalicelib.assistant.prompt.offer import CALL, SEARCH, Offer
from chalicelib.assistant.turns.broadcast import Broadcast
from chalicelib.core import logs, pulse, wire
from chalicelib.core.caller import Caller
from chalicelib.core.errors import BadRequest, Conflict, FikoError, NotFound
from chalicelib.core.ids import new_id
from chalicelib.core.wire import Document
from chalicelib.system import failures

MAX_RUNS = 16
_STORED_BYTES, _EVENT_BYTES = 2048, 24 * 1024
_STOPPED = "The turn was stopped before this call finished."


@dataclass(slots=True)
class Run:
    name: str
    input: Document
    id: str = field(default_factory=lambda: new_id("tc"))
    error: str | None = None
    output: Any = None
    ui: str = "json"
    duration_ms: int = 0
    is_done: bool = False
    # The earlier run that this one repeats.
    first: "Run | None" = None
    is_worth_retrying: bool = False
    had_no_effect: bool = False

    @property
    def key(self) -> bytes:
        return orjson.dumps([self.name, self.input], option=orjson.OPT_SORT_KEYS)

    def summary(self, size: int) -> Document:
        outcome = (
            {"status": "error", "error": self.error}
            if self.error
            else {"status": "success", "output": _preview(self.output, size)}
        )
        return {"callId": self.id, "name": self.name, "ui": self.ui, "durationMs": self.duration_ms} | outcome

    def reading(self, size: int) -> str:
        """What the model is told."""
        text = trim(wire.dumps({"error": self.error} if self.error else self.output).decode(), size)
        return f"{text}\nYou made this call before. Answer the user now." if self.first else text


def trim(text: str, size: int) -> str:
    return text if len(text) <= size else f"{text[:size]}… [cut: {len(text) - size} more characters]"


def _preview(value: object, size: int) -> object:
    data = wire.dumps(value)
    if len(data) <= size:
        return value
    return {"_truncated": True, "_size": len(data), "_preview": data[: size // 2].decode(errors="ignore")}


class Toolbox:
    def __init__(
        self, caller: Caller, offer: Offer, broadcast: Broadcast, asked_at: datetime, before_change: Callable[[], None]
    ) -> None:
        self._asked_at, self._before_change = asked_at, before_change
        self.runs: list[Run] = []
        self._caller, self._offer, self._broadcast = caller, offer, broadcast
        self.has_changed_something = False
        self._answered: dict[bytes, Run] = {}
        self._last_round: list[Run] = []

    @property
    def is_spent(self) -> bool:
        return len(self.runs) >= MAX_RUNS

    def record(self) -> list[Document]:
        return [run.summary(_STORED_BYTES) | {"input": _preview(run.input, _STORED_BYTES)} for run in self.runs]

    def prepare(self, call: ToolCall) -> Run:
        """A call that cannot be understood becomes a run that has failed already, for the model to mend."""
        run = Run(call["name"][:100], {})
        try:
            run.input = _arguments(call["arguments"])
            if run.name == CALL:
                # A small model may put the arguments beside the name.
                name, rest = run.input.get("name"), {key: run.input[key] for key in run.input.keys() - {"name"}}
                if not isinstance(name, str):
                    raise BadRequest("name: give the name of the tool to run")
                run.name, run.input = name[:100], _arguments(rest.get("arguments", rest))
            if "." not in run.name:
                try:
                    run.name = skill_use.tool_for(skill_use.named(self._caller, run.name), run.input)
                except NotFound:
                    raise NotFound(f"There is no tool {run.name}.") from None
        except FikoError as error:
            run.error = str(error)
        return run

    def run_all(self, runs: list[Run]) -> None:
        """Calls that only read run side by side. One that may change something runs alone, in its place."""
        if [run.key for run in runs] == [run.key for run in self._last_round]:
            # In a round of several writes each would count as a change since the last, and all would run again.
            for run, earlier in zip(runs, self._last_round, strict=True):
                run.first = None if earlier.is_worth_retrying else earlier.first or earlier
        self._last_round = runs
        try:
            for changes, group in groupby(runs, self._changes):
                for together in ([run] for run in group) if changes else [list(group)]:
                    self._run_together(together, changes)
        finally:
            for run in runs:
                if not run.is_done:
                    run.error = _STOPPED

    def _changes(self, run: Run) -> bool:
        return run.name in self._offer.usable and self._offer.usable[run.name].changes

    def _run_together(self, runs: list[Run], changes: bool) -> None:
        if changes:
            self._before_change()
        fresh: list[Run] = []
        for run in runs:
            self._broadcast.event(
                "tool.start", {"callId": run.id, "name": run.name, "input": _preview(run.input, _EVENT_BYTES)}
            )
            if run.error is None:
                run.first = run.first or self._answered.get(run.key)
            if run.first is None and self.is_spent:
                run.error = f"A reply may make {MAX_RUNS} tool calls. Answer the user now."
            elif run.first is None:
                self.runs.append(run)
                if run.error is None:
                    self._answered[run.key] = run
                    fresh.append(run)
        try:
            self._execute_all(fresh)
        finally:
            for run in runs:
                self._settle(run, changes, is_fresh=run in fresh)

    def _settle(self, run: Run, changes: bool, *, is_fresh: bool) -> None:
        if run.first:
            run.error, run.output, run.ui = run.first.error, run.first.output, run.first.ui
        if not is_fresh:
            run.is_done = True
            self._broadcast.event("tool.result", run.summary(_EVENT_BYTES))
        elif changes and not run.had_no_effect:
            self.has_changed_something, run.is_worth_retrying = True, False
            self._answered = {run.key: run}
        elif run.is_worth_retrying:
            del self._answered[run.key]

    def _execute_all(self, runs: list[Run]) -> None:
        """Each on a thread, so that this one stays free to send events and notice a cancel."""
        events: queue.SimpleQueue[tuple[str, Document]] = queue.SimpleQueue()
        stop, left = threading.Event(), len(runs)
        try:
            with ThreadPoolExecutor(MAX_RUNS, initializer=logs.for_threads()) as pool:
                try:
                    for run in runs:
                        pool.submit(self._execute, run, stop, events)
                    while left:
                        with suppress(queue.Empty):
                            kind, payload = events.get(timeout=min(pulse.beat(), 1))
                            self._broadcast.event(kind, payload)
                            left -= kind == "tool.result"
                finally:
                    stop.set()
        finally:
            while not events.empty():
                self._broadcast.event(*events.get())

    def _execute(self, run: Run, stop: threading.Event, events: "queue.SimpleQueue[tuple[str, Document]]") -> None:
        def heed_stop() -> float:
            if stop.is_set():
                raise pulse.Interrupted("stopped")
            return 0.03

        def progress(step: str, percent: int | None) -> None:
            events.put(
                ("tool.progress", {"callId": run.id, "step": step} | ({} if percent is None else {"percent": percent}))
            )

        began = time.monotonic()
        try:
            progress("running", None)
            with pulse.only(heed_stop):
                if run.name == SEARCH:
                    run.output = self._offer.find(str(run.input.get("query", ""))[:1000])
                else:
                    done = executor.execute(
                        Call(self._caller, progress, self._asked_at), run.name, run.input, actor="agent"
                    )
                    wire.dumps(done["output"])  # If that fails, it must fail here, as the call's own error.
                    run.output, run.ui = done["output"], done["ui"]
        except pulse.Interrupted:
            run.error = _STOPPED
        except Exception as error:
            cause = failures.explain(error)
            run.error, run.is_worth_retrying = trim(str(cause), 1000), cause.retryable
            run.had_no_effect = isinstance(cause, BadRequest | Conflict | NotFound | ToolUnreachable)
        finally:
            run.duration_ms, run.is_done = round((time.monotonic() - began) * 1000), True
            events.put(("tool.result", run.summary(_EVENT_BYTES)))


def _arguments(given: object) -> Document:
    if isinstance(given, str):
        with suppress(orjson.JSONDecodeError):
            given = orjson.loads(given)
    if not isinstance(given, dict | None):
        raise BadRequest("The arguments must be a JSON object.")
    return wire.parse(Execution, {"input": given}).input or {}
