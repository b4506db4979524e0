import re
from collections.abc import Iterator
from typing import cast

from pymongo import IndexModel

from chalicelib.adapters.mongo import Collection, Owner
from chalicelib.core.caller import Caller
from chalicelib.core.wire import Document
from chalicelib.system.audit.schemas import AuditQuery, AuditRecord

# The installation's, so that deleting a team does not delete the record of what was done in it.
AUDIT = Collection(
    "audit",
    Owner.INSTALLATION,
    IndexModel([("userId", 1), ("_id", -1)]),
    IndexModel([("action", 1), ("_id", -1)]),
    # Nearly all succeed, and so cost this one nothing.
    IndexModel([("result", 1), ("_id", -1)], partialFilterExpression={"result": {"$in": ["error", "denied"]}}),
)


def add(record: AuditRecord) -> None:
    stored: Document = dict(record)
    stored["_id"] = stored.pop("id")
    AUDIT.table.insert_one(stored)


def newest(caller: Caller, query: AuditQuery) -> Iterator[AuditRecord]:
    where = query.model_dump(include={"action", "result"}, exclude_none=True)
    if query.q:
        where["$and"] = [{"action": {"$regex": f"^{re.escape(query.q.lower())}"}}]
    if not caller.is_admin:
        # A key sees only its own team; a person also sees their sign-ins and their other teams.
        where |= caller.own if caller.signed_in_by == "key" else {"userId": caller.user_id}
    for stored in AUDIT.page(where, [("_id", -1)], query):
        yield cast(AuditRecord, {"id": stored.pop("_id"), **stored})
