from collections.abc import Iterable

from pymongo import IndexModel

from chalicelib.adapters.mongo import WHOLE, Collection, Owner
from chalicelib.core import clock
from chalicelib.core.caller import Caller
from chalicelib.core.paging import Paging
from chalicelib.core.wire import Document

SESSIONS = Collection("sessions", Owner.INSTALLATION, IndexModel("expiresAt", expireAfterSeconds=0))
KEYS = Collection("apiKeys", Owner.TEAM, IndexModel([("teamId", 1), ("_id", -1)]), IndexModel("userId"))


def add_session(session: Document) -> None:
    SESSIONS.durable.insert_one(session)


def find_session(session_id: str) -> Document | None:
    return SESSIONS.table.find_one({"_id": session_id})


def delete_session(session_id: str) -> None:
    SESSIONS.durable.delete_one({"_id": session_id})


def add_key(key: Document) -> None:
    KEYS.durable.insert_one(key)


def find_key(key_id: str) -> Document | None:
    return KEYS.table.find_one({"_id": key_id})


def note_use(key_id: str) -> None:
    KEYS.table.update_one({"_id": key_id}, {"$set": {"lastUsedAt": clock.now()}})


def keys(caller: Caller, paging: Paging) -> Iterable[Document]:
    return KEYS.page(_managed_by(caller), [("_id", -1)], paging)


def count_keys(caller: Caller) -> int:
    return KEYS.table.count_documents(caller.team)


def delete_key(caller: Caller, key_id: str) -> Document | None:
    return KEYS.durable.find_one_and_delete(_managed_by(caller) | {"_id": key_id})


def delete_keys_of(user_ids: list[str], team_id: str | None) -> None:
    KEYS.durable.delete_many({"userId": {"$in": user_ids}, **({"teamId": team_id} if team_id else {})})


def delete_all() -> None:
    SESSIONS.durable.delete_many({}, comment=WHOLE)
    KEYS.durable.delete_many({}, comment=WHOLE)


def _managed_by(caller: Caller) -> Document:
    return caller.team if caller.manages_team else caller.own
