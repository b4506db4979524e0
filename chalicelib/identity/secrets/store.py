"""One record for each scope, so that a merge is atomic."""

from pymongo import IndexModel

from chalicelib.adapters.mongo import WHOLE, Collection, Owner
from chalicelib.core import clock
from chalicelib.core.caller import Caller
from chalicelib.core.wire import Document

SECRETS = Collection("secrets", Owner.TEAM, IndexModel([("teamId", 1), ("agentId", 1)], unique=True))


def read(caller: Caller) -> Document:
    values: Document = (SECRETS.table.find_one(_scope(caller)) or {}).get("values", {})
    return values


def merge(caller: Caller, sealed: dict[str, bytes]) -> None:
    values = {f"values.{name}": {"sealed": value, "updatedAt": clock.now()} for name, value in sealed.items()}
    SECRETS.durable.update_one(_scope(caller), {"$set": values}, upsert=True)


def delete(caller: Caller, name: str) -> bool:
    return SECRETS.durable.update_one(_scope(caller), {"$unset": {f"values.{name}": ""}}).modified_count == 1


def delete_scope(caller: Caller) -> None:
    SECRETS.durable.delete_one(_scope(caller))


def delete_all() -> None:
    SECRETS.durable.delete_many({}, comment=WHOLE)


def _scope(caller: Caller) -> Document:
    return caller.team | {"agentId": caller.agent_id}
