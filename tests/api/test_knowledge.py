from datetime import UTC, datetime

import httpx
import pytest

from tests.support import documents
from tests.support.client import Client, faults, refusal
from tests.support.scripted_ollama import Hold, calls
from tests.support.server import eventually


@pytest.fixture(autouse=True)
def clean(me, ollama):
    ollama.refuses_to_embed = lambda _text: False
    for document in me.ok("GET", "/api/knowledge?limit=200")["items"]:
        me.ok("DELETE", f"/api/knowledge/{document['id']}")


def hits(client, query, **options):
    return client.ok("POST", "/api/knowledge/search", {"query": query} | options)["items"]


def upload(client, filename, data):
    return client.ingested(client.post("/api/knowledge", params={"filename": filename}, content=data))


def kept_files(fiko):
    return [
        path for area in ("knowledge", "uploads") for path in (fiko.folder / "data" / area).rglob("*") if path.is_file()
    ]


def test_a_text_is_added_found_replaced_and_deleted(me, fiko):
    document = me.document("The company car is parked behind the office.", title="İşyeri notes")
    path = f"/api/knowledge/{document['id']}"
    [hit] = hits(me, "automobile")
    assert (hit["documentId"], hit["title"], hit["page"], document["passages"]) == (
        document["id"],
        "İşyeri notes",
        None,
        1,
    )
    assert hits(me, "ISYERI", minScore=0.4) and me.ok("GET", "/api/knowledge?q=isyeri&status=ready")["total"] == 1
    assert me.ingested(me.put(path, json={"content": "The doctor comes on Monday."}))["title"] == "İşyeri notes"
    assert [each["text"] for each in hits(me, "car doctor")] == ["The doctor comes on Monday."]
    assert len(kept_files(fiko)) == 1
    me.ok("DELETE", path)
    assert (hits(me, "doctor"), kept_files(fiko), fiko.db.passages.count_documents({})) == ([], [], 0)


