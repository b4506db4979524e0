from collections.abc import Iterable

from pymongo import IndexModel, ReturnDocument
from pymongo.errors import DuplicateKeyError

from chalicelib.adapters.migrations import META
from chalicelib.adapters.mongo import Collection, Owner
from chalicelib.core import clock
from chalicelib.core.ids import new_id
from chalicelib.core.wire import Document
from chalicelib.identity.accounts.schemas import Role, User

ACCOUNTS = Collection("accounts", Owner.INSTALLATION, IndexModel("username", unique=True))

_FOUNDED = {"_id": "founded"}


def create(username: str, display_name: str | None, password_hash: bytes, role: Role) -> Document | None:
    """None if the name is taken."""
    account = {
        "_id": new_id("usr"),
        "username": username,
        "displayName": display_name or username,
        "passwordHash": password_hash,
        # Sessions carry this, so that changing it ends them all in one write, even one that is being made.
        "epoch": 0,
        "role": role,
        "disabled": False,
        "defaultTeamId": None,
        "createdAt": clock.now(),
        "lastLoginAt": None,
    }
    try:
        ACCOUNTS.durable.insert_one(account)
    except DuplicateKeyError:
        return None
    return account


def find(user_id: str) -> Document | None:
    return ACCOUNTS.table.find_one({"_id": user_id})


def find_by_name(username: str) -> Document | None:
    return ACCOUNTS.table.find_one({"username": username})


def find_many(user_ids: list[str]) -> Iterable[Document]:
    return ACCOUNTS.table.find({"_id": {"$in": user_ids}})


def disabled_among(user_ids: list[str]) -> list[str]:
    return [account["_id"] for account in ACCOUNTS.table.find({"_id": {"$in": user_ids}, "disabled": True}, {"_id": 1})]


def everybody() -> Iterable[Document]:
    return ACCOUNTS.table.find(sort=[("username", 1)])


def change(
    user_id: str, values: Document, *, end_sessions: bool = False, only_if: Document | None = None
) -> Document | None:
    return ACCOUNTS.durable.find_one_and_update(
        {"_id": user_id} | (only_if or {}),
        {"$set": ({"keptSession": None} if end_sessions else {}) | values, "$inc": {"epoch": int(end_sessions)}},
        return_document=ReturnDocument.AFTER,
    )


def founding() -> Document | None:
    return META.table.find_one(_FOUNDED)


def claim_founding(user_id: str) -> None:
    """Only the first claim ever counts."""
    META.durable.update_one(_FOUNDED, {"$setOnInsert": {"userId": user_id, "settled": False}}, upsert=True)


def settle_founding() -> None:
    META.durable.update_one(_FOUNDED, {"$set": {"settled": True}})


def view(account: Document) -> User:
    return {
        "id": account["_id"],
        "username": account["username"],
        "displayName": account["displayName"],
        "role": account["role"],
        "disabled": account["disabled"],
        "createdAt": account["createdAt"],
        "lastLoginAt": account["lastLoginAt"],
    }
