import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from standardwebhooks import WebhookVerificationError

from chalicelib.system.notifications.deliveries import attempt
from chalicelib.system.notifications.schemas import MAX_PENDING, MAX_WEBHOOKS
from tests.support.agents import Agent
from tests.support.channels import Channel
from tests.support.client import Client, faults, refusal
from tests.support.scripted_ollama import DONE
from tests.support.server import eventually
from tests.support.web_server import WebServer, reply
from tests.support.webhooks import Hook
from tests.support.workflows import chain, run, save, start

PRIVATE = "nobody-elses-business"
NOW = datetime.now(UTC)
LONG_AGO = NOW - timedelta(days=6)


@pytest.fixture
def hook(me, site):
    return Hook(me, site)


def test_a_run_is_announced_signed_and_without_text(me, hook, person, site, fiko):
    other_team, other_kind = Hook(person(), site), Hook(me, site, ["lead.created"])
    workflow = save(me, chain(), name=PRIVATE)
    ended = run(me, workflow, PRIVATE)
    [payload] = hook.heard(1)
    data = {"teamId": me.team, "runId": ended["id"], "workflowId": workflow, "status": "succeeded", "trigger": "person"}
    assert payload == {"type": "run.finished", "timestamp": payload["timestamp"], "data": data}
    logged = hook.settled()
    assert (logged["status"], logged["attempts"], logged["responseStatus"]) == ("delivered", 1, 200)
    assert (logged["id"], logged["payload"]) == (hook.requests[0].headers["webhook-id"], payload)
    assert other_team.log() == other_kind.log() == []
    with pytest.raises(WebhookVerificationError):
        hook.verified(hook.requests[0], other_kind.secret)
    shown = me.get("/api/webhooks").text + fiko.audit_log.read_text() + fiko.output
    assert hook.secret[6:] not in shown + str(fiko.db.webhooks.find_one({"_id": hook.id}))


def test_each_way_that_a_run_ends_is_announced_once(me, hook, fiko, site):
    failed = run(me, chain(("tool", {"name": me.http_tool(site.on("/no", PRIVATE, 400))["name"]})))
    waiting = save(me, chain(("tool", {"name": me.http_tool(site.hang("/slow"))["name"]})))
    cancelled = start(me, waiting)
    me.ok("POST", f"/api/workflows/runs/{cancelled}/cancel")
    deleted = start(me, waiting)
    me.ok("DELETE", f"/api/workflows/{waiting}")
    unrunnable = save(me, {"nodes": [], "edges": []}, schedule={"cron": "0 0 1 1 *"})
    due = {"$set": {"schedule.nextRunAt": LONG_AGO}}
    for _ in range(2):
        fiko.db.workflows.update_one({"_id": unrunnable}, due)
        fiko.python("import app\nfrom chalicelib.workflows.runs import service\nservice.fire_schedules()")
    told = [payload["data"] for payload in hook.heard(4)]
    assert len(hook.log()) == 4 and PRIVATE not in str(told)
    assert {each["runId"]: each["status"] for each in told if each["trigger"] == "person"} == {
        failed["id"]: "failed",
        cancelled: "cancelled",
        deleted: "cancelled",
    }
    assert [(each["workflowId"], each["status"]) for each in told if each["trigger"] == "schedule"] == [
        (unrunnable, "failed")
    ]


def test_a_heartbeat_is_announced_only_when_it_speaks(me, site, fiko, ollama, monkeypatch):
    hook, agent = Hook(me, site, ["heartbeat.spoke"]), Agent(me)
    me.ok("PUT", f"{agent.path}/heartbeat", {"enabled": True, "intervalMinutes": 60, "tasks": "Look around."})
    me.ask(agent.thread, "An ordinary turn.")
    for answer in ("NO_REPLY", PRIVATE):
        monkeypatch.setattr(ollama, "steps_for", lambda _call, answer=answer: [answer, DONE])
        agent.tick(fiko)
    [payload] = hook.heard(1)
    said = me.ok("GET", f"/api/conversations/{agent.thread}/messages")["items"][-1]
    assert (said["content"], len(hook.log())) == (PRIVATE, 1)
    where = {"teamId": me.team, "agentId": agent.id, "conversationId": agent.thread}
    assert payload["data"] == where | {"messageId": said["id"], "status": "complete"}


