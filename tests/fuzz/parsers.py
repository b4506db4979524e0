"""Fuzzes parsers under caps on memory and time: `python -m tests.fuzz.parsers [EXAMPLES [SEED [NAME...]]]`.

It is a process of its own, since a cap holds for a whole process.
"""

import resource
import signal
import sys
from contextlib import suppress

from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

from tests.fuzz import formats, languages  # noqa: F401 (declare the targets)
from tests.fuzz.strategies import TARGETS

MEMORY_BYTES, SECONDS_AN_INPUT = 1024**3, 2


def _too_slow(*_):
    raise TimeoutError(f"an input took over {SECONDS_AN_INPUT} s of processor time")


def fuzz(function, strategies, examples, number):
    @seed(number)
    @settings(max_examples=examples, deadline=None, database=None, suppress_health_check=list(HealthCheck))
    @given(st.tuples(*strategies))
    def run(arguments):
        signal.setitimer(signal.ITIMER_PROF, SECONDS_AN_INPUT)
        try:
            function(*arguments)
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)

    run()


def main(examples=150, number=1, *names):
    # macOS may refuse the cap. The time cap still ends what grows.
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    signal.signal(signal.SIGPROF, _too_slow)
    for name in names or TARGETS:
        print(name, flush=True)
        fuzz(*TARGETS[name], int(examples), int(number))


if __name__ == "__main__":
    main(*sys.argv[1:])
