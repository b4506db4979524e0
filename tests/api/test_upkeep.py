"""What keeps background work from staying stuck, or from holding others up. The clocks here are the tests' own."""

import platform
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
import uvicorn
from pymongo.errors import NetworkTimeout, ServerSelectionTimeoutError

from chalicelib.abilities.knowledge import ingest
from chalicelib.adapters import queues, sockets
from chalicelib.core.errors import Unavailable
from chalicelib.identity.connections import service as connections
from chalicelib.system.models import embeddings
from functions import sweep
from local.emulator import asgi, consumers, lambdas, server, stalls
from tests.support.server import eventually


class Clock:
    def __init__(self, monkeypatch, module):
        self.now = 0
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: self.now))


def ago(seconds):
    return datetime.now(UTC) - timedelta(seconds=seconds)


def test_the_socket_check_passes_over_a_stalled_gateway_and_stops_in_time(own_database, monkeypatch):
    clock, asked = Clock(monkeypatch, connections), []

    def gateway(name, seconds):
        def is_open(_socket):
            asked.append(name)
            clock.now += seconds
            return name == "stalled"

        monkeypatch.setitem(sockets._in_this_process, name, SimpleNamespace(is_open=is_open))
        record = {"gateway": name, "proof": None, "checkedAt": ago(100 + seconds)}
        own_database.connections.insert_many(record | {"_id": f"{name} {number}"} for number in range(20))

    gateway("stalled", 5)
    gateway("slow", 1)
    connections.sweep()
    assert asked == ["stalled"] + ["slow"] * 11
    connections.sweep()
    assert (asked[12:], connections.count_open()) == (["slow"] * 9, 20)


@pytest.mark.parametrize(("error", "goes_on"), [(ServerSelectionTimeoutError, False), (NetworkTimeout, True)])
def test_only_a_database_that_is_gone_ends_a_sweep_early(own_database, monkeypatch, error, goes_on):
    def fail():
        raise error

    done = []
    monkeypatch.setattr(sweep.installation, "prepare", lambda: None)
    monkeypatch.setattr(sweep.turns, "sweep", fail)
    monkeypatch.setattr(sweep.connections, "sweep", lambda: done.append(True))
    with pytest.raises(Unavailable, match="not answering"):
        sweep.sweep(lambdas.schedule_event("sweep"), lambdas.Context(60))
    assert bool(done) == goes_on


def test_a_document_whose_job_was_lost_is_queued_again_unless_it_may_be_in_line(own_database):
    own_database.documents.insert_many(
        {"_id": name, "status": status, "work": {"aliveAt": ago(age)}}
        for name, status, age in [("lost", "queued", 11), ("new", "queued", 0), ("ahead", "processing", 0)]
    )
    ingest.sweep()
    assert own_database.jobs.count_documents({}) == 0
    own_database.documents.delete_one({"_id": "ahead"})
    for _ in range(2):
        ingest.sweep()
        assert own_database.jobs.distinct("body") == ['{"documentId":"lost"}']


def test_a_job_that_was_never_stored_outlives_an_outage(own_database, monkeypatch):
    attempts, outage, fail = [], [ServerSelectionTimeoutError()] * 3, queues.fail

    def handler(event, _context):
        attempts.append(event["Records"][0]["attributes"]["ApproximateReceiveCount"])
        return {"batchItemFailures": attempts == ["1"]}

    def fail_once_it_is_over(job):
        if outage:
            raise outage.pop()
        fail(job)

    only = {"turns": consumers.Consumer(handler, 1, ThreadPoolExecutor(1))}
    monkeypatch.setattr(consumers, "consumers_of", lambda _app: only)
    monkeypatch.setattr(queues, "fail", fail_once_it_is_over)
    monkeypatch.setattr(queues, "pause_after", lambda _attempts: 0)
    workers = consumers.Consumers(None, poll_seconds=0.01)
    workers.start()
    try:
        queues.Queue("turns", redeliver=False).send({})
        eventually(lambda: attempts == ["1", "2"])
    finally:
        workers.stop()


@pytest.mark.parametrize(("seconds_a_text", "sizes"), [(0.001, [1, 8, 8]), (0.1, [1, 2, 2]), (3, [1, 1, 1])])
def test_the_slower_the_model_the_smaller_a_batch(own_database, monkeypatch, seconds_a_text, sizes):
    clock, embedding, batches = Clock(monkeypatch, embeddings), embeddings.InBackground({}, "team"), []

    def embed(_installation, texts, _patience):
        clock.now += seconds_a_text * len(texts)
        batches.append(len(texts))

    monkeypatch.setattr(embeddings, "_embed", embed)
    for _ in sizes:
        embedding.embed(["text"] * embedding.room)
    assert batches == sizes


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="Only glibc gives threads heaps of their own.")
def test_threads_share_one_heap():
    code = (
        "import ctypes, threading, local.allocator\n"
        "local.allocator.share_heaps()\n"
        "(thread := threading.Thread(target=bytes, args=(5000,))).start(), thread.join()\n"
        "ctypes.CDLL(None).malloc_stats()"
    )
    told = subprocess.run([sys.executable, "-c", code], env={}, capture_output=True, text=True, check=True)
    assert told.stderr.count("Arena") == 1


def test_a_connection_is_cut_only_once_its_client_has_taken_nothing_for_a_while(monkeypatch):
    clock, watch, cut = Clock(monkeypatch, stalls), stalls.Stalls(), {}

    class Transport:
        def __init__(self, name, unsent):
            self.get_write_buffer_size, self.abort = unsent, lambda: cut.setdefault(name, clock.now)

    transports = [
        Transport("idle", lambda: 0),
        Transport("slow", lambda: 1000 - clock.now // 20),
        Transport("deaf", lambda: 1000 + clock.now),
    ]
    for clock.now in range(100):
        watch.cut_off(transports)
    assert cut == {"deaf": stalls.SECONDS + 1}


def test_the_gateway_lets_go_of_a_client_that_never_takes_its_answer(monkeypatch):
    async def large(_scope, _receive, send):
        await asgi.answer(send, {"statusCode": 200, "body": "x" * 2**24})

    monkeypatch.setattr(stalls, "SECONDS", -1)
    gateway = server._Server(uvicorn.Config(large, lifespan="off", log_config=None, timeout_keep_alive=100))
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.create_connection(listener.getsockname()) as deaf:
        thread = threading.Thread(target=gateway.run, args=([listener],))
        thread.start()
        try:
            deaf.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
            eventually(lambda: gateway.server_state.total_requests and not gateway.server_state.connections)
        finally:
            gateway.should_exit = gateway.force_exit = True
            thread.join()
