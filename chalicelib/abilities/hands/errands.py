"""An errand's life: whose it is, who may connect for it, and all the ways in which it ends."""

from datetime import datetime, timedelta

from chalicelib.abilities.hands import store
from chalicelib.abilities.hands.schemas import Ending
from chalicelib.adapters import launcher, sockets
from chalicelib.core import clock, wakeups
from chalicelib.core.caller import Caller
from chalicelib.core.config import config
from chalicelib.core.errors import Conflict, PermissionDenied, Unauthorized
from chalicelib.core.wire import Document
from chalicelib.identity.access.schemas import Arrival
from chalicelib.identity.connections import service as connections
from chalicelib.identity.connections.guests import Guest
from chalicelib.identity.events import AccessEnded
from chalicelib.system import events
from chalicelib.system.audit import service as audit

WORKER = "worker"
# For a worker to start and connect. Its token lasts as long.
STARTING = timedelta(seconds=60)


class Gone(Conflict):
    def __init__(self) -> None:
        super().__init__("The worker is gone, with its browser and files. Another can be started in the next turn.")


def current(caller: Caller) -> Document | None:
    """The errand of this agent and this person."""
    errand = store.live(store.whose(caller))
    if errand and (ending := _overdue(errand, clock.now())):
        end(errand["_id"], ending)
        return None
    return errand


def owner(errand: Document) -> Caller:
    return Caller(errand["teamId"], errand["userId"], agent_id=errand["agentId"])


def end(errand_id: str, ending: Ending) -> None:
    """A worker that another process launched goes when its socket closes, and that process's sweep makes sure."""
    if errand := store.end(errand_id, ending):
        wakeups.wake(errand_id)
        with audit.recording(owner(errand), "hands.end", actor="agent"):
            audit.describe(target=errand_id, detail=ending)
            connections.close_unwelcome_guests(errand_id)
            if local := launcher.installed():
                local.remove(errand_id)


def revoke(which: Document) -> None:
    for errand in store.all_live(which):
        end(errand["_id"], "revoked")


def note_socket(errand_id: str, socket: sockets.Socket) -> None:
    """A gateway takes no post until the handshake is over, so the worker says when it is."""
    store.set_once(errand_id, "socket", {"id": socket["id"], "gateway": socket["gateway"]})
    wakeups.wake(errand_id)


def sweep() -> None:
    for errand in store.all_live({}):
        socket = errand.get("socket")
        if ending := _overdue(errand, clock.now()):
            end(errand["_id"], ending)
        elif socket and not sockets.gateway_of(socket).is_open(socket["id"]):
            end(errand["_id"], "lost")
    if local := launcher.installed():
        for errand_id in local.errands():
            if store.live({"_id": errand_id}) is None:
                local.remove(errand_id)


def _overdue(errand: Document, now: datetime) -> Ending | None:
    if now >= errand["expiresAt"]:
        return "expired"
    if errand["state"] == "starting":
        return "failed" if now - errand["startedAt"] > STARTING else None
    # No call lasts longer than this, though one whose process died stays awaited.
    patience = max(config().hands_idle, config().tool_max_wait) if errand["awaited"] else config().hands_idle
    return "idle" if now - errand["usedAt"] > patience else None


def _admit(claims: Document, arrival: Arrival) -> Document:
    if "origin" in arrival.headers:
        raise PermissionDenied("A web page may not connect as a worker.")
    if not store.set_once(claims["sub"], "connectedAt", clock.now()):
        raise Unauthorized("This token was used already, or its errand is over.")
    return {"sub": claims["sub"]}


def _welcome(claims: Document) -> Caller:
    if errand := store.live({"_id": claims["sub"]}):
        return owner(errand)
    raise Unauthorized("The errand is over.")


Guest(WORKER, _admit, _welcome)


@events.on(connections.SocketClosed)
def _end_with_the_socket(event: connections.SocketClosed) -> None:
    if errand := store.live({"socket.id": event.socket_id}):
        end(errand["_id"], "expired" if clock.now() >= errand["expiresAt"] else "lost")


@events.on(AccessEnded)
def _end_those_of_leavers(event: AccessEnded) -> None:
    revoke(event.theirs)
