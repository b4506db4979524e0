"""Storage under one prefix of an S3 bucket. A folder is there for as long as it holds a file."""

import posixpath
import random
import shutil
import time
from collections.abc import Generator, Iterator
from datetime import timedelta
from typing import IO, Any

from chalicelib.adapters import aws
from chalicelib.adapters.storage import MAX_DEPTH, MAX_KEY, Entry, Missing, StorageError, key_of
from chalicelib.core import clock, pulse
from chalicelib.core.errors import Unavailable
from chalicelib.core.wire import Document

_ABSENT = ("404", "NoSuchKey")
_OVERTAKEN = ("PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey")
_APPEND_SECONDS = 20


class S3Storage:
    def __init__(self, bucket: str, prefix: str) -> None:
        self._bucket, self._prefix = bucket, prefix

    def stat(self, key: str) -> Entry | None:
        key = key_of(key)
        with aws.calling("S3"):
            if head := self._head(key):
                return Entry(key, "file", head["ContentLength"], head["LastModified"])
            return _folder(key) if self._is_folder(key) else None

    def read(self, key: str, limit: int) -> bytes:
        key = key_of(key)
        with aws.calling("S3"):
            found = self._require(key)
            with found["Body"]:
                if (size := found["ContentLength"]) > limit:
                    raise StorageError(f"{key!r} has {size} bytes, and the limit is {limit}.")
                return bytes(found["Body"].read())

    def download(self, key: str, target: IO[bytes]) -> None:
        with aws.calling("S3"):
            body = self._require(key_of(key))["Body"]
            with body:
                shutil.copyfileobj(body, target)

    def upload(self, key: str, source: IO[bytes]) -> None:
        key = key_of(key)
        with aws.calling("S3"):
            self._check_place(key)
            _s3().put_object(**self._object(key), Body=source)

    def write(self, key: str, data: bytes, *, append: bool = False) -> Entry:
        key = key_of(key)
        with aws.calling("S3"):
            self._check_place(key)
            if append:
                return Entry(key, "file", self._append(key, data), clock.now())
            _s3().put_object(**self._object(key), Body=data)
        return Entry(key, "file", len(data), clock.now())

    def delete(self, key: str, *, recursive: bool = False) -> None:
        if not (key := key_of(key)):
            raise StorageError("The root itself cannot be deleted.")
        with aws.calling("S3"):
            if self._head(key):
                _s3().delete_object(**self._object(key))
            elif not self._is_folder(key):
                raise _missing(key)
            elif recursive:
                self._delete_under(key)
            else:
                raise StorageError(f"Cannot use {key!r}: Directory not empty.")

    def entries(self, key: str = "", *, recursive: bool = False) -> Generator[Entry, None, None]:
        start = key_of(key)
        seen, is_empty = {start}, True
        with aws.calling("S3"):
            for page in self._pages(start, **({} if recursive else {"Delimiter": "/"})):
                for each in (*page.get("CommonPrefixes", ()), *page.get("Contents", ())):
                    is_empty = False
                    name = (each.get("Key") or each["Prefix"]).removeprefix(self._prefix)
                    folder = posixpath.dirname(name)
                    while folder not in seen and len(folder) > len(start):
                        seen.add(folder)
                        yield _folder(folder)
                        folder = posixpath.dirname(folder)
                    # A name that ends in a slash is a folder, as AWS's console makes them.
                    if posixpath.basename(name):
                        yield Entry(name, "file", each["Size"], each["LastModified"])
            if is_empty and start:
                raise Missing(_through_a_file(start)) if self._head(start) else _missing(start)

    def erase(self) -> None:
        with aws.calling("S3"):
            self._delete_under("")

    def upload_url(self, key: str, lasts: timedelta) -> str | None:
        with aws.calling("S3"):
            return str(
                _s3().generate_presigned_url("put_object", self._object(key_of(key)), int(lasts.total_seconds()))
            )

    def _append(self, key: str, data: bytes) -> int:
        """Writes only over the version that was read, and starts again if another writer came between."""
        give_up = time.monotonic() + _APPEND_SECONDS
        while time.monotonic() < give_up:
            old = self._get(key)
            whole = old["Body"].read() + data if old else data
            condition = {"IfMatch": old["ETag"]} if old else {"IfNoneMatch": "*"}
            try:
                _s3().put_object(**self._object(key), Body=whole, **condition)
                return len(whole)
            except _s3().exceptions.ClientError as error:
                if aws.code_of(error) not in _OVERTAKEN:
                    raise
            time.sleep(min(random.uniform(0, 0.1), pulse.beat()))
        raise Unavailable(f"Too many others are writing to {key!r}. Try again in a moment.")

    def _check_place(self, key: str) -> None:
        """S3 would let one name be both a file and a folder."""
        if key.count("/") >= MAX_DEPTH:
            raise StorageError(f"A path may be {MAX_DEPTH} deep.")
        if self._is_folder(key):
            raise _not_a_file(key)
        folder = key
        while folder := posixpath.dirname(folder):
            if self._head(folder):
                raise StorageError(_through_a_file(key))

    def _object(self, key: str) -> Document:
        name = self._prefix + key
        # Control characters could not be put in the XML that deletes a folder.
        if len(name.encode()) >= MAX_KEY or min(name) < " ":
            raise StorageError(f"A path may have {MAX_KEY - len(self._prefix) - 1} bytes, and no control character.")
        return {"Bucket": self._bucket, "Key": name}

    def _head(self, key: str) -> Document | None:
        return self._unless_absent(_s3().head_object, key)

    def _get(self, key: str) -> Document | None:
        return self._unless_absent(_s3().get_object, key)

    def _require(self, key: str) -> Document:
        if (found := self._get(key)) is None:
            raise _not_a_file(key) if self._is_folder(key) else _missing(key)
        return found

    def _unless_absent(self, call: Any, key: str) -> Document | None:
        try:
            return call(**self._object(key)) if key else None
        except _s3().exceptions.ClientError as error:
            if aws.code_of(error) not in _ABSENT:
                raise
            return None

    def _is_folder(self, key: str) -> bool:
        return not key or bool(next(self._pages(key, MaxKeys=1)).get("Contents"))

    def _pages(self, folder: str, **options: object) -> Iterator[Document]:
        prefix = self._object(folder)["Key"].rstrip("/") + "/"
        while True:
            pulse.beat()
            page = _s3().list_objects_v2(Bucket=self._bucket, Prefix=prefix, **options)
            yield page
            if not page.get("IsTruncated"):
                return
            options["ContinuationToken"] = page["NextContinuationToken"]

    def _delete_under(self, folder: str) -> None:
        for page in self._pages(folder):
            keys = [{"Key": each["Key"]} for each in page.get("Contents", ())]
            if keys and _s3().delete_objects(Bucket=self._bucket, Delete={"Objects": keys}).get("Errors"):
                raise Unavailable(f"S3 did not delete all of {folder or '.'!r}. Try again in a moment.")


def _s3() -> Any:
    return aws.client("s3")


def _folder(key: str) -> Entry:
    """S3 keeps no date for a folder."""
    return Entry(key, "folder", 0, clock.now())


def _missing(key: str) -> Missing:
    return Missing(f"{key!r} does not exist.")


def _not_a_file(key: str) -> StorageError:
    return StorageError(f"{key or '.'!r} is a folder, not a file.")


def _through_a_file(key: str) -> str:
    return f"{key!r} uses a file as if it were a folder."
