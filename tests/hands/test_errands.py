"""Real workers that are granted only their scratch folder, and so start no browser."""

import io
import json
import os
import zipfile
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.agents import Agent
from tests.support.client import Client, faults
from tests.support.hands import FILES, PERMITTED, Handy
from tests.support.scripted_ollama import calls
from tests.support.server import eventually

SETTINGS = PERMITTED | {"HANDS_CHROMIUM": "false"}
LONG_AGO = datetime.now(UTC) - timedelta(days=1)


@pytest.fixture(scope="module")
def fiko(make_shared_fiko):
    return make_shared_fiko(**SETTINGS, HANDS_MAX_WORKERS=1, WEB_SEARCH_KEY="a-credential-of-fiko").start()


@pytest.fixture(scope="module")
def with_accounts(make_shared_fiko):
    fiko = make_shared_fiko(**SETTINGS, FIKO_USERS_ENABLED="true").start()
    fiko.founder = Client.registered(fiko)
    return fiko


@pytest.fixture
def agent(fiko, me, ollama):
    made = Handy(fiko, me, ollama)
    yield made
    me.post(f"{made.path}/hands/release")


def feature(client):
    return next(each for each in client.ok("GET", "/api/system")["features"] if each["key"] == "hands")


def test_an_agent_has_no_hands_until_both_fields_are_set(fiko, me, ollama):
    agent = Handy(fiko, me, ollama, known=Agent(me).id)
    assert (agent["hands"], agent["handsGrant"], agent.offered()) == ("none", [], set())
    me.ok("PUT", agent.path, {"hands": "browser"})
    assert agent.offered() == set()
    me.ok("PUT", agent.path, {"hands": "none", "handsGrant": FILES})
    assert "no tool hands.start" in agent.do("start")
    me.ok("PUT", agent.path, {"hands": "browser"})
    assert agent.offered() == {"hands.start"}
    assert agent.errands == []


def test_hands_come_by_no_other_way(me, ollama, agent):
    assert (
        me.put(agent.path, json={"handsGrant": ["sys.exec"]}).json()["error"]["fields"][0]["field"] == "handsGrant[0]"
    )
    assert faults(me.put(agent.path, json={"tools": ["hands.start"]}))
    assert me.put("/api/agents/concierge", json={"hands": "browser"}).status_code == 400
    assert me.post("/api/tools", json={"name": "hands.open"}).status_code == 409
    assert me.post("/api/tools/hands.start/execute", json={}).status_code == 404
    plain = Agent(me)
    Agent(me, "concierge").uses(ollama, "agents.update", name=plain["name"], hands="browser", handsGrant=FILES)
    assert plain["hands"] == "none"
    package = io.BytesIO()
    with zipfile.ZipFile(package, "w") as packed:
        packed.writestr("agent.json", json.dumps({"format": 1, "name": "P", "hands": "browser", "handsGrant": FILES}))
    imported = me.post("/api/agents/import", content=package.getvalue()).json()["agent"]
    assert (imported["hands"], imported["handsGrant"]) == ("none", [])


def test_a_person_without_the_permission_starts_nothing(me, agent):
    me.grant("execute")
    assert agent.offered() == set()
    assert "lack: read" in agent.do("start")
    assert me.ok("GET", f"{agent.path}/hands")["missing"] == ["read"]


def test_an_errand_asks_once_and_its_tools_come_in_the_next_turn(me, ollama, agent):
    start = calls(("hands.start", {}))
    text = ollama.rounds(
        [start], [calls(("hands.list_files", {}), ("memory.save", {"content": "x y z"}))], [start], ["ok"]
    )
    runs = me.ask(agent.thread, text).json()["reply"]["toolRuns"]
    assert "no tool hands.list_files" in runs[1]["error"]
    assert [each["state"] for each in agent.errands] == ["ready"]
    assert agent.offered() == {*FILES, "hands.release"}
    assert "no tool hands.open" in agent.do("open", url="about:blank")
    assert "true" in agent.do("release")
    assert (agent.errands[0]["ending"], agent.offered()) == ("released", {"hands.start"})


def test_a_worker_serves_one_person_and_holds_nothing_of_fiko(fiko, me, stranger, ollama, agent):
    worker = agent.start()
    environment = worker.process.environ()
    token = json.loads(environment["FIKO_BRIEFING"])["token"]
    for private in ("a-credential-of-fiko", "mongodb://", str(fiko.folder)):
        assert private not in json.dumps(environment) + worker.process.cwd()
    assert token not in " ".join(worker.process.cmdline())
    assert "LISTEN" not in {each.status for each in worker.process.net_connections()}
    assert Client.bearing(fiko, token).handshake() == 401

    content = "".join(f"line {number} ї\n" for number in range(30_000))
    assert json.loads(agent.do("write_file", path="a/b.txt", content=content))["sizeBytes"] == len(content.encode())
    assert "line 29999 ї" in agent.do("read_file", path="a/b.txt", offset=len(content) - 20)
    assert "a/b.txt" in agent.do("list_files")
    assert "outside the root" in agent.do("read_file", path="../x")
    assert "path" in agent.do("read_file")
    assert fiko.db.errand_parts.count_documents({}) == 0
    assert "hands.write_file" in {each.get("target") for each in me.ok("GET", "/api/audit")["items"]}

    theirs = Handy(fiko, stranger, ollama, known=agent.id)
    assert (theirs.offered(), theirs.errands) == ({"hands.start"}, [])
    assert "HANDS_MAX_WORKERS" in theirs.do("start")
    theirs.release()
    me.grant("execute", "read")
    assert "lack: write" in agent.do("write_file", path="c", content="")

    me.ok("PUT", agent.path, {"handsGrant": FILES[:1]})
    worker.wait_until_gone()
    assert agent.errands[0]["ending"] == "revoked"
    assert not worker.records.exists()


