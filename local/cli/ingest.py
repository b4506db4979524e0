"""`fiko ingest`: loads files and folders as knowledge. Run again, it sends only what changed."""

import hashlib
import os
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from chalicelib.abilities.knowledge import reading
from chalicelib.core.errors import FikoError, SetupError
from chalicelib.core.wire import Document
from local.cli import terminal
from local.cli.client import Client


def run(paths: tuple[Path, ...], url: str | None) -> int:
    client, bar = Client(url), terminal.Bar()
    outcomes: Counter[str] = Counter()
    files = list(dict.fromkeys(_files(paths, outcomes)))
    known = {document["source"]: document for document in client.everything("/api/knowledge") if document["source"]}
    sent: dict[str, Path] = {}
    failures: dict[Path, str] = {}
    warnings: dict[Path, str] = {}
    try:
        for done, path in enumerate(files):
            bar("Sending", done, len(files))
            try:
                if document_id := _send(client, path, known):
                    sent[document_id] = path
                else:
                    outcomes["unchanged"] += 1
            except SetupError:
                raise
            except (FikoError, OSError) as error:
                failures[path] = getattr(error, "strerror", None) or str(error)
        for done, (document_id, path) in enumerate(sent.items()):
            bar("Reading", done, len(sent))
            document = _settled(client, document_id)
            if document["error"]:
                failures[path] = document["error"]
            elif document.get("warning"):
                warnings[path] = document["warning"]
                outcomes["loaded in part"] += 1
            else:
                outcomes["loaded"] += 1
    finally:
        bar.close()
    for path, cause in (warnings | failures).items():
        terminal.say(f"{path}: {cause}")
    outcomes["failed"] = len(failures)
    print(
        ", ".join(f"{count} {what}" for what, count in sorted(outcomes.items(), reverse=True) if count) or "No files."
    )
    return 1 if failures else 0


def _files(paths: tuple[Path, ...], outcomes: Counter[str]) -> Iterator[Path]:
    """A file that is named is always tried. In a folder, hidden files and Word's lock files are passed over."""
    for path in (each.resolve() for each in paths):
        if not path.is_dir():
            yield path
        for folder, folders, names in os.walk(path):
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            for file in (Path(folder, name) for name in sorted(names) if not name.startswith((".", "~$"))):
                if reading.is_supported(file.name) and file.is_file():
                    yield file
                else:
                    outcomes["of other types skipped"] += 1


def _send(client: Client, path: Path, known: dict[str, Document]) -> str | None:
    """None if Fiko has this very content."""
    reading.check_name(path.name)
    if path.stat().st_size > reading.MAX_BYTES:
        raise FikoError(f"It is larger than {reading.MAX_BYTES // 2**20} MB. Split it into parts.")
    data = path.read_bytes()
    digest, before = hashlib.sha256(data).hexdigest(), known.get(_source(path))
    if before and before["sha256"] == digest and before["status"] != "failed":
        return None if before["status"] == "ready" else str(before["id"])
    if before is None:
        # The same content, from a file that is no longer where it was, has been moved.
        moved = (source for source, each in known.items() if each["sha256"] == digest and not Path(source).exists())
        before = known.pop(next(moved, ""), None)
    issued = client.call("POST", "/api/files", {"filename": Path(_source(path)).name})
    client.upload(issued["upload"]["url"], data)
    method, target = ("PUT", f"/api/knowledge/{before['id']}") if before else ("POST", "/api/knowledge")
    return str(client.call(method, target, {"fileId": issued["file"]["id"], "source": _source(path)})["document"]["id"])


def _source(path: Path) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")


def _settled(client: Client, document_id: str) -> Document:
    pause = 0.02
    while (document := client.call("GET", f"/api/knowledge/{document_id}")["document"])["status"] not in (
        "ready",
        "failed",
    ):
        time.sleep(pause := min(pause * 1.5, 1))
    return dict(document)
