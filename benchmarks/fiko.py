"""Fiko, driven through its public API, with its private mongod."""

import asyncio
import json
import sys
from pathlib import Path
from types import MappingProxyType
from uuid import uuid4

from benchmarks.server import Server, Turn
from benchmarks.stand_in import CHAT_MODEL, EMBED_MODEL
from local.provision.folders import cache_dir


class Fiko(Server):
    name, health, accounts = "Fiko", "/api/health", False
    # As wide as the peer's prompt, which it never trims.
    model_options = MappingProxyType({"contextSize": 131072})

    def __init__(self, folder, http, ollama_url, **settings):
        super().__init__(folder, http, ollama_url, **settings)
        self._turns = {}

    def launch(self):
        return [Path(sys.executable).with_name("fiko"), "up"], {
            "HTTP_ADDR": f"127.0.0.1:{self.port}",
            "FIKO_DATA_DIR": self.folder / "data",
            "FIKO_CACHE_DIR": cache_dir(),
            "OLLAMA_URL": self.ollama_url,
            "OLLAMA_MODEL": CHAT_MODEL,
            "OLLAMA_EMBED_MODEL": EMBED_MODEL,
            "OLLAMA_MAX_CONCURRENT": 20,
            "FIKO_USERS_ENABLED": self.accounts,
            "FIKO_RATE_LIMIT": 10**9,
            # As the peer's background tasks are.
            "MEMORY_AUTO_LEARN": False,
        }

    async def connect(self):
        if self.accounts:
            session = await self.call("POST", "/api/auth/register", {"username": "timer", "password": uuid4().hex})
            self.headers = {"Authorization": f"Bearer {session['token']}"}
        await self.call("PUT", "/api/settings", dict(self.model_options))
        self._socket = await self.http.ws_connect(f"{self.url}/ws", headers=self.headers)
        self._reader = asyncio.create_task(self._read())

    async def disconnect(self):
        await self._socket.close()
        await self._reader

    async def _read(self):
        async for message in self._socket:
            frame = json.loads(message.data)
            turn = self._turns[frame["replyTo"]]
            turn.chat = frame["conversationId"]
            if frame["type"] == "assistant.text.delta":
                turn.saw_text()
            elif frame["type"] == "conversation.state":
                turn.ended.set()

    async def create_chat(self):
        return (await self.call("POST", "/api/conversations", {"title": "Timed"}))["conversation"]["id"]

    async def list_chats(self):
        return await self.fetch("GET", "/api/conversations?limit=60")

    async def read_chat(self, chat):
        return await self.fetch("GET", f"/api/conversations/{chat}/messages?limit=200")

    async def last_reply(self, chat):
        return json.loads(await self.read_chat(chat))["items"][-1]["content"]

    async def turn(self, text, chat=None):
        turn, frame_id = Turn(chat), str(len(self._turns))
        self._turns[frame_id] = turn
        frame = {"type": "text.message", "id": frame_id, "conversationId": chat or "new", "payload": {"text": text}}
        await self._socket.send_json(frame)
        await turn.ended.wait()
        return turn

    async def add_memory(self, text):
        await self.fetch("POST", "/api/memories", {"content": text})

    async def search_memories(self, query):
        return (await self.call("POST", "/api/memories/search", {"query": query, "limit": 5}))["items"]

    async def count_memories(self):
        return (await self.call("GET", "/api/memories?limit=1"))["total"]

    async def forget_memories(self):
        await self.fetch("DELETE", "/api/memories?confirm=true")

    async def ingest(self, documents):
        """Adds each title and content, and gives the documents, in that order, once all are ready."""
        bodies = ({"title": title, "content": content} for title, content in documents)
        added = [(await self.call("POST", "/api/knowledge", body))["document"] for body in bodies]
        for document in added:
            while document["status"] != "ready":
                assert document["status"] != "failed", document["error"]
                await asyncio.sleep(0.1)
                document |= (await self.call("GET", f"/api/knowledge/{document['id']}"))["document"]
        await self.require_vectors("knowledge")
        return added

    async def add_skills(self, descriptions):
        """Gives their ids. Their names say nothing, so only the descriptions are matched."""
        ids, same = [], {"status": "active", "executorType": "llm", "executorConfig": {"prompt": "Be brief."}}
        for number, description in enumerate(descriptions):
            skill = same | {"name": f"s{number:05}", "description": description}
            ids.append((await self.call("POST", "/api/skills", skill))["skill"]["id"])
        await self.require_vectors("skills")
        return ids

    async def require_vectors(self, kind):
        """Or a search by keywords alone would pass for a hybrid one."""
        counts = await self.call("POST", f"/api/{kind}/reindex")
        assert not counts["queued"] and not counts.get("failed"), counts

    async def search(self, kind, query):
        """The best five of `knowledge` or `skills`."""
        return (await self.call("POST", f"/api/{kind}/search", {"query": query, "limit": 5}))["items"]

    async def until_ready(self, *models):
        """Each is `chatModel` or `embedModel`."""
        for model in models:
            while (setup := (await self.call("GET", self.health))[model])["state"] != "ready":
                assert setup["state"] != "failed", setup
                await asyncio.sleep(0.1)


class FikoWithAccounts(Fiko):
    name, accounts = "With accounts", True
