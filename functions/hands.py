from chalicelib.abilities.hands import channel, errands, parts, screenshots
from chalicelib.abilities.hands import service as hands
from chalicelib.abilities.hands.schemas import Hands
from chalicelib.assistant.agents import hands as _tools  # noqa: F401 (registers hands.start and hands.release)
from chalicelib.assistant.agents import service as agents
from chalicelib.core.caller import Caller
from chalicelib.identity.access.schemas import Access
from functions.framework.frames import Frame, on_frame
from functions.framework.routes import Png, Response, route


@route("GET /api/agents/{id}/hands", access=Access.MEMBER)
def overview(caller: Caller, id: str) -> Hands:
    """What a worker can be granted, and your own errands and screenshots with this agent."""
    return hands.overview(agents.as_agent(caller, id))


@route("POST /api/agents/{id}/hands/release", access=Access.MEMBER, status=204, audit="hands.release")
def release(caller: Caller, id: str) -> None:
    """End your errand with it, if there is one. The worker goes, with its browser and files."""
    hands.release(agents.as_agent(caller, id))


@route("GET /api/screenshots/{id}", access=Access.MEMBER)
def screenshot(caller: Caller, id: str) -> Response[Png]:
    """A PNG picture that a worker took for you."""
    return Response(screenshots.read(caller, id), headers={"Content-Type": "image/png"})


@route("DELETE /api/screenshots/{id}", access=Access.MEMBER, status=204, audit="screenshot.delete")
def delete_screenshot(caller: Caller, id: str) -> None:
    """Delete one."""
    screenshots.delete(caller, id)


@on_frame(parts.READY, senders=(errands.WORKER,))
def ready(frame: Frame) -> None:
    errands.note_socket(frame.claims["sub"], frame.sender)


@on_frame(parts.MESSAGE, senders=(errands.WORKER,))
def message(frame: Frame, payload: parts.Part) -> None:
    channel.receive(frame.claims["sub"], payload)
