"""Picks up what a crash or a lost job left behind. Any number of sweeps may run at once."""

from chalice import Blueprint
from chalice.app import CloudWatchEvent

from chalicelib.abilities.hands import errands
from chalicelib.abilities.knowledge import ingest
from chalicelib.abilities.knowledge.lightrag import syncing as lightrag
from chalicelib.abilities.search import upkeep
from chalicelib.abilities.voice import recordings
from chalicelib.assistant.agents import heartbeat, packages
from chalicelib.assistant.tending import service as tending
from chalicelib.assistant.turns import queueing as turns
from chalicelib.channels.leads import merging
from chalicelib.core import logs
from chalicelib.core.errors import Unavailable
from chalicelib.identity.connections import service as connections
from chalicelib.identity.teams import service as teams
from chalicelib.system import failures
from chalicelib.system.files import service as files
from chalicelib.system.installation import service as installation
from chalicelib.system.notifications import outbox
from chalicelib.system.notifications.deliveries import worker as webhooks
from chalicelib.workflows.runs import runner
from chalicelib.workflows.runs import service as runs

blueprint = Blueprint(__name__)


@blueprint.schedule("rate(1 minute)")
def sweep(_event: CloudWatchEvent) -> None:
    installation.prepare()
    with logs.timed("sweep"):
        _do_chores()


def _do_chores() -> None:
    failed = []
    # What is due comes first, and what waits on the network last, since a sweep has only a minute.
    for chore in (
        turns.sweep,
        recordings.sweep,
        runs.fire_schedules,
        heartbeat.sweep,
        runner.sweep,
        outbox.sweep,
        webhooks.sweep,
        teams.sweep,
        merging.sweep,
        upkeep.sweep,
        ingest.sweep,
        lightrag.sweep,
        tending.sweep,
        packages.sweep,
        files.sweep,
        errands.sweep,
        connections.sweep,
    ):
        try:
            chore()
        except Exception as error:
            failed.append(f"{chore.__module__}: {failures.explain(error)}")
            # Each of the rest would wait for it in vain, and hold up the next sweep or Fiko's stopping.
            if failures.is_database_down(error):
                break
    if failed:
        # Raised, since on AWS that is what sets off an alarm.
        raise Unavailable("; ".join(failed))
