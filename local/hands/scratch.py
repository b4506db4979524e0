"""The worker's folder of files, which goes when the worker does."""

import itertools
from pathlib import Path, PurePosixPath

from chalicelib.abilities.hands import catalog
from chalicelib.abilities.tools.call import ToolFailed
from chalicelib.adapters.folder_storage import FolderStorage
from chalicelib.adapters.storage import Entry, key_of
from chalicelib.core.decoding import decode
from chalicelib.core.wire import Document
from local.hands.outline import piece

MAX_BYTES, MAX_FILES = 100 * 1024 * 1024, 200


class Scratch:
    def __init__(self, folder: Path) -> None:
        folder.mkdir()
        self._files = FolderStorage(folder)

    def listing(self, _asked: catalog.Arguments) -> Document:
        return {"items": [{"path": each.key, "sizeBytes": each.size} for each in self._all()]}

    def read(self, asked: catalog.ReadFile) -> Document:
        key = key_of(asked.path)
        data = self._files.read(key, MAX_BYTES)
        try:
            text = decode(data, None) if data else ""
        except ValueError:
            raise ToolFailed(f"{key!r} is not text.") from None
        return {"path": key} | piece(text, asked.offset)

    def write(self, asked: catalog.WriteFile) -> Document:
        key, data = key_of(asked.path), asked.content.encode()
        self._require_room(key, len(data))
        return self._put(key, data)

    def add_download(self, suggested: str, source: Path) -> Document:
        name = PurePosixPath(PurePosixPath(suggested[-60:]).name or "download")
        keys = itertools.chain([str(name)], (f"{name.stem} ({number}){name.suffix}" for number in itertools.count(2)))
        key = next(key for key in keys if self._files.stat(key) is None)
        # Before it is read: a page's script can make a download of any size.
        self._require_room(key, source.stat().st_size)
        return self._put(key, source.read_bytes())

    def _require_room(self, key: str, size: int) -> None:
        others = [each.size for each in self._all() if each.key != key]
        if len(others) >= MAX_FILES or sum(others) + size > MAX_BYTES:
            raise ToolFailed(f"The scratch folder holds {MAX_FILES} files and {MAX_BYTES} bytes, and is full.")

    def _put(self, key: str, data: bytes) -> Document:
        return {"path": key, "sizeBytes": self._files.write(key, data).size}

    def _all(self) -> list[Entry]:
        return sorted(
            (each for each in self._files.entries(recursive=True) if each.kind == "file"), key=lambda e: e.key
        )
