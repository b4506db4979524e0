"""Open WebUI, driven as its own page drives it, with its title, tag and follow-up generation off."""

import asyncio
import json
import subprocess
import sys
import time
from pathlib import Path
from uuid import uuid4

import socketio

from benchmarks.server import Server, Turn
from benchmarks.stand_in import CHAT_MODEL, EMBED_MODEL
from local.provision.folders import cache_dir

VERSION = "0.12.4"
_OFF = "ENABLE_OPENAI_API ENABLE_VERSION_UPDATE_CHECK ENABLE_OTEL ENABLE_COMMUNITY_SHARING ANONYMIZED_TELEMETRY"


def install():
    """Into the cache folder, without PyTorch, which it does not need when Ollama embeds."""
    folder, uv = cache_dir() / "peers" / f"open-webui-{VERSION}", Path(sys.executable).with_name("uv")
    program = folder / "bin" / "open-webui"
    if not program.exists():
        subprocess.run([uv, "venv", "-q", "--clear", "--python", "3.11", folder], check=True)
        (folder / "unwanted.txt").write_text("torch\ntorchvision\nsentence-transformers\naccelerate\n")
        options = ["-q", "--compile-bytecode", "--python", folder, "--excludes", folder / "unwanted.txt"]
        subprocess.run([uv, "pip", "install", *options, f"open-webui=={VERSION}"], check=True, cwd=folder)
    return program


class OpenWebUI(Server):
    name, health = f"Open WebUI {VERSION}", "/health"

    def __init__(self, folder, http, ollama_url, **settings):
        super().__init__(folder, http, ollama_url, **settings)
        self.model, self.model_options = CHAT_MODEL, {}
        self._program, self._uses_memory = install(), False
        self._turns, self._last_message = {}, {}

    def launch(self):
        command = [self._program, "serve", "--host", "127.0.0.1", "--port", str(self.port)]
        return command, dict.fromkeys(_OFF.split(), "false") | {
            "DATA_DIR": self.folder,
            # With 20 turns at once, its default of 5 s can end in "database is locked".
            "DATABASE_SQLITE_PRAGMA_BUSY_TIMEOUT": 60_000,
            "WEBUI_SECRET_KEY": "0" * 48,
            "OFFLINE_MODE": "true",
            "HF_HUB_OFFLINE": 1,
            "DO_NOT_TRACK": "true",
            "AWS_EC2_METADATA_DISABLED": "true",
            "GLOBAL_LOG_LEVEL": "WARNING",
            "CORS_ALLOW_ORIGIN": self.url,
            "OLLAMA_BASE_URL": self.ollama_url,
            "RAG_OLLAMA_BASE_URL": self.ollama_url,
            "RAG_EMBEDDING_ENGINE": "ollama",
            "RAG_EMBEDDING_MODEL": EMBED_MODEL,
        }

    async def connect(self):
        account = {"name": "timer", "email": "timer@example.com", "password": uuid4().hex}
        auth = {"token": (await self.call("POST", "/api/v1/auths/signup", account))["token"]}
        self.headers = {"Authorization": f"Bearer {auth['token']}", "Accept-Encoding": "identity"}
        self._socket = socketio.AsyncClient(reconnection=False)
        self._socket.on("events", self._read)
        await self._socket.connect(self.url, auth=auth, transports=["websocket"], socketio_path="/ws/socket.io")
        await self._socket.call("user-join", {"auth": auth})
        await self.fetch("GET", "/api/models")

    async def disconnect(self):
        await self._socket.disconnect()
        await asyncio.sleep(0)

    def _read(self, event):
        if turn := self._turns.get(event.get("message_id")):
            if event["data"].get("type") == "chat:active" and not event["data"]["data"]["active"]:
                turn.ended.set()
            elif (event["data"].get("data") or {}).get("type") == "response.output_text.delta":
                turn.saw_text()

    async def create_chat(self, history=()):
        """Each message of `history` has a role and a content."""
        messages, last = {}, None
        for message in history:
            own = str(uuid4())
            messages[own] = message | {"id": own, "parentId": last, "childrenIds": [], "done": True}
            if last:
                messages[last]["childrenIds"].append(own)
            last = own
        body = {"title": "Timed", "models": [self.model], "history": {"messages": messages, "currentId": last}}
        chat = (await self.call("POST", "/api/v1/chats/new", {"chat": body}))["id"]
        self._last_message[chat] = last
        return chat

    async def list_chats(self):
        return await self.fetch("GET", "/api/v1/chats/?page=1")

    async def read_chat(self, chat):
        return await self.fetch("GET", f"/api/v1/chats/{chat}")

    async def last_reply(self, chat):
        stored = json.loads(await self.read_chat(chat))["chat"]["history"]["messages"][self._last_message[chat]]
        return stored.get("content") or "".join(part["text"] for item in stored["output"] for part in item["content"])

    async def turn(self, text, chat=None):
        reply, parent = str(uuid4()), self._last_message.get(chat)
        turn = self._turns[reply] = Turn(chat)
        message = {"id": str(uuid4()), "role": "user", "content": text, "timestamp": int(time.time())}
        request = {
            "model": self.model,
            "params": self.model_options,
            "stream": True,
            "id": reply,
            "parent_id": parent,
            "session_id": self._socket.get_sid(),
            "features": {"memory": self._uses_memory},
            "background_tasks": {},
            "user_message": message | {"parentId": parent, "childrenIds": [reply], "models": [self.model]},
        }
        turn.chat = (await self.call("POST", "/api/chat/completions", request | ({"chat_id": chat} if chat else {})))[
            "chat_id"
        ]
        await turn.ended.wait()
        self._last_message[turn.chat] = reply
        return self._turns.pop(reply)

    async def add_memory(self, text):
        """Its memory feature is on only while there are memories, since it costs time even with none."""
        self._uses_memory = True
        await self.fetch("POST", "/api/v1/memories/add", {"content": text})

    async def search_memories(self, query):
        return (await self.call("POST", "/api/v1/memories/query", {"content": query, "k": 5}))["documents"][0]

    async def count_memories(self):
        return len(await self.call("GET", "/api/v1/memories/"))

    async def forget_memories(self):
        self._uses_memory = False
        await self.fetch("DELETE", "/api/v1/memories/delete/user")
