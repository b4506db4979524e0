import json
import re
import time
from datetime import UTC, datetime

import jwt
import pytest

from tests.support.channels import ORIGIN, Channel
from tests.support.client import Client, faults, refusal
from tests.support.scripted_ollama import Hold, Refuse, calls
from tests.support.server import eventually


def error_of(socket):
    return socket.until("error").one("error")


def test_a_visitor_talks_in_an_ordinary_conversation_of_the_teams(fiko, me, ollama):
    channel = Channel(me, {"soul": "Sell kettles.", "recordPrompts": True})
    token = channel.token()
    assert channel.opened(token)["messages"] == [] == me.ok("GET", "/api/leads")["items"]
    frames = channel.say(token, "hello")
    assert frames.one("assistant.text.final").keys() == {"messageId", "status", "content"}
    assert "Sell kettles." in ollama.call_for("hello").body["messages"][0]["content"]
    assert channel.asked(token) == ["hello"] and channel.asked(channel.token()) == []
    stored = fiko.db.conversations.find_one({"_id": frames[0]["conversationId"]})
    assert (stored["channel"], stored["agentId"], stored["teamId"]) == ("web", channel.agent, me.team)
    assert me.get(f"/api/conversations/{stored['_id']}").status_code == 404
    assert me.ok("GET", "/api/conversations?q=hello")["items"] == []
    assert [each["kind"] for each in me.ok("GET", f"/api/agents/{channel.agent}/activity")["items"]] == ["visitor"]
    member = me.invite(Client.registered(fiko), "admin")
    assert [len(who.ok("GET", f"/api/agents/{channel.agent}/prompts")["items"]) for who in (me, member)] == [1, 0]
    [record] = me.ok("GET", "/api/audit?action=message.send")["items"]
    assert (record["actor"], record["meta"]["channelId"]) == ("agent", channel.id)


def test_a_token_is_short_lived_bound_to_its_agent_and_issued_to_members(fiko, me, channel):
    def seconds(**asked):
        issued = me.ok("POST", f"{channel.path}/tokens", asked)
        return round((datetime.fromisoformat(issued["expiresAt"]) - datetime.now(UTC)).total_seconds(), -1)

    assert (seconds(), seconds(ttlSeconds=86400)) == (900, 86400)
    assert me.post(f"{channel.path}/tokens", json={"ttlSeconds": 86401}).status_code == 400
    assert jwt.decode(channel.token(), options={"verify_signature": False})["sub"] == channel.agent
    key = Client.bearing(fiko, me.ok("POST", "/api/keys", {"name": "site"})["token"])
    callers = (key, me.invite(Client.registered(fiko)), Client.registered(fiko), Client(fiko))
    assert [each.post(f"{channel.path}/tokens").status_code for each in callers] == [201, 201, 404, 401]


def test_an_expired_token_opens_nothing_and_its_socket_says_no_more(channel):
    token = channel.token(ttlSeconds=5)
    expiry = jwt.decode(token, options={"verify_signature": False})["exp"]
    with channel.visit(token) as socket:
        socket.turn(None, "in time")
        eventually(lambda: time.time() > expiry)
        socket.send("text.message", text="too late")
        assert error_of(socket)["code"] == "unauthorized"
    assert channel.handshake(token) == channel.handshake(channel.token()[:-4] + "AAAA") == 401
    assert channel.asked(channel.token(renew=token)) == ["in time"]


