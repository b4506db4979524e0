"""The one way that a tool runs, for REST, chat, skills and workflows alike."""

import itertools
import math
import time
from collections.abc import Callable
from typing import Any

from chalicelib.abilities.tools import registry
from chalicelib.abilities.tools.call import Call, ToolFault
from chalicelib.abilities.tools.schemas import Executed
from chalicelib.abilities.tools.tool import Tool
from chalicelib.core import pulse
from chalicelib.core.config import config
from chalicelib.core.errors import Conflict, NotAvailable, PermissionDenied, TimedOut
from chalicelib.core.wire import Document
from chalicelib.system.audit import service as audit
from chalicelib.system.audit.schemas import Actor
from chalicelib.system.installation import store as state
from chalicelib.system.usage import service as usage


class ToolTimedOut(TimedOut):
    pass


def execute(
    call: Call,
    wanted: str | Tool,
    given: Document,
    *,
    actor: Actor = "user",
    seconds: float = math.inf,
    via: str | None = None,
) -> Executed:
    """`wanted` is an id, a name, or a tool that is in no registry. `via` tells the audit log how the call came.

    The registry is read anew, so a permission that was just taken away counts even in the middle of a turn.
    """
    began, attempts = time.monotonic(), 0
    with audit.recording(call.caller, "tool.execute", actor=actor):
        snapshot = state.snapshot(call.caller.team)
        tools = registry.of(call.caller, snapshot)
        audit.describe(meta={"via": via} if via else None)
        tool = tools.get(wanted) if isinstance(wanted, str) else wanted

        def attempt(run: Callable[[Call], Any], limit: float) -> Any:
            nonlocal attempts
            attempts += 1
            with pulse.during(_time_limit(tool, limit)):
                return run(call)

        try:
            if not tool.is_enabled:
                raise Conflict(f"The tool {tool.name} is disabled.")
            deadline = began + min(seconds, config().tool_max_wait.total_seconds())
            with pulse.during(_time_limit(tool, min(tool.seconds + 1, deadline - began))):
                run = tool.bind(given)
            if missing := tools.missing(tool):
                raise PermissionDenied(f"Running {tool.name} needs permissions that you lack: {', '.join(missing)}.")
            if not tool.is_executable:
                raise NotAvailable(f"{tool.name} is a custom tool, which describes an action and cannot be run.")
            usage.check(call.caller, snapshot, "dailyToolCalls")
            usage.count(call.caller, toolCalls=1)
            output = _with_retries(tool, deadline, lambda limit: attempt(run, limit))
        finally:
            elapsed = round((time.monotonic() - began) * 1000)
            audit.describe(
                target=tool.name,
                meta={"tool": tool.name, "risk": tool.risk, "attempts": attempts, "elapsedMs": elapsed},
            )
    return {
        "toolId": tool.id,
        "toolName": tool.name,
        "output": output,
        "ui": tool.ui,
        "attempts": attempts,
        "durationMs": elapsed,
    }


def _with_retries(tool: Tool, deadline: float, attempt: Callable[[float], Any]) -> Any:
    for number in itertools.count(1):
        try:
            return attempt(min(tool.seconds, deadline - time.monotonic()))
        except (ToolFault, ToolTimedOut):
            pause = tool.retry["backoffMs"] / 1000 * 2 ** (number - 1)
            if number >= tool.retry["maxAttempts"] or time.monotonic() + pause >= deadline:
                raise
            pulse.sleep(pause)
    return None


def _time_limit(tool: Tool, seconds: float) -> pulse.Beat:
    return pulse.limit(seconds, lambda: ToolTimedOut(f"{tool.name} did not finish within {seconds:.3g} seconds."))