@pytest.mark.parametrize(
    ("filename", "data", "page"),
    [
        ("a.PDF", documents.pdf("Nothing here.", "The invoice total is 500."), 2),
        ("a.docx", documents.docx(documents.paragraph(documents.run("The invoice total is 500."))), None),
        ("a.txt", "The invoice total is 500.".encode("utf-16"), None),
        ("a.html", b"<p>The <b>invoice</b> total is 500.</p><script>x</script>", None),
        ("a.csv", b"Item;Sum\r\ninvoice total;500\r\n", None),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_raw_file(me, filename, data, page):
    assert upload(me, filename, data)["status"] == "ready"
    best = hits(me, "invoice total")[0]
    assert (best["title"], best["page"], "500" in best["text"]) == (filename, page, True)


@pytest.mark.parametrize(
    ("data", "cause"),
    [(documents.pdf(documents.SCAN), "scan"), (documents.pdf("x", password="p"), "password"), (b"", "empty")],
    ids=range(3),
)
def test_an_unreadable_file_fails_with_its_cause_and_a_failed_replacement_loses_nothing(me, data, cause):
    document = me.document("The doctor comes on Monday.")
    failed = me.ingested(me.put(f"/api/knowledge/{document['id']}?filename=new.pdf", content=data))
    assert (failed["status"], cause in failed["error"].lower()) == ("failed", True)
    assert hits(me, "doctor")


def test_content_keeps_its_own_title_while_a_replacement_waits_and_after_it_fails(me, fiko):
    old = upload(me, "old.txt", b"The doctor comes on Monday.")
    path, facts = f"/api/knowledge/{old['id']}", ("title", "filename", "sizeBytes", "sha256", "passages")
    for name in ("new.pdf", "newer.pdf"):
        accepted = me.put(path, params={"filename": name}, content=documents.pdf(documents.SCAN))
        assert [hit["title"] for hit in hits(me, "doctor")] == ["old.txt"]
        failed = me.ingested(accepted)
        assert [failed[fact] for fact in facts] == [old[fact] for fact in facts]
        assert failed["error"].startswith(f"{name} was not read")
        assert [hit["title"] for hit in hits(me, "doctor")] == ["old.txt"]
    assert me.ok("GET", "/api/knowledge?q=old")["total"] == 1
    me.ingested(me.put(path, params={"filename": "last.txt"}, content=b"The doctor left."))
    assert [hit["title"] for hit in hits(me, "doctor")] == ["last.txt"]
    assert "earlier" not in fiko.db.documents.find_one({"_id": old["id"]})


def test_scanned_pages_among_text_are_named(me, fiko, tmp_path):
    (tmp_path / "a.pdf").write_bytes(documents.pdf("The doctor comes on Monday. " * 2, documents.SCAN))
    loaded = fiko.run("ingest", str(tmp_path))
    assert (loaded.returncode, loaded.stdout, "not read: 2." in loaded.stderr) == (0, "1 loaded in part\n", True)
    [document] = me.ok("GET", "/api/knowledge")["items"]
    assert (document["status"], "not read: 2." in document["warning"]) == ("ready", True)
    assert me.ingested(me.put(f"/api/knowledge/{document['id']}", json={"content": "Text."}))["warning"] is None


def test_what_cannot_be_a_document_is_refused_at_once(me):
    assert faults(me.post("/api/knowledge?filename=a.exe", content=b"x")) == ["filename"]
    for body in ({}, {"content": " \0"}, {"content": "a", "fileId": "b"}, {"content": 5}):
        assert faults(me.post("/api/knowledge", json=body)) == ["content"]
    assert refusal(me.post("/api/knowledge", json={"fileId": "none"})) == (404, "not_found")


def test_a_file_of_25_mb_passes_by_an_upload_address_that_serves_once(me, fiko):
    limit = 25 * 2**20
    assert refusal(me.post("/api/files", json={"filename": "a.txt", "sizeBytes": limit + 1})) == (413, "too_large")
    issued = me.ok("POST", "/api/files", {"filename": "big.txt"})
    url, use = issued["upload"]["url"], {"fileId": issued["file"]["id"]}
    assert me.post("/api/knowledge", json=use).status_code == 409
    data = b"The doctor comes.".ljust(limit)
    assert [httpx.put(url, content=body, trust_env=False).status_code for body in (data + b" ", data)] == [413, 204]
    assert me.ingested(me.post("/api/knowledge", json=use))["sizeBytes"] == limit
    assert (me.post("/api/knowledge", json=use).status_code, httpx.put(url, trust_env=False).status_code) == (404, 404)
    assert len(kept_files(fiko)) == 1


def test_replies_carry_their_sources_and_nothing_rides_when_nothing_is_relevant(me, socket, chat, ollama):
    document = me.document("Refunds take\nfourteen days.", title="Policy")
    me.remember("Refunds annoy me for days")
    before = len(ollama.embedded)
    [source] = socket.turn(chat, "Refunds take days?").one("assistant.text.final")["sources"]
    assert (source["documentId"], ollama.embedded[before:]) == (document["id"], ["Refunds take days?"])
    message = ollama.call_for("Refunds take days?").message
    assert message.index("annoy") < message.index("- [Policy] Refunds take fourteen days.")
    assert me.ok("GET", f"/api/conversations/{chat}/messages")["items"][1]["sources"] == [source]
    assert "sources" not in socket.turn(chat, "Unrelated words?").one("assistant.text.final")
    assert ollama.call_for("Unrelated words?").message == "Unrelated words?"
    searching = calls(("knowledge.search", {"query": "refunds"}), ("knowledge.list", {}))
    frames = socket.turn(chat, ollama.rounds([searching], ["ok"], text="Look?"))
    assert frames.one("assistant.text.final")["sources"][0]["title"] == "Policy"


def test_without_embeddings_a_document_is_ready_by_keywords_and_vectors_follow(me, ollama):
    ollama.refuses_to_embed = lambda _text: True
    assert me.document("The company car is red. " * 100)["status"] == "ready"
    assert hits(me, "car")
    ollama.refuses_to_embed = lambda _text: False
    assert me.ok("POST", "/api/knowledge/reindex")["queued"] > 1
    eventually(lambda: hits(me, "automobile", minScore=0.3))


def test_ingesting_waits_for_turns_and_goes_on_after_a_crash(make_fiko, ollama):
    fiko, hold = make_fiko().start(), Hold()
    me = Client(fiko)
    me.ok("POST", f"/api/conversations/{me.conversation()}/messages", {"text": ollama.script(hold)})
    assert hold.reached.wait(10)
    kept, deleted = (
        me.post("/api/knowledge", json={"content": f"The {what} is here. " * 200}) for what in ("doctor", "car")
    )
    eventually(lambda: len(fiko.db.gates.find_one()["waiting"]) == 2)
    assert hits(me, "doctor") == []
    me.ok("DELETE", f"/api/knowledge/{deleted.json()['document']['id']}")
    fiko.kill()
    fiko.db.documents.update_many({}, {"$set": {"work.aliveAt": datetime(2020, 1, 1, tzinfo=UTC)}})
    fiko.db.gates.delete_many({})
    document = Client(fiko.start()).ingested(kept)
    assert (
        fiko.db.passages.count_documents({})
        == fiko.db.passages.count_documents({"search.model": "vectors"})
        == document["passages"]
    )


def test_fiko_ingest_loads_a_folder_and_then_only_what_changed(me, fiko, tmp_path):
    (tmp_path / "deep" / ".git").mkdir(parents=True)
    for name, data in {
        "a.md": b"# A\nThe doctor.",
        "deep/ş.txt": b"The car.",
        "deep/.git/b.txt": b"x",
        "c.png": b"x",
        "scan.pdf": documents.pdf(documents.SCAN),
    }.items():
        (tmp_path / name).write_bytes(data)
    first = fiko.run("ingest", str(tmp_path))
    assert (first.returncode, first.stdout) == (1, "1 of other types skipped, 2 loaded, 1 failed\n")
    assert "scan.pdf: " in first.stderr
    (tmp_path / "scan.pdf").unlink()
    (tmp_path / "a.md").write_text("The dentist.")
    assert fiko.run("ingest", str(tmp_path)).stdout == "1 unchanged, 1 of other types skipped, 1 loaded\n"
    (tmp_path / "a.md").rename(tmp_path / "b.md")
    fiko.run("ingest", str(tmp_path))
    assert [(each["title"], each["text"]) for each in hits(me, "dentist doctor", minScore=0.3)] == [
        ("b.md", "The dentist.")
    ]


def test_passages_that_cannot_be_embedded_hold_up_no_others(me, ollama, fiko):
    ollama.refuses_to_embed = lambda text: "poison" in text
    me.document("\n\n".join(f"{'poison' if number < 5 else 'sound'} text. " * 20 for number in range(20)))
    assert fiko.db.passages.count_documents({"search.vector": None}) == 5


def test_a_replacement_that_a_later_one_overtook_is_refused(fiko, me):
    document = me.ingested(me.post("/api/knowledge", json={"content": "The later text."}))
    fiko.db.documents.update_one({"_id": document["id"]}, {"$set": {"edition": "ed_f"}})
    assert refusal(me.put(f"/api/knowledge/{document['id']}", json={"content": "The earlier."})) == (409, "conflict")
    assert me.ok("GET", f"/api/knowledge/{document['id']}")["document"] == document
