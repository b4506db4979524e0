"""`python -m benchmarks.wide`: every route, frame, job and command, at the usual size and at ten times that.

Each is the median of some fresh requests from one client, with accounts on. Jobs are timed by Fiko's own log.
"""

import argparse
import re
import statistics
import tempfile
from collections import defaultdict
from pathlib import Path

from benchmarks import table
from benchmarks.wide import others, records, routes
from benchmarks.wide.world import world

# It stops early once it has this much, as for a password's hash or a command.
_TIMES, _ENOUGH_MS = 7, 600


def median(timer, w):
    spent = []
    while len(spent) < _TIMES and (len(spent) < 2 or sum(spent) < _ENOUGH_MS):
        spent.append(timer(w))
    # The first may load a library.
    return statistics.median(spent[1:])


def measure(times, only):
    timers = routes.timers() | others.FRAMES | others.COMMANDS
    with tempfile.TemporaryDirectory() as folder, world(Path(folder)) as w:
        records.fill(w, times)
        seen = len(w.log())
        figures = {name: median(timer, w) for name, timer in timers.items() if re.search(only, name)}
        jobs = defaultdict(list)
        for line in w.log()[seen:]:
            if line.get("message") in ("job", "sweep"):
                jobs[f"job {line.get('queue', 'sweep')}"].append(line["ms"])
    return figures | {name: float(statistics.median(spent)) for name, spent in jobs.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="A pattern for the names of what to time.")
    only = parser.parse_args().only
    usual, large = measure(1, only), measure(10, only)
    rows = sorted(((f"`{name}`", usual.get(name, "—"), ms) for name, ms in large.items()), key=lambda row: -row[2])
    table.show(("Work, ms", "Usual size", "Ten times that"), *rows)
