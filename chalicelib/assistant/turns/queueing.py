"""Getting a turn to a worker, and ending one that its worker has left."""

from chalicelib.adapters.queues import Queue
from chalicelib.assistant.turns import replacing, store
from chalicelib.assistant.turns.broadcast import Broadcast
from chalicelib.core import clock, leases
from chalicelib.core.errors import Unavailable
from chalicelib.core.wire import Document

TURNS = Queue("turns", redeliver=False)

# A queued turn has no worker to renew its lease, and a cold function may take a while to claim it.
_UNCLAIMED_SECONDS = 30
_GIVE_UP_SECONDS = 300


def sweep() -> None:
    """Queue again what no worker claimed, and fail what a dead worker left."""
    for conversation in store.gone_quiet():
        turn = conversation["turn"]
        if not turn["claimed"] and (clock.now() - turn["createdAt"]).total_seconds() < _GIVE_UP_SECONDS:
            enqueue(conversation)
        else:
            fail_if_abandoned(conversation)


def enqueue(conversation: Document) -> None:
    job = {"teamId": conversation["teamId"], "userId": conversation["userId"], "conversationId": conversation["_id"]}
    TURNS.send(job | {"turnId": conversation["turn"]["id"]})


def fail_if_abandoned(conversation: Document) -> bool:
    turn = conversation["turn"]
    if turn["aliveAt"] >= leases.cutoff(leases.SECONDS if turn["claimed"] else _UNCLAIMED_SECONDS):
        return False
    replacing.bring_back(conversation)
    last = store.end_abandoned(conversation)
    if last is None:
        return False
    error = Unavailable("The server stopped before it finished this reply. Send the message again.")
    store.remove_reply(conversation)
    store.note_failure(conversation, error.detail())
    broadcast = Broadcast(turn["id"])
    broadcast.admit(last["listeners"])
    broadcast.end(error)
    return True
