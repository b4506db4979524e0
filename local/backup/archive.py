"""The archive: a gzipped tar file, written and read as a stream. docs/backup.md lists its members."""

import gzip
import io
import os
import tarfile
import tempfile
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NamedTuple, cast, get_args

import bson
from bson.errors import BSONError
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from chalicelib.adapters.migrations import CURRENT_FORMAT
from chalicelib.adapters.mongo import COLLECTIONS
from chalicelib.adapters.storage import MAX_DEPTH, MAX_KEY, Area
from chalicelib.core.errors import BadRequest, Conflict

LAYOUT = 1
AREAS: tuple[Area, ...] = get_args(Area)

_MANIFEST, _END = "manifest.json", "end.txt"
# MongoDB answers with at most 16 MB at a time.
_MOST_AT_ONCE = 32 * 1024 * 1024
_PIECE = 256 * 1024
_LONGEST_HEADER = 64 * 1024


class _Versions(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True)

    layout: int = Field(ge=1)
    format: int = Field(ge=1)


class Manifest(_Versions):
    version: str
    began_at: AwareDatetime
    secret_key: str | None = Field(min_length=16, repr=False)
    is_key_needed: bool


class Place(NamedTuple):
    area: Area
    team_id: str
    key: str

    def __str__(self) -> str:
        return "/".join(self)

    @property
    def is_sound(self) -> bool:
        parts = self.key.split("/")
        is_inside = {"", ".", ".."}.isdisjoint(parts) and "\0" not in self.key
        fits = len(self.key) <= MAX_KEY and len(parts) <= MAX_DEPTH
        return self.area in AREAS and self.team_id.isidentifier() and is_inside and fits


@dataclass(frozen=True, slots=True)
class Records:
    collection: str
    data: bytes


@dataclass(frozen=True, slots=True)
class File:
    place: Place
    # It can be read until the next member is asked for.
    content: IO[bytes]


class Verified(NamedTuple):
    manifest: Manifest
    teams_with_files: set[str]


class _Member(tarfile.TarInfo):
    def _proc_member(self, tar: tarfile.TarFile) -> tarfile.TarInfo:
        """tarfile's hook for subclasses. Left to itself, it believes any size, and lets a header's faults escape."""
        if self.type != tarfile.REGTYPE and not 0 <= self.size <= _LONGEST_HEADER:
            raise _damaged("a header has an impossible size")
        try:
            member: tarfile.TarInfo = super()._proc_member(tar)  # type: ignore[misc]
        except (ValueError, IndexError, RecursionError):
            raise _damaged("a header cannot be read") from None
        if member.size < 0:
            raise _damaged("a header has an impossible size")
        return member


class Writer:
    def __init__(self, tar: tarfile.TarFile) -> None:
        self._tar, self._members = tar, 0

    def add_records(self, records: Records) -> None:
        self._add(f"records/{records.collection}/{self._members:06}.bson", io.BytesIO(records.data))

    def add_file(self, file: File) -> None:
        self._add(f"files/{file.place}", file.content)

    def _add(self, name: str, content: IO[bytes]) -> None:
        member = tarfile.TarInfo(name)
        member.size, member.mode, member.mtime = content.seek(0, os.SEEK_END), 0o600, int(time.time())
        content.seek(0)
        self._tar.addfile(member, content)
        _forget_members(self._tar)
        self._members += 1


@contextmanager
def writing(path: Path, manifest: Manifest) -> Iterator[Writer]:
    """The file appears only once it is whole and on the disk, and only its owner can read it."""
    check_free(path)
    handle, draft = tempfile.mkstemp(".partial", ".fiko-backup-", path.parent)
    try:
        with os.fdopen(handle, "wb") as file:
            # The fastest level, since the longer a backup takes, the more changes under it.
            with gzip.GzipFile("", "wb", 1, file) as packed, tarfile.open(mode="w|", fileobj=packed) as tar:
                writer = Writer(tar)
                writer._add(_MANIFEST, io.BytesIO(manifest.model_dump_json(by_alias=True, indent=2).encode()))
                yield writer
                writer._add(_END, io.BytesIO(b"%d\n" % writer._members))
            file.flush()
            os.fsync(file.fileno())
        try:
            # Unlike a rename, this cannot replace a file that has appeared meanwhile.
            os.link(draft, path)
        except OSError:
            check_free(path)
            Path(draft).rename(path)  # A disk without links.
        sync_folder(path.parent)
    finally:
        Path(draft).unlink(missing_ok=True)


