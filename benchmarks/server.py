"""What every timed server shares: its process, its CPU meter and an HTTP client."""

import asyncio
import json
import os
import subprocess
import tempfile
import time
from abc import ABC, abstractmethod
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

import aiohttp
import psutil

from local.provision.ports import free_port


@asynccontextmanager
async def workplace():
    """A folder for the servers' data, and the client that calls them."""
    patient = aiohttp.ClientTimeout(total=None)
    with tempfile.TemporaryDirectory() as folder:
        async with aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar(), timeout=patient) as http:
            yield Path(folder), http


@dataclass
class Turn:
    """One streamed reply, as its client saw it."""

    chat: str | None
    began: float = field(default_factory=time.perf_counter)
    first_token: float | None = None
    ended: asyncio.Event = field(default_factory=asyncio.Event)

    def saw_text(self):
        self.first_token = self.first_token or time.perf_counter() - self.began


class Server(ABC):
    name: str
    health: str

    def __init__(self, folder, http, ollama_url, **settings):
        """`settings` are environment variables, which win over those of `launch`."""
        self.folder, self.http, self.headers = folder, http, {}
        self.ollama_url, self.settings = ollama_url, settings
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.process = None
        folder.mkdir()

    @abstractmethod
    def launch(self):
        """The command and its environment."""

    async def start(self):
        """Gives the seconds until the first healthy answer."""
        command, settings = self.launch()
        settings |= self.settings
        env = {"PATH": os.environ["PATH"], "HOME": str(self.folder)} | {k: str(v) for k, v in settings.items()}
        began = time.perf_counter()
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(command, env=env, cwd=self.folder, stdout=log, stderr=log)
        while self.process.poll() is None:
            try:
                await self.fetch("GET", self.health)
                return time.perf_counter() - began
            except aiohttp.ClientError:
                await asyncio.sleep(0.01)
        raise RuntimeError((self.folder / "log").read_text())

    def stop(self):
        if self.process:
            self.process.terminate()
            self.process.wait()

    @asynccontextmanager
    async def running(self):
        try:
            await self.start()
            await self.connect()
            try:
                yield self
            finally:
                await self.disconnect()
        finally:
            self.stop()

    def family(self):
        own = psutil.Process(self.process.pid)
        return [own, *own.children(recursive=True)]

    def cpu_seconds(self):
        """Of the server and its children, which for Fiko includes mongod."""
        return sum(sum(each.cpu_times()[:2]) for each in self.family())

    async def fetch(self, method, path, body=None):
        async with self.http.request(method, self.url + path, json=body, headers=self.headers) as response:
            content = await response.read()
            if not response.ok:
                # The body names the cause, and the status line does not.
                response.reason = content.decode(errors="replace") or response.reason
            response.raise_for_status()
            return content

    async def call(self, method, path, body=None):
        return json.loads(await self.fetch(method, path, body))
