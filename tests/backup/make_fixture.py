"""Fills a released Fiko through its API, and backs it up with this one, which changes no data in doing so.

    git archive RELEASE | tar x -C OLD
    python -m tests.backup.make_fixture OLD tests/backup/format-N

That writes `format-N.tar.gz`, and `format-N.json` with the ids and the API key. Its keys protect nothing real.
"""

import json
import sys
import tempfile
from pathlib import Path

import httpx

from local.provision.mongod import PrivateMongo
from tests.support.agents import Agent
from tests.support.client import Client
from tests.support.scripted_ollama import ScriptedOllama, calls
from tests.support.server import Fiko, eventually
from tests.support.web_server import WebServer
from tests.support.workflows import chain, run, save, text


def fill(fiko, ollama, site):
    ada, ben = Client.registered(fiko, "ada"), Client.registered(fiko, "ben")
    ada.ok("PUT", f"/api/teams/{ada.team}", {"name": "Bakery"})
    ada.invite(ben)
    ada.ok("POST", f"/api/teams/{ada.team}/invitations")
    ada.grant("read", "write", "execute", allowHighRisk=True)
    ada.ok("PUT", "/api/settings", {"temperature": 0.4})
    ada.ok("PUT", "/api/admin/plans/small", {"maxAgents": 7})
    ada.ok("PUT", f"/api/admin/teams/{ada.team}/plan", {"planId": "small"})
    ada.ok("PUT", "/api/secrets", {"values": {"OVEN": "the-ovens-code"}})
    headers = {"X-Oven": "{{secret.OVEN}}", "X-Key": "a-sealed-header"}
    ada.http_tool(f"{site.url}/oven", name="shop.oven", config={"headers": headers})
    skill = {"name": "oven_heat", "description": "How hot the oven is", "status": "active"}
    ids = {"skill": ada.ok("POST", "/api/skills", skill | {"executorConfig": {"tool": "shop.oven"}})["skill"]["id"]}
    ids["memory"] = ada.remember("Ada likes rye")["id"]
    ada.ok("PUT", f"/api/memories/{ids['memory']}", {"content": "Ada likes sourdough"})
    ids["document"] = ada.document("Croissants rest for twelve hours.", title="Recipes")["id"]
    ada.ingested(ada.post("/api/knowledge?filename=prices.csv", content=b"item,price\nBaguette,3\n"))
    assert ada.execute("fs.write_text", path="notes/çörek.txt", content="Buy flour.").is_success
    httpx.put(ada.ok("POST", "/api/files", {"filename": "a.txt"})["upload"]["url"], content=b"a", trust_env=False)

    graph = chain(("tool", {"name": "shop.oven"}), text("Baked {{input}}"), ("llm", {"prompt": "{{prev}}"}))
    ids["workflow"] = save(ada, graph, name="Bake", shared=True, schedule={"cron": "0 5 1 1 *"})
    ids["run"] = run(ada, ids["workflow"], "bread")["id"]

    agent = Agent(ada, name="Baker", soul="You bake.", tools=["shop.oven"], knowledge=["*"], recordPrompts=True)
    ada.ok("PUT", f"{agent.path}/secrets", {"values": {"OVEN": "the-bakers-code"}})
    ada.ok("PUT", f"{agent.path}/heartbeat", {"enabled": True, "tasks": ["Check the oven"]})
    agent.uses(ollama, "memory.save", content="Ada starts at five")
    assert agent.tick(fiko)["outcome"] == "complete"

    ids["conversation"] = ada.conversation(title="Morning")
    ada.ask(ids["conversation"], ollama.rounds([calls(("shop.oven", {}))], ["It is hot."], text="Is the Fırın hot?"))
    ben.ask(ben.conversation(title="Ben's own"), "Hello")
    eventually(lambda: not fiko.db.conversations.find_one({"tending": {"$exists": True}}))
    return ids | {"agent": agent.id, "key": ada.ok("POST", "/api/keys", {"name": "till"})["token"]}


def main(old, target):
    Client._check = lambda *_: None  # Today's description of the API is not that release's.
    with tempfile.TemporaryDirectory() as folder, WebServer() as site:
        mongo, ollama = PrivateMongo(Path(folder, "mongo")), ScriptedOllama()
        mongo.launch(lambda *_: None)
        settings = {"MONGO_URI": mongo.uri, "MONGO_DB": "fiko", "OLLAMA_URL": ollama.url, "FIKO_USERS_ENABLED": True}
        fiko = Fiko(Path(folder), PYTHONPATH=old.resolve(), TOOL_HTTP_ALLOW_HOSTS=site.address, **settings)
        try:
            mongo.wait()
            ids = fill(fiko.start(), ollama, site)
            fiko.stop()
            done = fiko.run("backup", f"{target.resolve()}.tar.gz", PYTHONPATH="")
            assert done.returncode == 0, done.stderr
            Path(f"{target}.json").write_text(json.dumps(ids, indent=2) + "\n")
        finally:
            fiko.stop()
            mongo.stop()


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
