import io
import tarfile
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import pytest

from chalicelib.adapters import aws
from chalicelib.adapters.storage import Missing, StorageError, has_folders, storage
from chalicelib.core.errors import SetupError


@pytest.fixture
def bucket(setting):
    aws.client("s3").create_bucket(Bucket="bucket")
    setting(FIKO_BUCKET="bucket")


@pytest.fixture(params=["folder", "s3"])
def files(request, setting, tmp_path):
    setting(FIKO_DATA_DIR=tmp_path)
    if request.param == "s3":
        request.getfixturevalue("bucket")
    return storage("files", "team_a")


def listed(files, *key, **options):
    return sorted((entry.key, entry.kind, entry.size) for entry in files.entries(*key, **options))


@pytest.mark.parametrize("key", ["a.txt", "İş/ş ğ+%20&<.txt"])
def test_what_is_written_is_read_and_replaced(files, key):
    assert (files.write(key, b"\0\xff1").size, files.read(key, 3)) == (3, b"\0\xff1")
    assert (files.write(f"./{key}", b"").key, files.read(key, 0)) == (key, b"")
    assert (files.stat(key).kind, files.stat(key).size) == ("file", 0)
    assert (key, "file", 0) in listed(files, recursive=True)


def test_a_file_past_the_limit_is_refused(files):
    files.write("a", b"1234")
    with pytest.raises(StorageError, match="4 bytes"):
        files.read("a", 3)


def test_what_is_not_there_is_missing(files):
    files.write("notes-old/a", b"1")
    assert files.stat("notes") is None
    for use in (lambda: files.read("notes", 9), lambda: files.delete("notes"), lambda: listed(files, "notes")):
        with pytest.raises(Missing, match="'notes' does not exist"):
            use()


def test_folders_are_listed_flat_or_deep(files):
    assert (listed(files), files.stat("").kind) == ([], "folder")
    for key in ("a", "d/b", "d/e/f/c"):
        files.write(key, b"1")
    assert listed(files) == [("a", "file", 1), ("d", "folder", 0)]
    assert listed(files, "d") == [("d/b", "file", 1), ("d/e", "folder", 0)]
    assert [key for key, *_ in listed(files, "d", recursive=True)] == ["d/b", "d/e", "d/e/f", "d/e/f/c"]
    assert files.stat("d/e").kind == "folder"


def test_a_name_is_a_file_or_a_folder(files):
    files.write("d/a", b"1")
    for use in (lambda: files.write("d", b""), lambda: files.read("d", 9), lambda: files.write("", b"")):
        with pytest.raises(StorageError, match="is a folder"):
            use()
    for use in (lambda: files.write("d/a/b/c", b""), lambda: listed(files, "d/a")):
        with pytest.raises(StorageError, match="uses a file as if"):
            use()


def test_a_full_folder_is_deleted_only_when_asked(files):
    for key in ("d/a", "d/e/b", "d2"):
        files.write(key, b"1")
    for key, cause in (("d", "not empty"), ("", "root")):
        with pytest.raises(StorageError, match=cause):
            files.delete(key)
    files.delete("d", recursive=True)
    assert listed(files, recursive=True) == [("d2", "file", 1)]
    files.delete("d2")
    assert listed(files) == []


@pytest.mark.parametrize("key", ["../team_b/a", "/etc/a", "a\0", "ş" * 1000, "d/" * 70 + "a"], ids=range(5))
def test_a_bad_key_is_refused(files, key):
    with pytest.raises(StorageError):
        files.write(key, b"1")


def test_appends_at_the_same_moment_all_land(files):
    lines = [b"%d\n" % number for number in range(12)]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda line: files.write("log", line, append=True), lines))
    assert sorted(files.read("log", 99).splitlines(keepends=True)) == sorted(lines)


def test_erasing_leaves_other_teams_and_areas(files):
    others = [storage("files", "team_ab"), storage("uploads", "team_a")]
    for each in (files, *others):
        each.write("d/a", b"1")
    files.erase()
    files.erase()
    assert (listed(files), [each.read("d/a", 1) for each in others]) == ([], [b"1", b"1"])


def test_s3_takes_an_upload_at_the_key_of_the_area_and_team(bucket):
    url = storage("uploads", "team_a").upload_url("file_1", timedelta(hours=1))
    httpx.put(url, content=b"\xff", trust_env=False).raise_for_status()
    assert aws.client("s3").get_object(Bucket="bucket", Key="uploads/team_a/file_1")["Body"].read() == b"\xff"
    assert "X-Amz-Expires=3600" in url and urlsplit(url).path == "/bucket/uploads/team_a/file_1"


def test_with_a_bucket_programs_have_no_folder(bucket, setting, tmp_path):
    setting(FIKO_DATA_DIR=tmp_path)
    assert not has_folders()


def test_a_bucket_that_is_not_there_is_named_as_the_cause(setting):
    setting(FIKO_BUCKET="absent")
    with pytest.raises(SetupError, match="NoSuchBucket"):
        storage("files", "team_a").write("a", b"1")


def test_a_stream_goes_in_and_comes_out(files):
    files.upload("a/b", io.BytesIO(data := bytes(range(256)) * 1000))
    files.download("a/b", copy := io.BytesIO())
    assert copy.getvalue() == data
    with pytest.raises(Missing):
        files.download("c", copy)


@pytest.mark.slow
def test_a_backups_files_go_to_s3_and_come_back(bucket, make_fiko):
    def files_in(path):
        with tarfile.open(path) as tar:
            return {each.name: tar.extractfile(each).read() for each in tar if each.name.startswith("files/")}

    fiko, backup = make_fiko(FIKO_BUCKET="bucket"), Path(__file__).parents[1] / "backup" / "format-1.tar.gz"
    for command in (["restore", backup], ["backup", "again"]):
        done = fiko.run(*command)
        assert done.returncode == 0, done.stderr
    assert storage("files", "team_default").read("notes/çörek.txt", 99) == b"Buy flour."
    assert (
        files_in(fiko.folder / "again").items()
        >= {name: data for name, data in files_in(backup).items() if "uploads" not in name}.items()
    )