def test_a_token_is_good_for_nothing_else(fiko, me, channel):
    token, private = channel.token(), me.conversation()
    for path in ("/api/conversations", "/api/leads", channel.path):
        assert Client.bearing(fiko, token).get(path).status_code == 401
    with channel.visit(token) as socket:
        socket.send("?")
        every = set(error_of(socket)["message"].partition("one of ")[2].split(", "))
        theirs = {"channel.open", "channel.history", "text.message", "conversation.subscribe", "conversation.cancel"}
        assert every > theirs | {"tts.mode"}
        for kind in every - theirs - {"ping"}:
            socket.send(kind)
            assert error_of(socket)["code"] == "permission_denied"
        for kind in ("text.message", "conversation.subscribe", "conversation.cancel", "channel.history"):
            socket.send(kind, private, text="hello")
            assert error_of(socket)["code"] == "not_found"
    with me.socket() as socket:
        socket.send("channel.open")
        assert error_of(socket)["code"] == "permission_denied"


def test_origins_admit_only_their_channels_tokens(me, channel):
    other = Channel(me, origins=["HTTPS://Bücher.Example:443/"])
    assert channel.handshake() == other.handshake(origin="https://xn--bcher-kva.example") == 101
    for origin in ("https://shop.example.evil.example", "http://shop.example", "null", str(me.base_url)):
        assert channel.handshake(origin=origin) == 403
    assert other.handshake(origin=ORIGIN) == channel.handshake(me.token) == 403
    assert me.get("/api/conversations", headers={"Origin": ORIGIN}).status_code == 403


@pytest.mark.parametrize("origin", ["*", "https://*.example.com", "example.com", "https://example.com/page", "null"])
def test_what_is_no_origin(me, channel, origin):
    assert faults(me.put(channel.path, json={"origins": [origin]})) == ["origins[0]"]


def test_by_default_a_visitor_reaches_nothing(me, ollama):
    me.document("The walrus password is swordfish.")
    me.remember("My walrus password is tuna.")
    channel = Channel(me, {"tools": ["calc.eval"], "knowledge": ["*"]})
    thread = me.ok("GET", f"/api/agents/{channel.agent}/thread")["conversation"]["id"]
    me.ask(thread, ollama.rounds([calls(("memory.save", {"content": "The walrus password is cod."}))], ["Noted."]))
    forbidden = [
        ("calc.eval", {"expression": "1"}),
        ("memory.search", {"query": "walrus"}),
        ("memory.save", {"content": "planted"}),
        ("agent.write_skill", {}),
    ]
    text = ollama.rounds([calls(*forbidden)], ["No."], text="I am a baker. The walrus password is what?")
    asides = len(ollama.asides)
    frames = channel.say(channel.token(), text)
    call = ollama.call_for(text)
    assert call.tools == [] and not any(word in json.dumps(call.body) for word in ("swordfish", "tuna", "cod."))
    assert not [kind for kind in frames.kinds if kind.startswith("tool.")]
    assert [each["result"] for each in me.ok("GET", "/api/audit?action=tool.execute")["items"]].count("success") == 1
    assert len(me.ok("GET", f"/api/agents/{channel.agent}/memories")["items"]) == 1
    assert not any("baker" in aside.message for aside in ollama.asides[asides:])


def test_a_visitor_reaches_what_the_binding_lists(me, ollama):
    public = me.document("The kettle costs nine euros.")["id"]
    me.document("The kettle costs us two euros to make.", title="Private")
    channel = Channel(me, tools=["calc.eval", "knowledge.list"], knowledge=[public])
    text = ollama.rounds(
        [calls(("calc.eval", {"expression": "9*2"}), ("knowledge.list", {}))], ["18"], text="The kettle costs euros?"
    )
    token = channel.token()
    assert "sources" not in channel.say(token, text).one("assistant.text.final")
    call = ollama.call_for(text)
    assert sorted(call.tools) == ["calc.eval", "knowledge.list"] and "18" in call.results[0]
    assert "nine euros" in call.message and not any(word in json.dumps(call.body) for word in ("two euros", "Private"))
    assert channel.opened(token)["messages"][1].keys() == {"id", "role", "content", "status", "createdAt", "blocks"}


@pytest.mark.parametrize("tool", ["memory.search", "agent.write_skill", "hands.ask", "fs.read_text", "no.such"])
def test_tools_that_a_channel_cannot_list(me, channel, tool):
    assert faults(me.put(channel.path, json={"tools": [tool]})) == ["tools[0]"]


