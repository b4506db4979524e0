import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chalicelib.abilities.knowledge.lightrag.server import numbers_in
from tests.support.agents import Agent
from tests.support.client import Client, faults, refusal
from tests.support.scripted_lightrag import KEY, ScriptedLightrag
from tests.support.server import eventually
from tests.support.web_server import reply


def down(_request):
    return []


def test_only_an_administrator_sets_it_and_the_key_never_comes_back(team, server, fiko):
    assert {team.owner.request(method, team.path).status_code for method in ("GET", "PUT", "DELETE")} <= {403, 404}
    assert team.admin.get("/api/admin/teams/nobody/knowledge").status_code == 404
    answers = [team.connect(server.url + "/"), team.connect(server.url, None), team.admin.get("/api/audit")]
    assert all(answer.is_success and KEY not in answer.text for answer in answers)
    assert KEY not in str(list(fiko.db.lightrag_links.find()))
    with ScriptedLightrag() as other:
        assert team.connect(other.url, None).status_code == 400
        assert other.requests[0].headers["X-API-Key"] is None
    assert team.backend["lightrag"]["url"] == server.url


@pytest.mark.parametrize("url", ["", "ftp://127.0.0.1", "127.0.0.1:1", "http://a:b@127.0.0.1", "http://127.0.0.1/?a"])
def test_a_bad_address_is_refused(team, url):
    assert faults(team.connect(url)) == ["url"]


def test_what_is_not_an_empty_lightrag_is_refused(team, server):
    server.keep("theirs.txt", "Somebody else's.")
    assert refusal(team.connect(server.url)) == (409, "conflict")
    server.trouble = lambda _request: reply("<html>")
    assert "not that of a LightRAG" in team.connect(server.url).text
    server.trouble = down
    assert "cannot be reached" in team.connect(server.url).text
    assert team.backend == {"lightrag": None, "leaving": []}


def test_a_server_is_one_teams_until_it_is_emptied(team, make_team, server):
    other = make_team()
    team.connect(server.url)
    assert refusal(other.connect(f"HTTP://LocalHost:{server.port}/")) == (409, "conflict")
    team.copied(team.owner.document("The doctor comes on Monday."))
    server.is_busy = True
    team.admin.ok("DELETE", team.path)
    assert refusal(other.connect(server.url)) == (409, "conflict")
    assert team.backend["leaving"] == [{"url": server.url, "error": None}]
    server.is_busy = False
    eventually(lambda: other.connect(server.url).is_success)
    assert not server.documents


def test_another_server_takes_over(team, server):
    team.connect(server.url)
    document = team.copied(team.owner.document("The doctor comes on Monday."))
    with ScriptedLightrag() as other:
        team.connect(other.url)
        assert "Monday" in team.found("doctor")
        team.copied(document)
        eventually(lambda: other.holds("Monday") and not server.documents)


def test_what_the_server_lacks_is_found_all_the_same_and_can_be_sent_again(team, server):
    team.connect(server.url)
    team.copied(team.owner.document("The doctor comes on Monday."))
    server.outcome = "failed"
    failed = team.copied(team.owner.document("The doctor earns a lot."), "failed")
    assert "the model is gone" in team.copy(failed)["error"]
    assert "earns" in team.found("doctor") and "Monday" in team.found("doctor")
    server.outcome = "processed"
    assert team.owner.ok("POST", "/api/knowledge/reindex")["queued"] == 1
    team.copied(failed)
    server.documents.clear()
    assert "Monday" in team.found("doctor")
    team.owner.ok("POST", "/api/knowledge/reindex")
    eventually(lambda: len(server.documents) == 2)


def test_the_server_chooses_and_grants_bypass_it(team, server, ollama):
    team.connect(server.url)
    granted = team.copied(team.owner.document("Zelda comes on Monday."))
    team.copied(team.owner.document("Zelda mentors Quentin."))
    assert team.found("Monday") == "Zelda comes on Monday."
    assert "learns" in team.owner.execute("knowledge.search", query="Zelda Quentin").text
    agent, asked = Agent(team.owner, tools=["knowledge.search"], knowledge=[granted["id"]]), len(server.questions)
    team.owner.ask(agent.thread, "Zelda on Monday?")
    assert "comes" in ollama.calls[-1].message and "Quentin" not in ollama.calls[-1].message
    hits = agent.uses(ollama, "knowledge.search", query="Zelda")["output"]["items"]
    assert [hit["text"] for hit in hits] == ["Zelda comes on Monday."] and len(server.questions) == asked


def test_the_passages_that_it_chose_are_scored_and_reach_a_turn(team, server, ollama):
    team.owner.document("The doctor comes on Monday.")
    [own] = team.hits("doctor on Monday")
    team.connect(server.url)
    eventually(lambda: team.backend["lightrag"]["documents"]["ready"])
    assert [hit["score"] for hit in team.hits("doctor on Monday", minScore=0.1)] == [own["score"]]
    team.owner.ask(team.owner.conversation(), "The doctor on Monday?")
    assert "comes on Monday" in ollama.calls[-1].message and len(server.questions) == 2


