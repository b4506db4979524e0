"""Makes restored data sound. Its collections were read at different moments, and with work under way.

The Fiko that was backed up went on from there, and may have finished that work. So nothing with an outside effect is
taken up again, as it would be after a crash.
"""

from datetime import datetime, timedelta

from chalicelib.abilities.connectors import store as connectors
from chalicelib.abilities.hands import store as hands
from chalicelib.abilities.knowledge import store as documents
from chalicelib.abilities.voice import store as voice
from chalicelib.adapters.mongo import WHOLE
from chalicelib.assistant.agents import pace
from chalicelib.assistant.agents import store as agents
from chalicelib.assistant.conversations.store import CONVERSATIONS, MESSAGES
from chalicelib.assistant.turns import store as turns
from chalicelib.channels.leads import merging
from chalicelib.channels.leads import store as leads
from chalicelib.core import clock, leases
from chalicelib.core.errors import Unavailable
from chalicelib.identity.connections.store import CONNECTIONS
from chalicelib.system.models.store import GATES
from chalicelib.system.notifications import outbox
from chalicelib.system.notifications.deliveries.store import DELIVERIES
from chalicelib.system.notifications.store import WEBHOOKS
from chalicelib.workflows.graphs import cron
from chalicelib.workflows.graphs import store as workflows
from chalicelib.workflows.runs import store as runs
from chalicelib.workflows.runs import views
from local.backup import orphans
from local.backup.report import Report

# They describe the sockets and processes of the Fiko that was backed up.
OF_PROCESSES = (CONNECTIONS, GATES, voice.MARKS, voice.CHUNKS, voice.HEARERS, hands.PARTS, connectors.SESSIONS)
_UNDER_WAY = "This was under way when the backup was taken. It may have had its effect, so it was not repeated."
# Longer than a merge takes, also one that the sweep has to finish.
_MERGING = timedelta(minutes=10)


def free_seats() -> None:
    """Before the indexes are built: two records that were read in turn may each have held the same seat."""
    runs.RUNS.table.update_many({"seat": {"$exists": True}}, {"$unset": {"seat": ""}}, comment=WHOLE)
    for errand in hands.ERRANDS.table.find({"slot": {"$exists": True}}, comment=WHOLE):
        hands.end(errand["_id"], "lost")


def mend(began: datetime, report: Report) -> None:
    leases.void_earlier()
    for collection in OF_PROCESSES:
        collection.table.delete_many({}, comment=WHOLE)
    orphans.remove()
    _settle_messages(began)
    counts = {
        "Replies that were being written, now marked as failed": _end_turns(),
        "Workflow runs that were under way, now marked as failed": _end_runs(),
        "Documents that will be read again": _check_documents(),
    }
    _finish_merges(began)
    # After all that may add one.
    counts["Webhook deliveries that were waiting, now marked as failed"] = _hold_deliveries()
    _skip_missed_times(report)
    for what, count in counts.items():
        if count:
            report.note(f"{what}: {count}")


def _settle_messages(began: datetime) -> None:
    for message in MESSAGES.table.find({"replacedBy": {"$exists": True}}, {"replacedBy": 1}, comment=WHOLE):
        successor = MESSAGES.table.find_one({"_id": message["replacedBy"]})
        if successor and successor["content"].strip():
            MESSAGES.table.delete_one({"_id": message["_id"]})
        else:
            MESSAGES.table.update_one({"_id": message["_id"]}, {"$unset": {"replacedBy": ""}})
    # A thread that is deleted and begun again has the same id. Its old messages would be in the way of new ones.
    for thread in CONVERSATIONS.table.find({"createdAt": {"$gte": began}}, comment=WHOLE):
        within = {"teamId": thread["teamId"], "userId": thread["userId"], "conversationId": thread["_id"]}
        MESSAGES.table.delete_many(within | {"seq": {"$gt": thread["seq"]}})


def _end_turns() -> int:
    error, failed = Unavailable(_UNDER_WAY), 0
    # So that no client offers to send it again with one click.
    error.retryable = False
    for conversation in CONVERSATIONS.table.find({"turn.aliveAt": {"$exists": True}}):
        if MESSAGES.table.find_one({"_id": conversation["turn"]["id"]}) is None:
            turns.note_failure(conversation, error.detail())
            failed += 1
        turns.end_abandoned(conversation)
    return failed


def _end_runs() -> int:
    """Unannounced, since the team's webhooks may have heard of another ending."""
    going = runs.running({})
    for run_id in (run["_id"] for run in going):
        runs.close_open_steps(run_id, _UNDER_WAY)
        runs.finish(run_id, {"status": "failed", "error": _UNDER_WAY} | views.usage_of(runs.steps(run_id)))
    return len(going)


def _check_documents() -> int:
    """One without all its passages is read again from its file. Its earlier edition is found until then."""
    passages, again = documents.PASSAGES.collection.table, 0
    for document in documents.DOCUMENTS.table.find(sort=[("_id", 1)], batch_size=100):
        edition, status = documents.of_edition(document), document["status"]
        if status == "failed":
            passages.delete_many({"documentId": document["_id"], "shelf": {"$ne": documents.SHOWN}})
        elif (
            status == "ready" and passages.count_documents(edition | {"shelf": documents.SHOWN}) == document["passages"]
        ):
            passages.delete_many({"documentId": document["_id"], "edition": {"$ne": document["edition"]}})
        else:
            documents.drop_passages(document, shown_too=True)
            # The first sweep queues it.
            due = {"status": "queued", "work": {"aliveAt": leases.LONG_AGO, "readings": 0}}
            documents.DOCUMENTS.table.update_one({"_id": document["_id"]}, {"$set": due})
            again += 1
    return again


def _finish_merges(began: datetime) -> None:
    """Messages were read before the merges that move them, and threads and leads after."""
    lately = [{"pendingAt": {"$exists": True}}, *({field: {"$gte": began - _MERGING}} for field in ("at", "undoneAt"))]
    for merge in leads.MERGES.table.find({"$or": lately}, comment=WHOLE):
        merging.settle(merge)
    for lead in leads.LEADS.table.find({"mergedInto": {"$type": "string"}}, comment=WHOLE):
        if not leads.is_merged(lead["teamId"], lead["_id"]):
            leads.set_merged_into(lead["_id"], None)
    for thread in CONVERSATIONS.table.find({"isSealed": True}, comment=WHOLE):
        if not leads.is_merged(thread["teamId"], thread["userId"]):
            leads.unseal(thread["_id"])


def _hold_deliveries() -> int:
    """Events that were not told yet become deliveries first, so that they too can be sent by hand."""
    outbox.sweep()
    WEBHOOKS.table.update_many({}, {"$set": {"busyUntil": None}}, comment=WHOLE)
    held = {"$set": {"status": "failed", "dueAt": None, "error": _UNDER_WAY}}
    return DELIVERIES.table.update_many({"status": "pending"}, held, comment=WHOLE).modified_count


def _skip_missed_times(report: Report) -> None:
    now = clock.now()
    for workflow in workflows.due():
        workflows.reschedule(
            workflow, cron.next_time(workflow["schedule"]["cron"], workflow["schedule"]["timezone"], now)
        )
    for agent in agents.due(now):
        agents.take_tick(agent, pace.following(agent["heartbeat"], now))
    for agent in agents.AGENTS.table.find({"heartbeat.nextAt": {"$type": "date"}}, {"soul": 0}):
        if any(map(pace.is_one_off, agent["heartbeat"]["tasks"])):
            agents.change(agent, agents.PAUSED)
            report.note(f'The heartbeat of {agent["name"]} is off, since its "once:" task may have been done by now.')
