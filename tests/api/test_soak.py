import asyncio
from datetime import UTC, datetime, timedelta

import pytest

from benchmarks.faults.soak import Plan, soak

pytestmark = pytest.mark.slow


def cut_long_waits_short(db):
    """A dead process's sockets, and its hold on a webhook, would take a minute to run out."""
    now = datetime.now(UTC)
    db.connections.update_many({"checkedAt": {"$exists": True}}, {"$set": {"checkedAt": now - timedelta(minutes=1)}})
    db.webhooks.update_many({}, {"$set": {"busyUntil": None}})
    db.deliveries.update_many({"status": "pending"}, {"$set": {"dueAt": now}})


def test_a_small_soak_loses_nothing_doubles_nothing_and_leaves_nothing_stuck():
    faults = ("Fiko killed", "mongod killed", "Model killed", "Jobs delivered twice")
    plan = Plan(1, sockets=12, streams=4, reply_seconds=0.5, outage_seconds=1, faults=faults)
    outcome = asyncio.run(soak(plan._replace(hurry=cut_long_waits_short)))
    assert [check for check in outcome.checks if not (check.holds or check.is_timed)] == [], outcome.log[-3000:]
    assert all(outcome.ledger.written.values())
    assert {"Fiko killed", "Model killed"} <= {refusal.fault for refusal in outcome.ledger.refusals}
