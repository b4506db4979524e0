import fcntl
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from chalicelib.abilities.tools.builtin import BUILTINS
from chalicelib.abilities.tools.builtins import file_search, files
from chalicelib.abilities.tools.call import ToolFailed
from chalicelib.adapters.storage import storage
from chalicelib.core.caller import FIRST_TEAM
from chalicelib.core.errors import SetupError
from chalicelib.system import events
from chalicelib.system.ownership import TeamErased
from tests.support.builtins import configurer, interrupted, runner

read, write, delete = map(runner, (files.read_text, files.write_text, files.delete))
listing, search, stat = map(runner, (files.list_folder, files.search, files.stat))


@pytest.fixture
def configure(tmp_path):
    with configurer(tmp_path) as configure:
        yield configure


@pytest.fixture
def root(tmp_path, configure):
    configure(TOOL_FS_ROOT=tmp_path / "root")
    (tmp_path / "root").mkdir()
    return tmp_path / "root"


def paths(answer):
    return [each["path"] for each in answer["items"]]


def test_a_files_life(root):
    assert stat(path="notes/a.txt") == {"path": "notes/a.txt", "exists": False}
    write(path="notes/a.txt", content="ışık\n")
    (root / "notes/a.txt").chmod(0o600)
    assert write(path="./x/../notes/a.txt", content="Київ", append=True) == {
        "path": "notes/a.txt",
        "bytes": 8,
        "size": 16,
    }
    assert read(path="notes/a.txt")["content"] == (root / "notes/a.txt").read_text() == "ışık\nКиїв"
    assert (root / "notes/a.txt").stat().st_mode & 0o777 == 0o600
    assert (paths(listing(path="/")), paths(listing(path="notes"))) == (["notes"], ["notes/a.txt"])
    assert stat(path="notes")["type"] == "folder"
    for path, why in {"notes": "not empty", ".": "root", "gone": "does not exist"}.items():
        with pytest.raises(ToolFailed, match=why):
            delete(path=path)
    delete(path="notes", recursive=True)
    assert not list(root.iterdir())


@pytest.mark.parametrize("path", ["../other/a", "x/../../other/a", "{other}/a", "link/a", "link/new/b", "a\0"])
def test_nothing_leaves_the_root(root, tmp_path, path):
    other = tmp_path / "other"
    other.mkdir()
    (other / "a").write_text("kept")
    (root / "link").symlink_to(other)
    for tool, more in [(read, {}), (write, {"content": ""}), (delete, {}), (stat, {}), (search, {"query": "a"})]:
        with pytest.raises(ToolFailed, match=r"outside the root|NUL"):
            tool(more, path=path.format(other=other))
    assert paths(search(query="kept", contentRegex=True)) == []
    delete(path="link", recursive=True)
    assert [each.read_text() for each in other.iterdir()] == ["kept"]


def test_a_link_inside_the_root_works_and_a_loop_does_not(root):
    (root / "alias").symlink_to("real")
    (root / "loop").symlink_to("loop")
    write(path="alias", content="through")
    assert (root / "real").read_text() == read(path="alias")["content"] == "through"
    with pytest.raises(ToolFailed, match="not a regular file"):
        read(path="loop")


def test_a_pipe_hangs_nothing(root):
    os.mkfifo(root / "pipe")
    for tool, more in [(read, {}), (listing, {}), (write, {"content": "x"}), (write, {"content": "x", "append": True})]:
        with pytest.raises(ToolFailed):
            tool(more, path="pipe")
    assert paths(search(query="x", contentRegex=True)) == []
    assert [each.name for each in root.iterdir()] == ["pipe"]


def test_appends_at_once_all_land_whole(root):
    def append(number):
        write(path="log", content=f"{number:999}\n", append=True)
        return len((root / "log").read_bytes()) % 1000

    with ThreadPoolExecutor(8) as pool:
        assert not any(pool.map(append, range(60)))
    assert sorted(map(int, (root / "log").read_text().split())) == list(range(60))


