from collections.abc import Iterable

from pymongo import IndexModel

from chalicelib.adapters.mongo import Collection, Owner
from chalicelib.core import clock
from chalicelib.core.paging import Paging
from chalicelib.core.wire import Document

INVITATIONS = Collection(
    "invitations",
    Owner.TEAM,
    IndexModel([("teamId", 1), ("_id", -1)]),
    IndexModel("invitedBy"),
    IndexModel("digest", unique=True),
    IndexModel("expiresAt", expireAfterSeconds=0),
)


def add(invitation: Document) -> None:
    INVITATIONS.durable.insert_one(invitation)


def mark_sent(invitation_id: str) -> None:
    INVITATIONS.table.update_one({"_id": invitation_id}, {"$set": {"emailSent": True}})


def find(digest: str) -> Document | None:
    return INVITATIONS.table.find_one({"digest": digest} | _unexpired())


def open_ones(team_id: str, paging: Paging) -> Iterable[Document]:
    return INVITATIONS.page({"teamId": team_id} | _unexpired(), [("_id", -1)], paging)


def count(team_id: str) -> int:
    return INVITATIONS.table.count_documents({"teamId": team_id} | _unexpired())


def delete(team_id: str, invitation_id: str) -> bool:
    return INVITATIONS.durable.delete_one({"teamId": team_id, "_id": invitation_id}).deleted_count == 1


def delete_made_by(user_ids: list[str], team_id: str | None) -> None:
    INVITATIONS.durable.delete_many({"invitedBy": {"$in": user_ids}, **({"teamId": team_id} if team_id else {})})


def _unexpired() -> Document:
    return {"expiresAt": {"$gt": clock.now()}}
