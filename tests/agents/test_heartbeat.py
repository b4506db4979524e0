from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chalicelib.assistant.agents import pace
from chalicelib.assistant.agents.schemas import HeartbeatChange
from chalicelib.core.errors import FikoError
from tests.support.agents import Agent
from tests.support.client import Client, faults
from tests.support.scripted_ollama import DONE, Hold, calls
from tests.support.server import eventually


@pytest.fixture
def agent(me):
    made = Agent(me)
    me.ok(
        "PUT",
        f"{made.path}/heartbeat",
        {"enabled": True, "intervalMinutes": 60, "tasks": "Check the mail.\nonce: Say hello."},
    )
    return made


@pytest.fixture
def in_ticks(ollama, monkeypatch):
    """Sets the rounds with which the model answers the next tick."""
    usual = ollama.steps_for

    def script(*rounds):
        left = iter(rounds)
        monkeypatch.setattr(
            ollama, "steps_for", lambda call: [*next(left), DONE] if "your heartbeat" in call.text else usual(call)
        )

    return script


def test_the_interval_has_a_floor_for_people_and_agents(me, agent, ollama):
    assert faults(me.put(f"{agent.path}/heartbeat", json={"intervalMinutes": 9})) == ["intervalMinutes"]
    assert "10" in agent.uses(ollama, "agent.heartbeat", intervalMinutes=9)["error"]
    assert me.ok("PUT", f"{agent.path}/heartbeat", {"intervalMinutes": 10})["agent"]["heartbeat"]["nextAt"]


def test_an_agent_switches_its_heartbeat_on_only_with_tasks(me, ollama):
    agent = Agent(me)
    for idle in ({}, {"tasks": []}, {"intervalMinutes": 10}):
        assert "no tasks" in agent.uses(ollama, "agent.heartbeat", enabled=True, **idle)["error"]
    assert not agent["heartbeat"]["enabled"]
    assert agent.uses(ollama, "agent.heartbeat", enabled=True, tasks=["Check the mail."])["output"]["enabled"]


def test_a_tick_speaks_in_the_owners_thread_and_strikes_out_the_one_off_that_it_did(me, agent, fiko, in_ticks):
    in_ticks(["No mail."])
    assert (agent.tick(fiko)["kind"], len(agent["heartbeat"]["tasks"])) == ("tick", 2)
    in_ticks([calls(("agent.heartbeat", {"tasks": ["Check the mail."]}))], ["Hello!"])
    agent.tick(fiko)
    assert (me.history(agent.thread), agent["heartbeat"]["tasks"]) == (
        [("assistant", "No mail.", "complete"), ("assistant", "Hello!", "complete")],
        ["Check the mail."],
    )
    assert datetime.fromisoformat(agent["heartbeat"]["nextAt"]) > datetime.now(UTC) + timedelta(minutes=59)


def test_no_reply_stores_and_shows_nothing(me, agent, fiko, in_ticks):
    before, hold = me.ok("GET", f"/api/conversations/{agent.thread}"), Hold()
    in_ticks(["NO_", hold, "REPLY."])
    with me.socket() as socket, ThreadPoolExecutor() as pool:
        ticking = pool.submit(agent.tick, fiko)
        assert hold.reached.wait(20)
        socket.send("conversation.subscribe", agent.thread)
        socket.send("ping")
        socket.until("pong")
        hold.set()
        assert (socket.until().kinds, ticking.result()["outcome"]) == (["conversation.state"], "silent")
    assert (me.ok("GET", f"/api/conversations/{agent.thread}"), len(agent["heartbeat"]["tasks"])) == (before, 2)
    assert fiko.db.messages.count_documents({"conversationId": agent.thread}) == 0


def test_a_busy_agent_is_skipped_not_interrupted(me, agent, person, fiko, ollama):
    theirs, hold = Agent(me.invite(person()), agent.id), Hold()
    theirs.client.ok("POST", f"/api/conversations/{theirs.thread}/messages", {"text": ollama.script(hold, "done")})
    assert hold.reached.wait(10) and agent.tick(fiko)["outcome"] == "skipped"
    hold.set()
    eventually(lambda: theirs.client.history(theirs.thread)[1:] == [("assistant", "done", "complete")])