def test_events_that_could_not_be_queued_fail_no_work_and_are_told_by_the_sweep_once(me, site, fiko):
    kinds = ["heartbeat.spoke", "lead.created", "lead.merged", "lead.merge_undone", "run.finished"]
    hook, channel, agent = Hook(me, site, kinds), Channel(me), Agent(me)
    me.ok("PUT", f"{agent.path}/heartbeat", {"enabled": True, "intervalMinutes": 60, "tasks": "Look around."})

    def merged(name):
        channel.say(stranger := channel.token(), "hi")
        channel.opened(channel.token(externalId=name), stranger)
        return me.ok("GET", "/api/leads/merges")["items"][0]["id"]

    earlier = merged("one")
    hook.heard(3)
    # MongoDB refuses each delivery, which leaves what a crash just before it would.
    fiko.db.command("collMod", "deliveries", validator={"teamId": {"$ne": me.team}})
    try:
        assert run(me, chain())["status"] == "succeeded"
        me.ok("POST", f"/api/leads/merges/{earlier}/undo")
        merged("two")
        agent.tick(fiko)
        eventually(lambda: me.state(agent.thread) == "idle" and "Queueing run.finished" in fiko.output)
        untold = {"teamId": me.team, "untold": {"$exists": True}}
        names = ("runs", "leads", "lead_merges", "conversations")
        left = [(fiko.db[name], record) for name in names for record in fiko.db[name].find(untold)]
    finally:
        fiko.db.command("collMod", "deliveries", validator={})
    for table, record in left:
        table.update_one({"_id": record["_id"]}, {"$set": {"untold.at": LONG_AGO}})
    # The twin stands for a second crash, between the telling and the note of it.
    twin = next(record for table, record in left if table.name == "runs")
    fiko.db.runs.insert_one(twin | {"_id": "twin", "untold": twin["untold"] | {"at": LONG_AGO}})
    assert fiko.python("import app\nfrom functions.sweep import outbox\noutbox.sweep()").returncode == 0
    assert sorted(payload["type"] for payload in hook.heard(9)[3:]) == sorted([*kinds, "lead.created"])
    assert (len(hook.log()), [name for name in names if fiko.db[name].find_one(untold)]) == (9, [])


def test_the_sweep_retries_under_the_same_id(me, hook, fiko):
    hook.answers(500)
    run(me, chain())
    first = hook.settled()
    assert (first["status"], first["responseStatus"]) == ("pending", 500) and first["nextAttemptAt"]
    assert eventually(lambda: hook["failingSince"])
    hook.answers(204)
    fiko.db.deliveries.update_one({"_id": first["id"]}, {"$set": {"dueAt": LONG_AGO}})
    assert hook.settled(attempts=2)["status"] == "delivered"
    eventually(lambda: hook["failingSince"] is None)
    one, other = hook.heard(2)
    assert one == other and {request.headers["webhook-id"] for request in hook.requests} == {first["id"]}


def test_jobs_that_come_together_send_each_delivery_once(me, hook, fiko):
    hook.site.routes[hook.target] = lambda _request: time.sleep(0.02) or reply()
    code = f"""import app
from chalicelib.system.notifications import outbox
from chalicelib.workflows.runs.store import RUNS
from chalicelib.system.notifications.deliveries.worker import DELIVERING
for number in range(30):
    outbox.tell(RUNS, {{"_id": number, "teamId": {me.team!r}}} | outbox.event("run.finished", {{"runId": number}}))
    DELIVERING.send({{"webhookId": {hook.id!r}}})"""
    assert fiko.python(code).returncode == 0
    eventually(lambda: len(hook.log(status="delivered")) == 30 and not fiko.db.jobs.find_one({"queue": "webhooks"}))
    assert sorted(payload["data"]["runId"] for payload in hook.heard(30)) == list(range(30))


def test_a_silent_endpoint_takes_one_worker_and_holds_up_no_other(me, hook, site):
    silent, workflow = Hook(me, site), save(me, chain())
    site.hang(silent.target)
    for _ in range(20):
        run(me, workflow)
    assert (len(hook.heard(20)), len(silent.requests), len(silent.log(status="pending"))) == (20, 1, 20)
    me.ok("DELETE", silent.path)


def test_an_overloaded_endpoint_rests_until_it_is_sent_to_by_hand(me, hook):
    hook.answers(429, **{"Retry-After": "600"})
    run(me, chain())
    eventually(lambda: hook["failingSince"])
    run(me, chain())
    eventually(lambda: len(hook.log()) == 2)
    waiting = hook.log()[0]
    assert waiting["attempts"] == 0 and datetime.fromisoformat(waiting["nextAttemptAt"]) > NOW + timedelta(minutes=9)
    hook.answers(200)
    me.ok("POST", f"{hook.path}/deliveries/{waiting['id']}/resend")
    assert hook.settled(waiting["id"])["status"] == "delivered"


def test_410_disables_and_what_failed_can_be_sent_again(me, hook):
    hook.answers(410)
    run(me, chain())
    gone = hook.settled()
    eventually(lambda: hook["disabledReason"] == "gone")
    again = f"{hook.path}/deliveries/{gone['id']}/resend"
    assert gone["status"] == "failed" and refusal(me.post(again)) == (409, "conflict")
    run(me, chain())
    assert len(hook.log()) == 1
    hook.answers(200)
    assert me.ok("PUT", hook.path, {"enabled": True})["webhook"]["disabledReason"] is None
    me.ok("POST", again)
    assert hook.settled(gone["id"], attempts=2)["status"] == "delivered"


