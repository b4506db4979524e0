from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.client import PASSWORD, Client, refusal
from tests.support.scripted_ollama import Hold
from tests.support.server import eventually
from tests.support.web_server import WebServer


def link(owner, **options):
    return owner.ok("POST", f"/api/teams/{owner.team}/invitations", options)


def join(fiko, token, username):
    with Client(fiko) as client:
        return client.post("/api/auth/join", json={"token": token, "username": username, "password": PASSWORD})


def member_path(team, client):
    return f"/api/teams/{team}/members/{client.user['id']}"


def test_each_team_has_its_own_data_and_a_header_picks_it(fiko, me):
    first, chat = me.team, me.conversation()
    second = me.ok("POST", "/api/teams", {"name": " Work "})["team"]
    assert [(team["id"], team["role"]) for team in me.ok("GET", "/api/teams")["items"]] == [
        (first, "owner"),
        (second["id"], "owner"),
    ]
    at_work = Client.bearing(fiko, me.token, second["id"])
    assert at_work.get(f"/api/conversations/{chat}").status_code == 404
    with me.socket(f"?team={second['id']}") as socket:
        assert socket.turn(at_work.conversation(), "hi").text == "You said: hi"
    assert me.ok("PUT", f"/api/teams/{second['id']}", {"name": "Office"})["team"]["name"] == "Office"
    me.ok("PUT", "/api/auth/me", {"defaultTeamId": second["id"]})
    assert me.team == second["id"]
    assert me.put("/api/auth/me", json={"defaultTeamId": "team_default"}).status_code == 404


def test_one_link_registers_joins_and_makes_the_team_the_default_once(fiko, me):
    token = link(me, role="admin")["token"]
    assert join(fiko, token, "x").status_code == 400
    assert me.post("/api/auth/join", json={"token": token}).json()["team"]["role"] == "owner"
    with ThreadPoolExecutor(5) as pool:
        answers = list(pool.map(lambda number: join(fiko, token, f"guest{number}"), range(5)))
    assert sorted(answer.status_code for answer in answers) == [200, 404, 404, 404, 404]
    assert fiko.db.accounts.count_documents({"username": {"$regex": "^guest"}}) == 1
    guest = Client.bearing(fiko, next(answer for answer in answers if answer.is_success).json()["token"])
    assert guest.team == me.team
    assert [member["role"] for member in guest.ok("GET", f"/api/teams/{me.team}/members")["items"]] == [
        "owner",
        "admin",
    ]


def test_somebody_with_an_account_joins_by_signing_in(fiko, me, person):
    other, token = person(), link(me)["token"]
    wrong = {"token": token, "username": other.user["username"], "password": "not the password"}
    assert Client(fiko).post("/api/auth/join", json=wrong).status_code == 401
    assert Client(fiko).post("/api/auth/join", json={"token": token}).status_code == 401
    assert join(fiko, token, other.user["username"]).json()["user"]["id"] == other.user["id"]
    assert (other.team, other.ok("GET", "/api/teams")["count"]) == (me.team, 2)


def test_a_link_dies_with_time_withdrawal_or_its_makers_rights(fiko, me, person):
    admin = me.invite(person(), "admin")
    expired, withdrawn, orphaned = link(me), link(me), link(admin)
    fiko.db.invitations.update_one({"_id": expired["invitation"]["id"]}, {"$set": {"expiresAt": datetime.now(UTC)}})
    me.ok("DELETE", f"/api/teams/{me.team}/invitations/{withdrawn['invitation']['id']}")
    assert me.ok("GET", f"/api/teams/{me.team}/invitations")["items"] == [orphaned["invitation"]]
    me.ok("DELETE", member_path(me.team, admin))
    assert {
        join(fiko, each["token"], admin.user["username"]).status_code for each in (expired, withdrawn, orphaned)
    } == {404}


def test_what_each_role_may_do(me, person):
    team, admin, member = me.team, me.invite(person(), "admin"), me.invite(person())
    forbidden = [
        member.put(member_path(team, member), json={"role": "admin"}),
        member.delete(member_path(team, admin)),
        member.put("/api/secrets", json={"values": {"A": "b"}}),
        member.post("/api/keys", json={"name": "mine"}),
        admin.put(member_path(team, admin), json={"role": "owner"}),
        admin.put(member_path(team, me), json={"role": "member"}),
        admin.delete(member_path(team, me)),
        admin.post(f"/api/teams/{team}/invitations", json={"role": "owner"}),
        admin.delete(f"/api/teams/{team}"),
    ]
    assert {refusal(answer) for answer in forbidden} == {(403, "permission_denied")}
    admin.ok("PUT", member_path(team, member), {"role": "admin"})
    member.ok("PUT", "/api/secrets", {"values": {"A": "b"}})
    member.ok("DELETE", member_path(team, member))
    assert member.team != team