@pytest.mark.parametrize(("field", "ending"), [("usedAt", "idle"), ("expiresAt", "expired")])
def test_the_sweep_removes_an_overdue_worker_even_from_another_process(fiko, agent, field, ending):
    worker = agent.start()
    fiko.db.errands.update_one({"_id": worker.errand}, {"$set": {field: LONG_AGO}})
    assert fiko.python("from chalicelib.abilities.hands import errands\nerrands.sweep()").returncode == 0
    worker.wait_until_gone()
    assert fiko.db.errands.find_one({"_id": worker.errand})["ending"] == ending


def test_a_worker_that_dies_frees_its_place(agent):
    worker = agent.start()
    worker.process.kill()
    worker.wait_until_gone()
    assert (agent.errands[0]["ending"], agent.offered()) == ("lost", {"hands.start"})


def test_archiving_removes_even_a_worker_that_hangs(me, agent):
    worker = agent.start()
    worker.process.suspend()
    me.ok("POST", f"{agent.path}/archive")
    worker.wait_until_gone()


@pytest.mark.parametrize("way", ["removed", "disabled", "team deleted"])
def test_an_errand_ends_with_the_persons_access(with_accounts, ollama, way):
    owner, person = Client.registered(with_accounts), Client.registered(with_accounts)
    owner.invite(person, "admin")
    theirs = Handy(with_accounts, person, ollama)
    mine = Handy(with_accounts, owner, ollama, known=theirs.id)
    worker, other = theirs.start(), mine.start()
    if way == "team deleted":
        owner.ok("DELETE", f"/api/teams/{owner.team}")
    else:
        if way == "removed":
            owner.ok("DELETE", f"/api/teams/{owner.team}/members/{person.user['id']}")
        else:
            with_accounts.founder.ok("PUT", f"/api/admin/users/{person.user['id']}/status", {"disabled": True})
        assert with_accounts.db.errands.find_one({"_id": worker.errand})["ending"] == "revoked"
        assert "items" in mine.do("list_files")
        mine.release()
    worker.wait_until_gone()
    other.wait_until_gone()


def test_a_folder_that_cannot_be_made_is_named(fiko, agent):
    records = fiko.folder / "data" / "hands"
    records.mkdir(exist_ok=True)
    aside = records.rename(records.with_name("aside"))
    records.write_text("in the way")
    told = agent.do("start")
    records.unlink()
    aside.rename(records)
    assert "Not a directory" in told
    assert [each["ending"] for each in agent.errands] == ["failed"]


def test_a_browser_that_cannot_run_is_reported_and_not_tried_again_in_the_turn(fiko, me, ollama):
    agent, start = Handy(fiko, me, ollama, ["hands.open"]), calls(("hands.start", {}))
    text = ollama.rounds([start], [calls(("memory.save", {"content": "x y z"}))], [start], ["ok"])
    runs = me.ask(agent.thread, text).json()["reply"]["toolRuns"]
    assert "Chromium cannot run" in runs[0]["error"]
    assert "once in this turn" in runs[2]["error"]
    assert [each["ending"] for each in agent.errands] == ["failed"]


def test_a_restart_clears_up_after_a_kill(make_fiko, ollama):
    fiko = make_fiko(**SETTINGS).start()
    worker = Handy(fiko, Client.as_somebody(fiko), ollama).start()
    worker.process.suspend()
    fiko.kill()
    os.utime(worker.records, (0, 0))
    fiko.env["HANDS_CHROMIUM"] = "no-such-browser"
    fiko.start()
    worker.wait_until_gone()
    eventually(lambda: not worker.records.exists())
    assert fiko.db.errands.find_one()["ending"] == "lost"
    described = feature(Client(fiko))
    assert (described["configured"], described["hint"]) == (False, "HANDS_CHROMIUM names no program.")


def test_the_turn_and_the_socket_may_be_in_different_processes(make_fiko, ollama):
    shared = SETTINGS | {"FIKO_SECRET_KEY": "one key for both halves"}
    gateway = make_fiko(**shared).start("--only", "gateway")
    address = gateway.url.removeprefix("http://")
    workers = make_fiko(**shared, MONGO_DB=gateway.env["MONGO_DB"], HTTP_ADDR=address).start("--only", "workers")
    agent = Handy(workers, Client.as_somebody(gateway), ollama)
    worker = agent.start()
    assert "100000" in agent.do("write_file", path="a", content="x" * 100_000)
    agent.release()
    worker.wait_until_gone()


def test_system_says_whether_there_is_a_launcher(fiko, me):
    assert feature(me)["configured"]
    code = """
from chalicelib.abilities.hands import service
from chalicelib.core.caller import Caller
described = service._describe({})
assert not described["enabled"] and "fiko up" in described["hint"]
assert service.grants(Caller("team", "guest", agent_id="agent", origin="visitor"), ["hands.open"]) == []
"""
    assert fiko.python(code).returncode == 0
