"""Storage in a local folder.

A key's links are resolved first, and must end inside the root. That path is then opened a part at a time without
following any link, so one that is swapped in meanwhile leads nowhere.
"""

import fcntl
import io
import os
import posixpath
import shutil
import stat
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import IO, BinaryIO

from chalicelib.adapters.storage import MAX_DEPTH, Entry, Kind, Missing, StorageError, key_of
from chalicelib.core import pulse

# One name will do, since writers lock the folder. So the next write also clears away what a crash left.
_DRAFT = ".fiko-draft"
_KINDS: dict[int, Kind] = {stat.S_IFREG: "file", stat.S_IFDIR: "folder", stat.S_IFLNK: "link"}


def _entry(key: str, status: os.stat_result) -> Entry:
    kind = _KINDS.get(stat.S_IFMT(status.st_mode), "other")
    return Entry(key, kind, status.st_size if kind == "file" else 0, datetime.fromtimestamp(status.st_mtime, UTC))


def _lock(folder: int) -> None:
    while True:
        with suppress(BlockingIOError):
            return fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        time.sleep(min(0.005, pulse.beat()))


def _open(folder: int, name: str, key: str, access: int = os.O_RDONLY) -> BinaryIO:
    """Looks before opening, which alone may stir a device, and again after, in case the file was swapped."""
    kind = _entry(key, os.lstat(name, dir_fd=folder)).kind
    if kind == "file":
        descriptor = os.open(name, access | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
        if stat.S_ISREG(os.fstat(descriptor).st_mode):
            return os.fdopen(descriptor, "rb")
        os.close(descriptor)
    raise StorageError(f"{key or '.'!r} is {'a folder, not a' if kind == 'folder' else 'not a regular'} file.")


class FolderStorage:
    def __init__(self, root: Path) -> None:
        self._root = Path(os.path.realpath(root))

    def _resolve(self, key: str) -> tuple[str, ...]:
        path = Path(os.path.realpath(self._root / key))
        if not path.is_relative_to(self._root):
            raise StorageError(f"{key!r} leads outside the root through a link.")
        parts = path.relative_to(self._root).parts
        if _DRAFT in map(str.lower, parts):
            raise StorageError(f"The name {_DRAFT} is reserved.")
        return parts

    @contextmanager
    def _folder(self, key: str, parts: tuple[str, ...], *, create: bool = False) -> Iterator[int]:
        """An open folder. The system's errors, also those of the work done in it, are put in terms of the key."""
        folder = None
        try:
            self._root.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder = os.open(self._root, os.O_RDONLY | os.O_DIRECTORY)
            for part in parts:
                if create:
                    with suppress(FileExistsError):
                        os.mkdir(part, dir_fd=folder)
                        os.fsync(folder)
                outer, folder = folder, os.open(part, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder)
                os.close(outer)
            yield folder
        except FileNotFoundError:
            raise Missing(f"{key!r} does not exist.") from None
        except NotADirectoryError:
            raise (StorageError if create else Missing)(f"{key!r} uses a file as if it were a folder.") from None
        except OSError as error:
            raise StorageError(f"Cannot use {key or '.'!r}: {error.strerror}.") from None
        finally:
            if folder is not None:
                os.close(folder)

    def stat(self, key: str) -> Entry | None:
        parts = self._resolve(key := key_of(key)) or (".",)
        with suppress(Missing), self._folder(key, parts[:-1]) as folder:
            return _entry(key, os.lstat(parts[-1], dir_fd=folder))
        return None

    def read(self, key: str, limit: int) -> bytes:
        parts = self._resolve(key := key_of(key)) or (".",)
        with self._folder(key, parts[:-1]) as folder, _open(folder, parts[-1], key) as file:
            if (size := os.fstat(file.fileno()).st_size) > limit:
                raise StorageError(f"{key!r} has {size} bytes, and the limit is {limit}.")
            return file.read(size)

    def download(self, key: str, target: IO[bytes]) -> None:
        parts = self._resolve(key := key_of(key)) or (".",)
        with self._folder(key, parts[:-1]) as folder:
            file = _open(folder, parts[-1], key)
        # Outside the block, so that the target's troubles are not blamed on the key.
        with file:
            shutil.copyfileobj(file, target)

    def write(self, key: str, data: bytes, *, append: bool = False) -> Entry:
        return self._write(key, io.BytesIO(data), append=append)

    def upload(self, key: str, source: IO[bytes]) -> None:
        self._write(key, source, append=False)

    def _write(self, key: str, source: IO[bytes], *, append: bool) -> Entry:
        parts = self._resolve(key := key_of(key)) or (".",)
        if len(parts) > MAX_DEPTH:
            raise StorageError(f"A path may be {MAX_DEPTH} deep.")
        with self._folder(key, parts[:-1], create=True) as folder:
            _lock(folder)
            with suppress(FileNotFoundError):
                os.unlink(_DRAFT, dir_fd=folder)
            try:
                with os.fdopen(
                    os.open(_DRAFT, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=folder), "wb"
                ) as new:
                    # Opened for writing too, so that a read-only file is refused and not replaced.
                    with suppress(FileNotFoundError), _open(folder, parts[-1], key, os.O_RDWR) as old:
                        os.fchmod(new.fileno(), os.fstat(old.fileno()).st_mode & 0o777)
                        if append:
                            shutil.copyfileobj(old, new)
                    shutil.copyfileobj(source, new)
                    new.flush()
                    os.fsync(new.fileno())
                os.replace(_DRAFT, parts[-1], src_dir_fd=folder, dst_dir_fd=folder)
            finally:
                with suppress(FileNotFoundError):
                    os.unlink(_DRAFT, dir_fd=folder)
            os.fsync(folder)
            return _entry(key, os.lstat(parts[-1], dir_fd=folder))

    def delete(self, key: str, *, recursive: bool = False) -> None:
        # The last part is not resolved: deleting a link leaves what it points to.
        parent, name = posixpath.split(key := key_of(key))
        if not name:
            raise StorageError("The root itself cannot be deleted.")
        with self._folder(key, self._resolve(parent)) as folder:
            _lock(folder)
            if not stat.S_ISDIR(os.lstat(name, dir_fd=folder).st_mode):
                os.unlink(name, dir_fd=folder)
            elif recursive:
                shutil.rmtree(name, dir_fd=folder)
            else:
                os.rmdir(name, dir_fd=folder)
            os.fsync(folder)

    def entries(self, key: str = "", *, recursive: bool = False) -> Generator[Entry, None, None]:
        start = key_of(key)
        waiting = [(start, self._resolve(start))]
        for key, parts in waiting:
            # A folder that cannot be read, such as lost+found, does not end a walk. It has been listed itself.
            passed_over = () if key == start else (StorageError,)
            with suppress(*passed_over), self._folder(key, parts) as folder, os.scandir(folder) as found:
                for each in found:
                    pulse.beat()
                    if each.name == _DRAFT:
                        continue
                    with suppress(FileNotFoundError):
                        # A name that is not UTF-8 could not be sent as JSON.
                        name = os.fsencode(each.name).decode(errors="replace")
                        entry = _entry(posixpath.join(key, name), each.stat(follow_symlinks=False))
                        if recursive and entry.kind == "folder":
                            waiting.append((entry.key, (*parts, each.name)))
                        yield entry

    def erase(self) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(self._root)

    def upload_url(self, key: str, lasts: timedelta) -> str | None:
        return None
