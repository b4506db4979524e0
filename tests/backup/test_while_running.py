"""A backup that was taken while Fiko worked."""

import io
import os
import shutil
import threading
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

import bson
import pytest

import app  # noqa: F401 (declares the collections)
from chalicelib.core import leases
from chalicelib.system.notifications import outbox
from local.backup import archive, saving
from tests.support.agents import Agent
from tests.support.channels import Channel
from tests.support.client import Client
from tests.support.scripted_ollama import Hold
from tests.support.server import eventually
from tests.support.web_server import reply
from tests.support.webhooks import Hook
from tests.support.workflows import chain, ended, read, run, save, start

pytestmark = pytest.mark.slow

# An event that no sweep finds old enough to tell, until the backup is restored.
UNTOLD = outbox.event("run.finished", {})["untold"] | {"at": datetime(2100, 1, 1, tzinfo=UTC)}


def backed_up(fiko, name):
    done = fiko.run("backup", name)
    assert done.returncode == 0, done.stderr
    return fiko.folder / name


def restored(fiko, path):
    done = fiko.run("restore", path)
    assert done.returncode == 0, done.stderr
    return fiko.start()


def test_work_under_way_ends_and_nothing_outside_is_repeated(make_fiko, ollama, site):
    old, released, hold = make_fiko(TOOL_HTTP_ALLOW_HOSTS=site.address).start(), threading.Event(), Hold()
    with Client(old) as me:
        hook = Hook(me, site)
        site.routes["/pay"] = site.routes[hook.target] = lambda _request: released.wait(60) and reply({})
        me.ok("POST", f"{hook.path}/test")
        paying = start(me, save(me, chain(("tool", {"name": me.http_tool(f"{site.url}/pay")["name"]}))))
        timed = save(me, chain(), schedule={"cron": "0 5 1 1 *"})
        agents = [Agent(me), Agent(me)]
        for agent, task in zip(agents, ("Look", "once: Pay the rent"), strict=True):
            me.ok("PUT", f"{agent.path}/heartbeat", {"enabled": True, "tasks": [task]})
        me.ask(chat := me.conversation(), first := ollama.rounds(["first reply"], ["second", hold]))
        me.ok("POST", f"/api/conversations/{chat}/regenerate")
        eventually(lambda: hold.reached.is_set() and len(site.requests) == 2)
        old.db.conversations.update_one({"_id": agents[0].thread}, {"$set": {"untold": UNTOLD}})
        backup = backed_up(old, "backup")
        old.kill()
    released.set()
    hold.set()
    backup = with_times_past(backup)
    earlier = len(ollama.calls)

    with Client(restored(make_fiko(TOOL_HTTP_ALLOW_HOSTS=site.address), backup)) as me:
        assert me.state(chat) == "idle" and [each[1] for each in me.history(chat)] == [first, "first reply"]
        stopped = read(me, paying)
        assert (stopped["status"], [step["status"] for step in stopped["steps"]]) == ("failed", ["ok", "error"])
        assert "not repeated" in stopped["error"]
        assert [each["status"] for each in me.ok("GET", f"{hook.path}/deliveries")["items"]] == ["failed"] * 2
        assert [Agent(me, agent.id)["heartbeat"]["enabled"] for agent in agents] == [True, False]
        # The webhook is free at once, and hears only of what is new.
        new = run(me, timed)["id"]
        assert hook.heard(2)[1]["data"]["runId"] == new
        assert me.ask(chat, "again").json()["reply"]["content"] == "You said: again"
        assert [each["id"] for each in me.ok("GET", "/api/workflows/runs")["items"]] == [new, paying]
    asked = [call.text for call in ollama.calls[earlier:]]
    assert len(site.requests) == 3 and not any(text == first or "heartbeat" in text for text in asked)


OVERTAKEN = """
import app, sys
from pathlib import Path
from chalicelib.identity.accounts import administration, service
from chalicelib.identity.accounts.schemas import Registration
from local.backup import saving
real, notes = saving._batches, []
def batches(collection, *rest):
    # Messages have been read, and their conversations have not.
    if collection.name == "conversations" and not notes:
        %s
    return real(collection, *rest)
saving._batches = batches
saving.save(Path(sys.argv[1]), notes.append)
assert len(notes) == 1 and "Starting again" in notes[0], notes
"""


def owners_in(path):
    with path.open("rb") as file, archive.reading(file) as (_, members):
        return {
            record["userId"]
            for each in members
            if each.collection in ("messages", "conversations")
            for record in bson.decode_all(each.data)
        }


