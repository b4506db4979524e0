"""What must hold at the end, judged from the ledger, the database and what the model and the site were asked."""

import statistics
from collections import Counter
from typing import NamedTuple

from benchmarks.verdict import Check, none_of
from chalicelib.core import leases

# By kind of work, and whether mongod was frozen. Its silence cannot be told from a slow query until the driver's own
# checks fail. A turn tries to free its slot and to store its ending before it tells its client.
_MOST_SECONDS = {("request", False): 3, ("turn", False): 10, ("request", True): 15, ("turn", True): 25}
# Where each collection keeps the text that was written.
_TEXT = {"messages": "content", "documents": "title", "runs": "input", "memories": "content"}
_EXPECTED = {
    "Fiko killed": {"no connection"},
    "mongod killed": {503, "internal"},
    "mongod frozen": {503, "internal"},
    "Model killed": {"llm_error"},
}


class Footprint(NamedTuple):
    megabytes: float
    threads: int
    files: int

    @classmethod
    def of(cls, process):
        return cls(process.memory_info().rss / 2**20, process.num_threads(), process.num_fds())


def stuck(db):
    """Once all clients have left, this must come to nothing."""
    gate = db.gates.find_one() or {"holders": [], "waiting": []}
    counts = {
        "turns": db.conversations.count_documents({"turn": {"$exists": True}}),
        "runs": db.runs.count_documents({"status": "running"}),
        "steps": db.steps.count_documents({"status": "running"}),
        "documents": db.documents.count_documents({"status": {"$ne": "ready"}}),
        "vectors": sum(db[name].count_documents({"search.vector": None}) for name in ("passages", "memories")),
        # A slot whose lease has run out is free for whoever wants it.
        "gate slots": sum(each["aliveAt"] >= leases.cutoff() for each in gate["holders"] + gate["waiting"]),
        "jobs": db.jobs.count_documents({}),
        "deliveries": db.deliveries.count_documents({"status": {"$ne": "delivered"}}),
        "events": db.runs.count_documents({"untold": {"$exists": True}}),
        "connections": db.connections.count_documents({"checkedAt": {"$exists": True}}),
    }
    return [f"{count} {name}" for name, count in counts.items() if count]


def of_writes(rig, ledger):
    stored = {name: {each["_id"]: each[text] for each in rig.db[name].find({}, [text])} for name, text in _TEXT.items()}
    written = [(name, key, text) for name, texts in ledger.written.items() for key, text in texts.items()]
    marks = Counter(text.split()[-1] for texts in stored.values() for text in texts.values() if "mark" in text)
    asked = Counter(word for word in rig.model.asked() if word.startswith("mark"))
    passages = Counter(each["documentId"] for each in rig.db.passages.find({}, ["documentId"]))
    runs = list(rig.db.runs.find({}, ["input", "status"]))
    site = rig.site
    return [
        none_of(
            "No acknowledged write is lost",
            (key for name, key, text in written if stored[name].get(key) != text),
            len(written),
        ),
        none_of("No write is stored twice", _repeated(marks), len(marks)),
        none_of("No message goes to the model twice", _repeated(asked), len(asked)),
        none_of("No reply has a gap or a repeat", ledger.garbled),
        none_of(
            "No document has too few or too many passages",
            (key for key in stored["documents"] if passages[key] != 1),
            len(stored["documents"]),
        ),
        none_of(
            "No run repeats its tool call, or succeeds without it",
            (run["_id"] for run in runs if site.calls[run["input"]] not in {1, run["status"] == "succeeded"}),
            len(runs),
        ),
        none_of(
            "No run's webhook event is lost or doubled",
            (run["_id"] for run in runs if len(site.event_ids[run["_id"]]) != 1),
            len(runs),
        ),
    ]


def of_answers(ledger):
    wrong = {(each.fault, each.answer) for each in ledger.refusals if each.answer not in _EXPECTED.get(each.fault, ())}
    return [
        none_of("Nobody is left hanging", ledger.hangs),
        none_of("No error is other than its outage explains", wrong, len(ledger.refusals)),
        *(_is_quick(ledger, kind, is_frozen, most) for (kind, is_frozen), most in _MOST_SECONDS.items()),
    ]


def _is_quick(ledger, kind, is_frozen, most):
    met = (each for each in ledger.refusals if (each.kind, each.fault == "mongod frozen") == (kind, is_frozen))
    worst = max((each.seconds for each in met), default=0)
    claim = f"In {'a freeze' if is_frozen else 'an outage'} a {kind} gets its error within {most} s"
    return Check(claim, f"{worst:.1f} s at worst", worst <= most, is_timed=True)


def of_memory(footprints):
    """The last quarter of the steady stretch against the second. In the first, pools are still filling.

    The search indexes grow all the while, with each document and memory.
    """
    quarter = max(1, len(footprints) // 4)
    stretches = footprints[quarter : 2 * quarter] or footprints, footprints[-quarter:]
    early, late = (Footprint(*map(statistics.median, zip(*each, strict=True))) for each in stretches)
    return [
        Check(f"{name} flat, within {room:.0%}", f"{before:.0f}, then {after:.0f}", after <= before * (1 + room), True)
        for name, room, before, after in zip(
            ("Memory in MB stays", "Threads stay", "Open files stay"), (0.05, 0.1, 0.1), early, late, strict=True
        )
    ]


def _repeated(counts):
    return (key for key, count in counts.items() if count > 1)
