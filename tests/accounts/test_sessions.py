import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest

from tests.accounts.conftest import SHARED_KEY
from tests.support.client import PASSWORD, Client, refusal
from tests.support.scripted_ollama import Hold
from tests.support.server import eventually


def login(fiko, username, password=PASSWORD, **options):
    with Client(fiko) as client:
        return client.post("/api/auth/login", json={"username": username, "password": password}, **options)


def test_registering_signs_in_by_token_and_by_cookie(fiko, anonymous):
    made = anonymous.post(
        "/api/auth/register",
        json={"username": " Ayse.K ", "password": PASSWORD, "displayName": "Ayşe", "role": "admin"},
    )
    user, token = made.json()["user"], made.json()["token"]
    assert (made.status_code, user["username"], user["role"], user["displayName"]) == (201, "ayse.k", "user", "Ayşe")
    assert made.headers["Set-Cookie"] == f"fiko_session={token}; Max-Age=2592000; Path=/; HttpOnly; SameSite=Lax"
    assert anonymous.ok("GET", "/api/auth/me")["user"] == user
    assert login(fiko, "AYSE.K").json()["user"]["id"] == user["id"]
    again = anonymous.post("/api/auth/register", json={"username": "ayse.K", "password": PASSWORD})
    assert refusal(again) == (409, "conflict")
    stored = repr([list(fiko.db[name].find()) for name in fiko.db.list_collection_names()])
    assert token not in stored and PASSWORD not in stored


@pytest.mark.parametrize(
    "change",
    [
        {"username": "ab"},
        {"username": "a" * 33},
        {"username": "ayşe"},
        {"username": "a b c"},
        {"username": {"$ne": ""}},
        {"password": "7 chars"},
        {"password": "x" * 129},
        {"password": None},
    ],
)
def test_the_rules_for_names_and_passwords(anonymous, change):
    response = anonymous.post("/api/auth/register", json={"username": "valid", "password": PASSWORD} | change)
    assert refusal(response) == (400, "bad_request")


def test_every_character_of_a_password_counts(fiko, anonymous):
    long = "ş\0" * 63 + "ab"
    anonymous.ok("POST", "/api/auth/register", {"username": "long", "password": long})
    tries = [long[:-1] + "c", long[:-1], long, long.replace("ş", "s\u0327")]
    assert [login(fiko, "long", password).status_code for password in tries] == [401, 401, 200, 200]


def test_an_unknown_name_and_a_wrong_password_look_the_same(fiko, me):
    answers = [login(fiko, name, "mistyped-secret") for name in (me.user["username"], "nobody-here", "!")]
    assert {(answer.status_code, answer.text) for answer in answers} == {(401, answers[0].text)}
    assert "nobody-here" not in fiko.audit_log.read_text()
    assert me.ok("GET", "/api/audit?action=auth.login&result=denied")["count"] == 1


def test_the_order_in_which_credentials_count(fiko, anonymous, me, person):
    other = person()
    cookie, key = {"Cookie": f'odd={{"a": 1}}; fiko_session={other.token}'}, {"X-Fiko-Auth": SHARED_KEY}

    def who(client, headers):
        return client.ok("GET", "/api/permissions", headers=headers | {"X-Fiko-User": "mallory"})["user"]

    assert (who(me, cookie | key), who(anonymous, cookie | key)) == (me.user["id"], other.user["id"])
    assert who(anonymous, key) == "local"
    assert anonymous.get("/api/admin/users", headers=key).status_code == 200
    for bad in ("junk", me.token[:-2], "ş".encode().decode("latin-1")):
        assert (
            anonymous.get(
                "/api/settings", headers={b"Authorization": f"Bearer {bad}".encode()} | cookie | key
            ).status_code
            == 401
        )
    assert anonymous.get(f"/api/settings?token={me.token}").status_code == 401
    assert [anonymous.handshake(f"?token={me.token}"), anonymous.handshake(additional_headers=cookie)] == [101, 101]
    assert me.token not in fiko.output


def test_system_tells_a_stranger_only_how_to_sign_in(anonymous, me):
    system = anonymous.ok("GET", "/api/system")
    assert (system["auth"]["users"], "permissions" in system) == (True, False)
    assert me.ok("GET", "/api/system")["permissions"]["user"] == me.user["id"]


