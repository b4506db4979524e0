"""An anonymous visitor's messages join the thread of the person that their site has named, and can be sent back.

They take a range of places that was reserved for them, so the range alone says what moved. The record is written first
and each step may be repeated, so the sweep finishes what a crash has left.
"""

from contextlib import suppress

from chalicelib.assistant.turns import following
from chalicelib.channels.leads import service as leads
from chalicelib.channels.leads import store, wording
from chalicelib.channels.leads.schemas import Merge
from chalicelib.channels.tickets import Ticket
from chalicelib.core import clock
from chalicelib.core.caller import Caller
from chalicelib.core.errors import Conflict, NotFound
from chalicelib.core.wire import Document
from chalicelib.identity.accounts import store as accounts
from chalicelib.system.audit import service as audit
from chalicelib.system.notifications import outbox
from chalicelib.system.notifications.schemas import Kind

# Longer than a request may take, so that the sweep never works beside one.
_ABANDONED_SECONDS = 60


def merge(before: Ticket, now: Ticket) -> None:
    """Both tickets were signed here. A refusal says nothing, since it would tell a stranger of somebody's past."""
    is_refused = (
        before.lead_id == now.lead_id
        or before.team_id != now.team_id
        or now.external_id is None
        or before.external_id is not None
    )
    if is_refused or store.find(before.team_id, before.lead_id) is None:
        return
    record = {
        "_id": store.merge_id(before.lead_id),
        "teamId": now.team_id,
        "fromLeadId": before.lead_id,
        "toLeadId": now.lead_id,
        "externalId": now.external_id,
        "state": "merging",
        "threads": None,
        "messages": 0,
        "at": clock.now(),
        "pendingAt": clock.now(),
    } | dict.fromkeys(("undoneAt", "undoneBy"))
    if store.add_merge(record):
        _finish_merging(record)


def undo(caller: Caller, merge_id: str) -> Merge:
    record = store.find_merge(caller.team_id, merge_id)
    if record is None:
        raise NotFound("There is no such merge.")
    name = (accounts.find(caller.user_id) or {}).get("username", caller.user_id)
    undone = {"state": "undoing", "undoneAt": clock.now(), "undoneBy": caller.user_id, "undoneByName": name}
    if (undoing := store.change_merge(record, {"state": "merged"}, undone)) is None:
        raise Conflict("This merge is still under way." if record["state"] == "merging" else "It is undone already.")
    audit.describe(meta={"fromLeadId": record["fromLeadId"], "toLeadId": record["toLeadId"]})
    return wording.view(_finish_undoing(undoing))


def sweep() -> None:
    for record in store.unfinished_merges(_ABANDONED_SECONDS):
        if claimed := store.change_merge(record, {"pendingAt": record["pendingAt"]}, {}):
            settle(claimed)


def settle(record: Document) -> None:
    """Make the messages and the lead agree with the record. In restored data even a finished one may differ."""
    if "pendingAt" in record:
        (_finish_merging if record["state"] == "merging" else _finish_undoing)(record)
        return
    is_undone = record["state"] == "undone"
    for thread in record["threads"]:
        _move(record, thread, is_back=is_undone)
    store.set_merged_into(record["fromLeadId"], None if is_undone else record["toLeadId"])


def _finish_merging(record: Document) -> None:
    store.set_merged_into(record["fromLeadId"], record["toLeadId"])
    if record["threads"] is None:
        threads = store.threads(record["teamId"], record["fromLeadId"])
        sealed = list(filter(None, (_seal(record, thread) for thread in threads)))
        if len(sealed) < len(threads):
            return  # A reply has not stopped yet. The sweep comes back to it.
        record["threads"] = [_plan(record, thread) for thread in sealed]
        store.change_merge(record, {}, {"threads": record["threads"]})
    moved = sum(_move(record, thread, is_back=False) for thread in record["threads"])
    _conclude(record, {"state": "merged", "messages": moved}, "lead.merged")


def _seal(record: Document, thread: Document) -> Document | None:
    """What was written in it after its messages had left would be out of everybody's sight."""
    leads.close_sockets(thread)
    _stop(record["teamId"], record["fromLeadId"], thread["_id"])
    return store.seal(thread["_id"])


def _plan(record: Document, thread: Document) -> Document:
    theirs = Ticket(
        record["teamId"], thread["agentId"], thread["channelId"], record["toLeadId"], record["externalId"], 0
    )
    target = leads.begin_thread(theirs, thread["channel"], thread["title"])
    shift = store.reserve(target, thread["seq"])
    return {"from": thread["_id"], "to": target, "last": thread["seq"], "shift": shift, "title": thread["title"]}


def _finish_undoing(record: Document) -> Document:
    for thread in record["threads"]:
        # A reply in progress has read what is being taken away.
        _stop(record["teamId"], record["toLeadId"], thread["to"])
        _move(record, thread, is_back=True)
        store.drop_summary(thread["to"])
        store.unseal(thread["from"])
    store.set_merged_into(record["fromLeadId"], None)
    joined = {thread["to"] for thread in record["threads"]}
    for thread in store.threads(record["teamId"], record["toLeadId"]):
        if thread["_id"] in joined:
            leads.close_sockets(thread)
    return _conclude(record, {"state": "undone"}, "lead.merge_undone")


def _move(record: Document, thread: Document, *, is_back: bool) -> int:
    sides = (record["fromLeadId"], thread["from"]), (record["toLeadId"], thread["to"])
    if is_back:
        places = range(thread["shift"] + 1, thread["shift"] + thread["last"] + 1)
        return store.move(record["teamId"], sides[1], sides[0], places, -thread["shift"])
    return store.move(record["teamId"], *sides, range(1, thread["last"] + 1), thread["shift"])


def _stop(team_id: str, lead_id: str, conversation_id: str) -> None:
    with suppress(NotFound):
        following.stop_and_wait(leads.owner(team_id, lead_id), conversation_id, "merged")


def _conclude(record: Document, values: Document, kind: Kind) -> Document:
    # A record holds one event, and an undoing may find the merge's own still there.
    outbox.tell(store.MERGES, record)
    event = outbox.event(kind, {"mergeId": record["_id"]}, "fromLeadId", "toLeadId")
    done = store.change_merge(record, {}, values | event, is_done=True) or record
    outbox.tell(store.MERGES, done)
    return done
