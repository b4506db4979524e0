"""Walks the route table, so each later route is covered by being declared.

A route with an id in its path needs a line in `belongings`; one whose body has required fields, a line in `BODIES`.
"""

import re
from datetime import UTC, datetime, timedelta

import pytest

import app  # noqa: F401 (declares the routes)
from chalicelib.identity.access.schemas import Access
from functions.framework.frames import FRAMES
from functions.framework.routes import ROUTES
from tests.support.belongings import PRIVATE, SHARED, WEBHOOK, belongings
from tests.support.client import Client

PUBLIC = {
    "GET /api/health",
    "GET /api/system",
    "GET /api/models",
    "GET /api/openapi.json",
    "GET /ws",
    "GET /",
    "GET /widget.js",
    "GET /console/{version}/{folder}/{name}",
    "POST /api/auth/register",
    "POST /api/auth/login",
    "POST /api/auth/join",
    "POST /api/auth/logout",
}
GUARDED = [route for route in ROUTES if f"{route.method} {route.path}" not in PUBLIC]
# These reach only what the socket itself began.
OF_THE_SOCKET = {"ping", "voice.audio", "voice.stop", "tts.mode", "tts.stop"}
# What a fellow member may reach by id. Everything else of the owner's must be closed to them.
OPEN_TO_MEMBERS = {
    "GET /api/teams/{id}",
    "GET /api/teams/{id}/members",
    "GET /api/tools/{id}",
    "POST /api/tools/{id}/execute",
    "GET /api/connectors/{id}",
    "GET /api/skills/{id}",
    "POST /api/skills/{id}/execute",
    "GET /api/knowledge/{id}",
    *(f"GET /api/agents/{{id}}{part}" for part in ("", "/thread", "/activity", "/prompts", "/memories", "/secrets")),
    "POST /api/agents/{id}/thread/reset",
    "GET /api/agents/{id}/channels",
    "GET /api/channels/{id}",
    "POST /api/channels/{id}/tokens",
    "GET /api/leads/{id}",
    "GET /api/leads/{id}/threads/{thread}/messages",
    "POST /api/leads/merges/{merge}/undo",
    "GET /api/agents/{id}/hands",
    "POST /api/agents/{id}/hands/release",
}
BODIES = {
    "NewWebhook": WEBHOOK,
    "NewChannel": {"transport": "web", "origins": ["https://shop.example"]},
    "Rename": {"title": "taken"},
    "NewMessage": {"text": "hello"},
    "TeamName": {"name": "taken"},
    "RoleChange": {"role": "member"},
    "StatusChange": {"disabled": True, "status": "disabled"},
    "SkillDefinition": {"name": "taken", "description": "taken"},
    "WorkflowDefinition": {"name": "taken"},
    "SecretValues": {"values": {"TAKEN": "x"}},
    "Search": {"query": f"{SHARED} {PRIVATE}"},
    "MemoryChange": {"content": "taken"},
    "ConnectorDefinition": {"name": "taken", "url": "{{"},
    "SkillSearch": {"query": SHARED},
    "PolicyChange": {"grants": ["system"]},
}


def name(route):
    return f"{route.method} {route.path}"


@pytest.fixture(scope="module")
def world(fiko):
    owner, outsider, member, disabled = (Client.registered(fiko) for _ in range(4))
    owner.invite(member)
    owner.invite(disabled, "owner")
    disabled_key = disabled.ok("POST", "/api/keys", {"name": "key"})["token"]
    Client.bearing(fiko, fiko.founder.token).ok(
        "PUT", f"/api/admin/users/{disabled.user['id']}/status", {"disabled": True}
    )
    revoked = owner.ok("POST", "/api/keys", {"name": "key"})
    Client.bearing(fiko, revoked["token"]).ok("GET", "/api/conversations")
    owner.ok("DELETE", f"/api/keys/{revoked['key']['id']}")
    callers = {
        "anonymous": Client(fiko, {"X-Fiko-User": owner.user["id"]}),
        "revoked key": Client.bearing(fiko, revoked["token"]),
        "disabled account": disabled,
        "disabled account's key": Client.bearing(fiko, disabled_key),
        "another team": outsider,
        "another team's key": Client.bearing(fiko, outsider.ok("POST", "/api/keys", {"name": "key"})["token"]),
        "claiming the team": Client.bearing(fiko, outsider.token, owner.team),
        "another user": member,
    }
    ids = belongings(owner)
    whose = {"_id": ids["screenshots"], "teamId": owner.team, "userId": owner.user["id"], "agentId": ids["agents"]}
    times = {"createdAt": datetime.now(UTC), "expiresAt": datetime.now(UTC) + timedelta(days=1)}
    fiko.db.screenshots.insert_one(whose | times | {"sizeBytes": len(PRIVATE), "data": PRIVATE.encode()})
    return owner, ids, callers


def call(client, route, ids):
    path = re.sub(r"(\w+)/{\w+}", lambda found: f"{found[1]}/{ids[found[1]]}", route.path)
    body = BODIES.get(route.body.__name__, {}) if route.body else None
    return client.request(route.method, path, json=body)


def test_the_public_routes_are_the_known_ones():
    assert {name(route) for route in ROUTES if Access.ANYONE in route.access} == PUBLIC


@pytest.mark.parametrize("route", GUARDED, ids=name)
def test_no_route_serves_the_wrong_caller(world, route):
    _, ids, callers = world
    answers = {who: call(client, route, ids) for who, client in callers.items()}
    status = {who: answer.status_code for who, answer in answers.items()}
    for who in ("anonymous", "revoked key", "disabled account", "disabled account's key"):
        assert status[who] == 401, who
    assert status["claiming the team"] == 404
    if route.path_names or Access.ADMIN in route.access:
        assert status["another team"] == 404
        assert status["another team's key"] == (403 if Access.SESSION in route.access else 404)
        assert status["another user"] in ((200, 201, 204, 501) if name(route) in OPEN_TO_MEMBERS else (403, 404))
    for who, answer in answers.items():
        assert PRIVATE not in answer.text, who
        # An audit record repeats the id that its own caller asked for.
        assert SHARED not in answer.text or who == "another user" or route.path == "/api/audit", who


@pytest.mark.parametrize(
    "kind",
    sorted(kind for kind, declared in FRAMES.items() if kind not in OF_THE_SOCKET and "member" in declared),
)
def test_no_frame_serves_the_wrong_caller(world, kind):
    _, ids, callers = world
    for who, client in callers.items():
        if "another" not in who:
            assert client.handshake() == (404 if who == "claiming the team" else 401)
            continue
        with client.socket() as socket:
            socket.send(kind, ids["conversations"], text="hello", runId=ids["runs"])
            assert socket.until("error").one("error")["code"] == "not_found"


def test_the_owner_still_reaches_it_all(world):
    """Which shows that the refusals were not for want of a valid id."""
    owner, ids, _ = world
    for route in GUARDED:
        if route.method == "GET" and Access.ADMIN not in route.access:
            assert call(owner, route, ids).status_code == 200, name(route)
    assert len(owner.history(ids["conversations"])) == 2
