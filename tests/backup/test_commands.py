"""Each of these runs several commands, and a restore builds every index."""

import os
import tarfile
from pathlib import Path

import pytest

from tests.support.client import Client

pytestmark = pytest.mark.slow

FIXTURE = Path(__file__).with_name("format-1.tar.gz")
KEY = "a key of more than sixteen characters"


def succeeds(done):
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def fails(done):
    assert done.returncode == 1 and "Traceback" not in done.stderr, done.stderr
    return done.stderr


def test_a_move_between_private_databases_with_a_key_from_the_environment(make_fiko, site):
    old = make_fiko(MONGO_URI=None, FIKO_SECRET_KEY=KEY).start()
    with Client(old) as me:
        me.ask(chat := me.conversation(), "remember me")
        tool = me.http_tool(site.url, config={"headers": {"X-Key": "sealed"}})["name"]
    assert "Stop it first" in fails(old.run("restore", FIXTURE, "--replace"))
    assert "FIKO_SECRET_KEY" in fails(old.run("backup", FIKO_SECRET_KEY=""))
    assert "another secret key" in fails(old.run("backup", FIKO_SECRET_KEY="not the key of this one"))
    succeeds(old.run("backup", "while-running"))
    old.stop()
    assert "exists" in fails(old.run("backup", "while-running"))
    backup = old.folder / old.run("backup").stdout.strip()
    assert backup.stat().st_mode & 0o777 == 0o600

    new = make_fiko(MONGO_URI=None, TOOL_HTTP_ALLOW_HOSTS=site.address)
    assert "not the backup's key" in fails(new.run("restore", backup, FIKO_SECRET_KEY="not the key of this one"))
    succeeds(new.run("restore", backup))
    assert (new.folder / "data" / "secret.key").stat().st_mode & 0o777 == 0o600
    with Client(new.start()) as me:
        assert len(me.history(chat)) == 2
        assert me.execute(tool).is_success and site.requests[-1].headers["X-Key"] == "sealed"


def test_data_is_replaced_only_when_told_and_half_a_restore_is_unusable(make_fiko, tmp_path):
    fiko = make_fiko()
    assert "nothing to back up" in fails(fiko.run("backup"))
    with Client(fiko.start()) as me:
        chat = me.conversation()
        me.document("Soon gone.")
    fiko.stop()
    key = (fiko.folder / "data" / "secret.key").read_text()
    (tmp_path / "cut").write_bytes(FIXTURE.read_bytes()[:-4])
    assert "--replace" in fails(fiko.run("restore", FIXTURE))
    assert "cut short" in fails(fiko.run("restore", tmp_path / "cut", "--replace"))
    assert fiko.db.conversations.find_one(chat)

    dies = "import os\nfrom local.backup import repair\nrepair.mend = lambda *_: os._exit(9)\n"
    program = "del os.environ['FIKO_SECRET_KEY']\nfrom local.cli.main import main\nmain()"
    assert fiko.python(dies + program, "restore", FIXTURE, "--replace").returncode == 9
    for command in (["up"], ["backup"], ["admin", "users"]):
        assert "a restore has not finished" in fails(fiko.run(*command))
    succeeds(fiko.run("restore", FIXTURE))
    assert "ada" in succeeds(fiko.run("admin", "users"))
    assert fiko.db.conversations.find_one(chat) is None
    assert len(list((fiko.folder / "data" / "knowledge").glob("*/*"))) == 2
    assert [each.read_text() for each in (fiko.folder / "data").glob("secret.key.*")] == [key]


def test_a_folder_of_the_users_own_loses_nothing(make_fiko, tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "çörek.txt").write_text("Newer.")
    (tmp_path / "mine.txt").write_text("Mine.")
    (tmp_path / "link").symlink_to(FIXTURE)
    fiko = make_fiko(TOOL_FS_ROOT=tmp_path)
    assert "left as they are: 1" in succeeds(fiko.run("restore", FIXTURE, "--replace"))
    assert sorted(each.read_text() for each in tmp_path.rglob("*.txt")) == ["Mine.", "Newer."]

    assert "holds the secret key" in fails(fiko.run("backup", tmp_path))
    assert "Left out files/team_default/link" in succeeds(fiko.run("backup", "whole"))
    with tarfile.open(fiko.folder / "whole") as tar:
        assert tar.extractfile("files/files/team_default/mine.txt").read() == b"Mine."
    (tmp_path / os.fsdecode(b"\xff")).touch()
    said = fails(fiko.run("backup", "lacking", FIKO_DATA_DIR=fiko.folder / "other", FIKO_SECRET_KEY=key_of(fiko)))
    assert "not UTF-8" in said and "No document's file was found" in said


def key_of(fiko):
    return (fiko.folder / "data" / "secret.key").read_text()
