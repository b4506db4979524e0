"""The stored files of every team, through the storage port."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

from chalicelib.abilities.knowledge import store as documents
from chalicelib.adapters.mongo import WHOLE
from chalicelib.adapters.storage import Area, Missing, StorageError, folder_of, own_root, storage
from chalicelib.core.caller import FIRST_TEAM
from chalicelib.core.config import config
from chalicelib.identity.teams.store import TEAMS
from local.backup.archive import AREAS, File, Place, Writer
from local.backup.report import Report
from local.provision.folders import data_dir

_IN_MEMORY = 4 * 1024 * 1024


def teams() -> list[str]:
    """With accounts off, the first has no record."""
    return sorted({FIRST_TEAM, *(team["_id"] for team in TEAMS.table.find({}, {"_id": 1}, comment=WHOLE))})


def save(writer: Writer, scratch: Path, report: Report) -> None:
    every_team, originals = teams(), 0
    for area in AREAS:
        for team_id in (each for each in every_team if _is_there(area, each)):
            for place in _walk(Place(area, team_id, ""), report):
                originals += _save(place, writer, scratch, report) and area == "knowledge"
    if not originals and _misses_originals():
        report.fault("No document's file was found. Give this command the FIKO_DATA_DIR or FIKO_BUCKET that Fiko has.")


def _is_there(area: Area, team_id: str) -> bool:
    """Listing a folder would make it, as the user who backs up, who may not be Fiko's."""
    return bool(config().fiko_bucket and not own_root(area, team_id)) or folder_of(area, team_id).exists()


def _misses_originals() -> bool:
    """Looked for again, since the first document may have only just come."""
    one = documents.DOCUMENTS.table.find_one(sort=[("_id", 1)])
    return one is not None and documents.originals(one["teamId"]).stat(one["_id"]) is None


def _walk(folder: Place, report: Report) -> Iterator[Place]:
    """A folder at a time, since a recursive listing passes over those that it cannot read."""
    try:
        for entry in storage(folder.area, folder.team_id).entries(folder.key):
            place = folder._replace(key=entry.key)
            if not place.is_sound:
                report.fault(f"Left out {place}: its path is too long or too deep.")
            elif entry.kind == "folder":
                yield from _walk(place, report)
            elif entry.kind == "file":
                yield place
            else:
                report.note(f"Left out {place}: it is a link or a special file.")
    except StorageError as error:
        _leave_out(folder, error, report)


def _save(place: Place, writer: Writer, scratch: Path, report: Report) -> bool:
    # Copied first, since an archive states a file's size before its content, and the file may be changing.
    with _spool(scratch) as copy:
        try:
            storage(place.area, place.team_id).download(place.key, copy)
        except StorageError as error:
            _leave_out(place, error, report)
            return False
        writer.add_file(File(place, copy))
    report.files += 1
    return True


def _leave_out(place: Place, error: StorageError, report: Report) -> None:
    """What is missing was deleted meanwhile, unless the listing had to mend its name."""
    if not isinstance(error, Missing):
        report.fault(f"Left out {place}: {error}")
    elif "\ufffd" in place.key:
        report.fault(f"Left out {place}: its name is not UTF-8.")


def restore(file: File, report: Report) -> None:
    area, team_id, key = file.place
    files = storage(area, team_id)
    if own_root(area, team_id) and files.stat(key):
        report.kept += 1
        return
    with _spool(data_dir()) as copy:
        shutil.copyfileobj(file.content, copy)
        copy.seek(0)
        files.upload(key, copy)
    report.files += 1


def fikos_own(team_ids: list[str]) -> Iterator[tuple[Area, str]]:
    """Every place that a restore may empty."""
    return ((area, team_id) for team_id in team_ids for area in AREAS if not own_root(area, team_id))


def _spool(folder: Path) -> IO[bytes]:
    """Not in the system's temporary folder, which may be memory."""
    return SpooledTemporaryFile(_IN_MEMORY, dir=str(folder))