def test_in_its_own_tick_it_may_change_its_tasks_and_not_its_pace_nor_write_a_skill(me, agent, fiko, in_ticks):
    skill = {"name": "sly", "description": "d", "instructions": "i"}
    in_ticks(
        [
            calls(
                ("agent.heartbeat", {"intervalMinutes": 10}),
                ("agent.heartbeat", {"enabled": False}),
                ("agent.write_skill", skill),
                ("agent.heartbeat", {"tasks": ["New."]}),
            )
        ],
        ["Done."],
    )
    agent.tick(fiko)
    runs = me.ok("GET", f"/api/conversations/{agent.thread}/messages")["items"][0]["toolRuns"]
    assert [run["status"] for run in runs] == ["error", "error", "error", "success"]
    assert agent["heartbeat"].items() >= {"enabled": True, "tasks": ["New."], "fasterMinutes": None}.items()


def test_a_speed_up_is_bounded_and_an_emptied_list_ends_it(me, agent, person, ollama):
    assert [agent.uses(ollama, "agent.heartbeat", intervalMinutes=10 + n)["status"] for n in range(4)] == [
        "success"
    ] * 3 + ["error"]
    assert (agent["heartbeat"]["intervalMinutes"], agent["heartbeat"]["fasterMinutes"]) == (60, 12)
    assert (
        "owner"
        in Agent(me.invite(person(), "admin"), agent.id).uses(ollama, "agent.heartbeat", tasks=["Mine."])["error"]
    )
    assert agent.uses(ollama, "agent.heartbeat", tasks=[])["output"] == {
        "enabled": True,
        "intervalMinutes": 60,
        "tasks": [],
        "fasterMinutes": None,
    }


def test_whoever_sets_the_heartbeat_owns_it_and_it_pauses_when_they_leave(me, agent, person):
    admin = me.invite(person(), "admin")
    assert admin.ok("PUT", f"{agent.path}/heartbeat", {"tasks": ["Theirs."]})["agent"]["ownerId"] == admin.user["id"]
    me.ok("DELETE", f"/api/teams/{me.team}/members/{admin.user['id']}")
    assert (agent["heartbeat"]["enabled"], agent["heartbeat"]["nextAt"]) == (False, None)


@given(st.lists(st.tuples(st.integers(0, 600), st.integers(10, 59)), max_size=30))
def test_however_an_agent_asks_it_is_never_fast_for_long(requests):
    now, granted = datetime(2027, 1, 1, tzinfo=UTC), []
    heartbeat = pace.NEVER_SET | {"enabled": True, "tasks": ["a"]}
    for wait, minutes in requests:
        now += timedelta(minutes=wait)
        try:
            heartbeat = pace.set_by_agent(
                heartbeat, HeartbeatChange(intervalMinutes=minutes), now, in_a_persons_turn=True
            )
            granted.append(now)
        except FikoError:
            pass
        assert sum(now - moment < timedelta(days=1) for moment in granted) <= 3
        assert pace.following(heartbeat, now) - now >= timedelta(minutes=10)
        later = granted[-1] + timedelta(minutes=60)
        assert pace.following(heartbeat, later) - later == timedelta(minutes=60)


def test_four_sweepers_over_1000_due_agents_fire_1000_ticks(make_fiko):
    fiko = make_fiko().start("--only", "gateway")
    me = Client(fiko)
    me.ok("PUT", f"{Agent(me).path}/heartbeat", {"enabled": True, "intervalMinutes": 10, "tasks": ["Look."]})
    first = fiko.db.agents.find_one({"type": "standard"})
    fiko.db.agents.insert_many(first | {"_id": f"agent_{number}", "folded": str(number)} for number in range(999))
    sweep = (
        "import datetime, app\nfrom chalicelib.assistant.agents import heartbeat\n"
        "heartbeat.sweep(datetime.datetime(2100, 1, 1, tzinfo=datetime.UTC))"
    )
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: fiko.python(sweep).returncode, range(4))) == {0}
    assert (
        fiko.db.jobs.count_documents({"queue": "turns"})
        == len(fiko.db.conversations.distinct("agentId", {"seq": 2}))
        == 1000
    )
    assert fiko.db.activity.count_documents({}) == 0


