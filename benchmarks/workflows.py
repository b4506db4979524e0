"""`python -m benchmarks.workflows`: a step of a 50-node chain, in Fiko and in LangGraph, on one mongod.

Fiko is timed from outside, by a request that waits for the run. LangGraph is timed inside its own process.
"""

import asyncio
import json
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from itertools import pairwise
from pathlib import Path

import aiohttp
from aiohttp import web
from pymongo import MongoClient

from benchmarks.fiko import Fiko
from benchmarks.scenarios import median_ms
from local.provision.folders import cache_dir
from local.provision.mongod import PrivateMongo
from local.provision.ports import free_port

PEER = ["langgraph==1.3.6", "langgraph-checkpoint-mongodb==0.5.1"]
STEPS, RUNS, ROUNDS = 50, 20, 3


def peer_python():
    folder, uv = cache_dir() / "peers" / "langgraph", Path(sys.executable).with_name("uv")
    subprocess.run([uv, "venv", "-q", "--allow-existing", "--python", sys.executable, folder], check=True)
    subprocess.run([uv, "pip", "install", "-q", "--python", folder, *PEER], check=True, cwd=folder)
    return folder / "bin" / "python"


async def peer_ms(python, uri, journal, url):
    job = json.dumps({"steps": STEPS, "runs": RUNS, "journal": journal, "url": url})
    script = Path(__file__).with_name("langgraph_chain.py")
    env = {"MONGO_URI": uri, "LANGSMITH_TRACING": "false"}
    process = await asyncio.create_subprocess_exec(python, "-P", script, job, env=env, stdout=subprocess.PIPE)
    return float((await process.communicate())[0]) * 1000


async def fiko_ms(fiko, node):
    nodes = [{"type": "input"}, *[node] * (STEPS - 2), {"type": "output"}]
    graph = {
        "name": "Chain",
        "nodes": [each | {"id": f"n{number}"} for number, each in enumerate(nodes)],
        "edges": [{"from": f"n{one}", "to": f"n{other}"} for one, other in pairwise(range(STEPS))],
    }
    path = f"/api/workflows/{(await fiko.call('POST', '/api/workflows', graph))['workflow']['id']}/run?wait=true"

    async def run():
        done = (await fiko.call("POST", path, {"input": "hello"}))["execution"]
        assert (done["status"], len(done["steps"])) == ("succeeded", STEPS)

    await median_ms(run, 3)
    return await median_ms(run, RUNS) / STEPS


def floor_ms(uri, url):
    """The least that a step costs if a crash is never to repeat its call: a journaled claim, the call, its result."""
    spent = []
    with MongoClient(uri, journal=True) as client:
        steps = client.floor.steps
        for _ in range(STEPS * RUNS):
            began = time.perf_counter()
            claim = steps.insert_one({"status": "running"}).inserted_id
            with urllib.request.urlopen(url) as answer:
                steps.update_one({"_id": claim}, {"$set": {"output": answer.read()}})
            spent.append(time.perf_counter() - began)
    return statistics.median(spent) * 1000


class OnSharedMongo(Fiko):
    def __init__(self, folder, http, settings):
        super().__init__(folder, http, f"http://127.0.0.1:{free_port()}")
        self._more = settings

    def launch(self):
        command, settings = super().launch()
        return command, settings | self._more


async def measure(folder, uri, http):
    async def answer(_request):
        return web.json_response({"ok": True})

    python, port = peer_python(), free_port()
    site = await asyncio.get_running_loop().create_server(web.Server(answer), "127.0.0.1", port)
    url, pure = f"http://127.0.0.1:{port}/", {"type": "transform", "config": {"template": "{{prev}}"}}
    cases = {
        "Pure step, acknowledged writes": (False, pure, None),
        "Pure step, journaled writes": (True, pure, None),
        "HTTP tool step, journaled writes": (True, {"type": "tool", "config": {"name": "bench.get"}}, url),
    }
    print("| Work, ms | Fiko | LangGraph 1.3.6 | Fiko is ahead by |\n|---|---|---|---|")
    for number, (name, (journal, node, target)) in enumerate(cases.items()):
        address = uri + ("&journal=true" if journal and not target else "")
        settings = {"MONGO_URI": address, "MONGO_DB": f"case{number}", "TOOL_HTTP_ALLOW_HOSTS": f"127.0.0.1:{port}"}
        fiko = OnSharedMongo(folder / str(number), http, settings)
        try:
            await fiko.start()
            await fiko.call("POST", "/api/tools", {"name": "bench.get", "kind": "http", "config": {"url": url}})
            rounds = [(await fiko_ms(fiko, node), await peer_ms(python, uri, journal, target)) for _ in range(ROUNDS)]
        finally:
            fiko.stop()
        ours, theirs = map(statistics.median, zip(*rounds, strict=True))
        print(f"| {name} | {ours:.2f} | {theirs:.2f} | {theirs / ours:.1f}× |")
    print(
        f"\nTwo journaled writes and the call, with no framework: {await asyncio.to_thread(floor_ms, uri, url):.2f} ms"
    )
    site.close()


async def main():
    with tempfile.TemporaryDirectory() as folder:
        mongo = PrivateMongo(Path(folder) / "mongo")
        try:
            mongo.launch(lambda *_: None)
            mongo.wait()
            async with aiohttp.ClientSession() as http:
                await measure(Path(folder), mongo.uri, http)
        finally:
            mongo.stop()


if __name__ == "__main__":
    asyncio.run(main())