def test_a_backup_that_a_founding_or_an_adoption_overtakes_starts_again(make_fiko):
    fiko = make_fiko().start()
    with Client(fiko) as me, Client.as_somebody(fiko) as other:
        for each in (me, other):
            each.ask(each.conversation(), "hello")
        name = other.headers["X-Fiko-User"]
    fiko.stop()
    fiko.env["FIKO_USERS_ENABLED"] = "true"
    founding = "service.create(Registration(username='ada', password='a long password'), 'admin')"
    bound = "from chalicelib.system.installation import secret_key; secret_key.bind()"
    assert fiko.python(bound + OVERTAKEN % founding, "founded").returncode == 0
    ada = fiko.db.accounts.find_one({"username": "ada"})["_id"]
    assert owners_in(fiko.folder / "founded") == {ada, name}
    assert fiko.python(OVERTAKEN % f"administration.adopt({name!r}, 'ada')", "adopted").returncode == 0
    assert owners_in(fiko.folder / "adopted") == {ada}


HALF_A_MERGE = """
import app, os, sys
from chalicelib.channels import tickets
from chalicelib.channels.leads import merging, store
store.move = lambda *_: os._exit(9)
merging.merge(*map(tickets.earlier, sys.argv[1:]))
"""


def test_a_half_done_merge_is_finished_and_live_errands_end(make_fiko):
    old = make_fiko(FIKO_USERS_ENABLED=True).start()
    with Client.registered(old) as me:
        channel = Channel(me)
        stranger, known = channel.token(), channel.token(externalId="ali")
        channel.say(stranger, "past")
        channel.say(known, "present")
    old.stop()
    assert old.python(HALF_A_MERGE, stranger, known).returncode == 9
    # Read in turn, two errands may each have held the one slot.
    old.db.errands.drop_indexes()
    live = {"teamId": "team_default", "userId": "ada", "agentId": "agent_a", "state": "ready", "slot": 0}
    old.db.errands.insert_many([live | {"_id": "errand_1"}, live | {"_id": "errand_2"}])

    new = make_fiko()
    assert new.run("restore", backed_up(old, "backup")).returncode == 0
    assert [(each["ending"], each.get("slot")) for each in new.db.errands.find()] == [("lost", None)] * 2
    [merge] = new.db.lead_merges.find()
    assert (merge["state"], merge["messages"], merge.get("pendingAt")) == ("merged", 2, None)
    theirs = new.db.messages.find({"userId": merge["toLeadId"], "role": "user"}, sort=[("seq", 1)])
    assert [each["content"] for each in theirs] == ["present", "past"]


def with_times_past(path):
    """As if it were restored years later."""
    target = path.with_name("later")
    with (
        path.open("rb") as file,
        archive.reading(file) as (manifest, members),
        archive.writing(target, manifest) as out,
    ):
        for member in members:
            records = bson.decode_all(member.data)
            for record in records:
                for holder, field in (("schedule", "nextRunAt"), ("heartbeat", "nextAt"), ("untold", "at")):
                    if (record.get(holder) or {}).get(field):
                        record[holder][field] = leases.LONG_AGO
            out.add_records(archive.Records(member.collection, b"".join(map(bson.encode, records))))
    return target


@pytest.fixture(scope="module")
def changed(make_shared_fiko):
    """Backups from before and after many changes."""
    fiko = make_shared_fiko(FIKO_USERS_ENABLED=True).start()
    with Client.registered(fiko) as me:
        chat, document, workflow = me.conversation(), me.document("Rye is dark.")["id"], save(me, chain())
        me.ask(chat, "kept")
        channel = Channel(me)
        channel.say(stranger := channel.token(), "before signing in")

        def lot():
            agent, doomed = Agent(me, name="Same name"), me.conversation()
            me.ask(agent.thread, "hello")
            me.ask(doomed, "hello")
            me.ok("PUT", f"{agent.path}/secrets", {"values": {"A": "a secret value"}})
            run(me, flow := save(me, chain()))
            team = me.ok("POST", "/api/teams", {"name": "Other"})["team"]["id"]
            with Client.bearing(fiko, me.token, team) as there:
                there.document("Of another team.")
            paths = f"conversations/{doomed}", f"workflows/{flow}", f"knowledge/{me.document('Brief.')['id']}"
            return [f"{agent.path}?confirm=Same name", *(f"/api/{path}" for path in (*paths, f"teams/{team}"))]

        doomed, before = lot(), backed_up(fiko, "before")
        for path in doomed:
            me.ok("DELETE", path)
        lot()
        me.ask(chat, "later")
        ended(me, start(me, workflow))
        me.ingested(me.put(f"/api/knowledge/{document}", json={"content": "Rye is sour."}))
        channel.opened(channel.token(externalId="known"), stranger)
        return before, backed_up(fiko, "after"), me.token, chat


