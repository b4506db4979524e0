import gzip
import io
import json
import os
import tarfile
import tracemalloc
from pathlib import Path

import pytest

import app  # noqa: F401 (declares the collections)
from chalicelib.adapters.mongo import COLLECTIONS
from chalicelib.core.errors import BadRequest, Conflict
from local.backup import archive, orphans, saving

SOUND = Path(__file__).with_name("format-1.tar.gz").read_bytes()
MANIFEST = archive.verify(io.BytesIO(SOUND)).manifest


def repacked(change):
    with tarfile.open(fileobj=io.BytesIO(SOUND)) as tar:
        members = [(each, tar.extractfile(each).read()) for each in tar]
    change(members)
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as tar:
        for member, data in members:
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return packed.getvalue()


def refusal(data):
    with pytest.raises(BadRequest) as refused:
        archive.verify(io.BytesIO(data))
    return str(refused.value)


def with_content(place, data):
    return repacked(lambda members: members.__setitem__(place, (members[place][0], data)))


def test_one_that_is_cut_short_or_has_a_wrong_byte_is_refused():
    # The first ten bytes are gzip's own header, which says nothing of the content.
    for at in [*range(10, len(SOUND), 397), len(SOUND) - 5, len(SOUND) - 1]:
        assert "damaged" in refusal(SOUND[:at])
        assert refusal(SOUND[:at] + bytes([SOUND[at] ^ 16]) + SOUND[at + 1 :])


def test_one_that_was_repacked_wrongly_is_refused():
    assert archive.verify(io.BytesIO(repacked(lambda _: None))).manifest == MANIFEST
    assert "members are missing" in refusal(repacked(lambda members: members.pop(3)))
    assert "members are missing" in refusal(repacked(list.pop))
    assert "damaged" in refusal(with_content(3, b"\x09\0\0\0nonsense"))
    assert "no id" in refusal(with_content(3, b"\x05\0\0\0\0"))
    assert "manifest.json cannot be read" in refusal(with_content(0, b"{}"))


def test_other_files_are_refused():
    for data in (b"", b"plain text", repacked(lambda members: members.pop(0))):
        assert "not a backup of Fiko" in refusal(data)


@pytest.mark.parametrize("field", ["layout", "format"])
def test_a_newer_one_is_refused(field):
    assert f"{field} 99, and this Fiko" in refusal(
        with_content(0, json.dumps({"layout": 1, "format": 1, field: 99}).encode())
    )


@pytest.mark.parametrize(
    "name",
    [
        *("../out", "/out", "secret.key", "records/system.users/1.bson", "files/mongo/team_a/x", "files/files/../x"),
        *("files/files/team_a/../../../secret.key", "files/files/team_a//out", "files/files/team_a/" + "a/" * 64 + "a"),
    ],
)
def test_a_path_that_escapes_is_refused(name):
    assert "a path outside" in refusal(repacked(lambda members: members.insert(1, (tarfile.TarInfo(name), b""))))


@pytest.mark.parametrize("kind", [tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.FIFOTYPE])
def test_a_link_is_refused(kind):
    def change(members):
        members[-2][0].type, members[-2] = kind, (members[-2][0], b"")

    assert "not a plain file" in refusal(repacked(change))


def header(kind, size, form=tarfile.GNU_FORMAT, **extended):
    member = tarfile.TarInfo("files/files/team_a/a")
    member.type, member.size, member.pax_headers = kind, size, extended
    return member.tobuf(form)


@pytest.mark.parametrize(
    "forged",
    [
        header(tarfile.XHDTYPE, 2**70),
        header(tarfile.GNUTYPE_LONGNAME, -1024),
        header(tarfile.XHDTYPE, 0) * 1000,
        header(tarfile.REGTYPE, 2**70),
        header(tarfile.REGTYPE, -1024),
        header(tarfile.REGTYPE, 0, tarfile.PAX_FORMAT, **{"GNU.sparse.map": "a"}),
        header(tarfile.REGTYPE, 0, tarfile.PAX_FORMAT, **{"GNU.sparse.map": "0,0", "GNU.sparse.size": "9" * 20}),
    ],
    ids=range(7),
)
def test_a_header_that_lies_is_refused_at_once(forged):
    with tarfile.open(fileobj=io.BytesIO(SOUND)) as tar:
        at = tar.getmembers()[1].offset
    plain = gzip.decompress(SOUND)
    assert "The backup" in refusal(gzip.compress(plain[:at] + forged + plain[at:], 1))


def test_it_appears_whole_and_private_or_not_at_all(tmp_path):
    path = tmp_path / "backup"
    with pytest.raises(KeyboardInterrupt), archive.writing(path, MANIFEST):
        assert [each.stat().st_mode & 0o777 for each in tmp_path.iterdir()] == [0o600] and not path.exists()
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == []
    with pytest.raises(Conflict), archive.writing(path, MANIFEST):
        path.write_text("came meanwhile")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["came meanwhile"]


def test_a_disk_without_links_will_do(tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(os, "link", refuse)
    with archive.writing(tmp_path / "backup", MANIFEST):
        pass
    assert [archive.verify(io.BytesIO(each.read_bytes())).manifest for each in tmp_path.iterdir()] == [MANIFEST]


def test_memory_does_not_grow_with_a_files_size(tmp_path):
    with (tmp_path / "large").open("w+b") as large:
        large.truncate(20_000_000)
        tracemalloc.start()
        with archive.writing(tmp_path / "backup", MANIFEST) as writer:
            writer.add_file(archive.File(archive.Place("files", "team_a", "large"), large))
    with (tmp_path / "backup").open("rb") as file:
        archive.verify(file)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2_000_000


def test_every_record_is_read_before_its_parent():
    order = [*(COLLECTIONS.keys() - saving.LAST), *saving.LAST]
    assert sorted(order) == sorted(COLLECTIONS)
    for child, _, parent in orphans.PARENTS:
        assert parent in saving.LAST and order.index(child) < order.index(parent)
