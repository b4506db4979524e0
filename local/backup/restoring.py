"""Loads a backup that has been verified. From its first write to its last, the database is marked as unusable."""

import os
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import IO

import bson
import pymongo
from bson.raw_bson import DEFAULT_RAW_BSON_OPTIONS
from pymongo.errors import BulkWriteError

from chalicelib.adapters import migrations
from chalicelib.adapters.migrations import FORMAT, META
from chalicelib.adapters.mongo import COLLECTIONS
from chalicelib.adapters.storage import storage
from chalicelib.core import clock
from chalicelib.core.config import override
from chalicelib.core.errors import Conflict, SetupError
from local import secret_key
from local.backup import archive, files, indexing, repair
from local.backup.archive import Manifest, Records, Verified
from local.backup.report import Report
from local.provision.folders import data_dir

_DUPLICATE = 11000
# In place of the driver's usual few seconds, which are meant for requests.
_REPAIR_SECONDS = 3600


def check_key(manifest: Manifest) -> None:
    key, given = manifest.secret_key, secret_key.given()
    if not (key and manifest.is_key_needed):
        return
    if given and given != key:
        raise SetupError("FIKO_SECRET_KEY is not the backup's key. Unset it, and the backup's key will be used.")
    if not given and (key != key.strip() or "\r" in key):
        raise SetupError("The backup's key has white space that secret.key cannot keep. Set FIKO_SECRET_KEY to it.")


def restore(file: IO[bytes], backup: Verified, note: Callable[[str], None], *, replace: bool) -> Report:
    # The backup's teams too: their files may be here, although the database is new.
    manifest, teams = backup.manifest, sorted({*files.teams(), *backup.teams_with_files})
    was_cut_short = (META.table.find_one(FORMAT) or {}).get("isRestoring")
    if not (replace or was_cut_short) and (held := _what_is_here(teams)):
        raise Conflict(f"There is data here already ({held}). To delete it all for good, add --replace.")
    report = Report(note)
    META.durable.replace_one(FORMAT, {"version": manifest.format, "isRestoring": True}, upsert=True)
    _empty(teams)
    _install_key(manifest.secret_key, report)
    _load(file, report)
    with pymongo.timeout(_REPAIR_SECONDS):
        migrations.migrate()
        repair.free_seats()
        indexing.build(report)
        repair.mend(manifest.began_at, report)
        report.records = sum(collection.table.estimated_document_count() for collection in COLLECTIONS.values())
    # Journaled, and with it all that went before.
    META.durable.update_one(FORMAT, {"$unset": {"isRestoring": ""}})
    return report


def _what_is_here(teams: list[str]) -> str | None:
    for name, collection in COLLECTIONS.items():
        if collection is not META and collection.table.find_one(sort=[("_id", 1)]):
            return f"records in {name}"
    for area, team_id in files.fikos_own(teams):
        if next(storage(area, team_id).entries(), None):
            return f"files in {area}/{team_id}"
    return None


def _empty(teams: list[str]) -> None:
    """Files go first, since it is the database that says which teams have any."""
    for area, team_id in files.fikos_own(teams):
        storage(area, team_id).erase()
    for collection in COLLECTIONS.values():
        if collection is not META:
            collection.table.drop()
    META.table.delete_many({"_id": {"$ne": FORMAT["_id"]}})


def _install_key(key: str | None, report: Report) -> None:
    if key is None or secret_key.given():
        return
    path = secret_key.path()
    if (other := secret_key.in_file()) != key:
        if other:
            # It may be all that opens some other database.
            aside = path.rename(path.with_name(f"{path.name}.until-{clock.now():%Y%m%dT%H%M%S.%fZ}"))
            report.note(f"The secret key that was here is now {aside}.")
        with tempfile.NamedTemporaryFile("w", dir=data_dir(), delete=False) as draft:
            draft.write(key)
            draft.flush()
            os.fsync(draft.fileno())
        Path(draft.name).replace(path)
        archive.sync_folder(data_dir())
    override(FIKO_SECRET_KEY=key)


def _load(file: IO[bytes], report: Report) -> None:
    # Files come after all records, so they may be those of a team that was made in between.
    teams = cache(lambda: set(files.teams()))
    with archive.reading(file) as (_, members):
        for member in members:
            if isinstance(member, Records):
                _insert(member)
            elif member.place.team_id in teams():
                files.restore(member, report)


def _insert(batch: Records) -> None:
    """Of two readings of one record, the later counts."""
    table, records = COLLECTIONS[batch.collection].table, bson.decode_all(batch.data, DEFAULT_RAW_BSON_OPTIONS)
    if batch.collection == META.name:
        records = [each for each in records if each["_id"] != FORMAT["_id"]]
    try:
        if records:
            table.insert_many(records, ordered=False)
    except BulkWriteError as error:
        refused = error.details["writeErrors"]
        if not refused or any(each["code"] != _DUPLICATE for each in refused):
            raise
        for record in (records[each["index"]] for each in refused):
            table.replace_one({"_id": record["_id"]}, record)
