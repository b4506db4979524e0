"""Builds the indexes of restored data, in which a deleted record and its successor may both hold one unique name."""

from pymongo.errors import DuplicateKeyError

from chalicelib.adapters.mongo import COLLECTIONS, WHOLE, Collection
from chalicelib.core.wire import Document
from local.backup.report import Report


def build(report: Report) -> None:
    for collection in COLLECTIONS.values():
        if not collection.indexes:
            continue
        try:
            collection.table.create_indexes(list(collection.indexes))
        except DuplicateKeyError:
            for index in collection.indexes:
                if index.document.get("unique"):
                    _keep_newest(collection, index.document, report)
            collection.table.create_indexes(list(collection.indexes))


def _keep_newest(collection: Collection, index: Document, report: Report) -> None:
    """Ids sort by age."""
    fields = list(index["key"])
    covered = {fields[0]: {"$exists": True}} if index.get("sparse") else index.get("partialFilterExpression", {})
    stages: list[Document] = [
        {"$match": covered},
        {"$group": {"_id": [f"${field}" for field in fields], "ids": {"$push": "$_id"}}},
        {"$match": {"ids.1": {"$exists": True}}},
    ]
    for clash in collection.table.aggregate(stages, allowDiskUse=True, comment=WHOLE):
        *older, newest = sorted(clash["ids"])
        collection.table.delete_many({"_id": {"$in": older}})
        report.note(f"In {collection.name}, {newest} took the place of {', '.join(map(str, older))} during the backup.")
