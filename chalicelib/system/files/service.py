import secrets
from contextlib import suppress
from datetime import timedelta

from chalicelib.adapters.storage import Area, Missing, storage
from chalicelib.core import clock, crypto
from chalicelib.core.caller import Caller
from chalicelib.core.errors import Conflict, NotFound, TooLarge
from chalicelib.core.ids import new_id
from chalicelib.core.wire import Document
from chalicelib.system import events
from chalicelib.system.audit import service as audit
from chalicelib.system.files import store
from chalicelib.system.files.schemas import MAX_FILE_BYTES, IssuedFile, NewFile
from chalicelib.system.ownership import TeamErased

UPLOAD_PATH = "/@uploads/"
_AREA: Area = "uploads"
_KEPT = timedelta(hours=1)
_MAX_WAITING = 1000


def issue(caller: Caller, new: NewFile, base_url: str) -> IssuedFile:
    if (new.size_bytes or 0) > MAX_FILE_BYTES:
        raise TooLarge(f"A file may have {MAX_FILE_BYTES} bytes.")
    if store.count(caller) >= _MAX_WAITING:
        raise Conflict(f"A team may have {_MAX_WAITING} uploads that are not used yet. Each lapses after an hour.")
    token, file_id, expires = secrets.token_urlsafe(24), new_id("file"), clock.now() + _KEPT
    url = storage(_AREA, caller.team_id).upload_url(file_id, _KEPT) or f"{base_url}{UPLOAD_PATH}{token}"
    store.add(
        caller.team | {"_id": file_id, "filename": new.filename, "digest": crypto.digest(token), "expiresAt": expires}
    )
    audit.describe(target=file_id)
    return {
        "file": {"id": file_id, "filename": new.filename, "expiresAt": expires},
        "upload": {"method": "PUT", "url": url},
    }


def expecting(token: str) -> Document:
    """The file that an upload address is for."""
    if file := store.find_by_digest(crypto.digest(token)):
        return file
    raise NotFound("This upload address was used, or has lapsed. POST /api/files gives another.")


def receive(file: Document, data: bytes) -> None:
    storage(_AREA, file["teamId"]).write(file["_id"], data)


def read(caller: Caller, file_id: str) -> tuple[str, bytes]:
    """Its name and its bytes."""
    file = store.find(caller, file_id)
    if file is None:
        raise NotFound("There is no such file. One serves once, and for an hour.")
    try:
        return file["filename"], storage(_AREA, caller.team_id).read(file_id, MAX_FILE_BYTES)
    except Missing:
        raise Conflict("Nothing has been uploaded to that file's address yet.") from None


def discard(team_id: str, file_id: str) -> None:
    with suppress(Missing):
        storage(_AREA, team_id).delete(file_id)
    store.delete(file_id)


def sweep() -> None:
    for file in store.expired():
        discard(file["teamId"], file["_id"])


@events.on(TeamErased)
def _erase(event: TeamErased) -> None:
    storage(_AREA, event.team_id).erase()
