"""`python -m benchmarks.faults`: faults in turn, under 200 open sockets of which 50 stream at once.

Runs, documents and memories are written all the while. It exits with 1 if a check fails.
"""

import argparse
import asyncio
from pathlib import Path

from benchmarks import table
from benchmarks.faults.harms import FAULTS
from benchmarks.faults.soak import Plan, soak
from benchmarks.verdict import conclude


def row(fault, outcome):
    def errors(kind):
        met = [each for each in outcome.ledger.refusals if (each.fault, each.kind) == (fault, kind)]
        answers = ", ".join(sorted({str(each.answer) for each in met}))
        return f"{answers}; {max(each.seconds for each in met):.1f} s" if met else "none"

    recoveries = outcome.recoveries[fault]
    return fault, len(recoveries), errors("request"), errors("turn"), max(recoveries)


if __name__ == "__main__":
    usual, parser = Plan(), argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=usual.seconds / 60)
    parser.add_argument("--sockets", type=int, default=usual.sockets)
    parser.add_argument("--streams", type=int, default=usual.streams)
    parser.add_argument("--only", nargs="+", choices=FAULTS, default=usual.faults)
    parser.add_argument("--log", type=Path, help="where to keep Fiko's log")
    options = parser.parse_args()
    outcome = asyncio.run(soak(Plan(options.minutes * 60, options.sockets, options.streams, faults=options.only)))
    if options.log:
        options.log.write_text(outcome.log)
    heading = ("Fault", "Times", "REST errors; slowest", "Socket errors; slowest", "Then to a whole 5 s reply, s")
    table.show(heading, *(row(fault, outcome) for fault in options.only))
    print(f"\nThe longest that a stored message waited to be taken up: {outcome.ledger.longest_queued:.1f} s.\n")
    conclude(outcome.checks)
