from collections.abc import Iterable
from datetime import datetime

from pymongo import IndexModel, ReturnDocument

from chalicelib.adapters.mongo import Collection, Owner, containing
from chalicelib.core import clock
from chalicelib.core.caller import Caller
from chalicelib.core.wire import Document
from chalicelib.workflows.graphs.schemas import WorkflowQuery

_NEWEST = [("updatedAt", -1), ("_id", -1)]
WORKFLOWS = Collection(
    "workflows",
    Owner.PERSON,
    IndexModel([("teamId", 1), ("userId", 1), *_NEWEST]),
    IndexModel([("teamId", 1), ("shared", 1), *_NEWEST]),
    IndexModel("schedule.nextRunAt", sparse=True),
)


def _visible(caller: Caller) -> Document:
    return {"$or": [caller.own, caller.team | {"shared": True}]}


def find(caller: Caller, workflow_id: str) -> Document | None:
    return WORKFLOWS.table.find_one({"_id": workflow_id} | _visible(caller))


def newest(caller: Caller, query: WorkflowQuery) -> Iterable[Document]:
    return WORKFLOWS.page(_visible(caller) | containing(query.q), _NEWEST, query)


def titles(caller: Caller) -> Iterable[Document]:
    return WORKFLOWS.table.find(_visible(caller), {"name": 1, "description": 1})


def shared_ids(caller: Caller) -> list[str]:
    return [each["_id"] for each in WORKFLOWS.table.find(caller.team | {"shared": True}, {"_id": 1})]


def save(caller: Caller, workflow_id: str, values: Document, *, is_new: bool) -> Document | None:
    now = clock.now()
    change = {"$set": values | {"updatedAt": now}, "$setOnInsert": {"createdAt": now}}
    mine = caller.own | {"_id": workflow_id}
    return WORKFLOWS.durable.find_one_and_update(mine, change, upsert=is_new, return_document=ReturnDocument.AFTER)


def delete(caller: Caller, workflow_id: str) -> None:
    WORKFLOWS.durable.delete_one(caller.own | {"_id": workflow_id})


def due() -> list[Document]:
    return list(WORKFLOWS.table.find({"schedule.nextRunAt": {"$lte": clock.now()}}))


def reschedule(workflow: Document, next_run: datetime) -> None:
    unchanged = {"_id": workflow["_id"], "schedule": workflow["schedule"]}
    WORKFLOWS.durable.update_one(unchanged, {"$set": {"schedule.nextRunAt": next_run}})


def pause_schedules(people: Document) -> None:
    paused = {"$set": {"schedule.enabled": False, "schedule.nextRunAt": None}}
    WORKFLOWS.durable.update_many(people | {"schedule.nextRunAt": {"$type": "date"}}, paused)
