from contextlib import suppress
from pathlib import Path

import psutil

from chalicelib.abilities.hands.catalog import ABILITIES
from tests.support.agents import Agent
from tests.support.scripted_ollama import calls
from tests.support.server import eventually

EVERYTHING = list(ABILITIES)
FILES = [name for name, ability in ABILITIES.items() if not ability.needs_browser]
PERMITTED = {"TOOL_DEFAULT_PERMISSIONS": "execute,read,write"}


class Handy(Agent):
    """An agent with hands, and a scripted model that uses them."""

    def __init__(self, fiko, client, ollama, grant=FILES, known=None):
        super().__init__(client, known, hands="browser", handsGrant=grant)
        self.fiko, self.ollama = fiko, ollama

    def start(self):
        run = self.uses(self.ollama, "hands.start")
        assert run["status"] == "success", run
        return Worker(self.fiko, self.errands[0]["id"])

    def do(self, tool, **arguments):
        """The whole of what the model is told."""
        text = self.ollama.rounds([calls((f"hands.{tool}", arguments))], ["ok"])
        self.client.ask(self.thread, text).raise_for_status()
        return self.ollama.call_for(text).results[0]

    def offered(self):
        text = self.ollama.rounds(["ok"])
        self.client.ask(self.thread, text).raise_for_status()
        return {name for name in self.ollama.call_for(text).tools if name.startswith("hands.")}

    def release(self):
        self.client.ok("POST", f"{self.path}/hands/release")

    @property
    def errands(self):
        return self.client.ok("GET", f"{self.path}/hands")["errands"]


class Worker:
    """As the operating system sees it."""

    def __init__(self, fiko, errand):
        self.errand, self.records = errand, fiko.folder / "data" / "hands" / errand
        self.process = psutil.Process(int(next(self.records.glob("*.pid")).name.split(".")[1]))
        self.home = Path((self.records / "home").readlink())
        self.family = [self.process, *self.process.children(recursive=True)]

    def wait_until_gone(self, seconds=20):
        eventually(lambda: not any(map(_runs, self.family)) and not self.home.exists(), seconds)


def _runs(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
