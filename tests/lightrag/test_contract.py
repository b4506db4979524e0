"""One team's whole life with a server, on the scripted one and on the real one."""

from contextlib import suppress

import pytest

from chalicelib.abilities.knowledge.lightrag.server import Busy, Server
from chalicelib.core import crypto
from tests.lightrag.real import RealLightrag
from tests.support import documents
from tests.support.client import refusal
from tests.support.scripted_lightrag import KEY, ScriptedLightrag
from tests.support.server import eventually


@pytest.fixture(scope="module", params=["scripted", pytest.param("real", marks=pytest.mark.slow)])
def server(request, tmp_path_factory):
    with (
        RealLightrag(tmp_path_factory.mktemp("lightrag")) if request.param == "real" else ScriptedLightrag() as started
    ):
        yield started


def test_documents_are_copied_found_replaced_and_removed(team, make_team, server, ollama):
    me = team.owner
    earlier = me.document("Zelda mentors Quentin.", title="Staff")
    assert "API key" in team.connect(server.url, "wrong").json()["error"]["message"]
    assert team.connect(server.url).json()["lightrag"]["hasKey"]
    pdf = documents.pdf("Nothing here.", "The invoice total is 500.")
    twins = [me.ingested(me.post("/api/knowledge?filename=a.pdf", content=pdf)) for _ in range(2)]
    for document in (earlier, *twins):
        team.copied(document)
    assert team.backend["lightrag"]["documents"] == {"queued": 0, "processing": 0, "ready": 3, "failed": 0}
    assert refusal(make_team().connect(server.url)) == (409, "conflict")

    hits = team.hits("invoice total", minScore=0.5)
    assert {(hit["documentId"], hit["title"], hit["page"], hit["text"]) for hit in hits[:2]} == {
        (each["id"], "a.pdf", 2, "The invoice total is 500.") for each in twins
    }
    hits = team.hits("Quentin learns from Zelda")
    assert hits[0]["text"].endswith("Quentin learns from Zelda.") and hits[0]["documentId"] == earlier["id"]
    assert all(0 <= hit["score"] <= 1 for hit in hits) and "Zelda mentors Quentin." in [hit["text"] for hit in hits]
    assert team.hits("Zelda " * 1600) and team.hits("5", minScore=1) == []
    me.ask(me.conversation(), "Quentin learns from Zelda?")
    assert "[Staff]" in ollama.calls[-1].message and "Quentin learns from Zelda." in ollama.calls[-1].message

    me.ingested(me.put(f"/api/knowledge/{earlier['id']}", json={"content": "Zelda mentors Ursula."}))
    assert "Quentin" not in team.found("Zelda mentors Quentin")
    team.copied(earlier)
    assert "Ursula learns" in team.found("Zelda mentors Ursula") and not server.holds("Quentin")

    assert me.ok("POST", "/api/knowledge/reindex?force=true") == {"total": 5, "queued": 5}
    for document in (earlier, *twins):
        team.copied(document)
    me.ok("DELETE", f"/api/knowledge/{earlier['id']}")
    assert "Ursula" not in team.found("Zelda mentors Ursula")
    eventually(lambda: not server.holds("Ursula"))

    team.admin.ok("DELETE", team.path)
    assert "500" in team.found("invoice total")
    eventually(lambda: team.backend == {"lightrag": None, "leaving": []})
    assert not server.holds("invoice") and team.copy(twins[0]) == {}


def test_the_servers_chunks_lead_back_to_every_passage(server, monkeypatch):
    monkeypatch.setattr(crypto, "unseal", lambda *_: KEY)
    client = Server({"_id": "lr_1", "teamId": "t", "url": server.url, "sealedKey": b"sealed"}, seconds=20)
    client.add("ed_1", ["harbour crane " * 30] * 30)
    eventually(lambda: [copy.status for copy in client.copies()] == ["processed"])
    assert sorted(client.find("harbour crane", 5).passages) == [("ed_1", number) for number in range(30)]
    eventually(lambda: _is_emptied(client))


def _is_emptied(client):
    if ids := [copy.id for copy in client.copies()]:
        with suppress(Busy):
            client.remove(ids)
    return not ids
