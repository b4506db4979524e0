"""Downloads a file of known content, going on from wherever an earlier attempt or process stopped."""

import hashlib
import time
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO, NamedTuple
from urllib.parse import urlsplit

import httpx

from chalicelib.core.errors import SetupError

_TIMEOUT = httpx.Timeout(120, connect=15)
# Pauses between attempts, in seconds. An attempt that gets further than any before it starts the list again.
RETRY_PAUSES = (0.2, 2, 5, 10)


class Content(NamedTuple):
    size: int
    digest: str
    algorithm: str = "sha256"


def digest_of(path: Path, algorithm: str = "sha256") -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()


def download(url: str, target: Path, content: Content, report: Callable[[int], None]) -> None:
    """`target` appears only when whole and verified. The caller keeps other processes away from it."""
    if not target.exists():
        partial = target.with_name(f"{target.name}.partial")
        with partial.open("ab") as file:
            _complete(url, file, content.size, report)
        if digest_of(partial, content.algorithm) != content.digest:
            partial.unlink()
            raise SetupError(
                f"{target.name} arrived damaged from {_host(url)}. Start Fiko again to download it afresh."
            )
        partial.replace(target)
    report(content.size)


def _complete(url: str, file: BinaryIO, size: int, report: Callable[[int], None]) -> None:
    pauses, furthest = iter(RETRY_PAUSES), file.tell()
    while file.tell() < size:
        try:
            _append(url, file, size, report)
            if file.tell() >= size:
                return
            cause = "the reply ended early"
        except (httpx.RequestError, httpx.InvalidURL) as error:
            cause = str(error) or type(error).__name__
        except httpx.HTTPStatusError as error:
            status = error.response.status_code
            cause = f"HTTP {status}"
            if status < 500 and status not in (408, 429):
                raise SetupError(
                    f"{_host(url)} refuses to serve {urlsplit(url).path} ({cause}). "
                    "Set HF_ENDPOINT to a mirror that has it, or choose another model."
                ) from None
        if file.tell() > furthest:
            pauses, furthest = iter(RETRY_PAUSES), file.tell()
        if (pause := next(pauses, None)) is None:
            raise SetupError(
                f"Cannot download from {_host(url)} ({cause}). "
                "Check the network and start Fiko again: it goes on from where it stopped."
            )
        time.sleep(pause)


def _append(url: str, file: BinaryIO, size: int, report: Callable[[int], None]) -> None:
    # Offsets into a compressed reply would not be offsets into the file.
    headers = {"Accept-Encoding": "identity"}
    if file.tell():
        headers["Range"] = f"bytes={file.tell()}-"
    report(file.tell())
    with httpx.stream("GET", url, headers=headers, follow_redirects=True, timeout=_TIMEOUT) as response:
        response.raise_for_status()
        if response.status_code != httpx.codes.PARTIAL_CONTENT:
            file.seek(0)
            file.truncate()
        for chunk in response.iter_bytes():
            file.write(chunk)
            if file.tell() > size:
                return
            report(file.tell())


def _host(url: str) -> str:
    return urlsplit(url).hostname or url
