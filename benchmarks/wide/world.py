"""A Fiko with accounts and every feature on, with stand-ins around it, and a client that adds little of its own."""

import http.client
import itertools
import json
import time
from contextlib import ExitStack, contextmanager
from functools import partial
from urllib.parse import urlsplit

from websockets.sync.client import connect

from benchmarks import ollamas
from benchmarks.stand_in import CHAT_MODEL, EMBED_MODEL
from local.provision.mongod import PrivateMongo
from local.provision.ports import free_port
from tests.support.client import PASSWORD, Socket
from tests.support.scripted_lightrag import ScriptedLightrag
from tests.support.server import Fiko, eventually
from tests.support.voice import script_engines
from tests.support.web_server import WebServer

_numbers = itertools.count()


def name():
    return f"n{next(_numbers):06}"


class Caller:
    def __init__(self, url, token=None):
        self.url, self.token, self.ms = url, token, 0.0
        self._connection = http.client.HTTPConnection(urlsplit(url).netloc)
        self._used = time.monotonic()

    def __call__(self, method, path, body=None, *, token=None, status=None):
        """`ms` is then how long it took."""
        if time.monotonic() - self._used > 2:
            self._connection.close()
            self._connection.connect()
        headers = {"Authorization": f"Bearer {token or self.token}"} if token or self.token else {}
        data = body if isinstance(body, bytes) else json.dumps(body or {}).encode() if method != "GET" else None
        began = time.perf_counter()
        self._connection.request(method, path, data, headers)
        response = self._connection.getresponse()
        content = response.read()
        self.ms, self._used = (time.perf_counter() - began) * 1000, time.monotonic()
        assert response.status == status or response.status < 300, (method, path, content[:500])
        return json.loads(content) if content and "json" in response.headers["Content-Type"] else content

    def made(self, path, body=None):
        """The id of what a POST makes."""
        return next(each["id"] for each in self("POST", path, body).values() if isinstance(each, dict))

    def socket(self, token=None):
        return Socket(connect(f"ws{self.url[4:]}/ws?token={token or self.token}", proxy=None))

    def until(self, path, is_done):
        eventually(lambda: is_done(next(iter(self("GET", path).values()))), 120)


class World:
    def __init__(self, fiko, site, lightrag):
        self.fiko, self.site, self.lightrag = fiko, site, lightrag
        self.anybody = Caller(fiko.url)
        self.me = Caller(fiko.url, self.register("founder")["token"])
        self.user = self.me("GET", "/api/auth/me")
        self.ids = {}

    def register(self, username=None):
        return self.anybody("POST", "/api/auth/register", {"username": username or name(), "password": PASSWORD})

    def log(self):
        lines = (line for line in self.fiko.output.splitlines() if line.startswith("{"))
        return list(map(json.loads, lines))


@contextmanager
def world(folder):
    with ExitStack() as stack:
        mongo, port = PrivateMongo(folder / "mongo"), free_port()
        stack.callback(mongo.stop)
        mongo.launch(lambda *_: None)
        mongo.wait()
        site, lightrag = stack.enter_context(WebServer()), stack.enter_context(ScriptedLightrag())
        script_engines(site)
        fiko = partial(Fiko, folder, MONGO_URI=mongo.uri, MONGO_DB="wide", HTTP_ADDR=f"127.0.0.1:{port}")(
            OLLAMA_URL=stack.enter_context(ollamas.stand_in()),
            OLLAMA_MODEL=CHAT_MODEL,
            OLLAMA_EMBED_MODEL=EMBED_MODEL,
            FIKO_USERS_ENABLED=True,
            FIKO_RATE_LIMIT=10**9,
            FIKO_LOG_FORMAT="json",
            MEMORY_MAX_PER_USER=1000,
            TOOL_HTTP_ALLOW_HOSTS=f"{site.address},127.0.0.1:{port}",
            STT_URL=site.url,
            TTS_URL=site.url,
        )
        stack.callback(fiko.stop)
        yield World(fiko.start(), site, lightrag)
