"""The faults. Each does its harm for a while, undoes it, and may give what it left stuck.

The database stays away for longer than an error may take, or its return would hide a hang.
"""

import asyncio
import json
import socket
import time
from contextlib import suppress
from datetime import UTC, datetime

import psutil
from websockets.client import ClientProtocol
from websockets.uri import parse_uri

from chalicelib.core.ids import new_id

# The server's pings take 40 s to find out a client that is merely silent.
_DROPPED_WITHIN = 90


async def kill_fiko(rig, seconds):
    rig.fiko.process.kill()
    rig.fiko.process.wait()
    await asyncio.sleep(seconds)
    await rig.fiko.start()


async def kill_mongod(rig, seconds):
    psutil.Process(rig.mongo.child.pid).kill()
    await asyncio.sleep(seconds * 3)
    await asyncio.to_thread(rig.mongo.child.start)
    await asyncio.to_thread(rig.mongo.wait)


async def freeze_mongod(rig, seconds):
    """As when its machine drops off the network: nothing is refused, and nothing is answered."""
    mongod = psutil.Process(rig.mongo.child.pid)
    mongod.suspend()
    try:
        await asyncio.sleep(seconds * 7)
    finally:
        mongod.resume()


async def kill_model(rig, seconds):
    rig.model.kill()
    await asyncio.sleep(seconds)
    await rig.model.start()


async def deliver_twice(rig, seconds):
    """A second job for all work that is waiting or under way."""
    end, sent = time.monotonic() + seconds, set()
    while time.monotonic() < end:
        if fresh := set(await asyncio.to_thread(list, _jobs(rig.db))) - sent:
            sent |= fresh
            now = {"attempts": 0, "dueAt": datetime.now(UTC)}
            twins = [{"_id": new_id("job"), "queue": queue, "body": body} | now for queue, body in fresh]
            await asyncio.to_thread(rig.db.jobs.insert_many, twins)
        await asyncio.sleep(0.02)
    assert {queue for queue, _ in sent} >= {"turns", "runs", "ingest", "webhooks"}


def _jobs(db):
    for chat in db.conversations.find({"turn.aliveAt": {"$exists": True}}):
        ids = {"teamId": chat["teamId"], "userId": chat["userId"], "conversationId": chat["_id"]}
        yield "turns", json.dumps(ids | {"turnId": chat["turn"]["id"]})
    for run in db.runs.find({}, {"_id": 1}, sort=[("_id", -1)], limit=10):
        yield "runs", json.dumps({"runId": run["_id"]})
    for document in db.documents.find({}, {"_id": 1}, sort=[("_id", -1)], limit=10):
        yield "ingest", json.dumps({"documentId": document["_id"]})
    for delivery in db.deliveries.find(sort=[("_id", -1)], limit=10):
        yield "webhooks", json.dumps({"webhookId": delivery["webhookId"], "requestId": delivery["_id"]})


async def never_read(rig, _seconds):
    """A client starts turns and asks for much, and takes none of it. Fiko must let go of its connection."""
    with socket.socket() as deaf:
        deaf.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        deaf.settimeout(5)
        deaf.connect(("127.0.0.1", rig.fiko.port))
        await asyncio.to_thread(_flood, deaf, rig.fiko.url)
        end, fiko = time.monotonic() + _DROPPED_WITHIN, psutil.Process(rig.fiko.process.pid)
        while any(each.raddr == deaf.getsockname() for each in await asyncio.to_thread(fiko.net_connections)):
            if time.monotonic() > end:
                return ["the connection of a client that never reads"]
            await asyncio.sleep(0.5)
    return []


def _flood(deaf, url):
    client = ClientProtocol(parse_uri(f"ws{url[4:]}/ws"))
    client.send_request(client.connect())
    deaf.sendall(b"".join(client.data_to_send()))
    client.receive_data(deaf.recv(4096))
    turn = {"type": "text.message", "conversationId": "new", "payload": {"text": "unheard"}}
    # Each pong repeats these two.
    ping = {"type": "ping", "id": "\x01" * 128, "conversationId": "\x01" * 128}
    with suppress(OSError):
        for frame in [turn] * 3 + [ping] * 10_000:
            client.send_text(json.dumps(frame).encode())
            deaf.sendall(b"".join(client.data_to_send()))


# Fiko goes first, so that the process whose memory is watched has been through all the others.
FAULTS = {
    "Fiko killed": kill_fiko,
    "mongod killed": kill_mongod,
    "mongod frozen": freeze_mongod,
    "Model killed": kill_model,
    "Jobs delivered twice": deliver_twice,
    "A client never reads": never_read,
}
