"""What hands give an agent's turn, and what a person sees of them."""

from chalicelib.abilities.hands import errands, screenshots, store, tools
from chalicelib.abilities.hands.catalog import ABILITIES, RELEASE, START
from chalicelib.abilities.hands.schemas import Errand, Grantable, Hands
from chalicelib.abilities.tools.builtin import BUILTINS
from chalicelib.abilities.tools.tool import BuiltinTool
from chalicelib.adapters import launcher
from chalicelib.core.caller import Caller
from chalicelib.core.wire import Document
from chalicelib.identity.permissions import service as permissions
from chalicelib.system.installation import store as state
from chalicelib.system.installation.features import feature
from chalicelib.system.installation.schemas import Feature


def grants(caller: Caller, granted: list[str]) -> list[str]:
    """For a turn that begins now: the means to start a worker, or the tools of one that is ready, never both."""
    if not granted or caller.origin == "visitor":
        return []
    if (errand := errands.current(caller)) and errand["state"] == "ready":
        return [*(name for name in errand["tools"] if name in granted), RELEASE]
    return [START]


def release(caller: Caller) -> None:
    if errand := errands.current(caller):
        errands.end(errand["_id"], "released")


def revoke(agent: Document) -> None:
    errands.revoke({"teamId": agent["teamId"], "agentId": agent["_id"]})


def delete_screenshots(agent: Document) -> None:
    store.delete_screenshots({"teamId": agent["teamId"], "agentId": agent["_id"]})


def overview(caller: Caller) -> Hands:
    errands.current(caller)  # One that is overdue ends now, and is not shown as running.
    policy = permissions.policy_of(caller.user_id, state.snapshot(caller.team))
    return {
        "problem": launcher.problem(),
        "missing": BuiltinTool(BUILTINS[START], {}).missing(policy),
        "grantable": [
            Grantable(
                name=name,
                title=ability.title,
                permission=ability.permission,
                risk=ability.risk,
                missing=tools.tool(name).missing(policy),
            )
            for name, ability in ABILITIES.items()
        ],
        "errands": list(map(_view, store.latest(caller))),
        "screenshots": list(map(screenshots.view, store.screenshots(caller))),
    }


def _view(errand: Document) -> Errand:
    return {
        "id": errand["_id"],
        "state": errand["state"],
        "tools": errand["tools"],
        "startedAt": errand["startedAt"],
        "usedAt": errand["usedAt"],
        "expiresAt": errand["expiresAt"],
        "endedAt": errand.get("endedAt"),
        "ending": errand.get("ending"),
    }


@feature
def _describe(_record: Document) -> Feature:
    problem = launcher.problem()
    described = Feature(
        key="hands",
        title="Hands",
        group="Tools",
        enabled=launcher.installed() is not None,
        configured=problem is None,
        detail="No worker can start." if problem else "An agent with hands can start a worker with a browser.",
    )
    if problem:
        described["hint"] = problem
    return described