def test_a_question_that_it_rejects_does_not_take_it_from_the_team(team, server):
    team.connect(server.url)
    team.copied(team.owner.document("Zelda mentors Quentin."))
    eventually(lambda: "learns" in team.found("Zelda Quentin"))
    server.trouble = lambda _request: reply({"detail": "Too long."}, 422)
    assert "status 422" in team.owner.post("/api/knowledge/search", json={"query": "Zelda"}).text
    server.trouble = None
    assert "learns" in team.owner.execute("knowledge.search", query="Zelda Quentin").text


def test_nothing_of_a_deleted_document_is_found_while_the_server_is_busy(team, server):
    team.connect(server.url)
    team.copied(team.owner.document("Zelda mentors Ursula."))
    [kept] = [each["file_path"] for each in server.documents.values()]
    gone = team.copied(team.owner.document("Zelda mentors Quentin."))
    # A merged description need not name all of its sources.
    server.more_entities = [{"entity_name": "Zelda", "description": "Teaches Quentin.", "file_path": kept}]
    assert "Teaches Quentin" in team.found("Zelda")
    server.is_busy = True
    team.owner.ok("DELETE", f"/api/knowledge/{gone['id']}")
    assert team.found("Zelda") == "Zelda mentors Ursula."
    eventually(lambda: any(request.method == "DELETE" for request in server.requests))
    assert team.found("Zelda") == "Zelda mentors Ursula." and server.holds("Quentin")
    server.more_entities, server.is_busy = [], False
    eventually(lambda: "Ursula learns" in team.found("Zelda"))
    assert not server.holds("Quentin")


def test_a_strangers_text_on_the_server_is_never_given_out_and_stops_the_copying(team, server):
    team.connect(server.url)
    team.copied(team.owner.document("Zelda comes on Monday."))
    server.keep("theirs.txt", "[¶0] Zelda mentors Quentin.")
    assert team.found("Zelda") == "Zelda comes on Monday."
    document = team.owner.document("The doctor earns a lot.")
    eventually(lambda: "not this team's" in (team.copy(document)["error"] or ""))
    assert not server.holds("doctor") and server.holds("Quentin")


def test_a_dead_server_fails_a_search_clearly_and_no_chat(team, server, ollama):
    me = team.owner
    team.connect(server.url)
    gone = team.copied(me.document("The doctor earns a lot."))
    server.trouble = lambda request: server.stopped.wait() and [] if request.target == "/query/data" else []
    later = me.document("The doctor comes on Monday.")
    me.ok("DELETE", f"/api/knowledge/{gone['id']}")
    began = time.monotonic()
    for _ in range(2):
        assert me.ask(me.conversation(), "The doctor on Monday?").status_code == 200
        assert "comes on Monday" in ollama.calls[-1].message and "earns" not in ollama.calls[-1].message
    assert "Monday" in me.execute("knowledge.search", query="doctor on Monday").text
    assert time.monotonic() - began < 8 and len(server.questions) == 1
    server.trouble = down
    for answer in (me.post("/api/knowledge/search", json={"query": "doctor"}), me.post("/api/knowledge/reindex")):
        assert answer.status_code == 503 and "LightRAG server cannot be reached" in answer.text
    eventually(lambda: team.copy(later)["error"] and team.backend["lightrag"]["error"])
    server.trouble = None
    team.connect(server.url)
    team.copied(later)
    assert not server.holds("earns") and team.backend["lightrag"]["error"] is None


def test_deleting_the_team_empties_its_server_even_if_that_is_down_at_first(team, server, fiko):
    team.id = team.owner.ok("POST", "/api/teams", {"name": "Doomed"})["team"]["id"]
    team.path = f"/api/admin/teams/{team.id}/knowledge"
    team.connect(server.url)
    with Client.bearing(fiko, team.owner.token, team.id) as inside:
        inside.document("The doctor comes on Monday.")
    eventually(lambda: team.backend["lightrag"]["documents"]["ready"])
    server.trouble = down
    team.owner.ok("DELETE", f"/api/teams/{team.id}")
    eventually(lambda: fiko.db.lightrag_links.find_one({"error": {"$ne": None}, "aliveAt": None}))
    server.trouble = None
    fiko.db.lightrag_links.update_many({}, [{"$set": {"dueAt": "$endedAt"}}])
    fiko.python("import app\nfrom functions.sweep import lightrag\nlightrag.sweep()")
    eventually(lambda: not server.documents and not fiko.db.lightrag_links.count_documents({}))


def test_a_team_without_a_server_never_looks_for_one(team, fiko):
    team.owner.document("The doctor comes on Monday.")
    fiko.db.command("profile", 1, filter={"appName": "fiko"})
    assert team.hits("doctor") and team.owner.ask(team.owner.conversation(), "The doctor?").is_success
    fiko.db.command("profile", 0)
    assert fiko.db.system.profile.count_documents({"command.find": "passages"})
    assert not fiko.db.system.profile.count_documents({"command.filter.servesTeam": {"$exists": True}})


@given(st.lists(st.text("ab \n", min_size=1, max_size=20), min_size=1, max_size=12), st.data())
def test_a_chunk_leads_to_the_passages_that_begin_in_it(passages, data):
    text = "\n\n".join(f"[¶{number}] {each}" for number, each in enumerate(passages))
    start = data.draw(st.integers(0, len(text)))
    chunk = text[start : data.draw(st.integers(start, len(text)))]
    begun, found = [number for number in range(len(passages)) if f"[¶{number}]" in chunk], numbers_in(chunk)
    assert found in (begun, [number - 1 for number in begun[:1] if number] + begun)
