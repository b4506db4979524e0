"""The clients, and their ledger of what Fiko has told them."""

import asyncio
import itertools
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import aiohttp

from benchmarks.scenarios import sentence

# A client that has heard nothing for this long has been left hanging. The longest outage and a sweep take less.
_PATIENCE = 70
_TURNS_A_CHAT = 5


class Refusal(NamedTuple):
    fault: str
    # "request" or "turn", and then its status or error code.
    kind: str
    answer: int | str
    # For a turn, its longest silence, apart from its time in the queue.
    seconds: float


@dataclass
class Ledger:
    # The fault at work, or the last one until everything has recovered from it.
    fault: str = "none"
    # By collection: the id of each acknowledged write, and the text that it must hold.
    written: dict = field(default_factory=lambda: {name: {} for name in ("messages", "documents", "runs", "memories")})
    refusals: list = field(default_factory=list)
    hangs: list = field(default_factory=list)
    garbled: list = field(default_factory=list)
    # When the latest success of each client began.
    served: dict = field(default_factory=dict)
    # A message that was stored just before the database went away waits for its return, and its client hears nothing.
    longest_queued: float = 0
    streaming: set = field(default_factory=set)


class Crowd:
    def __init__(self, rig, sockets, streams):
        self.ledger, self.open, self._rig = Ledger(), set(), rig
        self.sockets, self.streams, self.most_streaming = sockets, streams, 0
        self._room, self._marks, self._is_leaving = asyncio.Semaphore(streams), itertools.count(), False
        self._cut_short, self._awaited = set(), {}
        self._http = aiohttp.ClientSession(
            rig.fiko.url, connector=aiohttp.TCPConnector(limit=0), timeout=aiohttp.ClientTimeout(total=_PATIENCE)
        )
        self._writers = {"documents": self._document, "runs": self._run, "memories": self._memory}
        self._tasks = [asyncio.create_task(self._person(f"person{number}")) for number in range(sockets)]
        self._tasks += [asyncio.create_task(self._writer(name)) for name in self._writers]

    def has_recovered(self, since):
        """All sockets are open, no turn is left from before, and each kind of work has been done since then."""
        for task in self._tasks:
            if task.done():
                task.result()
        if any(began < since for began in self._awaited.values()):
            return False
        kinds = ("turns", *self._writers)
        return len(self.open) == self.sockets and all(self.ledger.served.get(kind, 0) > since for kind in kinds)

    async def leave(self):
        """Each finishes what it is doing."""
        self._is_leaving = True
        try:
            await asyncio.gather(*self._tasks)
        finally:
            await self._http.close()

    def _mark(self):
        return f"mark{next(self._marks)}"

    async def _person(self, name):
        while not self._is_leaving:
            with suppress(aiohttp.ClientError, ConnectionError, TimeoutError):
                async with self._http.ws_connect("/ws", headers={"X-Fiko-User": name}) as socket:
                    frames = asyncio.Queue()
                    reader = asyncio.create_task(self._read(name, socket, frames))
                    try:
                        await self._chat(socket, frames)
                    finally:
                        reader.cancel()
            await asyncio.sleep(0.5)

    async def _read(self, name, socket, frames):
        """All the time, since that also answers the server's pings."""
        self.open.add(name)
        try:
            async for message in socket:
                if message.type is aiohttp.WSMsgType.TEXT:
                    frames.put_nowait(message.json())
        finally:
            self.open.discard(name)
            frames.put_nowait(None)

    async def _chat(self, socket, frames):
        chat = "new"
        for number in itertools.count(1):
            async with self._room:
                if self._is_leaving or socket.closed:
                    return
                chat = await self._turn(socket, frames, chat if number % _TURNS_A_CHAT else "new")

    async def _turn(self, socket, frames, chat):
        """Gives the conversation to go on in."""
        ledger, mark, began = self.ledger, self._mark(), time.monotonic()
        question, heard, heard_at, silence = f"{sentence()} {mark}", "", began, 0
        await socket.send_json(
            {"type": "text.message", "id": mark, "conversationId": chat, "payload": {"text": question}}
        )
        self._awaited[mark] = began
        try:
            while frame := await asyncio.wait_for(frames.get(), _PATIENCE):
                if frame.get("replyTo") != mark:
                    continue
                kind, payload = frame["type"], frame["payload"]
                if heard_at == began and "messageId" in payload:
                    ledger.longest_queued = max(ledger.longest_queued, time.monotonic() - began)
                else:
                    silence = max(silence, time.monotonic() - heard_at)
                heard_at = time.monotonic()
                if kind == "assistant.thinking":
                    ledger.written["messages"][payload["userMessageId"]] = question
                elif kind == "assistant.text.delta":
                    heard += payload["delta"]
                    ledger.streaming.add(mark)
                    self.most_streaming = max(self.most_streaming, len(ledger.streaming))
                elif kind == "error":
                    self._refused(chat, payload["code"], silence)
                    await asyncio.sleep(0.5)
                    return chat
                elif kind in ("assistant.text.final", "assistant.interrupted"):
                    ledger.written["messages"][payload["messageId"]] = payload["content"]
                    if not heard.strip() == payload["content"].strip() == self._rig.model.reply.strip():
                        ledger.garbled.append(mark)
                    ledger.served["turns"] = max(began, ledger.served.get("turns", 0))
                    self._cut_short.discard(chat)
                    return frame["conversationId"]
        except TimeoutError:
            ledger.hangs.append(f"a turn, at: {ledger.fault}")
        finally:
            ledger.streaming.discard(mark)
            del self._awaited[mark]
        raise ConnectionError

    def _refused(self, chat, code, silence):
        # A turn that an outage cut short holds its conversation until its lease has run out.
        if not (code == "conflict" and chat in self._cut_short):
            self.ledger.refusals.append(Refusal(self.ledger.fault, "turn", code, silence))
        self._cut_short.add(chat)

    async def _writer(self, name):
        while not self._is_leaving:
            began, mark = time.monotonic(), self._mark()
            path, body, key = self._writers[name](mark)
            try:
                async with self._http.post(path, json=body) as response:
                    answer = await response.json()
                if response.ok:
                    self.ledger.written[name][answer[key]["id"]] = mark
                    self.ledger.served[name] = began
                else:
                    refusal = Refusal(self.ledger.fault, "request", response.status, time.monotonic() - began)
                    self.ledger.refusals.append(refusal)
            except TimeoutError:
                self.ledger.hangs.append(f"{path}, at: {self.ledger.fault}")
            except aiohttp.ClientError:
                self.ledger.refusals.append(Refusal(self.ledger.fault, "request", "no connection", 0))
            await asyncio.sleep(1)

    def _document(self, mark):
        return "/api/knowledge", {"title": mark, "content": sentence(40)}, "document"

    def _run(self, mark):
        return f"/api/workflows/{self._rig.workflow}/run", {"input": mark}, "execution"

    def _memory(self, mark):
        return "/api/memories", {"content": mark}, "memory"
