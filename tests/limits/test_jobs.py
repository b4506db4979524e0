"""Limits that a job or the sweep judges. No worker runs here, so a record can be aged before its job sees it."""

from datetime import timedelta

import pytest

from chalicelib.abilities.knowledge import ingest
from chalicelib.abilities.knowledge import service as knowledge
from chalicelib.abilities.knowledge.schemas import IngestJob, RawFile
from chalicelib.assistant.conversations import service as conversations
from chalicelib.assistant.turns import queueing
from chalicelib.assistant.turns import service as turns
from chalicelib.assistant.turns.schemas import NewMessage
from chalicelib.core import clock
from chalicelib.core.caller import FIRST_TEAM, Caller
from tests.limits.page import limit
from tests.support.builtins import configurer

ME = Caller(FIRST_TEAM, "someone")
SCALED = {"Passages of a document"}


@pytest.fixture
def db(own_database, tmp_path):
    with configurer(tmp_path) as configure:
        configure(OLLAMA_EMBED_MODEL="none")
        yield own_database


def ingested(db, text="Text.", readings=0):
    made = knowledge.put(ME, None, RawFile(filename="a.txt"), text.encode())["id"]
    db.documents.update_one({"_id": made}, {"$set": {"work.readings": readings}})
    ingest.run(IngestJob(documentId=made))
    return knowledge.get(ME, made)["status"]


def test_readings_of_a_file(db):
    most = limit("Readings of a file that a crash cuts short")
    assert [ingested(db, readings=before) for before in (most - 1, most)] == ["ready", "failed"]


def test_passages_of_a_document_in_small(db, monkeypatch):
    assert limit("Passages of a document") == ingest.MAX_PASSAGES
    monkeypatch.setattr(ingest, "MAX_PASSAGES", 3)
    assert [ingested(db, f"{'a' * 400}\n\n" * count) for count in (3, 4)] == ["ready", "failed"]


@pytest.mark.parametrize(("more", "is_failed"), [(-10, False), (1, True)])
def test_a_turn_that_no_worker_takes(db, more, is_failed):
    chat = conversations.create(ME, None)["id"]
    turns.start(ME, chat, NewMessage(text="Hello"))
    then = clock.now() - timedelta(seconds=limit("A turn that no worker takes") + more)
    db.conversations.update_one({"_id": chat}, {"$set": {"turn.createdAt": then, "turn.aliveAt": then}})
    db.jobs.delete_many({})
    queueing.sweep()
    assert bool(db.messages.find_one({"content": "Hello"}).get("error")) == is_failed
    assert db.jobs.count_documents({}) == (not is_failed)
