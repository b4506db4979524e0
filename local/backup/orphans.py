"""Removes what belongs to something that was deleted during a backup, as `saving.LAST` lets a missing parent show."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from chalicelib.abilities.knowledge import store as documents
from chalicelib.adapters.mongo import COLLECTIONS, WHOLE, Owner
from chalicelib.adapters.storage import storage
from chalicelib.core.caller import FIRST_TEAM
from chalicelib.core.wire import Document
from chalicelib.identity.teams import store as teams
from chalicelib.system import ownership
from chalicelib.system.files.store import FILES
from chalicelib.workflows.runs import store as runs
from local.backup import files

# A collection, its field, and the collection whose id that is. Parents are settled before their own children.
PARENTS = (
    *((name, "agentId", "agents") for name in ("conversations", "memories", "secrets", "channels")),
    *((name, "agentId", "agents") for name in ("activity", "prompts", "screenshots")),
    ("lead_merges", "toLeadId", "leads"),
    ("messages", "conversationId", "conversations"),
    ("prompts", "conversationId", "conversations"),
    ("runs", "workflowId", "workflows"),
    ("passages", "documentId", "documents"),
    ("deliveries", "webhookId", "webhooks"),
)
_VISITORS = {"channelId": {"$type": "string"}}


def remove() -> None:
    _erase_teams()
    _remove("conversations", "userId", "leads", _VISITORS)
    for name, field, parent in PARENTS:
        _remove(name, field, parent, {})
    for run_id in _missing("steps", {"$arrayElemAt": [{"$split": ["$_id", "/"]}, 0]}, "runs"):
        runs.delete_steps(run_id)
    for team_id in files.teams():
        _remove_files(team_id)


def _remove(name: str, field: str, parent: str, among: Document) -> None:
    missing = _missing(name, f"${field}", parent, among)
    while ids := list(islice(missing, 1000)):
        COLLECTIONS[name].table.delete_many(among | {field: {"$in": ids}}, comment=WHOLE)


def _erase_teams() -> None:
    gone = {team["_id"] for team in teams.TEAMS.table.find({"deletedAt": {"$exists": True}})}
    for name, collection in COLLECTIONS.items():
        if collection.owner is not Owner.INSTALLATION:
            gone.update(_missing(name, "$teamId", "teams"))
    for team_id in gone - {FIRST_TEAM}:
        ownership.erase_team(team_id)


def _remove_files(team_id: str) -> None:
    originals, uploads = documents.originals(team_id), storage("uploads", team_id)
    for key in [entry.key for entry in originals.entries() if not documents.exists(entry.key)]:
        originals.delete(key, recursive=True)
    for key in [entry.key for entry in uploads.entries() if not FILES.table.find_one({"_id": entry.key})]:
        uploads.delete(key, recursive=True)


def _missing(name: str, value: Any, parent: str, among: Document | None = None) -> Iterator[str]:
    stages: list[Document] = [
        {"$match": among or {}},
        {"$group": {"_id": value}},
        {"$match": {"_id": {"$type": "string"}}},
        {"$lookup": {"from": parent, "localField": "_id", "foreignField": "_id", "as": "parents"}},
        {"$match": {"parents": []}},
    ]
    return (each["_id"] for each in COLLECTIONS[name].table.aggregate(stages, allowDiskUse=True, comment=WHOLE))