def test_disabling_fails_what_waits_and_deleting_removes_the_log(me, hook, fiko):
    hook.answers(503)
    run(me, chain())
    hook.settled()
    changed = me.ok("PUT", hook.path, {"enabled": False, "description": "Paused"})["webhook"]
    assert (changed["disabledReason"], changed["description"], changed["events"]) == (
        "manual",
        "Paused",
        ["run.finished"],
    )
    assert [each["status"] for each in hook.log()] == ["failed"]
    me.ok("DELETE", hook.path)
    assert me.get(hook.path).status_code == 404 and not fiko.db.deliveries.find_one({"webhookId": hook.id})


def test_no_redirect_is_followed_and_no_unlisted_private_address_reached(me, hook, site):
    site.redirect(hook.target, "/elsewhere", 307)
    moved = hook.test()
    assert (moved["status"], moved["responseStatus"]) == ("failed", 307) and "Redirects" in moved["error"]
    assert "/elsewhere" not in [request.target for request in site.requests]
    with WebServer() as unlisted:
        me.ok("PUT", hook.path, {"url": unlisted.url})
        assert "TOOL_HTTP_ALLOW_HOSTS" in hook.test()["error"] and not unlisted.requests


def test_an_old_secret_signs_only_through_its_grace(me, hook, fiko):
    def signs(secret):
        try:
            return hook.verified(hook.requests[-1], secret)["type"] == "webhook.test"
        except WebhookVerificationError:
            return False

    second = me.ok("POST", f"{hook.path}/rotate")["secret"]
    hook.test()
    assert signs(hook.secret) and signs(second)
    fiko.db.webhooks.update_one({"_id": hook.id}, {"$set": {"oldSecret.until": LONG_AGO}})
    hook.test()
    assert not signs(hook.secret) and signs(second)
    third = me.ok("POST", f"{hook.path}/rotate", {"graceSeconds": 0})["secret"]
    hook.test()
    assert not signs(second) and signs(third)


def test_bad_definitions_and_members_are_refused(me, hook, person, site):
    good = {"url": site.url, "events": ["run.finished"]}
    for url in (f"ftp://{site.address}", "hooks", f"http://ada:secret@{site.address}", site.url + "/x" * 1000):
        assert faults(me.post("/api/webhooks", json=good | {"url": url})) == ["url"]
    assert faults(me.post("/api/webhooks", json=good | {"events": ["run.started"]})) == ["events[0]"]
    assert faults(me.put(hook.path, json={"events": []})) == ["events"]
    member = me.invite(person())
    assert {member.get("/api/webhooks").status_code, member.post("/api/webhooks", json=good).status_code} == {403}


def test_the_limits_hold(me, hook, fiko, site):
    waiting = {"teamId": me.team, "webhookId": hook.id, "status": "pending", "dueAt": NOW + timedelta(days=1)}
    fiko.db.deliveries.insert_many(dict(waiting) for _ in range(MAX_PENDING))
    assert run(me, chain())["status"] == "succeeded"
    eventually(lambda: hook["dropped"] == 1)
    assert refusal(me.post(f"{hook.path}/test")) == (409, "conflict")
    with ThreadPoolExecutor(6) as pool:
        body = {"url": site.url, "events": ["lead.created"]}
        made = list(pool.map(lambda _: me.post("/api/webhooks", json=body).status_code, range(MAX_WEBHOOKS + 2)))
    assert sorted(made) == [201] * (MAX_WEBHOOKS - 1) + [409] * 3


def test_retries_end_after_eight_attempts_and_a_hopeless_endpoint_is_disabled():
    failure = attempt.Outcome(500, "no")
    fates = [attempt.for_delivery({"type": "run.finished", "step": step}, failure, NOW) for step in range(1, 9)]
    assert [fate["status"] for fate in fates] == ["pending"] * 7 + ["failed"]
    assert 31 < sum((fate["dueAt"] - NOW).total_seconds() for fate in fates[:-1]) / 3600 < 35
    reasons = [
        attempt.for_webhook({"failingSince": since, "failures": failures}, failure, NOW).get("disabledReason")
        for since, failures in [(LONG_AGO, 1), (NOW, 500), (LONG_AGO, 19)]
    ]
    assert reasons == [None, None, "failing"]


def test_a_forgotten_key_disables_webhooks_until_they_have_new_secrets(make_fiko, site):
    fiko = make_fiko(TOOL_HTTP_ALLOW_HOSTS=site.address).start()
    with Client(fiko) as me:
        hook = Hook(me, site)
        me.ok("POST", f"{hook.path}/rotate")
    fiko.stop()
    (fiko.folder / "data" / "secret.key").unlink()
    assert fiko.run("admin", "forget-key", "--yes").returncode == 0
    with Client(fiko.start()) as hook.client:
        assert hook["disabledReason"] == "key_lost"
        assert refusal(hook.client.put(hook.path, json={"enabled": True})) == (409, "conflict")
        hook.secret = hook.client.ok("POST", f"{hook.path}/rotate")["secret"]
        hook.client.ok("PUT", hook.path, {"enabled": True})
        assert hook.test()["status"] == "delivered" and hook.heard(1)
