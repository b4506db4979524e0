"""Where files are kept. A key is a relative path with forward slashes, and the empty key is the root."""

import posixpath
from collections.abc import Generator
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import IO, Final, Literal, Protocol

from chalicelib.core.caller import FIRST_TEAM
from chalicelib.core.config import config
from chalicelib.core.errors import BadRequest, NotAvailable

Area = Literal["knowledge", "uploads", "files"]
"""A backup walks these."""

FILES: Final = "files"
"""The area that the file tools work in."""

MAX_KEY = 1024
MAX_DEPTH = 64

Kind = Literal["file", "folder", "link", "other"]


class StorageError(BadRequest):
    """It names the key, and never where the storage itself is."""


class Missing(StorageError):
    status, code = 404, "not_found"


@dataclass(frozen=True, slots=True)
class Entry:
    key: str
    kind: Kind
    size: int
    modified: datetime


class Storage(Protocol):
    def stat(self, key: str) -> Entry | None: ...

    def read(self, key: str, limit: int) -> bytes:
        """The whole file. One of more than `limit` bytes is refused."""

    def write(self, key: str, data: bytes, *, append: bool = False) -> Entry:
        """A reader sees all of it or none, and appends at the same moment all land."""

    def download(self, key: str, target: IO[bytes]) -> None:
        """As `read`, for a file of any size."""

    def upload(self, key: str, source: IO[bytes]) -> None:
        """As `write`, for a file of any size. The source must be seekable."""

    def delete(self, key: str, *, recursive: bool = False) -> None: ...

    def entries(self, key: str = "", *, recursive: bool = False) -> Generator[Entry, None, None]:
        """What is in a folder, in no order. Links are not entered."""

    def erase(self) -> None:
        """Delete everything. It may be repeated."""

    def upload_url(self, key: str, lasts: timedelta) -> str | None:
        """Where a client may PUT this file with no other credential. None if the gateway must take it."""


def key_of(path: str) -> str:
    if len(path) > MAX_KEY or "\0" in path:
        raise StorageError(f"A path may have {MAX_KEY} characters, and no NUL.")
    key = posixpath.normpath(path)
    if key in (".", "/"):
        return ""
    if key.partition("/")[0] in ("", ".."):
        raise StorageError(f"{path!r} is outside the root. Use a relative path, such as notes/plan.txt.")
    return key


def is_available() -> bool:
    return bool(config().tool_fs_root) or has_areas()


def has_areas() -> bool:
    """Whether every team has somewhere to keep files."""
    return bool(config().fiko_bucket or config().fiko_data_dir)


def has_folders() -> bool:
    """Whether the file tools' files are on a disk, where a program could work on them."""
    return bool(config().tool_fs_root or (config().fiko_data_dir and not config().fiko_bucket))


def folder_of(area: Area, team_id: str) -> Path:
    """Teams' folders are side by side, so none holds another."""
    if root := own_root(area, team_id):
        return root
    if config().fiko_bucket:
        raise NotAvailable("This team's files are in S3, not in a folder.")
    data = config().fiko_data_dir
    if not data:
        raise NotAvailable("This team has nowhere to keep files. Set FIKO_DATA_DIR.")
    return data / _place(area, team_id)


def storage(area: Area, team_id: str) -> Storage:
    """One team's files in one area, such as `FILES` or "uploads"."""
    from chalicelib.adapters.folder_storage import FolderStorage
    from chalicelib.adapters.s3_storage import S3Storage

    if (bucket := config().fiko_bucket) and not own_root(area, team_id):
        return S3Storage(bucket, _place(area, team_id))
    return FolderStorage(folder_of(area, team_id))


def upload_address() -> str | None:
    """An address on the host that takes uploads, if that is not Fiko's own."""
    return storage("uploads", "any").upload_url("any", timedelta(seconds=1)) if config().fiko_bucket else None


def own_root(area: Area, team_id: str) -> Path | None:
    """A folder of the user's choosing, which is not Fiko's to empty."""
    return config().tool_fs_root if (area, team_id) == (FILES, FIRST_TEAM) else None


def _place(area: Area, team_id: str) -> str:
    if not (area.isidentifier() and team_id.isidentifier()):
        raise ValueError(f"{area!r} and {team_id!r} must be plain names")
    return f"{area}/{team_id}/"
