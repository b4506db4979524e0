"""From an agent's asking for hands to a worker that is ready."""

from collections.abc import Callable
from dataclasses import replace

from chalicelib.abilities.hands import channel, errands, store, tools
from chalicelib.abilities.hands.catalog import OPEN
from chalicelib.abilities.tools import executor
from chalicelib.abilities.tools.call import Call, ToolFailed
from chalicelib.adapters import launcher
from chalicelib.core import clock, crypto, pulse, wakeups
from chalicelib.core.config import config
from chalicelib.core.errors import Conflict, NotAvailable
from chalicelib.core.ids import new_id
from chalicelib.core.wire import Document
from chalicelib.system.audit import service as audit


def start(call: Call, granted: Callable[[], list[str]]) -> Document:
    """`granted` reads the agent's grant as it is at that moment."""
    local, problem = launcher.installed(), launcher.problem()
    if local is None or problem:
        raise NotAvailable(f"There are no hands here. {problem}")
    if errand := errands.current(call.caller):
        return _when_ready(errand["_id"])
    if call.asked_at and store.asked_at(call.caller, call.asked_at):
        raise Conflict("Hands were asked for once in this turn already. Answer the user now.")
    errand = _reserve(call, granted())
    try:
        # A change that came before the errand was stored found nothing to revoke.
        if not errand["tools"] or granted() != errand["tools"]:
            raise Conflict("This agent's hands have been changed. Answer the user now.")
        call.progress("starting a worker", None)
        audit.describe(detail=errand["_id"])
        return _bring_up(local, errand)
    except BaseException:
        with pulse.only():
            errands.end(errand["_id"], "failed")
        raise


def first_page(call: Call, errand: Document, url: str) -> Document | None:
    """The one use of a worker in the turn that starts it. None if opening is not granted."""
    if OPEN not in errand["tools"]:
        return None
    if not store.set_once(errand["_id"], "firstPageAt", clock.now()):
        raise Conflict("Only one page opens before the user's next message. Answer the user now.")
    opening = replace(call, caller=replace(call.caller, grants=[OPEN]))
    # Not by name, which a tool that the team made under format 1 may have.
    page: Document = executor.execute(opening, tools.tool(OPEN), {"url": url}, actor="agent")["output"]
    return page


def _reserve(call: Call, granted: list[str]) -> Document:
    now, most = clock.now(), config().hands_max_workers
    errand = store.whose(call.caller) | {
        "_id": new_id("errand"),
        "state": "starting",
        "tools": granted,
        "awaited": [],
        "askedAt": call.asked_at,
        "startedAt": now,
        "usedAt": now,
        "expiresAt": now + config().hands_lifetime,
    }
    for slot in range(most):
        if store.add(errand | {"slot": slot}):
            return errand
    raise Conflict(f"All {most} workers are busy (HANDS_MAX_WORKERS). Try again later.")


def _bring_up(local: launcher.Launcher, errand: Document) -> Document:
    errand_id = errand["_id"]
    token = crypto.sign(errands.WORKER, {"sub": errand_id, "exp": errand["startedAt"] + errands.STARTING})
    local.launch(launcher.Order(errand_id, token, errand["tools"], config().hands_lifetime.total_seconds()))

    def look() -> None:
        if reason := local.failure(errand_id):
            raise ToolFailed(f"The worker did not start: {reason:.500}")

    with pulse.during(pulse.every(channel.POLL_SECONDS, look)):
        channel.greet(_when(errand_id, lambda now: "socket" in now))
    if ready := store.mark_ready(errand_id):
        return ready
    raise errands.Gone


def _when_ready(errand_id: str) -> Document:
    return _when(errand_id, lambda now: now["state"] == "ready")


def _when(errand_id: str, is_so: Callable[[Document], bool]) -> Document:
    with wakeups.expecting(errand_id) as changed:
        while errand := store.live({"_id": errand_id}):
            if is_so(errand):
                return errand
            pulse.wait(changed, channel.POLL_SECONDS)
    raise errands.Gone