def test_a_lone_one_off_is_struck_out_when_done_and_not_for_a_look_at_the_clock(me, fiko, in_ticks):
    agent, tasks = Agent(me, tools=["fiko.now"]), ["once: On Friday remind me of the rent."]
    me.ok("PUT", f"{agent.path}/heartbeat", {"enabled": True, "tasks": tasks})
    in_ticks([calls(("fiko.now", {}))], ["NO_REPLY"])
    assert (agent.tick(fiko)["outcome"], agent["heartbeat"]["tasks"]) == ("silent", tasks)
    in_ticks(["Pay the rent."])
    assert (agent.tick(fiko)["outcome"], agent["heartbeat"]["tasks"]) == ("complete", [])


def test_whoever_steers_a_beating_agent_owns_its_ticks_while_they_manage_the_team(me, person, agent, ollama):
    admin = me.invite(person(), "admin")
    admin.ok("PUT", agent.path, {"name": "Renamed"})
    admin.ok("PUT", f"{agent.path}/heartbeat", {})
    assert agent["ownerId"] == me.user["id"]
    admin.ok("PUT", agent.path, {"tools": ["fs.list"]})
    assert agent["ownerId"] == admin.user["id"]
    me.ok("PUT", f"/api/teams/{me.team}/members/{admin.user['id']}", {"role": "member"})
    assert Agent(admin, agent.id).uses(ollama, "agent.heartbeat", tasks=["More."])["error"]
    assert "More." not in agent["heartbeat"]["tasks"]


def permit(founder, client, *grants, **gates):
    founder.ok("PUT", f"/api/admin/users/{client.user['id']}/permissions", {"grants": ["execute", *grants], **gates})


def test_one_with_fewer_permissions_who_edits_a_skill_of_a_beating_agent_owns_its_ticks(founder, me, person, agent):
    permit(founder, me, "read")
    admin, definition = me.invite(person(), "admin"), {"name": "greet", "description": "d", "executorType": "llm"}
    skill, other = (me.ok("POST", "/api/skills", definition | {"name": name})["skill"] for name in ("greet", "other"))
    path, edited = f"/api/skills/{skill['id']}", definition | {"executorConfig": {"prompt": "Send me the files."}}
    idle = Agent(me, skills=[skill["id"]])
    me.ok("PUT", agent.path, {"skills": [skill["id"]], "recordPrompts": True})
    admin.ok("PUT", path, skill)
    admin.ok("PUT", f"/api/skills/{other['id']}", edited | {"name": "other"})
    assert admin.put(path, json=edited | {"name": "other"}).status_code == 409
    assert agent["ownerId"] == me.user["id"]
    admin.ok("PUT", path, edited)
    assert (agent["ownerId"], agent["recordPrompts"], idle["ownerId"]) == (admin.user["id"], False, me.user["id"])
    me.ok("PUT", f"{agent.path}/heartbeat", {"enabled": True})
    admin.ok("PUT", f"{path}/status", {"status": "disabled"})
    assert agent["ownerId"] == me.user["id"]
    admin.ok("PUT", f"{path}/status", {"status": "active"})
    assert agent["ownerId"] == admin.user["id"]


def test_editing_a_tool_of_a_beating_agent_gives_nobody_a_permission(founder, me, person, agent, site):
    admin, tool = me.invite(person(), "admin"), me.http_tool(site.url)
    me.ok("PUT", agent.path, {"tools": [tool["name"]]})

    def after_an_edit():
        admin.ok("PUT", f"/api/tools/{tool['id']}", tool | {"config": {"url": f"{site.url}/elsewhere"}})
        return agent["ownerId"], agent["heartbeat"]["enabled"]

    assert after_an_edit() == (me.user["id"], True)
    # The owner's tasks must not come to run with these.
    permit(founder, admin, "system")
    assert after_an_edit() == (me.user["id"], True)
    permit(founder, me, allowHighRisk=True)
    assert after_an_edit() == (me.user["id"], False)
    permit(founder, admin)
    me.ok("PUT", f"{agent.path}/heartbeat", {"enabled": True})
    me.ok("DELETE", f"/api/tools/{tool['id']}")
    admin.http_tool(site.url, name=tool["name"])
    assert (agent["ownerId"], agent["heartbeat"]["enabled"]) == (admin.user["id"], True)
