"""One fresh request for each declared route. Most follow from the route's own shape; the rest are written out."""

import re
from functools import partial

import app  # noqa: F401 (declares the routes)
from benchmarks.scale import prose
from benchmarks.wide import records
from benchmarks.wide.records import BODIES, make
from benchmarks.wide.world import name
from functions.framework.routes import ROUTES
from tests.support.client import PASSWORD
from tests.support.scripted_lightrag import KEY

# They need a worker with a browser.
UNTIMED = {"GET /api/screenshots/{id}", "DELETE /api/screenshots/{id}"}
_FEW = ("webhooks", "channels", "connectors", "teams")


def plain(w, route, body=None, query="", **ids):
    method, path = route.split()
    ids = w.ids | ids
    return w.me(method, re.sub(r"(\w+)/{\w+}", lambda part: f"{part[1]}/{ids[part[1]]}", path) + query, body)


def given(body=dict, query=""):
    return lambda w, route: plain(w, route, body(), query)


def created(w, route):
    kind = route.rpartition("/")[2]
    made = make(w, kind) if kind != "knowledge" else w.me.made("/api/knowledge", BODIES[kind](w))
    spent = w.me.ms
    if kind in _FEW:
        w.me("DELETE", f"/api/{kind}/{made}")
    return spent


def deleted(w, route):
    kind = route.split("/")[-2]
    made = make(w, kind)
    query = "?confirm=" + w.me("GET", f"/api/agents/{made}")["agent"]["name"] if kind == "agents" else ""
    plain(w, route, None, query, **{kind: made})


def replaced(w, route):
    plain(w, route, BODIES[route.split("/")[2]](w))


def as_newcomer(path, body=dict):
    return lambda w, _route: w.me("POST", path, body(), token=w.register()["token"])


def _secret(w, route):
    secret = name().upper()
    plain(w, "PUT " + route.split()[1].removesuffix("/{name}"), {"values": {secret: prose(3)}})
    if route.startswith("DELETE"):
        plain(w, route, secrets=secret)


def _restore(w, route):
    plain(w, "PUT /api/memories/{id}", {"content": prose(10)})
    plain(w, route, history=plain(w, "GET /api/memories/{id}/history")["items"][0]["id"])


def _note(w, route):
    note = w.fiko.db.memories.find_one(make(w, "memories"))
    w.fiko.db.memories.update_one(
        {"_id": note["_id"]}, {"$set": {"shelf": w.ids["agents"], "agentId": w.ids["agents"]}}
    )
    plain(w, route, memories=note["_id"])


def _import(w, _route):
    w.me("POST", "/api/agents/import", plain(w, "GET /api/agents/{id}/export"))


def _lightrag(w, route):
    team, path = make(w, "teams"), route.split()[1]
    spent = {}
    for method in ("PUT", "GET", "DELETE"):
        plain(w, f"{method} {path}", {"url": w.lightrag.url, "apiKey": KEY}, teams=team)
        spent[method] = w.me.ms
    w.me("DELETE", f"/api/teams/{team}")
    return spent[route.split()[0]]


def _asset(w, _route):
    w.me("GET", re.search(r'src="([^"]+)"', w.me("GET", "/").decode())[1])


def _cancel_run(w, _route):
    run = w.me.made(f"/api/workflows/{w.ids['workflows']}/run?wait=true")
    w.me("POST", f"/api/workflows/runs/{run}/cancel", status=409)


def _archived(w, route):
    agent = make(w, "agents")
    for action in ("archive", "restore")[: 1 + route.endswith("restore")]:
        w.me("POST", f"/api/agents/{agent}/{action}")


def _forget(w, _route):
    token = w.register()["token"]
    for _ in range(20):
        w.me("POST", "/api/memories", BODIES["memories"](w), token=token)
    w.me("DELETE", "/api/memories?confirm=true", token=token)


def _timed_anonymously(request):
    return lambda w, _route: (request(w), w.anybody.ms)[1]


def _search():
    return {"query": prose(8)}


def _tool_call():
    return {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "tools/call",
        "params": {"name": "calc.eval", "arguments": {"expression": f"{name()[1:].lstrip('0')}*3"}},
    }