def test_a_team_always_keeps_an_owner(fiko, me, person):
    team = me.team
    assert refusal(me.delete(member_path(team, me))) == (409, "conflict")
    assert refusal(me.put(member_path(team, me), json={"role": "admin"})) == (409, "conflict")
    owners = [me, *(me.invite(person(), "owner") for _ in range(3))]
    with ThreadPoolExecutor(4) as pool:
        statuses = pool.map(lambda owner: owner.delete(member_path(team, owner)).status_code, owners)
    assert sorted(statuses) == [204, 204, 204, 409]


def test_removal_cuts_access_at_once_and_stops_what_ran(fiko, me, person, ollama):
    team, hold, admin = me.team, Hold(), me.invite(person(), "admin")
    key, chat = Client.bearing(fiko, admin.ok("POST", "/api/keys", {"name": "k"})["token"]), admin.conversation()
    with admin.socket() as socket:
        socket.send("text.message", chat, text=(question := ollama.script(hold)), detach=True)
        assert hold.reached.wait(10) and key.get("/api/conversations").is_success
        me.ok("DELETE", member_path(team, admin))
        assert admin.get("/api/conversations", headers={"X-Fiko-Team": team}).status_code == 404
        assert admin.get(f"/api/conversations/{chat}").status_code == 404
        assert socket.is_closed_soon()
    assert ollama.call_for(question).hung_up.wait(5)
    me.invite(admin)
    assert (len(admin.history(chat)), key.get("/api/conversations").status_code) == (1, 401)


def test_deleting_a_team_takes_all_its_data_and_leaves_everybody_a_team(fiko, me, founder):
    team = me.team
    guest = Client.bearing(fiko, join(fiko, link(me)["token"], "only-here").json()["token"])
    guest.ask(guest.conversation(), "hello")
    me.ok("PUT", "/api/secrets", {"values": {"A": "b"}})
    me.ok("POST", "/api/keys", {"name": "k"})
    link(me)

    def left():
        names = set(fiko.db.list_collection_names()) - {"audit"}
        return {name for name in names if fiko.db[name].find_one({"teamId": team})}

    assert left() >= {"conversations", "messages", "secrets", "apiKeys", "invitations"}
    me.ok("DELETE", f"/api/teams/{team}")
    assert left() == set()
    with ThreadPoolExecutor(8) as pool:
        [fresh] = set(pool.map(lambda _: guest.team, range(8)))
    assert fresh not in (team, me.team)
    assert guest.ok("GET", "/api/teams")["count"] == 1
    assert refusal(founder.delete(f"/api/teams/{founder.team}")) == (409, "conflict")
    fiko.db.messages.insert_one({"teamId": team, "content": "written by a turn that was under way"})
    fiko.db.teams.update_one({"_id": team}, {"$set": {"deletedAt": datetime.now(UTC) - timedelta(minutes=3)}})
    eventually(lambda: fiko.db.teams.find_one({"_id": team}) is None, 30)
    assert left() == set()


def test_a_key_acts_as_its_maker_in_its_team_only(fiko, me):
    team, chat, elsewhere = me.team, me.conversation(), me.ok("POST", "/api/teams", {"name": "other"})["team"]["id"]
    issued = me.ok("POST", "/api/keys", {"name": "script"})
    me.ok("PUT", "/api/auth/me", {"defaultTeamId": elsewhere})
    me.headers["X-Fiko-Team"] = team
    key = Client.bearing(fiko, issued["token"])
    assert key.ask(chat, "hi").status_code == 200
    assert [each["id"] for each in key.ok("GET", "/api/teams")["items"]] == [team]
    assert (
        key.get("/api/conversations", headers={"X-Fiko-Team": elsewhere}).status_code
        == key.get(f"/api/teams/{elsewhere}").status_code
        == 404
    )
    assert key.post("/api/keys", json={"name": "child"}).status_code == 403
    listed = me.get("/api/keys")
    assert (issued["key"]["lastUsedAt"], bool(listed.json()["items"][0]["lastUsedAt"])) == (None, True)
    assert issued["token"] not in listed.text + repr(fiko.db.apiKeys.find_one({"_id": issued["key"]["id"]}))
    with key.socket() as socket:
        me.ok("DELETE", f"/api/keys/{issued['key']['id']}")
        assert socket.is_closed_soon()


def test_a_key_can_expire(fiko, me):
    soon = datetime.now(UTC) + timedelta(seconds=4)
    key = Client.bearing(fiko, me.ok("POST", "/api/keys", {"name": "brief", "expiresAt": soon.isoformat()})["token"])
    assert key.get("/api/settings").status_code == 200
    eventually(lambda: key.get("/api/settings").status_code == 401)


@pytest.mark.parametrize(
    "expires", ["2020-01-01T00:00:00Z", "2099-01-01T00:00:00", "9999-12-31T23:59:59-23:00", "soon"]
)
def test_a_bad_expiry_is_refused(founder, expires):
    assert refusal(founder.post("/api/keys", json={"name": "k", "expiresAt": expires})) == (400, "bad_request")


