from typing import NamedTuple

from benchmarks import table


class Check(NamedTuple):
    claim: str
    found: str
    holds: bool
    # Whether a busy machine alone could make it fail.
    is_timed: bool = False


def none_of(claim, offenders, among=""):
    offenders = list(offenders)
    found = f"{len(offenders)}, as {', '.join(map(str, offenders[:3]))}" if offenders else "0"
    return Check(claim, found + (f" of {among:,}" if among != "" else ""), not offenders)


def conclude(checks):
    """Prints them, and exits with 1 unless all hold."""
    table.show(
        ("Check", "Found", "Holds"), *((each.claim, each.found, "yes" if each.holds else "NO") for each in checks)
    )
    raise SystemExit(not all(each.holds for each in checks))