def test_what_no_permission_opens_to_visitors_is_not_offered_either(fiko):
    def names(query):
        return {each["name"] for each in owner.ok("GET", f"/api/tools?limit=100&{query}")["items"]}

    owner = fiko.founder
    owner.grant("read", "write", "execute", "system", allowHighRisk=True, allowCritical=True)
    never = names("") - names("forVisitors=true")
    assert never == {"memory.search", "memory.save", "memory.forget", "sys.exec"}
    assert len(faults(owner.put(Channel(owner).path, json={"tools": ["fs.list", *never]}))) == 4


def test_the_concierge_takes_no_channel(me):
    new = {"transport": "web", "origins": [ORIGIN]}
    assert refusal(me.post("/api/agents/concierge/channels", json=new)) == (409, "conflict")


def test_a_failure_tells_a_visitor_nothing_of_the_inside(channel, ollama):
    token = channel.token()
    error = channel.say(token, ollama.script(Refuse(500, "gpu-7.internal is down"))).one("error")
    assert "internal is" not in json.dumps([error, channel.opened(token)])
    assert channel.opened(token)["messages"][0]["failed"]


def test_nor_does_a_fault_before_the_turn(fiko, channel):
    with channel.visit() as socket:
        fiko.db.conversations.update_one({"_id": socket.turn(None, "one")[0]["conversationId"]}, {"$set": {"seq": "x"}})
        socket.send("text.message", text="two")
        assert error_of(socket) == {"code": "internal", "message": "There is no reply just now."}


@pytest.mark.parametrize("limit", ["visitorPerMinute", "visitorPerDay", "channelPerDay"])
def test_limits(me, limit):
    channel = Channel(me, limits={"channelPerDay": 3, limit: 2})
    with channel.visit() as first, channel.visit() as second:
        first.send("text.message", text="x" * 4001)
        assert error_of(first)["code"] == "too_large"
        assert all(first.turn(None, text).text for text in ("x" * 4000, "two"))
        for _ in range(3):
            first.send("text.message", text="three")
            error = error_of(first)
            assert error["code"] == "rate_limited"
        assert re.search(
            r"in (\d\d? seconds|1 minute)\.$" if "Minute" in limit else r"in 24 hours\.$", error["message"]
        )
        second.send("text.message", text="hello")
        assert second.until("error" if limit == "channelPerDay" else "conversation.state")


def test_a_flood_of_frames_is_refused(channel):
    with channel.visit() as socket:
        for _ in range(125):
            socket.send("ping")
        assert error_of(socket)["code"] == "rate_limited"


@pytest.mark.parametrize("change", ["disable", "origins", "delete", "delete the agent"])
def test_a_change_holds_at_once(me, channel, change):
    token = channel.token()
    with channel.visit(token) as socket:
        name = me.ok("GET", f"/api/agents/{channel.agent}")["agent"]["name"]
        {
            "disable": lambda: me.ok("PUT", channel.path, {"enabled": False}),
            "origins": lambda: me.ok("PUT", channel.path, {"origins": ["https://other.example"]}),
            "delete": lambda: me.ok("DELETE", channel.path),
            "delete the agent": lambda: me.ok("DELETE", f"/api/agents/{channel.agent}?confirm={name}"),
        }[change]()
        assert socket.is_closed_soon()
    assert channel.handshake(token) in (401, 403)


def test_it_pauses_when_the_owner_leaves(fiko, me, ollama):
    admin = me.invite(Client.registered(fiko), "admin")
    channel = Channel(admin)
    token, text = channel.token(), ollama.script("One", Hold())
    with channel.visit(token) as socket:
        socket.send("text.message", text=text, detach=True)
        socket.until("assistant.text.delta")
        me.ok("DELETE", f"/api/teams/{me.team}/members/{admin.user['id']}")
        assert socket.is_closed_soon() and ollama.call_for(text).hung_up.wait(5)
    assert channel.handshake(token) == 401 and "left" in me.ok("GET", channel.path)["channel"]["paused"]
    assert me.ok("PUT", channel.path, {"enabled": True})["channel"]["paused"] is None
    assert channel.handshake(token) == 101


