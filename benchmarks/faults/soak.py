"""The course of a soak: faults in turn for its first half, a steady stretch, and then time to settle."""

import asyncio
import sys
import time
from collections.abc import Callable
from typing import NamedTuple

import psutil

from benchmarks.faults import checks, harms
from benchmarks.faults import rig as rigs
from benchmarks.faults.crowd import Crowd, Ledger
from benchmarks.verdict import Check, none_of

# The longest that anything is meant to wait is a minute and a sweep.
_SETTLING_SECONDS = 100


class Plan(NamedTuple):
    seconds: float = 600
    sockets: int = 200
    streams: int = 50
    reply_seconds: float = 5
    outage_seconds: float = 5
    faults: tuple = tuple(harms.FAULTS)
    # Given the database while things settle at the end, so that a short soak can cut their waits short.
    hurry: Callable = lambda _db: None


class Outcome(NamedTuple):
    checks: list
    ledger: Ledger
    # For each fault, the seconds from its end until a whole reply, and each kind of write, had succeeded.
    recoveries: dict
    log: str


async def soak(plan):
    async with rigs.running(plan.streams, plan.reply_seconds) as rig:
        crowd, began = Crowd(rig, plan.sockets, plan.streams), time.monotonic()
        try:
            await _recovered(crowd)
            recoveries, left = await _harm(plan, rig, crowd, until=began + plan.seconds / 2)
            footprints = await _watch(rig, max(began + plan.seconds - time.monotonic(), plan.seconds / 3))
        finally:
            await crowd.leave()
        left += await _gone(lambda: plan.hurry(rig.db) or checks.stuck(rig.db))
        log = (rig.fiko.folder / "log").read_text()
        streamed = Check(
            f"{plan.streams} stream at once", str(crowd.most_streaming), crowd.most_streaming == plan.streams, True
        )
        found = [
            streamed,
            *checks.of_writes(rig, crowd.ledger),
            none_of("Nothing stays stuck", left),
            none_of("The log has no traceback", (line for line in log.splitlines() if line.startswith("Traceback"))),
            *checks.of_answers(crowd.ledger),
            *checks.of_memory(footprints),
        ]
        return Outcome(found, crowd.ledger, recoveries, log)


async def _harm(plan, rig, crowd, until):
    """Whole rounds, at least one, for as many as fit."""
    recoveries, left, longest = {name: [] for name in plan.faults}, [], None
    while longest is None or time.monotonic() + longest < until:
        began = time.monotonic()
        for name in plan.faults:
            print(f"{name}…", file=sys.stderr)
            crowd.ledger.fault = name
            left += await harms.FAULTS[name](rig, plan.outage_seconds) or []
            recoveries[name].append(await _recovered(crowd))
        longest = max(longest or 0, time.monotonic() - began)
    crowd.ledger.fault = "none"
    return recoveries, left


async def _recovered(crowd):
    """Gives the seconds that it took."""
    since = time.monotonic()
    while not crowd.has_recovered(since):
        assert time.monotonic() < since + _SETTLING_SECONDS, f"No recovery from: {crowd.ledger.fault}"
        await asyncio.sleep(0.05)
    return time.monotonic() - since


async def _watch(rig, seconds):
    print(f"Steady for {seconds:.0f} s…", file=sys.stderr)
    process, footprints = psutil.Process(rig.fiko.process.pid), []
    for _ in range(max(1, int(seconds))):
        await asyncio.sleep(1)
        footprints.append(checks.Footprint.of(process))
    return footprints


async def _gone(look):
    """Gives what `look` still finds when the time is up."""
    end = time.monotonic() + _SETTLING_SECONDS
    while (found := await asyncio.to_thread(look)) and time.monotonic() < end:
        await asyncio.sleep(0.2)
    return found
