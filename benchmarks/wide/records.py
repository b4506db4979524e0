"""How each kind of record is made through the API, and how a few are copied in MongoDB into many."""

import itertools

from benchmarks.scale import document, prose
from benchmarks.wide.world import name
from chalicelib.core.folding import fold
from chalicelib.core.ids import new_id
from tests.support.workflows import chain, text

USUAL = {"conversations": 1000, "messages": 10_000, "skills": 500, "runs": 1000, "leads": 1000, "audit": 10_000}
USUAL |= {"knowledge": 50, "memories": 50, "workflows": 20, "agents": 10, "tools": 10}

BODIES = {
    "conversations": lambda w: {"title": prose(4)},
    "skills": lambda w: {
        "name": name(),
        "description": prose(20),
        "status": "active",
        "executorConfig": {"tool": "fiko.now"},
    },
    "knowledge": lambda w: dict(zip(("title", "content"), document(20), strict=True)),
    "memories": lambda w: {"content": prose(10)},
    "workflows": lambda w: {"name": name()} | chain(*[text("{{prev}}")] * 3),
    "agents": lambda w: {"name": name(), "soul": prose(100), "recordPrompts": True},
    "tools": lambda w: {"name": f"site.{name()}", "kind": "http", "config": {"url": w.site.url}},
    "keys": lambda w: {"name": name()},
    "teams": lambda w: {"name": name()},
    "webhooks": lambda w: {"url": w.site.url, "events": ["lead.merged"]},
    "connectors": lambda w: {
        "name": name(),
        "url": f"{w.fiko.url}/mcp",
        "headers": {"Authorization": f"Bearer {w.me.token}"},
    },
    "channels": lambda w: {
        "transport": "web",
        "origins": ["https://example.com"],
        "limits": {"visitorPerMinute": 1000},
    },
    "invitations": lambda w: {},
    "files": lambda w: {"filename": "notes.txt"},
}
_UNDER = {"channels": "/api/agents/{agents}/channels", "invitations": "/api/teams/{teams}/invitations"}


def make(w, kind):
    made = w.me.made(_UNDER.get(kind, f"/api/{kind}").format(**w.ids), BODIES[kind](w))
    if kind == "knowledge":
        w.me.until(f"/api/knowledge/{made}", lambda read: read["status"] == "ready")
    return made


def ask(w, conversation):
    return w.me("POST", f"/api/conversations/{conversation}/messages?wait=true", {"text": f"{prose(12)[:-1]}?"})


def token(w, **asked):
    return w.me("POST", f"/api/channels/{w.ids['channels']}/tokens", asked)["token"]


def stranger_who_wrote(w):
    ticket = token(w)
    with w.me.socket(ticket) as socket:
        socket.turn(None, prose(10))
    return ticket


def merge(w):
    with w.me.socket(token(w, externalId=name())) as socket:
        socket.send("channel.open", previous=stranger_who_wrote(w))
        socket.until("channel.opened")
    return w.me("GET", "/api/leads/merges?limit=1")["items"][0]


def member(w):
    joined = w.register()
    invitation = w.me("POST", f"/api/teams/{w.ids['teams']}/invitations")["token"]
    w.anybody("POST", "/api/auth/join", {"token": invitation}, token=joined["token"])
    return joined["user"]["id"]


def fill(w, times):
    """Leaves in `w.ids` one record of each kind, by the part of a path that comes before its id."""
    size, me, db = {kind: count * times for kind, count in USUAL.items()}, w.me, w.fiko.db
    w.ids |= {"teams": w.user["teamId"], "plans": "default"}
    for kind in ("agents", "tools", "workflows", "memories", "knowledge", "skills"):
        w.ids[kind] = [make(w, kind) for _ in range(size[kind])][-1]
    for kind in ("conversations", "channels", "webhooks", "connectors"):
        w.ids[kind] = make(w, kind)
    w.ids["members"] = w.ids["users"] = member(w)
    w.ids["runs"] = me.made(f"/api/workflows/{w.ids['workflows']}/run?wait=true")
    w.ids["deliveries"] = me.made(f"/api/webhooks/{w.ids['webhooks']}/test")
    w.ids["leads"] = merge(w)["toLeadId"]
    w.ids["threads"] = me("GET", f"/api/leads/{w.ids['leads']}")["conversations"][0]["id"]
    ask(w, me("GET", f"/api/agents/{w.ids['agents']}/thread")["conversation"]["id"])
    ask(w, w.ids["conversations"])

    # A hundredth of the messages are in the conversation that is timed, and the rest are spread evenly.
    chat, long = db.conversations.find_one(w.ids["conversations"]), size["messages"] // 100
    pair = list(db.messages.find({"conversationId": chat["_id"]}, sort=[("seq", 1)]))
    each = size["messages"] // size["conversations"]
    others = _copy(db.conversations, chat, size["conversations"], lambda: {"title": prose(5), "seq": each})
    places = itertools.chain(
        ((chat["_id"], seq) for seq in range(3, long + 1)), itertools.product(others, range(1, each + 1))
    )
    db.messages.insert_many(_message(pair[(seq - 1) % 2], conversation, seq) for conversation, seq in places)
    db.conversations.update_one({"_id": chat["_id"]}, {"$set": {"seq": long}})
    steps = list(db.steps.find({"workflowId": w.ids["workflows"]}))
    runs = _copy(db.runs, db.runs.find_one(w.ids["runs"]), size["runs"])
    db.steps.insert_many(step | {"_id": step["_id"].replace(w.ids["runs"], run)} for run in runs for step in steps)
    _copy(
        db.leads,
        db.leads.find_one(w.ids["leads"]),
        size["leads"],
        lambda: dict.fromkeys(("externalId", "folded"), name()),
    )
    _copy(db.audit, db.audit.find_one({"action": "skill.create"}), size["audit"])


def _copy(table, record, count, change=dict):
    prefix = record["_id"].partition("_")[0]
    return table.insert_many(record | change() | {"_id": new_id(prefix)} for _ in range(count)).inserted_ids


def _message(like, conversation, seq):
    content = prose(15 if like["role"] == "user" else 120)
    return like | {
        "_id": new_id("msg"),
        "conversationId": conversation,
        "seq": seq,
        "content": content,
        "folded": fold(content),
    }
