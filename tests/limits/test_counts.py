"""How many there may be of something, and how often. All but the last are written straight into MongoDB."""

import uuid
from datetime import UTC, datetime, timedelta

import pytest

from tests.limits.page import limit
from tests.support.channels import ORIGIN, Channel
from tests.support.client import PASSWORD, Client, refusal
from tests.support.mcp_servers import ScriptedServer
from tests.support.scripted_ollama import Hold
from tests.support.server import eventually


def unique():
    return f"a{uuid.uuid4().hex[:16]}"


def soon():
    return datetime.now(UTC) + timedelta(minutes=5)


# The collection, the route, and what the body has besides a new name.
OF_A_TEAM = {
    "API keys of a team": ("apiKeys", "/api/keys", {}),
    "Open invitations of a team": ("invitations", "/api/teams/{team}/invitations", {}),
    "A team's uploads that are not used yet": ("files", "/api/files", {"filename": "a.txt"}),
    "Tools of a team": ("tools", "/api/tools", {}),
    "Skills of a team": ("skills", "/api/skills", {"description": "A skill."}),
    "Agents of a team": ("agents", "/api/agents", {}),
    "Channels of an agent": ("channels", "/api/agents/{agent}/channels", {"transport": "web", "origins": [ORIGIN]}),
    "Connectors of a team": ("connectors", "/api/connectors", {}),
}


@pytest.mark.parametrize("what", OF_A_TEAM)
def test_the_last_is_made_and_the_next_refused(fiko, me, site, what):
    collection, path, fields = OF_A_TEAM[what]
    table, mine = fiko.db[collection], {"teamId": me.team} | ({"type": "standard"} if collection == "agents" else {})
    agent = me.ok("POST", "/api/agents", {"name": "A"})["agent"]["id"] if "{agent}" in path else None
    path, url = path.format(team=me.team, agent=agent), ScriptedServer(site).url

    def make():
        return me.post(path, json={"name": f"t.{unique()}" if collection == "tools" else unique(), "url": url} | fields)

    assert make().status_code == 201
    first = {name: value for name, value in table.find_one(mine).items() if name != "search"}
    own = first.keys() & {"_id", "name", "folded", "digest"}
    table.insert_many(first | dict.fromkeys(own, unique()) for _ in range(limit(what) - 2))
    assert make().status_code == 201
    refused = make()
    assert refused.status_code == 409 and str(limit(what)) in refused.text
    table.delete_many(mine)


def test_teams_of_a_person(fiko):
    with Client.registered(fiko) as person:
        first = fiko.db.teams.find_one({"_id": person.team})
        fiko.db.teams.insert_many(first | {"_id": unique()} for _ in range(limit("Teams of a person") - 2))
        assert [person.post("/api/teams", json={"name": "A"}).status_code for _ in range(2)] == [201, 409]


def test_members_of_a_team(fiko, me):
    others = [{"userId": unique(), "role": "member", "joinedAt": soon()} for _ in range(limit("Members of a team") - 2)]
    fiko.db.teams.update_one({"_id": me.team}, {"$push": {"members": {"$each": others}}})
    for status in (200, 409):
        token = me.ok("POST", f"/api/teams/{me.team}/invitations")["token"]
        with Client.registered(fiko) as person:
            assert person.post("/api/auth/join", json={"token": token}).status_code == status


def test_waiting_deliveries_of_a_webhook(fiko, me, site):
    hook = me.ok("POST", "/api/webhooks", {"url": site.hang("/hook"), "events": ["lead.merged"]})["webhook"]["id"]
    waiting = {"teamId": me.team, "webhookId": hook, "status": "pending", "dueAt": soon()}
    fiko.db.deliveries.insert_many(dict(waiting) for _ in range(limit("Waiting deliveries of a webhook") - 1))
    assert [me.post(f"/api/webhooks/{hook}/test").is_success for _ in range(2)] == [True, False]


def test_subscriptions_to_a_turn(me, socket, chat, ollama):
    me.ok("POST", f"/api/conversations/{chat}/messages", {"text": ollama.script("a", hold := Hold())})
    assert hold.reached.wait(10)
    sent = [socket.send("conversation.subscribe", chat) for _ in range(limit("Subscriptions to a turn") + 1)]
    refused = socket.until("error")[-1]
    hold.set()
    assert (refused["replyTo"] in sent, refused["payload"]["code"]) == (True, "conflict")