def torn(before, after, first_late, target):
    """What a backup holds if all the changes come just before it reads the collection `first_late`."""
    late = saving.LAST[saving.LAST.index(first_late) :]
    with archive.writing(target, archive.verify(io.BytesIO(before.read_bytes())).manifest) as out:
        for path in (before, after):
            with archive.reading(io.BytesIO(path.read_bytes())) as (_, members):
                for each in members:
                    if isinstance(each, archive.Records) and (each.collection in late) == (path == after):
                        out.add_records(each)
                    elif isinstance(each, archive.File) and path == after:
                        out.add_file(archive.File(each.place, io.BytesIO(each.content.read())))
    return target


@pytest.mark.parametrize(
    "first_late", saving.LAST if os.environ.get("EVERY_CUT") else ["lead_merges", "steps", "documents"]
)
def test_changes_between_two_collections_leave_nothing_astray(changed, make_fiko, tmp_path, first_late):
    before, after, token, chat = changed
    fiko = restored(make_fiko(FIKO_USERS_ENABLED=True), torn(before, after, first_late, tmp_path / "torn"))
    db = fiko.db
    eventually(lambda: not db.documents.find_one({"work": {"$exists": True}}))
    for child, field, parent in [
        ("messages", "conversationId", "conversations"),
        ("conversations", "agentId", "agents"),
        ("secrets", "agentId", "agents"),
        ("runs", "workflowId", "workflows"),
        ("documents", "teamId", "teams"),
    ]:
        assert set(db[child].distinct(field)) - {None} <= set(db[parent].distinct("_id", {"deletedAt": None})), child
    assert Counter(each["_id"].split("/")[0] for each in db.steps.find()) == dict.fromkeys(db.runs.distinct("_id"), 2)
    ready = {each["edition"]: each["passages"] for each in db.documents.find({"status": "ready"})}
    assert Counter(each["edition"] for each in db.passages.find()) == ready
    assert {each.name for each in (fiko.folder / "data" / "knowledge").glob("*/*")} <= set(db.documents.distinct("_id"))
    with Client.bearing(fiko, token) as me:
        assert me.ask(chat, "more").is_success and me.history(chat)[0][1] == "kept"
        assert "Rye is" in me.post("/api/knowledge/search", json={"query": "rye"}).text
        visible = [
            message["content"]
            for lead in me.ok("GET", "/api/leads")["items"]
            for message in db.messages.find({"userId": lead["id"], "role": "user"})
        ]
        assert visible == ["before signing in"]
        assert not db.conversations.find_one({"isSealed": True}) or db.lead_merges.find_one()


def test_a_teams_files_count_as_data_even_beside_a_new_database(changed, make_fiko):
    after = changed[1]
    fiko = make_fiko()
    others = next((after.parent / "data" / "knowledge").glob("team_0*/doc_*")).parent
    shutil.copytree(others, fiko.folder / "data" / "knowledge" / others.name)
    assert f"files in knowledge/{others.name}" in fiko.run("restore", after).stderr


def test_of_two_records_with_one_name_the_newer_stays_and_a_renamed_one_is_kept(make_fiko, tmp_path):
    def skill(number, name):
        return bson.encode({"_id": f"skill_{number}", "teamId": "team_default", "name": name})

    manifest = archive.verify(io.BytesIO(Path(__file__).with_name("format-1.tar.gz").read_bytes())).manifest
    with archive.writing(tmp_path / "backup", manifest) as out:
        out.add_records(archive.Records("skills", skill(1, "a") + skill(2, "b") + skill(3, "a") + skill(4, "b")))
        out.add_records(archive.Records("skills", skill(2, "renamed")))
    done = (fiko := make_fiko()).run("restore", tmp_path / "backup")
    assert "skill_3 took the place of skill_1" in done.stderr and done.returncode == 0
    assert {each["_id"][-1]: each["name"] for each in fiko.db.skills.find()} == {"2": "renamed", "3": "a", "4": "b"}
