"""MongoDB's own profiler notes each query of Fiko's that reads a whole collection, and the test then fails."""

from contextlib import contextmanager

from chalicelib.adapters.mongo import WHOLE

_SCANS = {"planSummary": "COLLSCAN", "appName": "fiko", "command.comment": {"$ne": WHOLE}}


@contextmanager
def forbidden(database):
    database.command("profile", 1, filter=_SCANS)
    yield
    if not database.meta.find_one({"indexes": {"$exists": True}}):
        return  # Fiko never started on it, so it has no indexes yet.
    scans = {
        f"{each['ns'].partition('.')[2]}: {each['command']}"[:300] for each in database.system.profile.find(_SCANS)
    }
    assert not scans, "\n".join(["These read a whole collection:", *sorted(scans)[:10]])