def test_logout_ends_that_session_and_its_socket_in_every_process(fiko, make_fiko, me):
    other = make_fiko(
        FIKO_USERS_ENABLED="true", MONGO_DB=fiko.env["MONGO_DB"], FIKO_DATA_DIR=fiko.env["FIKO_DATA_DIR"]
    ).start()
    second = Client.bearing(fiko, login(fiko, me.user["username"]).json()["token"])
    with Client.bearing(other, me.token) as there, there.socket() as socket, second.socket() as spared:
        assert there.get("/api/conversations").status_code == 200
        out = me.post("/api/auth/logout")
        assert (out.json(), "Max-Age=0" in out.headers["Set-Cookie"]) == ({"ok": True}, True)
        assert there.get("/api/conversations").status_code == me.get("/api/auth/me").status_code == 401
        assert socket.is_closed_soon()
        assert spared.turn(second.conversation(), "hi").text == "You said: hi"


def test_changing_the_password_ends_the_other_sessions(fiko, me):
    name = me.user["username"]
    with Client.bearing(fiko, login(fiko, name).json()["token"]) as other, other.socket() as socket:
        wrong = me.post("/api/auth/password", json={"currentPassword": "guess", "newPassword": "a new password"})
        assert refusal(wrong) == (403, "permission_denied")
        me.ok("POST", "/api/auth/password", {"currentPassword": PASSWORD, "newPassword": "a new password"})
        assert (me.get("/api/auth/me").status_code, other.get("/api/auth/me").status_code) == (200, 401)
        assert socket.is_closed_soon()
    assert (login(fiko, name).status_code, login(fiko, name, "a new password").status_code) == (401, 200)


def test_disabling_cuts_access_and_stops_even_a_detached_turn(fiko, founder, me, ollama):
    status, hold = f"/api/admin/users/{me.user['id']}/status", Hold()
    with me.socket() as socket:
        socket.send("text.message", me.conversation(), text=(question := ollama.script(hold)), detach=True)
        assert hold.reached.wait(10)
        assert founder.ok("PUT", status, {"disabled": True})["user"]["disabled"]
        assert socket.is_closed_soon()
    assert ollama.call_for(question).hung_up.wait(5)
    assert [login(fiko, me.user["username"], password).status_code for password in (PASSWORD, "wrong")] == [403, 401]
    founder.ok("PUT", status, {"disabled": False})
    assert (me.get("/api/auth/me").status_code, login(fiko, me.user["username"]).status_code) == (401, 200)
    assert refusal(founder.put(f"/api/admin/users/{founder.user['id']}/status", json={"disabled": True})) == (
        409,
        "conflict",
    )


def test_only_an_administrator_changes_permissions_and_settings(founder, me):
    policy = {"grants": ["execute", "read"], "allowHighRisk": True, "allowCritical": False}
    path = f"/api/admin/users/{me.user['id']}/permissions"
    assert me.ok("GET", "/api/permissions")["policy"] == {
        "grants": ["execute"],
        "allowHighRisk": False,
        "allowCritical": False,
    }
    assert (
        me.put("/api/permissions", json=policy).status_code
        == me.put("/api/settings", json={"topP": 1}).status_code
        == 404
    )
    assert me.ok("GET", "/api/audit?result=denied")["count"] == 2
    assert refusal(founder.put(path, json={"grants": ["fly"]})) == (400, "bad_request")
    assert founder.ok("PUT", path, policy)["user"] == me.user | {"policy": policy, "custom": True}
    mine, theirs = me.ok("GET", "/api/permissions"), founder.ok("GET", "/api/permissions")
    assert (mine["policy"], mine["scope"], mine["admin"], mine["users"]) == (policy, "user", False, [])
    assert (theirs["scope"], theirs["admin"], theirs["users"]) == ("default", True, [me.user["id"]])
    assert founder.ok("GET", "/api/audit?action=permissions.update")["items"][0]["target"] == me.user["username"]
    assert {record["userId"] for record in me.ok("GET", "/api/audit")["items"]} == {me.user["id"]}
    assert founder.ok("PUT", "/api/permissions", {"grants": []})["policy"]["grants"] == []


