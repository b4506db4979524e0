"""A run's record, and a record for each of its steps.

A step's id is its run and its number, so inserting it is also the claim to it, and a pure step costs that one write.
Stopping a run takes the next number with a marker, after which no step can start.
"""

from collections.abc import Iterable
from typing import Literal

from pymongo import IndexModel, ReturnDocument
from pymongo.errors import DuplicateKeyError

from chalicelib.adapters.mongo import Collection, Owner
from chalicelib.core import clock, leases
from chalicelib.core.caller import Caller
from chalicelib.core.wire import Document
from chalicelib.system.notifications import outbox
from chalicelib.workflows.runs.schemas import RunQuery

_NEWEST = [("startedAt", -1), ("_id", -1)]
RUNS = Collection(
    "runs",
    Owner.PERSON,
    IndexModel([("teamId", 1), ("userId", 1), *_NEWEST]),
    IndexModel([("workflowId", 1), *_NEWEST]),
    IndexModel([("teamId", 1), ("userId", 1), ("status", 1), *_NEWEST]),
    # Only a running run has these. Each person has as many seats as they may have runs at once.
    IndexModel("seat", unique=True, sparse=True),
    IndexModel("aliveAt", sparse=True),
    outbox.INDEX,
)
STEPS = Collection("steps", Owner.PERSON, IndexModel([("teamId", 1), ("userId", 1), ("workflowId", 1)]))

_RUNNING = {"aliveAt": {"$exists": True}}
WITHOUT_OUTCOME = {"outcome": 0}


def add(run: Document, seats: int) -> Literal["added", "full", "there already"]:
    for seat in range(seats):
        try:
            RUNS.durable.insert_one(run | {"seat": f"{run['userId']} {seat}", "aliveAt": clock.now()})
        except DuplicateKeyError:
            if read(run["_id"]):
                return "there already"
        else:
            return "added"
    return "full"


def add_ended(run: Document) -> bool:
    """False if it was there already."""
    try:
        RUNS.durable.insert_one(run)
    except DuplicateKeyError:
        return False
    return True


def read(run_id: str, fields: Document | None = None) -> Document | None:
    return RUNS.table.find_one({"_id": run_id}, fields)


def find(caller: Caller, run_id: str) -> Document | None:
    """Any of the team's; the service decides whether the caller may see it."""
    return RUNS.table.find_one(caller.team | {"_id": run_id}, {"graph": 0})


def newest(caller: Caller, shared_workflows: list[str], query: RunQuery) -> Iterable[Document]:
    shared = caller.team | {"workflowId": {"$in": shared_workflows}, "isPersonal": False}
    where = query.model_dump(by_alias=True, include={"workflow_id", "status"}, exclude_none=True)
    where |= {"$or": [caller.own, shared]} if shared_workflows else caller.own
    return RUNS.page(where, _NEWEST, query, {"graph": 0, "output": 0})


def renew(run_id: str) -> Document | None:
    """The run, if it is still running."""
    return RUNS.table.find_one_and_update({"_id": run_id} | _RUNNING, {"$set": {"aliveAt": clock.now()}})


def is_running(run_id: str) -> bool:
    return (read(run_id, {"status": 1}) or {}).get("status") == "running"


def finish(run_id: str, values: Document) -> Document | None:
    """None if it had ended already."""
    change = {"$set": values | {"finishedAt": clock.now()}, "$unset": {"seat": "", "aliveAt": ""}}
    return RUNS.durable.find_one_and_update({"_id": run_id} | _RUNNING, change, return_document=ReturnDocument.AFTER)


def running(where: Document) -> list[Document]:
    return list(RUNS.table.find(where | _RUNNING))


def gone_quiet() -> list[str]:
    return [each["_id"] for each in RUNS.table.find({"aliveAt": {"$lt": leases.cutoff()}}, {"_id": 1})]


def delete_of(team_id: str, workflow_id: str) -> None:
    theirs = {"teamId": team_id, "workflowId": workflow_id}
    STEPS.table.delete_many(theirs)
    RUNS.durable.delete_many(theirs)


def delete_steps(run_id: str) -> None:
    STEPS.table.delete_many(_from(run_id, 1))


def steps(run_id: str, first: int = 1, fields: Document | None = None) -> list[Document]:
    return list(STEPS.table.find(_from(run_id, first), fields, sort=[("_id", 1)], batch_size=1000))


def add_step(run: Document, step: Document, *, is_durable: bool = False) -> bool:
    """False if that number is taken."""
    whose = {"_id": _step_id(run["_id"], step["index"]), "teamId": run["teamId"], "userId": run["userId"]}
    try:
        (STEPS.durable if is_durable else STEPS.table).insert_one(whose | {"workflowId": run["workflowId"]} | step)
    except DuplicateKeyError:
        return False
    return True


def take_over(run_id: str, index: int, claim: str) -> bool:
    """A step whose worker has died."""
    dead = {"_id": _step_id(run_id, index), "status": "running", "aliveAt": {"$lt": leases.cutoff()}}
    return STEPS.table.update_one(dead, {"$set": {"claim": claim, "aliveAt": clock.now()}}).matched_count == 1


def update_step(run_id: str, index: int, claim: str, values: Document, *, is_durable: bool = False) -> bool:
    """False if the claim was lost."""
    table = STEPS.durable if is_durable else STEPS.table
    return table.update_one({"_id": _step_id(run_id, index), "claim": claim}, {"$set": values}).matched_count == 1


def close_open_steps(run_id: str, error: str) -> None:
    STEPS.table.update_many(
        _from(run_id, 1) | {"status": "running"},
        {"$set": {"status": "error", "error": error, "finishedAt": clock.now()}},
    )


def _step_id(run_id: str, index: int) -> str:
    return f"{run_id}/{index:04}"


def _from(run_id: str, first: int) -> Document:
    return {"_id": {"$gte": _step_id(run_id, first), "$lte": _step_id(run_id, 9999)}}
