from datetime import timedelta

from pymongo import IndexModel

from chalicelib.adapters.mongo import Collection, Owner
from chalicelib.adapters.sockets import Socket
from chalicelib.core import clock, leases
from chalicelib.core.caller import Caller
from chalicelib.core.wire import Document

# The installation's: a socket is not data to adopt, and it expires by itself.
CONNECTIONS = Collection(
    "connections",
    Owner.INSTALLATION,
    IndexModel("userId"),
    IndexModel("claims.sub", sparse=True),
    IndexModel("checkedAt", sparse=True),
    IndexModel("expiresAt", sparse=True, expireAfterSeconds=0),
)

_RECHECK_SECONDS = 50
# Only an open socket has `checkedAt`.
_OPEN = {"checkedAt": {"$exists": True}}


def add(socket: Socket, caller: Caller, admission: Document) -> None:
    record = {
        "_id": socket["id"],
        "gateway": socket["gateway"],
        "caller": caller.to_document(),
        "userId": caller.user_id,
    }
    # A socket whose record a crash undid would stay open, with every frame refused.
    CONNECTIONS.durable.insert_one(record | caller.team | admission | {"checkedAt": clock.now()})


def find(socket_id: str) -> Document | None:
    return CONNECTIONS.table.find_one({"_id": socket_id})


def mark_closed(socket_id: str) -> None:
    # API Gateway keeps no order between calls: the socket's last frame may be handled after its closing.
    ending = {"$unset": {"checkedAt": ""}, "$set": {"expiresAt": clock.now() + timedelta(minutes=1)}}
    CONNECTIONS.table.update_one({"_id": socket_id}, ending)


def count_open() -> int:
    return CONNECTIONS.table.count_documents(_OPEN)


def least_lately_checked(limit: int) -> list[Document]:
    due = {"checkedAt": {"$lt": leases.cutoff(_RECHECK_SECONDS)}}
    return list(CONNECTIONS.table.find(due, sort=[("checkedAt", 1)], limit=limit))


def mark_checked(socket_ids: list[str]) -> None:
    CONNECTIONS.table.update_many(_OPEN | {"_id": {"$in": socket_ids}}, {"$set": {"checkedAt": clock.now()}})


def open_of(user_ids: list[str]) -> list[Document]:
    return list(CONNECTIONS.table.find(_OPEN | {"userId": {"$in": user_ids}}))


def open_for(claims: Document) -> list[Document]:
    return list(CONNECTIONS.table.find(_OPEN | {f"claims.{name}": value for name, value in claims.items()}))