def test_turns_waiting_for_the_model(fiko, me, ollama):
    busy = me.conversation()
    me.ok("POST", f"/api/conversations/{busy}/messages", {"text": ollama.script("a", hold := Hold())})
    assert hold.reached.wait(10)
    gate = fiko.db.gates
    [held] = gate.find_one()["holders"]
    line = [
        held | {"id": unique(), "aliveAt": soon()} for _ in range(limit("A person's turns waiting for the model") - 1)
    ]
    gate.update_one({}, {"$set": {"waiting": line}})
    me.ok("POST", f"/api/conversations/{me.conversation()}/messages", {"text": "The last."})
    eventually(lambda: len(gate.find_one()["waiting"]) > len(line))
    refused = me.ask(me.conversation(), "One more.")
    gate.update_one({}, {"$pull": {"waiting": {"id": {"$in": [each["id"] for each in line]}}}})
    hold.set()
    assert not refused.is_success and f"{len(line) + 1} replies waiting" in refused.text


def test_earlier_texts_of_a_memory(fiko, me):
    path, most = f"/api/memories/{me.remember('The first.')['id']}", limit("Earlier texts of a memory")
    me.ok("PUT", path, {"content": "The second."})
    [earlier] = fiko.db.memories.find_one({"teamId": me.team})["history"]
    fiko.db.memories.update_one({"teamId": me.team}, {"$set": {"history": [earlier] * (most - 1)}})
    for content in ("The third.", "The fourth."):
        me.ok("PUT", path, {"content": content})
        assert len(me.ok("GET", f"{path}/history")["items"]) == most


def last_and_next(fiko, what, counter, act):
    """Whether each of the two is rationed."""
    act()
    counted = {"_id": {"$regex": f"^{counter}"}}
    assert fiko.db.counters.update_many(counted, {"$set": {"count": limit(what) - 1}}).matched_count
    answers = [act() for _ in range(2)]
    fiko.db.counters.delete_many(counted)
    return [answer.status_code == 429 and refusal(answer)[1] == "rate_limited" for answer in answers]


@pytest.fixture(scope="module")
def public(make_shared_fiko, site):
    """Behind a proxy, and able to send e-mail."""
    settings = {
        "FIKO_PUBLIC_URL": "https://fiko.test",
        "FIKO_TRUSTED_PROXIES": "127.0.0.1",
        "FIKO_REGISTRATION": "open",
    }
    settings |= {"EMAIL_PROVIDER": "resend", "EMAIL_FROM": "fiko@fiko.test", "RESEND_API_KEY": "key"}
    settings |= {"RESEND_URL": site.url, "TOOL_HTTP_ALLOW_HOSTS": site.address, "FIKO_BOOTSTRAP_PASSWORD": PASSWORD}
    fiko = make_shared_fiko(FIKO_USERS_ENABLED="true", **settings).start()
    with Client(fiko, {"Host": "fiko.test", "X-Forwarded-For": "203.0.113.7"}) as client:
        token = client.ok("POST", "/api/auth/login", {"username": "admin", "password": PASSWORD})["token"]
        client.headers["Authorization"] = f"Bearer {token}"
        hook = client.ok("POST", "/api/webhooks", {"url": site.url, "events": ["lead.merged"]})["webhook"]["id"]
        yield fiko, client, {"team": client.team, "hook": hook}


WRONG = ("/api/auth/login", {"username": "admin", "password": "wrong"})
INVITE = ("/api/teams/{team}/invitations", {"email": "ada@example.com"})
RATES = {
    "Failed sign-ins to an account": ("failed sign-ins to", *WRONG),
    "Failed sign-ins from an address": ("failed sign-ins from", *WRONG),
    "Registrations from another machine's address": ("registrations", "/api/auth/register", {"password": PASSWORD}),
    "A session's tries at changing the password": (
        "tries at",
        "/api/auth/password",
        {"currentPassword": "wrong", "newPassword": PASSWORD},
    ),
    "A team's tests and resends of webhooks": ("tests and", "/api/webhooks/{hook}/test", {}),
    "E-mails to an address": ("e-mails to", *INVITE),
    "E-mails from a person": ("e-mails from you", *INVITE),
    "E-mails from a team": ("e-mails from this team", *INVITE),
    "E-mails in all": ("e-mails from this server", *INVITE),
}


@pytest.mark.parametrize("what", RATES)
def test_a_rate(public, what):
    (fiko, client, ids), (counter, path, body) = public, RATES[what]
    fiko.db.counters.delete_many({})

    def act():
        return client.post(path.format(**ids), json={"username": unique()} | body)

    assert last_and_next(fiko, what, counter, act) == [False, True]


def test_a_visitors_frames(me):
    with Channel(me).visit() as socket:
        for _ in range(limit("A visitor's connections and frames") - 1):
            socket.send("ping")
            assert socket.until("pong").kinds == ["pong"]
        socket.send("ping")
        assert socket.until("error").one("error")["code"] == "rate_limited"
