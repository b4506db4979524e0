"""A team's own tools. A definition is kept as JSON text, since MongoDB gives keys such as `$ref` a meaning."""

from collections.abc import Iterable

from pymongo import IndexModel
from pymongo.errors import DuplicateKeyError

from chalicelib.adapters.mongo import WHOLE, Collection, Owner
from chalicelib.core.caller import Caller
from chalicelib.core.wire import Document
from chalicelib.system.installation import store as state

TOOLS = Collection("tools", Owner.TEAM, IndexModel([("teamId", 1), ("name", 1)], unique=True))
TOPIC = "tools"


def all_of(caller: Caller) -> Iterable[Document]:
    return TOOLS.table.find(caller.team)


def save(caller: Caller, tool: Document, *, is_new: bool) -> bool:
    """False if its name is taken."""
    with state.changing(caller.team, TOPIC):
        try:
            TOOLS.table.update_one(caller.team | {"_id": tool["_id"]}, {"$set": tool}, upsert=is_new)
        except DuplicateKeyError:
            return False
    return True


def delete(caller: Caller, tool_id: str) -> None:
    with state.changing(caller.team, TOPIC):
        TOOLS.table.delete_one(caller.team | {"_id": tool_id})


def drop_all_headers() -> None:
    TOOLS.durable.update_many({"headers": {"$ne": []}}, {"$set": {"headers": [], "status": "disabled"}}, comment=WHOLE)
