"""Copies everything while Fiko may be writing. It changes nothing, and so does not migrate either.

A standalone mongod has no snapshot. So collections are read in an order after which `repair` can tell what is right.
"""

from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path
from typing import cast

import bson
from bson.raw_bson import DEFAULT_RAW_BSON_OPTIONS

from chalicelib import VERSION
from chalicelib.abilities.tools.builtins.file_root import holds
from chalicelib.adapters import migrations
from chalicelib.adapters.migrations import FORMAT, META
from chalicelib.adapters.mongo import COLLECTIONS, WHOLE, Collection
from chalicelib.core import clock
from chalicelib.core.config import config, override
from chalicelib.core.errors import BadRequest, Conflict, NotFound, SetupError
from chalicelib.core.wire import Document
from chalicelib.system.installation import secret_key as binding
from local import secret_key
from local.backup import archive, files
from local.backup.archive import Manifest, Records
from local.backup.repair import OF_PROCESSES
from local.backup.report import Report
from local.provision.folders import data_dir

# After all the others. A record is read before what it belongs to, so if its parent is missing, that was deleted.
# Only a run goes before its steps, so that one which reads as ended has them all.
LAST = (
    *("messages", "lead_merges", "conversations", "leads", "channels", "agents"),
    *("runs", "steps", "workflows", "webhooks", "passages", "documents", "state", "teams", "accounts", "meta"),
)
_BATCH = 500
_ATTEMPTS = 3


class _Overtaken(Exception):
    pass


def check_target(path: Path) -> None:
    archive.check_free(path)
    if not path.parent.is_dir():
        raise NotFound(f"There is no folder {path.parent}.")
    for root in filter(None, (config().tool_fs_root, *(data_dir() / area for area in archive.AREAS))):
        if holds(root, path):
            raise BadRequest(f"A backup holds the secret key, so it cannot go in {root}, among Fiko's own files.")


def save(path: Path, note: Callable[[str], None]) -> Report:
    if key := secret_key.given() or secret_key.in_file():
        override(FIKO_SECRET_KEY=key)
    for _ in range(_ATTEMPTS):
        try:
            return _save(path, key, Report(note))
        except _Overtaken:
            note("The installation's set-up changed meanwhile. Starting again.")
    raise Conflict("A migration or an adoption is under way. Back up when it has finished.")


def _save(path: Path, key: str | None, report: Report) -> Report:
    before = _set_up()
    with archive.writing(path, manifest := _manifest(key)) as writer:
        for name in (*sorted(COLLECTIONS.keys() - LAST - {each.name for each in OF_PROCESSES}), *LAST):
            for batch in _batches(COLLECTIONS[name], manifest.began_at, report):
                writer.add_records(Records(name, batch))
        # A migration, a founding, an adoption or a first use of the key spans collections, and has no repair.
        if _set_up() != before:
            raise _Overtaken
        files.save(writer, path.parent, report)
    return report


def _set_up() -> list[Document]:
    return list(META.table.find(sort=[("_id", 1)]))


def _manifest(key: str | None) -> Manifest:
    stored = META.table.find_one(FORMAT)
    if stored is None:
        raise NotFound("There is nothing to back up. Give this command the FIKO_DATA_DIR or MONGO_URI that Fiko has.")
    migrations.check(stored)
    if (is_needed := binding.is_bound()) and key is None:
        raise SetupError(f"The secret key is not in {secret_key.path()}. Give this command Fiko's FIKO_SECRET_KEY.")
    binding.check()
    return Manifest(
        layout=archive.LAYOUT,
        format=stored["version"],
        version=VERSION,
        began_at=clock.now(),
        secret_key=key,
        is_key_needed=is_needed,
    )


def _batches(collection: Collection, began: datetime, report: Report) -> Iterator[bytes]:
    """In the order of `_id`, which never changes, so that no record is missed or met twice."""
    for batch in _raw(collection, {}):
        report.records += len(bson.decode_all(batch, DEFAULT_RAW_BSON_OPTIONS))
        yield batch
    # One that was renamed after it was read would clash with another that has taken its name. So it is read again.
    if collection.name != "messages" and any(index.document.get("unique") for index in collection.indexes):
        yield from _raw(collection, {"updatedAt": {"$gte": began}})


def _raw(collection: Collection, where: Document) -> Iterator[bytes]:
    with collection.table.find_raw_batches(where, sort=[("_id", 1)], batch_size=_BATCH, comment=WHOLE) as batches:
        yield from filter(None, cast(Iterator[bytes], batches))
