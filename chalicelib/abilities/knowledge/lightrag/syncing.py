"""Keeps a server's copies in step with a team's documents.

Each round compares the two afresh, so a lost job, a crash or a server that was wiped is mended by the next one.
"""

import logging
import time
from contextlib import suppress
from datetime import timedelta

from chalicelib.abilities.knowledge.lightrag import store
from chalicelib.abilities.knowledge.lightrag.schemas import SyncJob
from chalicelib.abilities.knowledge.lightrag.server import Busy, Copy, Failure, Rejected, Server
from chalicelib.adapters.queues import Queue
from chalicelib.core import clock, leases, pulse
from chalicelib.core.wire import Document
from chalicelib.system.installation import store as state

log = logging.getLogger("fiko")

SYNC = Queue("lightrag")
SHARED = "The LightRAG server holds documents that are not this team's. Each team needs an empty server of its own."

# LightRAG deletes nothing while it has work, so it is given little at a time.
_AT_WORK = 8
_CALL_SECONDS = 60
# The server lists a text only some time after it has accepted it.
_ARRIVAL_SECONDS = 60
# A job follows the server's progress for so long, and leaves the rest to the sweep.
_FOLLOW_SECONDS = 30
_RETRY_SECONDS, _RECHECK_SECONDS = 10, 600
_GIVE_UP = timedelta(days=30)
_ENDED = {"processed": "ready", "failed": "failed"}


def request(link: Document | None) -> None:
    if link:
        store.note(link, {"isWanted": True})
        SYNC.send({"linkId": link["_id"]})


def sweep() -> None:
    links = store.every()
    if not links:
        return
    snapshot = state.snapshot(*map(store.team_of, links))
    for link in links:
        is_behind = not link["endedAt"] and link.get("seenFor") != store.stamp(store.team_of(link), snapshot)
        if link["endedAt"] and link["endedAt"] < clock.now() - _GIVE_UP:
            log.warning("Gave up removing the documents of %s from LightRAG at %s.", link["teamId"], link["url"])
            store.forget(link)
        elif is_behind or link["dueAt"] <= clock.now():
            request(link)


def run(job: SyncJob) -> None:
    if not store.claim(job.link_id):
        return
    is_settled, me = False, {"_id": job.link_id}
    try:
        with suppress(pulse.OutOfTime), pulse.during(leases.renewing(lambda: store.note(me, {"aliveAt": clock.now()}))):
            is_settled = _follow(job.link_id)
    finally:
        if store.release(job.link_id, _RECHECK_SECONDS if is_settled else _RETRY_SECONDS):
            request(me)


def _follow(link_id: str) -> bool:
    began = time.monotonic()
    while link := store.begin_round(link_id):
        try:
            with suppress(Busy):
                if _empty(link) if link["endedAt"] else _fill(link):
                    return True
        except Failure as error:
            store.note(link, {"error": str(error)})
            if not link["endedAt"]:
                store.note_delay(store.team_of(link), str(error))
            return False
        if (spent := time.monotonic() - began) > _FOLLOW_SECONDS:
            return False
        pulse.sleep(0.2 + spent / 5)
    return True


def _empty(link: Document) -> bool:
    if not store.serving(store.team_of(link)):
        # A round that was under way when the link ended may have written some.
        store.clear_copies(link["teamId"])
    server = Server(link, seconds=_CALL_SECONDS)
    copies = server.copies()
    ours, is_awaited = [copy.id for copy in copies if copy.edition], _is_awaited(link, copies)
    store.note(link, {"error": None})
    if ours:
        server.remove(ours)
    if ours or is_awaited:
        return False
    store.forget(link)
    return True


def _is_awaited(link: Document, copies: list[Copy]) -> bool:
    """Whether the last text that was sent may yet turn up, even if its document is gone by now."""
    sent = link.get("lastSent")
    if sent and any(copy.edition == sent["edition"] for copy in copies):
        store.note(link, {"lastSent": None})
        return False
    return bool(sent and sent["at"] > leases.cutoff(_ARRIVAL_SECONDS))


def _fill(link: Document) -> bool:
    """One round. True if nothing is left to do or to wait for."""
    team, server = store.team_of(link), Server(link, seconds=_CALL_SECONDS)
    stamp = store.stamp(team, state.snapshot(team))
    store.note(link, {"seenFor": stamp})
    documents = [each for each in store.documents(team) if each["status"] == "ready" and each["passages"]]
    new = [each for each in documents if each.get("copy", {}).get("edition") != each["edition"]]
    store.note_copies((each, copy_of(each, "queued")) for each in new)

    copies = server.copies()
    # A text that arrived twice has a second, failed record.
    held = {copy.edition: copy for copy in sorted(copies, key=lambda copy: copy.status != "failed") if copy.edition}
    living = store.living(team, held)
    is_shared = any(copy.edition is None for copy in copies)
    # Until what was deleted has left the graph, none of the graph's text is given out.
    is_awaited = _is_awaited(link, copies)
    is_clean = not is_shared and len(living) == len(held)
    store.note(link, {"cleanFor": stamp if is_clean else None} | ({} if is_shared else {"error": None}))
    store.note_copies((each, _progress(each, held.get(each["edition"]))) for each in documents)

    again = {each["edition"] for each in documents if each["copy"].get("again")}
    if unwanted := [
        copy.id for copy in copies if copy.edition and (copy.edition not in living or copy.edition in again)
    ]:
        server.remove(unwanted)
        return False
    if is_shared:
        raise Failure(SHARED)
    at_work = sum(each["copy"]["status"] == "processing" for each in documents)
    queued = [each for each in documents if each["copy"]["status"] == "queued"]
    for document in queued[: max(0, _AT_WORK - at_work)]:
        _send(link, server, document)
    return not (queued or at_work or is_awaited)


def _send(link: Document, server: Server, document: Document) -> None:
    texts = list(store.texts(document))
    if len(texts) != document["passages"]:
        return  # It is being deleted or replaced.
    try:
        server.add(document["edition"], texts)
    except Rejected as error:
        store.note_copies([(document, copy_of(document, "failed", str(error)))])
    else:
        store.note(link, {"lastSent": {"edition": document["edition"], "at": clock.now()}})
        store.note_copies([(document, copy_of(document, "processing") | {"sentAt": clock.now()})])


def _progress(document: Document, held: Copy | None) -> Document:
    before: Document = document["copy"]
    if held is None:
        is_arriving = before["status"] == "processing" and before.get("sentAt", leases.LONG_AGO) > leases.cutoff(
            _ARRIVAL_SECONDS
        )
        return before if is_arriving or before["status"] == "failed" else copy_of(document, "queued")
    if before.get("again"):
        return before
    status = _ENDED.get(held.status, "processing")
    error = f"LightRAG could not index it: {held.error or 'it gave no reason'}" if status == "failed" else None
    return copy_of(document, status, error)


def copy_of(document: Document, status: str, error: str | None = None) -> Document:
    return {"edition": document["edition"], "status": status, "error": error}
