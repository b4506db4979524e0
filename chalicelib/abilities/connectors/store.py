"""A connector's record has its tools as the server last listed them, and apart from those what people approved.

`approved` maps a tool's key to the digest that it was enabled under. So a refresh and a switch may cross in any order,
and never enable what nobody read.
"""

from collections.abc import Iterable

from pymongo import IndexModel
from pymongo.errors import DuplicateKeyError

from chalicelib.adapters.mongo import WHOLE, Collection, Owner
from chalicelib.core import clock, crypto
from chalicelib.core.caller import Caller
from chalicelib.core.wire import Document
from chalicelib.system.installation import store as state

CONNECTORS = Collection("connectors", Owner.TEAM, IndexModel([("teamId", 1), ("name", 1)], unique=True))
SESSIONS = Collection(
    "connector_sessions", Owner.TEAM, IndexModel("teamId"), IndexModel("openedAt", expireAfterSeconds=24 * 3600)
)
TOPIC = "connectors"
# In `approved`, where a digest was.
CHANGED = "changed"

_BRIEF = {"tools.described": 0}


def all_of(caller: Caller, *, is_brief: bool = False) -> Iterable[Document]:
    return CONNECTORS.table.find(caller.team, _BRIEF if is_brief else None, sort=[("name", 1)])


def find(caller: Caller, connector_id: str, *, is_brief: bool = False) -> Document | None:
    return CONNECTORS.table.find_one(caller.team | {"_id": connector_id}, _BRIEF if is_brief else None)


def save(caller: Caller, connector_id: str, values: Document, *, is_new: bool) -> bool:
    """False if its name is taken."""
    with state.changing(caller.team, TOPIC):
        try:
            CONNECTORS.table.update_one(caller.team | {"_id": connector_id}, {"$set": values}, upsert=is_new)
        except DuplicateKeyError:
            return False
    return True


def note(connector: Document, values: Document) -> None:
    """For what no cache holds. It is dropped if the connector was edited since it was read."""
    CONNECTORS.table.update_one(_as_read(connector), {"$set": values})


def change(caller: Caller, connector: Document, values: Document, withdrawn: Iterable[str]) -> bool:
    """`withdrawn` are keys that lose their approval. False if the connector was edited since it was read."""
    update: Document = {"$set": values | {"updatedAt": clock.now()}}
    if gone := {f"approved.{key}": "" for key in withdrawn}:
        update["$unset"] = gone
    with state.changing(caller.team, TOPIC):
        return CONNECTORS.table.update_one(_as_read(connector), update).matched_count == 1


def delete(caller: Caller, connector_id: str) -> None:
    with state.changing(caller.team, TOPIC):
        CONNECTORS.table.delete_one(caller.team | {"_id": connector_id})


def drop_all_headers() -> None:
    SESSIONS.table.delete_many({}, comment=WHOLE)
    lost = {"headers": [], "approved": {}, "error": "Its headers were lost with the secret key. Give them again."}
    CONNECTORS.durable.update_many({"headers": {"$ne": []}}, {"$set": lost}, comment=WHOLE)


def session(caller: Caller, connector: Document) -> str | None:
    key = _session_key(caller, connector)
    found = SESSIONS.table.find_one({"_id": key})
    return crypto.unseal(found["sealed"], key) if found else None


def keep_session(caller: Caller, connector: Document, session: str) -> None:
    key = _session_key(caller, connector)
    values = caller.team | {"sealed": crypto.seal(session, key), "openedAt": clock.now()}
    SESSIONS.table.update_one({"_id": key}, {"$set": values}, upsert=True)


def _session_key(caller: Caller, connector: Document) -> str:
    """A server may keep things in a session, so no two people or agents share one. Editing the connector ends all."""
    return f"{connector['revision']} {caller.agent_id or ''} {caller.user_id}"


def _as_read(connector: Document) -> Document:
    return {"_id": connector["_id"], "revision": connector["revision"]}