def test_waiting_for_another_writer_can_be_cancelled(root):
    folder = os.open(root, os.O_RDONLY)
    fcntl.flock(folder, fcntl.LOCK_EX)
    with interrupted(lambda: True):
        write(path="a", content="x")
    os.close(folder)
    assert not list(root.iterdir())


def test_encodings_and_sizes(root):
    (root / "wide").write_text("ışık", encoding="utf-16")
    (root / "binary").write_bytes(bytes(range(256)) * 8)
    (root / "empty").touch()
    (root / "huge").touch()
    os.truncate(root / "huge", 2**30)
    assert [read(path=name)["content"] for name in ("wide", "empty")] == ["ışık", ""]
    for name, why in {"binary": "not a text file", "huge": "limit"}.items():
        with pytest.raises(ToolFailed, match=why):
            read(path=name)
    with pytest.raises(ToolFailed, match="not UTF-8"):
        write(path="wide", content="x", append=True)
    answer = search(query="ISIK", contentRegex=True)
    assert paths(answer) == ["wide"] and "not text: 2" in answer["note"]


def test_a_long_file_comes_in_pages(root):
    write(path="long", content="a" * files.PAGE_CHARACTERS + "end")
    assert read(path="long", offset=read(path="long")["nextOffset"])["content"] == "end"


def test_search(root):
    write(path="a/İSTANBUL notes.txt", content="first\r\nfiyat: 120\r\n" + "a" * 5000 + "!")
    for query in ("ıstanbul", "*L no*.TXT"):
        assert paths(search(query=query)) == ["a/İSTANBUL notes.txt"]
    assert "contentRegex" in search(query="fiyat")["note"]
    for path in ("", "a", "a/İSTANBUL notes.txt"):
        [match] = search(query=r"fiyat: \d+$", contentRegex=True, path=path)["items"]
        assert (match["line"], match["text"]) == (2, "fiyat: 120")
    assert paths(search(query="(a+)+$", contentRegex=True)) == []
    with pytest.raises(ToolFailed, match="pattern"):
        search(query="(", contentRegex=True)
    with interrupted(lambda: True):
        search(query="x")


def test_limits_are_announced(root, monkeypatch):
    for number in range(files.MAX_LISTED + 1):
        (root / f"f{number}").touch()
    monkeypatch.setattr(file_search, "MAX_SCANNED", 500)
    for answer, count in [(listing(), 1000), (search(query="f"), 200), (search(query="none"), 0)]:
        assert answer["truncated"] and answer["note"] and len(answer["items"]) == count


@pytest.mark.parametrize("has_root", [True, False])
def test_teams_and_areas_are_apart(own_database, configure, tmp_path, has_root):
    configure(TOOL_FS_ROOT=tmp_path / "root" if has_root else "")
    files.check_root()
    storage("uploads", FIRST_TEAM).write("upload", b"")
    write(path="first.txt", content="")
    write(path="second.txt", content="", team="team_2")
    assert (paths(search(query="*")), paths(search(query="*", team="team_2"))) == (["first.txt"], ["second.txt"])
    for _ in range(2):
        events.publish(TeamErased("team_2"))
    assert [each.name for each in tmp_path.rglob("*.txt")] == ["first.txt"]


def test_without_a_folder_the_tools_are_absent(configure):
    assert BUILTINS["fs.list"].is_present()
    configure(FIKO_DATA_DIR="")
    assert not BUILTINS["fs.list"].is_present()


@pytest.mark.parametrize(
    ("folder", "what"),
    [(".", "data"), ("data/files", "data"), ("alias", "data"), ("cache", "cache"), ("work", ".env"), ("logs", "audit")],
)
def test_the_root_holds_nothing_of_fikos(configure, tmp_path, folder, what):
    (tmp_path / "alias").symlink_to("data")
    configure(TOOL_FS_ROOT=tmp_path / folder, FIKO_CACHE_DIR=tmp_path / "cache", AUDIT_LOG_PATH=tmp_path / "logs/a")
    with pytest.raises(SetupError, match=f"Fiko's {what}"):
        files.check_root()
