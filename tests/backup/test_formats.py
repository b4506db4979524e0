"""What each release stored opens whole. `make_fixture.py` made the backups, which are never made again."""

import json
import re
from pathlib import Path

import pytest

from chalicelib.adapters.migrations import CURRENT_FORMAT
from tests.support.agents import Agent
from tests.support.client import PASSWORD, Client
from tests.support.scripted_ollama import calls
from tests.support.workflows import read, run

HERE = Path(__file__).parent
IDS = json.loads((HERE / "format-1.json").read_text())


@pytest.fixture(scope="module")
def fiko(make_shared_fiko, site):
    fiko = make_shared_fiko(FIKO_USERS_ENABLED=True, TOOL_HTTP_ALLOW_HOSTS=site.address)
    done = fiko.run("restore", HERE / "format-1.tar.gz")
    assert done.returncode == 0, done.stderr
    # The server that it called is long gone, and through the API a new address would drop its sealed headers.
    [tool] = fiko.db.tools.find()
    definition = re.sub(r"http://127.0.0.1:\d+", site.url, tool["definition"])
    fiko.db.tools.update_one({"_id": tool["_id"]}, {"$set": {"definition": definition}})
    return fiko.start()


def signed_in(fiko, username):
    with Client(fiko) as anybody:
        return Client.bearing(
            fiko, anybody.ok("POST", "/api/auth/login", {"username": username, "password": PASSWORD})["token"]
        )


@pytest.fixture(scope="module")
def ada(fiko):
    with signed_in(fiko, "ada") as client:
        yield client


def items(client, path, field):
    return [each[field] for each in client.ok("GET", f"/api/{path}")["items"]]


def test_it_is_migrated(fiko):
    assert fiko.db.meta.find_one("format")["version"] == CURRENT_FORMAT
    assert [each.get("isTick") for each in fiko.db.messages.find({"folded": None})] == [True]


def test_accounts_the_team_its_key_and_the_settings(fiko, ada):
    assert items(ada, "teams", "name") == ["Bakery"]
    assert items(ada, f"teams/{ada.team}/members", "username") == ["ada", "ben"]
    assert ada.ok("GET", "/api/settings")["temperature"] == 0.4
    assert ada.ok("GET", "/api/permissions")["policy"]["allowHighRisk"]
    assert ada.ok("GET", "/api/usage")["plan"]["maxAgents"] == 7
    assert items(ada, "audit?action=skill.create", "target") == [IDS["skill"]]
    assert items(ada, "keys", "name") == ["till"]
    with Client.bearing(fiko, IDS["key"]) as till, signed_in(fiko, "ben") as ben:
        assert items(till, "skills", "name") == ["oven_heat"]
        assert items(ben, "conversations", "title") == ["Ben's own"]


def test_the_tool_sends_its_secrets_and_the_skill_calls_it(ada, site):
    assert items(ada, "secrets", "name") == ["OVEN"]
    assert ada.ok("POST", "/api/skills/search", {"query": "how hot is the oven"})["items"]
    ada.ok("POST", f"/api/skills/{IDS['skill']}/execute", {"input": {}})
    sent = site.requests[-1].headers
    assert (sent["X-Oven"], sent["X-Key"]) == ("the-ovens-code", "a-sealed-header")


def test_memories_documents_and_files(ada):
    assert "sourdough" in ada.post("/api/memories/search", json={"query": "likes sourdough"}).text
    assert items(ada, f"memories/{IDS['memory']}/history", "content") == ["Ada likes rye"]
    assert items(ada, "knowledge", "status") == ["ready", "ready"]
    assert "twelve hours" in ada.post("/api/knowledge/search", json={"query": "croissants rest"}).text
    replaced = ada.ingested(ada.put(f"/api/knowledge/{IDS['document']}", json={"content": "Bagels are boiled."}))
    assert (replaced["title"], replaced["status"]) == ("Recipes", "ready")
    assert "Buy flour." in ada.execute("fs.read_text", path="notes/çörek.txt").text


def test_the_workflow_and_its_run(ada):
    old, new = read(ada, IDS["run"]), run(ada, IDS["workflow"], "buns")
    assert (old["output"], new["output"]) == ("You said: Baked bread", "You said: Baked buns")
    assert [step["status"] for step in old["steps"]] == ["ok"] * 5
    assert ada.ok("GET", f"/api/workflows/{IDS['workflow']}")["workflow"]["schedule"]["nextRunAt"]


def test_the_agent_ticks_and_has_no_hands(fiko, ada, ollama, site):
    agent = Agent(ada, IDS["agent"])
    assert (agent["soul"], agent["heartbeat"]["tasks"]) == ("You bake.", ["Check the oven"])
    assert items(ada, "agents", "hands") == ["none", "none"]
    assert [note["content"] for note in agent.items("memories")] == ["Ada starts at five"]
    assert agent.uses(ollama, "shop.oven")["status"] == "success"
    assert site.requests[-1].headers["X-Oven"] == "the-bakers-code"
    assert agent.tick(fiko)["outcome"] == "complete"


def test_the_conversation_is_found_and_goes_on(ada, ollama):
    chat = IDS["conversation"]
    assert items(ada, "conversations?q=firin", "id") == [chat]
    _, reply = ada.ok("GET", f"/api/conversations/{chat}/messages")["items"]
    assert (reply["content"], len(reply["toolRuns"])) == ("It is hot.", 1)
    text = ollama.rounds([calls(("shop.oven", {}))], ["Still hot."])
    assert ada.ask(chat, text).json()["reply"]["content"] == "Still hot."
    assert "It is hot." in [message["content"] for message in ollama.call_for(text).body["messages"]]