def test_fiko_login_keeps_the_address_token_and_team(fiko, make_fiko, me):
    laptop, chat = make_fiko(), me.conversation(title="in my own team")
    assert "fiko login`" in laptop.run("chat", "--url", fiko.url, "hi").stderr
    joined = laptop.run("login", link(me)["url"], "-u", "by-terminal", typed=f"{PASSWORD}\n")
    assert f"as by-terminal, in the team {me.user['username']}" in joined.stderr
    assert laptop.run("chat", "hi").stdout == "You said: hi\n"
    work = me.ok("POST", "/api/teams", {"name": "Work"})["team"]["id"]
    assert laptop.run("login", "-u", me.user["username"], typed=f"{PASSWORD}\n").returncode == 0
    assert laptop.run("chat", "--conversation", chat, "hi").returncode == 0
    assert work in laptop.run("login", "--team", "nowhere").stderr
    assert laptop.run("login", "--team", "work").returncode == 0
    assert laptop.run("chat", "--conversation", chat, "hi").returncode == 1
    assert (laptop.folder / "data" / "login.json").stat().st_mode & 0o777 == 0o600
    sessions = fiko.db.sessions.count_documents({})
    assert laptop.run("logout").returncode == 0
    assert fiko.db.sessions.count_documents({}) == sessions - 1


def test_an_administrators_key_is_no_administrator(fiko, founder):
    key = Client.bearing(fiko, founder.ok("POST", "/api/keys", {"name": "k"})["token"])
    assert key.get("/api/admin/users").status_code == 404
    assert {record["teamId"] for record in key.ok("GET", "/api/audit")["items"]} == {founder.team}


def test_somebody_who_is_removed_lands_in_their_own_team_not_in_another_shared_one(fiko, me, person):
    other, guest = person(), Client.bearing(fiko, join(fiko, link(me)["token"], "wanderer").json()["token"])
    guest.user = guest.ok("GET", "/api/auth/me")["user"]
    other.invite(guest)
    other.ok("DELETE", member_path(other.team, guest))
    assert guest.team not in (me.team, other.team)
    assert guest.ok("GET", "/api/teams")["count"] == 2


def test_what_somebody_made_before_a_removal_stays_dead_when_they_return(fiko, me, person):
    admin = me.invite(person(), "admin")
    invitation, key = link(admin), admin.ok("POST", "/api/keys", {"name": "k"})
    stored = {name: fiko.db[name].find_one({"teamId": me.team}) for name in ("apiKeys", "invitations")}
    me.ok("DELETE", member_path(me.team, admin))
    for name, record in stored.items():  # As if they had been written during the removal.
        fiko.db[name].insert_one(record)
    me.invite(admin, "admin")
    assert Client.bearing(fiko, key["token"]).get("/api/settings").status_code == 401
    assert join(fiko, invitation["token"], "latecomer").status_code == 404


def test_a_password_reset_ends_keys_and_invitations(fiko, me):
    invitation, key = link(me), Client.bearing(fiko, me.ok("POST", "/api/keys", {"name": "k"})["token"])
    assert key.get("/api/settings").status_code == 200
    fiko.run("admin", "password", me.user["username"], typed="another password\n")
    assert (key.get("/api/settings").status_code, join(fiko, invitation["token"], "intruder").status_code) == (401, 404)


def test_a_key_that_is_revoked_during_a_wait_gets_no_reply(fiko, me, ollama):
    issued, hold = me.ok("POST", "/api/keys", {"name": "k"}), Hold()
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(Client.bearing(fiko, issued["token"]).ask, me.conversation(), ollama.script(hold, "x"))
        assert hold.reached.wait(10)
        me.ok("DELETE", f"/api/keys/{issued['key']['id']}")
        hold.set()
    assert waiting.result().status_code == 401


def test_following_a_link_sends_it_no_credential(make_fiko):
    with WebServer() as site:
        make_fiko(FIKO_API_KEY="operators", FIKO_TOKEN="mine").run("login", f"{site.url}/#invite=abc")
        assert site.requests
        assert "operators" not in repr(site.requests) and "mine" not in repr(site.requests)


def set_disabled(founder, client, disabled=True):
    founder.ok("PUT", f"/api/admin/users/{client.user['id']}/status", {"disabled": disabled})


def test_a_disabled_owner_does_not_count_as_the_one_who_stays(founder, me, person):
    team, other = me.team, me.invite(person(), "owner")
    assert me.ok("GET", "/api/teams")["items"][0]["owners"] == 2
    set_disabled(founder, other)
    assert refusal(me.delete(member_path(team, me))) == (409, "conflict")
    assert refusal(me.put(member_path(team, me), json={"role": "admin"})) == (409, "conflict")
    me.ok("DELETE", member_path(team, other))


def test_a_team_whose_last_owner_is_disabled_gets_another(founder, me, person):
    team, member, admin = me.team, me.invite(person()), me.invite(person(), "admin")

    def roles():
        return [each["role"] for each in member.ok("GET", f"/api/teams/{team}/members")["items"]]

    set_disabled(founder, me)
    assert roles() == ["owner", "member", "owner"]
    set_disabled(founder, admin)
    assert roles() == ["owner", "owner", "owner"]
    member.ok("PUT", "/api/secrets", {"values": {"A": "b"}})
    assert member.ok("GET", "/api/audit?action=team.role")["items"][0]["actor"] == "system"