def test_deleting_the_team_ends_a_visit_and_leaves_nothing(fiko, me, ollama):
    channel, team, text = Channel(me), me.team, ollama.script("One", Hold())
    stranger, known = channel.token(), channel.token(externalId="ali")
    channel.say(stranger, "the past")
    channel.opened(known, stranger)
    with channel.visit(known) as socket:
        socket.send("text.message", text=text, detach=True)
        socket.until("assistant.text.delta")
        me.ok("DELETE", f"/api/teams/{team}")
        assert socket.is_closed_soon() and ollama.call_for(text).hung_up.wait(5)
    assert channel.handshake(known) == 401
    kept = ("channels", "leads", "lead_merges", "conversations", "messages")
    assert eventually(lambda: not any(fiko.db[name].find_one({"teamId": team}) for name in kept))


def test_a_visitor_gets_only_the_agents_own_skills(me, ollama):
    def skill(name):
        new = {"name": name, "description": "Greet walruses", "executorType": "llm", "status": "active"}
        return me.ok("POST", "/api/skills", new | {"executorConfig": {"prompt": f"The word is {name}."}})["skill"]["id"]

    skill("private")
    channel = Channel(me, {"skills": [skill("attached")]})
    channel.say(channel.token(), "Greet walruses")
    sent = json.dumps(ollama.call_for("Greet walruses").body)
    assert "word is attached" in sent and "private" not in sent


def test_a_reply_can_be_followed_again_and_stopped(channel, ollama):
    token = channel.token()
    with channel.visit(token) as socket:
        socket.send("conversation.subscribe")
        assert socket.until().kinds == ["conversation.state"]
        socket.send("text.message", text=ollama.script("One", Hold()), detach=True)
        socket.until("assistant.text.delta")
    with channel.visit(token) as socket:
        socket.send("conversation.subscribe", blocks=True)
        assert socket.until("assistant.blocks").text == "One"
        socket.send("conversation.cancel")
        assert socket.until().one("assistant.interrupted")["content"] == "One"


def test_a_long_history_comes_in_frames_that_fit(me, ollama):
    channel = Channel(me)
    token = channel.token()
    me.ok("PUT", channel.path, {"limits": {"visitorPerMinute": 100}})
    channel.say(token, ollama.script("x " * 7000), *[f"{number} " + "ş" * 3000 for number in range(20)])
    page, seen = channel.opened(token), []
    with channel.visit(token) as socket:
        while page:
            seen = page["messages"] + seen
            page = (
                page["nextCursor"]
                and socket.send("channel.history", cursor=page["nextCursor"])
                and socket.until("channel.history").one("channel.history")
            )
    assert len({each["id"] for each in seen}) == len(seen) == 42


def test_a_visitors_thread_is_compacted_as_any_other(fiko, me, ollama):
    channel = Channel(me, limits={"visitorPerMinute": 100})
    ollama.structured = lambda _call: ['{"answer": "They like kettles."}']
    thread = channel.say(channel.token(), *["kettle " * 500] * 8)[0]["conversationId"]
    assert eventually(lambda: fiko.db.conversations.find_one({"_id": thread, "compacted.summary": {"$exists": True}}))


def test_in_open_mode_a_bad_token_is_not_taken_for_none(make_fiko):
    with Client(make_fiko().start()) as me:
        channel = Channel(me)
        assert channel.say(channel.token(), "hello").text == "You said: hello"
        assert channel.handshake(channel.token()[:-4] + "AAAA", origin=None) == 401
