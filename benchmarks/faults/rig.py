"""What is put under strain: Fiko, its mongod and its model, each a process of this one's, and a site for it to call."""

import asyncio
from collections import Counter, defaultdict
from contextlib import AsyncExitStack, asynccontextmanager

import pymongo
from aiohttp import web

from benchmarks.fiko import Fiko
from benchmarks.server import workplace
from benchmarks.slow_model import SlowModel
from local.provision.mongod import PrivateMongo
from local.provision.ports import free_port
from tests.support.workflows import chain, text


class Site:
    """Takes a workflow's tool calls and the webhook's deliveries."""

    def __init__(self):
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.calls = Counter()
        # By run. A delivery may come again, but only under the same id.
        self.event_ids = defaultdict(set)

    async def answer(self, request):
        if request.path == "/hook":
            self.event_ids[(await request.json())["data"]["runId"]].add(request.headers["webhook-id"])
        else:
            self.calls[request.query["call"]] += 1
            await asyncio.sleep(0.1)
        return web.json_response({})


class Rig:
    def __init__(self, folder, http, streams, reply_seconds):
        self.site, self.mongo = Site(), PrivateMongo(folder / "mongo")
        # Beside the streams, workflows and documents need the model too.
        self.slots = streams + 10
        self.model = SlowModel(folder, slots=self.slots, tokens=int(reply_seconds * 40), per_token=0.025)
        self.fiko = Fiko(
            folder / "fiko",
            http,
            self.model.url,
            MONGO_DB="fiko",
            OLLAMA_MAX_CONCURRENT=self.slots,
            WORKFLOW_MAX_CONCURRENT=50,
            MEMORY_MAX_PER_USER=10_000,
            TOOL_HTTP_ALLOW_HOSTS=self.site.address,
        )

    async def start(self, stack):
        runner = web.ServerRunner(web.Server(self.site.answer, access_log=None), shutdown_timeout=1)
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        await web.TCPSite(runner, "127.0.0.1", self.site.port).start()
        for end in (self.mongo.stop, self.model.kill, self.fiko.stop):
            stack.callback(end)
        self.mongo.launch(lambda *_: None)
        await asyncio.gather(asyncio.to_thread(self.mongo.wait), self.model.start())
        self.db = stack.enter_context(pymongo.MongoClient(self.mongo.uri, tz_aware=True)).fiko
        self.fiko.settings["MONGO_URI"] = self.mongo.uri
        await self.fiko.start()
        await self.fiko.until_ready("chatModel", "embedModel")
        await self._furnish()

    async def _furnish(self):
        site, call = f"http://{self.site.address}", self.fiko.call
        await call("POST", "/api/webhooks", {"url": f"{site}/hook", "events": ["run.finished"]})
        tool = {"name": "site.call", "kind": "http", "config": {"url": site + "/?call={{call}}"}}
        await call("POST", "/api/tools", tool)
        graph = chain(
            text("before"),
            ("tool", {"name": "site.call", "input": '{"call": "{{input}}"}'}),
            ("llm", {"prompt": "Say something."}),
        )
        self.workflow = (await call("POST", "/api/workflows", {"name": "Soak"} | graph))["workflow"]["id"]


@asynccontextmanager
async def running(streams, reply_seconds):
    async with workplace() as (folder, http), AsyncExitStack() as stack:
        rig = Rig(folder, http, streams, reply_seconds)
        await rig.start(stack)
        yield rig
