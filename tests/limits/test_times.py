"""Limits of time, waited out in earnest and all at once. A case takes seconds, and says whether it got through."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from chalice import Chalice

from chalicelib.adapters import http, sockets
from chalicelib.adapters.address_guard import Reach
from local.emulator.gateway import Gateway
from local.hands.network import Network
from tests.limits.page import limit
from tests.support.client import Client
from tests.support.scripted_ollama import Hold
from tests.support.server import eventually
from tests.support.web_server import reply

pytestmark = pytest.mark.slow
# Wide enough for a busy machine.
MARGIN = 5


def late(site, seconds):
    site.routes[f"/{seconds}"] = lambda _request: site.stopped.wait(seconds) or reply("Late.")
    return f"{site.url}/{seconds}"


def request(seconds, **_):
    async def get():
        transport = httpx.ASGITransport(Gateway(app, "http://127.0.0.1"))
        async with httpx.AsyncClient(transport=transport) as client:
            return await client.get("http://127.0.0.1/late")

    app = Chalice("late", configure_logs=False)
    app.route("/late")(lambda: time.sleep(seconds) or {})
    return {200: True, 504: False}[asyncio.run(get()).status_code]


def waiting(seconds, fiko, ollama, **_):
    with Client.as_somebody(fiko) as me:
        chat, hold = me.conversation(), Hold()
        threading.Timer(seconds, hold.set).start()
        status = me.ask(chat, ollama.script("Late", hold)).status_code
        eventually(lambda: ("assistant", "Late", "complete") in me.history(chat))
    return {200: True, 202: False}[status]


def delivery(seconds, fiko, site, **_):
    with Client.as_somebody(fiko) as me:
        hook = me.ok("POST", "/api/webhooks", {"url": late(site, seconds), "events": ["lead.merged"]})["webhook"]["id"]
        me.ok("POST", f"/api/webhooks/{hook}/test")
    ended = eventually(lambda: fiko.db.deliveries.find_one({"webhookId": hook, "status": {"$ne": "pending"}}), 60)
    return {"delivered": True, "failed": False}[ended["status"]]


def browsing(seconds, site, **_):
    try:
        return bool(Network(Reach(private=True))._fetch({"method": "GET", "url": late(site, seconds), "headers": {}}))
    except http.Silent:
        return False


CASES = {
    "A request's time": request,
    "Waiting with `?wait=true`": waiting,
    "An endpoint's time to answer": delivery,
    "A response's time": browsing,
}


def test_what_ends_in_time_gets_through_and_what_is_late_does_not(make_fiko, site, ollama, monkeypatch):
    # A gateway makes itself its process's own, which would outlast this test.
    monkeypatch.setattr(sockets, "host", lambda *_: None)
    fiko = make_fiko(OLLAMA_MAX_CONCURRENT=2, TOOL_HTTP_ALLOW_HOSTS=site.address).start()
    with ThreadPoolExecutor(2 * len(CASES)) as threads:
        running = {
            what: [
                threads.submit(case, limit(what) + more, fiko=fiko, site=site, ollama=ollama)
                for more in (-MARGIN, MARGIN)
            ]
            for what, case in CASES.items()
        }
    assert {what: [each.result() for each in both] for what, both in running.items()} == {
        what: [True, False] for what in CASES
    }