def test_a_session_survives_a_restart(make_fiko):
    fiko = make_fiko(FIKO_USERS_ENABLED="true", FIKO_SESSION_TTL="1h30m").start()
    me = Client.registered(fiko)
    fiko.stop()
    assert Client.bearing(fiko.start(), me.token).get("/api/auth/me").status_code == 200
    assert datetime.fromisoformat(login(fiko, me.user["username"]).json()["expiresAt"]).timestamp() == pytest.approx(
        time.time() + 5400, abs=30
    )


def test_a_session_expires_on_an_open_socket_too(make_fiko):
    me = Client.registered(make_fiko(FIKO_USERS_ENABLED="true", FIKO_SESSION_TTL="4500ms").start())
    with me.socket() as socket:
        eventually(lambda: me.get("/api/auth/me").status_code == 401)
        socket.send("ping")
        assert socket.until("error").one("error")["code"] == "unauthorized"


def test_a_bad_session_lifetime_is_a_warning(make_fiko):
    assert make_fiko(FIKO_SESSION_TTL="30d").start().output.count("sessions will last 30 days") == 1


def test_failed_logins_are_limited_by_account_even_when_sent_at_once(fiko, me):
    name = me.user["username"]
    with ThreadPoolExecutor(14) as pool:
        statuses = sorted(pool.map(lambda _: login(fiko, name, "wrong").status_code, range(14)))
    assert statuses == [401] * 10 + [429] * 4
    locked = login(fiko, name)
    assert refusal(locked) == (429, "rate_limited")
    assert 0 < int(locked.headers["Retry-After"]) <= 300
    assert login(fiko, "founder").status_code == 200
    me.ok("POST", "/api/auth/password", {"currentPassword": PASSWORD, "newPassword": "still in charge"})
    assert fiko.run("admin", "password", name, typed="another password\n").returncode == 0
    assert (me.get("/api/auth/me").status_code, login(fiko, name, "another password").status_code) == (401, 200)


def test_failed_logins_are_limited_by_the_address_that_a_trusted_proxy_gives(make_fiko):
    fiko = make_fiko(FIKO_USERS_ENABLED="true", FIKO_TRUSTED_PROXIES="127.0.0.0/8").start()

    def attempt(forwarded):
        return login(fiko, forwarded, headers={"X-Forwarded-For": forwarded}).status_code

    assert attempt("2001:db8::1") == 401
    fiko.db.counters.update_one({"_id": {"$regex": "address"}}, {"$set": {"count": 49}})
    assert [attempt(each) for each in ("2001:db8::2", "192.0.2.9, 2001:db8::3", "2001:db8:1::1")] == [401, 429, 401]


def test_the_general_limit_is_shared_by_processes_and_is_for_each_caller(make_fiko):
    settings = {"FIKO_USERS_ENABLED": "true", "FIKO_RATE_LIMIT": 6, "FIKO_SECRET_KEY": "k" * 16}
    one = make_fiko(**settings).start()
    two = make_fiko(**settings, MONGO_DB=one.env["MONGO_DB"]).start()
    me, other = Client.registered(one), Client.registered(one)
    answers = [client.get("/api/settings") for client in [me, Client.bearing(two, me.token)] * 4]
    assert [answer.status_code for answer in answers] == [200] * 6 + [429] * 2
    assert 0 < int(answers[-1].headers["Retry-After"]) <= 60
    issued = other.ok("POST", "/api/keys", {"name": "runaway"})
    assert [Client.bearing(one, issued["token"]).get("/api/settings").status_code for _ in range(7)][-1] == 429
    other.ok("DELETE", f"/api/keys/{issued['key']['id']}")
    one.db.counters.update_many({}, [{"$set": {"resetAt": "$$NOW"}}])
    assert me.get("/api/settings").status_code == 200


def test_a_ticket_opens_a_socket_and_nothing_else_while_its_session_lasts(fiko):
    me, anonymous = Client.registered(fiko), Client(fiko)
    ticket = me.ok("POST", "/api/auth/ticket")["ticket"]
    assert anonymous.handshake(f"?ticket={ticket}") == 101
    assert anonymous.handshake(f"?ticket={me.token}") == anonymous.handshake(f"?token={ticket}") == 401
    assert Client.bearing(fiko, ticket).get(f"/api/conversations?ticket={ticket}").status_code == 401
    me.ok("POST", "/api/auth/logout")
    assert anonymous.handshake(f"?ticket={ticket}") == 401
