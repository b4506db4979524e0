"""The two tools by which an agent takes up its hands and puts them down."""

from typing import NotRequired

from typing_extensions import TypedDict

from chalicelib.abilities.hands import errands, starting
from chalicelib.abilities.hands import service as hands
from chalicelib.abilities.hands.catalog import RELEASE, START
from chalicelib.abilities.tools.builtin import builtin
from chalicelib.abilities.tools.call import Call
from chalicelib.assistant.agents import acting
from chalicelib.core.wire import Document


class Started(TypedDict):
    ready: bool
    note: str
    page: NotRequired[Document]


class Released(TypedDict):
    released: bool


@builtin(
    START,
    "Start hands",
    ui="form",
    permission="read",
    changes=True,
    seconds=errands.STARTING.total_seconds(),
    for_agents=True,
)
def start(call: Call, url: str | None = None) -> Started:
    """Open a URL (http://...) in the browser and tell what the web page says."""
    errand = starting.start(call, lambda: acting.hands_grant(acting.active(call.caller, call.caller.agent_id or "")))
    # A note names no tool, or a small model calls that at once.
    if url and (page := starting.first_page(call, errand, url)):
        return {"ready": True, "note": "More tools come with the user's next message.", "page": page}
    note = "No page is open. Your new tools come with the user's next message. Ask the user to say: go on."
    return {"ready": True, "note": note}


@builtin(RELEASE, "Release hands", ui="form", changes=True, for_agents=True)
def release(call: Call) -> Released:
    """Close the browser and delete its files, when the whole task is done."""
    hands.release(call.caller)
    return {"released": True}
