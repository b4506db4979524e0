"""A client of the public API. Every REST answer that it gets is checked against the OpenAPI document."""

import itertools
import json
import re
import uuid

import httpx
import jsonschema
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from tests.support.server import eventually

PASSWORD = "correct horse"
_described = {}
# For servers other than Fiko. It takes no proxy from the machine, and keeps no connection between tests.
web = httpx.Client(trust_env=False, headers={"Connection": "close"})


class Client(httpx.Client):
    def __init__(self, fiko, headers=None):
        super().__init__(
            base_url=fiko.url,
            headers=headers,
            timeout=40,
            trust_env=False,
            verify=False,
            event_hooks={"response": [self._check]},
        )
        self._identity = headers or {}

    @classmethod
    def as_somebody(cls, fiko):
        return cls(fiko, {"X-Fiko-User": f"person-{uuid.uuid4().hex[:8]}"})

    @classmethod
    def registered(cls, fiko, username=None):
        """A new account, signed in by its bearer token."""
        with cls(fiko) as anonymous:
            name = username or f"u{uuid.uuid4().hex[:10]}"
            session = anonymous.ok("POST", "/api/auth/register", {"username": name, "password": PASSWORD})
        client = cls.bearing(fiko, session["token"])
        client.user = session["user"]
        return client

    @classmethod
    def bearing(cls, fiko, token, team=None):
        client = cls(fiko, {"Authorization": f"Bearer {token}"} | ({"X-Fiko-Team": team} if team else {}))
        client.token = token
        return client

    @property
    def team(self):
        return self.ok("GET", "/api/auth/me")["teamId"]

    def invite(self, other, role="member"):
        """Brings them into this client's team, which becomes their default."""
        token = self.ok("POST", f"/api/teams/{self.team}/invitations", {"role": role})["token"]
        other.ok("POST", "/api/auth/join", {"token": token})
        return other

    def handshake(self, query="", **options):
        try:
            with self.socket(query, **options):
                return 101
        except InvalidStatus as refused:
            assert json.loads(refused.response.body)["error"]["code"]
            return refused.response.status_code

    def ok(self, method, path, body=None, **options):
        response = self.request(method, path, json=body, **options)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def conversation(self, **body):
        return self.ok("POST", "/api/conversations", body)["conversation"]["id"]

    def ask(self, conversation, text, **body):
        return self.post(f"/api/conversations/{conversation}/messages?wait=true", json={"text": text, **body})

    def http_tool(self, url, **fields):
        """Defines one under a new name."""
        config = {"url": url} | fields.pop("config", {})
        definition = {"name": f"test.t{uuid.uuid4().hex[:8]}", "kind": "http", "config": config}
        return self.ok("POST", "/api/tools", definition | fields)["tool"]

    def execute(self, tool, **given):
        return self.post(f"/api/tools/{tool}/execute", json={"input": given})

    def remember(self, content, **fields):
        return self.ok("POST", "/api/memories", {"content": content} | fields)["memory"]

    def memories(self):
        return sorted(memory["content"] for memory in self.ok("GET", "/api/memories?limit=200")["items"])

    def document(self, content, **fields):
        """Adds a text, and waits until it is read."""
        return self.ingested(self.post("/api/knowledge", json={"content": content} | fields))

    def ingested(self, accepted):
        assert accepted.status_code == 202, accepted.text
        path = f"/api/knowledge/{accepted.json()['document']['id']}"
        eventually(lambda: self.ok("GET", path)["document"]["status"] in ("ready", "failed"), 60)
        return self.ok("GET", path)["document"]

    def grant(self, *grants, **gates):
        self.ok("PUT", "/api/permissions", {"grants": grants, **gates})

    def history(self, conversation):
        items = self.ok("GET", f"/api/conversations/{conversation}/messages")["items"]
        return [(message["role"], message["content"], message["status"]) for message in items]

    def state(self, conversation):
        return self.ok("GET", f"/api/conversations/{conversation}")["conversation"]["state"]

    def socket(self, query="", **options):
        address = f"ws://{self.base_url.netloc.decode()}/ws{query}"
        return Socket(connect(address, **{"additional_headers": self._identity, "proxy": None} | options))

    def _check(self, response):
        if not response.read() or not response.headers["content-type"].startswith("application/json"):
            return
        if response.request.url.path.endswith("/mcp"):
            return  # JSON-RPC, which OpenAPI does not describe.
        if not _described:
            from app import app  # noqa: F401 (declares the routes)
            from functions.framework.openapi import document

            _described.update(document())
        schema = {"$ref": "#/components/schemas/ErrorBody"}
        if response.is_success:
            paths = sorted(_described["paths"], key=lambda path: path.count("{"))
            asked = response.request.url.raw_path.decode().partition("?")[0].rstrip("/")
            asked = asked.removeprefix(self.base_url.path.rstrip("/"))
            path = next(path for path in paths if re.fullmatch(re.sub(r"{\w+}", "[^/]+", path), asked))
            answers = _described["paths"][path][response.request.method.lower()]["responses"]
            schema = answers[str(response.status_code)]["content"]["application/json"]["schema"]
        jsonschema.Draft202012Validator(schema | {"components": _described["components"]}).validate(response.json())


def refusal(response):
    return response.status_code, response.json()["error"]["code"]


def faults(response):
    """The fields that a validation error blames."""
    assert refusal(response) == (400, "validation_error")
    return [problem["field"] for problem in response.json()["error"]["fields"]]


class Frames(list):
    @property
    def kinds(self):
        """In order, with repeats folded."""
        return [kind for kind, _ in itertools.groupby(frame["type"] for frame in self)]

    def all(self, kind):
        return [frame["payload"] for frame in self if frame["type"] == kind]

    def one(self, kind):
        [payload] = self.all(kind)
        return payload

    @property
    def text(self):
        return "".join(payload["delta"] for payload in self.all("assistant.text.delta"))


class Socket:
    def __init__(self, connection):
        self.raw = connection.__enter__()
        self._ids = itertools.count(1)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.raw.close()

    def send(self, kind, conversation=None, **payload):
        frame_id = f"r{next(self._ids)}"
        self.raw.send(json.dumps({"type": kind, "id": frame_id, "conversationId": conversation, "payload": payload}))
        return frame_id

    def until(self, kind="conversation.state", seconds=30):
        frames = Frames()
        while not frames or frames[-1]["type"] != kind:
            frames.append(json.loads(self.raw.recv(seconds)))
        return frames

    def is_closed_soon(self):
        try:
            self.until("nothing", seconds=5)
        except (ConnectionClosed, TimeoutError) as ending:
            return isinstance(ending, ConnectionClosed)

    def turn(self, conversation, text, seconds=30, **payload):
        self.send("text.message", conversation, text=text, **payload)
        return self.until(seconds=seconds)