_SPECIAL = {
    "POST /api/auth/register": _timed_anonymously(lambda w: w.register()),
    "POST /api/auth/login": given(lambda: {"username": "founder", "password": PASSWORD}),
    "POST /api/auth/join": _timed_anonymously(records.member),
    "POST /api/auth/logout": as_newcomer("/api/auth/logout"),
    "POST /api/auth/password": as_newcomer(
        "/api/auth/password", lambda: {"currentPassword": PASSWORD, "newPassword": prose(5)}
    ),
    "PUT /api/auth/me": given(lambda: {"displayName": name()}),
    "PUT /api/admin/users/{id}/status": given(lambda: {"disabled": False}),
    "PUT /api/admin/users/{id}/permissions": given(lambda: {"grants": ["execute"]}),
    "PUT /api/permissions": given(lambda: {"grants": ["execute", "read"]}),
    "PUT /api/admin/plans/{id}": given(),
    "PUT /api/admin/teams/{id}/plan": given(lambda: {"planId": "default"}),
    **{f"{method} /api/admin/teams/{{id}}/knowledge": _lightrag for method in ("GET", "PUT", "DELETE")},
    "PUT /api/settings": given(lambda: {"topP": 0.9}),
    "PUT /api/teams/{id}/members/{user}": given(lambda: {"role": "member"}),
    "DELETE /api/teams/{id}/members/{user}": lambda w, route: plain(w, route, members=records.member(w)),
    **dict.fromkeys(("PUT /api/secrets", "DELETE /api/secrets/{name}"), _secret),
    **dict.fromkeys(("PUT /api/agents/{id}/secrets", "DELETE /api/agents/{id}/secrets/{name}"), _secret),
    **dict.fromkeys(("POST /api/agents/{id}/archive", "POST /api/agents/{id}/restore"), _archived),
    "POST /api/agents/import": _import,
    "DELETE /api/agents/{id}/memories/{note}": _note,
    "PUT /api/channels/{id}": given(lambda: {"enabled": True}),
    "POST /api/conversations/{id}/messages": lambda w, _route: records.ask(w, w.ids["conversations"]),
    "POST /api/conversations/{id}/regenerate": given(query="?wait=true"),
    **{f"POST /api/{kind}/search": given(_search) for kind in ("knowledge", "memories", "skills")},
    **{f"POST /api/{kind}/validate": replaced for kind in ("skills", "tools", "workflows")},
    "POST /api/leads/merges/{merge}/undo": lambda w, route: plain(w, route, merges=records.merge(w)["id"]),
    "DELETE /api/leads/{id}": lambda w, route: plain(w, route, leads=records.merge(w)["toLeadId"]),
    "DELETE /api/memories": _forget,
    "POST /api/memories/{id}/history/{text}/restore": _restore,
    "PUT /api/skills/{id}/status": given(lambda: {"status": "active"}),
    "PUT /api/tools/{id}/status": given(lambda: {"status": "enabled"}),
    "POST /api/workflows/{id}/run": given(lambda: {"input": prose(10)}, "?wait=true"),
    "POST /api/workflows/runs/{id}/cancel": _cancel_run,
    "POST /mcp": given(_tool_call),
    "GET /console/{version}/{folder}/{name}": _asset,
    "GET /ws": lambda w, _route: w.me("GET", "/ws", status=426),
}
# What the same routes cost when they filter, or give more.
_QUERIES = {
    "GET /api/conversations": {
        "q=a common word": lambda: f"?q={prose(200).split()[1]}",
        "q=no match": lambda: f"?q={name()}",
        "offset=900": lambda: "?offset=900",
    },
    "GET /api/conversations/{id}/messages": {"blocks=true": lambda: "?blocks=true"},
    "GET /api/audit": {"result=denied": lambda: "?result=denied", "q=no match": lambda: "?q=zz"},
    "GET /api/workflows/runs": {"status=failed": lambda: "?status=failed"},
    **{
        f"GET /api/{kind}": {"q=no match": lambda: f"?q={name()}"}
        for kind in ("skills", "leads", "knowledge", "memories", "workflows")
    },
}


def _by_shape(route):
    method, path = route.split()
    kind = path.split("/")[2] if path.count("/") > 1 else ""
    if method == "DELETE":
        return deleted
    if method == "POST" and path.rpartition("/")[2] in BODIES:
        return created
    return replaced if method == "PUT" and path == f"/api/{kind}/{{id}}" else plain


def _timing(request, route, w):
    spent = request(w, route)
    return spent if isinstance(spent, float) else w.me.ms


def timers():
    """By name. Each makes one request, with whatever that needs first, and gives its milliseconds."""
    found = {}
    for route in (f"{each.method} {each.path}" for each in ROUTES):
        if route not in UNTIMED:
            found[route] = partial(_timing, _SPECIAL.get(route) or _by_shape(route), route)
        for label, query in _QUERIES.get(route, {}).items():
            request = partial(lambda query, w, route: plain(w, route, None, query()), query)
            found[f"{route}?{label}"] = partial(_timing, request, route)
    return found