def check_free(path: Path) -> None:
    if os.path.lexists(path):
        raise Conflict(f"{path} exists, and a backup replaces nothing. Give another name.")


def sync_folder(path: Path) -> None:
    folder = os.open(path, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def verify(file: IO[bytes]) -> Verified:
    """Reads every byte and record, and changes nothing."""
    teams = set()
    with reading(file) as (manifest, members):
        for member in members:
            if isinstance(member, File):
                teams.add(member.place.team_id)
                # Passing over it, tarfile would go on for as long as its header says, even after the archive's end.
                while member.content.read(_PIECE):
                    pass
            elif not all("_id" in each for each in bson.decode_iter(member.data)):
                raise _damaged(f"a record of {member.collection} has no id")
    return Verified(manifest, teams)


@contextmanager
def reading(file: IO[bytes]) -> Iterator[tuple[Manifest, Iterator[Records | File]]]:
    file.seek(0)
    if file.read(2) != b"\x1f\x8b":
        raise _not_a_backup()
    file.seek(0)
    try:
        with (
            gzip.GzipFile(fileobj=file, mode="rb") as packed,
            tarfile.open(mode="r|", fileobj=packed, tarinfo=_Member) as tar,
        ):
            yield _manifest(tar), _members(tar)
            # gzip compares its checksum only at the very end.
            while packed.read(_PIECE):
                pass
    except EOFError:
        raise _damaged("it is cut short") from None
    except (gzip.BadGzipFile, zlib.error, tarfile.TarError, BSONError) as error:
        raise _damaged(str(error)) from None


def _manifest(tar: tarfile.TarFile) -> Manifest:
    member = tar.next()
    if member is None or member.name != _MANIFEST:
        raise _not_a_backup()
    text = _whole(tar, member)
    try:
        # First, since the rest of a newer manifest may be anything.
        found = _Versions.model_validate_json(text)
        for name, theirs, ours in (("layout", found.layout, LAYOUT), ("format", found.format, CURRENT_FORMAT)):
            if theirs > ours:
                raise BadRequest(f"The backup is in {name} {theirs}, and this Fiko reads up to {ours}. Upgrade Fiko.")
        return Manifest.model_validate_json(text)
    except ValidationError:
        raise _damaged(f"its {_MANIFEST} cannot be read") from None


def _members(tar: tarfile.TarFile) -> Iterator[Records | File]:
    count = 1
    while (member := tar.next()) and member.name != _END:
        match member.name.split("/", 3):
            case ["records", name, _] if name in COLLECTIONS:
                yield Records(name, _whole(tar, member))
            case ["files", area, team_id, key] if (place := Place(cast(Area, area), team_id, key)).is_sound:
                yield File(place, _content(tar, member))
            case _:
                raise BadRequest(f"The backup holds {member.name[:200]!r}, a path outside those that Fiko writes.")
        _forget_members(tar)
        count += 1
    if member is None or _whole(tar, member).strip() != b"%d" % count or tar.next():
        raise _damaged("members are missing, or were added")


def _content(tar: tarfile.TarFile, member: tarfile.TarInfo) -> IO[bytes]:
    if member.type != tarfile.REGTYPE or member.sparse is not None:
        raise BadRequest(f"The backup holds {member.name[:200]!r}, which is not a plain file.")
    return cast(IO[bytes], tar.extractfile(member))


def _whole(tar: tarfile.TarFile, member: tarfile.TarInfo) -> bytes:
    if member.size > _MOST_AT_ONCE:
        raise _damaged(f"{member.name[:200]!r} is too large")
    return _content(tar, member).read()


def _forget_members(tar: tarfile.TarFile) -> None:
    """Even as a stream, it keeps a list of all that it has passed."""
    tar.members.clear()  # type: ignore[attr-defined]


def _damaged(how: str) -> BadRequest:
    return BadRequest(f"The backup is damaged ({how}). Copy it again, or use another.")


def _not_a_backup() -> BadRequest:
    return BadRequest("This file is not a backup of Fiko.")
