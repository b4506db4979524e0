import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.channels import Channel
from tests.support.client import Client, refusal
from tests.support.scripted_ollama import Hold
from tests.support.server import eventually


def merges(me):
    return me.ok("GET", "/api/leads/merges")["items"]


def written(me):
    """What each lead has asked, as the team sees it."""
    found = {}
    for lead in me.ok("GET", "/api/leads")["items"]:
        for thread in me.ok("GET", f"/api/leads/{lead['id']}")["conversations"]:
            messages = me.ok("GET", f"/api/leads/{lead['id']}/threads/{thread['id']}/messages")["items"]
            found[lead["externalId"]] = [each["content"] for each in messages if each["role"] == "user"]
    return found


def test_a_merge_and_its_undoing(fiko, me, channel, ollama):
    stranger, known = channel.token(), channel.token(externalId="Ayşe")
    channel.say(known, "last week")
    channel.say(stranger, "anonymous one", "anonymous two")
    before = list(fiko.db.messages.find({"teamId": me.team}))
    with channel.visit(stranger) as old:
        assert channel.asked(known, stranger) == ["last week", "anonymous one", "anonymous two"]
        assert old.is_closed_soon() and channel.handshake(stranger) == 401
    assert channel.asked(channel.token(renew=stranger)) == []
    channel.say(known, "later")
    assert "anonymous two" in json.dumps(ollama.call_for("later").body)
    [merge] = merges(me)
    assert (merge["state"], merge["messages"]) == ("merged", 4)
    assert "signed in as “Ayşe”" in merge["text"] and "4 earlier messages" in merge["text"]
    assert list(written(me)) == ["Ayşe"] == [each["externalId"] for each in me.ok("GET", "/api/leads?q=ayse")["items"]]

    fiko.db.conversations.update_one({"userId": merge["toLeadId"]}, {"$set": {"compacted": {"summary": "anonymous"}}})
    member = me.invite(Client.registered(fiko))
    undone = member.ok("POST", f"/api/leads/merges/{merge['id']}/undo")["merge"]
    assert undone["state"] == "undone" and f"{member.user['username']} undid this" in undone["text"]
    assert written(me) == {"Ayşe": ["last week", "later"], None: ["anonymous one", "anonymous two"]}
    assert all(fiko.db.messages.find_one(message["_id"]) == message for message in before)
    channel.say(known, "afterwards")
    assert "anonymous" not in json.dumps(ollama.call_for("afterwards").body)
    assert refusal(me.post(f"/api/leads/merges/{merge['id']}/undo")) == (409, "conflict")
    assert channel.asked(known, stranger) == ["last week", "later", "afterwards"] and merges(me) == [undone]


@pytest.mark.parametrize(
    "case", ["same person", "different teams", "nobody known", "named before", "merged before", "forged"]
)
def test_a_refusal_is_silent_and_moves_nothing(fiko, me, channel, case):
    first = Channel(Client.registered(fiko)) if case == "different teams" else channel
    earlier = first.token(externalId={"same person": "ali", "named before": "veli"}.get(case))
    first.say(earlier, "the past")
    if case == "merged before":
        channel.opened(channel.token(externalId="veli"), earlier)
    now = channel.token(externalId=None if case == "nobody known" else "ali")
    before = merges(me), written(first.owner)
    assert channel.opened(now, earlier[:-4] + "AAAA" if case == "forged" else earlier) == channel.opened(now)
    assert channel.asked(now) == (["the past"] if case == "same person" else [])
    assert (merges(me), written(first.owner)) == before


def test_only_a_browser_merges(me, channel):
    stranger = channel.token()
    channel.say(stranger, "I am ali, ali@example.com")
    assert channel.asked(channel.token(externalId="ali", renew=stranger)) == [] == merges(me)
    paths = me.ok("GET", "/api/openapi.json")["paths"]
    assert [path for path in paths if "leads" in path and {"post", "put"} & paths[path].keys()] == [
        "/api/leads/merges/{merge}/undo"
    ]


def test_signing_out_makes_a_stranger(channel):
    known = channel.token(externalId="ali")
    channel.say(known, "private")
    assert channel.asked(channel.token(renew=known), known) == []


def test_tabs_that_sign_in_together_merge_once_and_keep_a_reply_in_progress(me, channel, ollama):
    stranger, known = channel.token(), channel.token(externalId="ali")
    with channel.visit(stranger) as socket:
        socket.send("text.message", text=ollama.script("Half", Hold()), detach=True)
        socket.until("assistant.text.delta")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: channel.opened(known, stranger), range(4)))
    assert [each["content"] for each in channel.opened(known)["messages"]][1:] == ["Half"]
    assert [merge["messages"] for merge in merges(me)] == [2]


@pytest.mark.parametrize("step", ["reserve", "move", "drop_summary"])
def test_the_sweep_finishes_what_a_crash_left(fiko, me, channel, step):
    stranger, known = channel.token(), channel.token(externalId="ali")
    channel.say(stranger, "the past")
    code = f"""
import app, sys
from chalicelib.channels import tickets
from chalicelib.channels.leads import merging, store
from chalicelib.core.caller import Caller
real = store.{step}
store.{step} = lambda *given: (real(*given), 1 / 0)
before, now = map(tickets.earlier, sys.argv[1:])
try:
    merging.merge(before, now)
    merging.undo(Caller(now.team_id, "somebody"), store.merge_id(before.lead_id))
except ZeroDivisionError:
    store.{step}, merging._ABANDONED_SECONDS = real, -1
    merging.sweep()
"""
    assert fiko.python(code, stranger, known).returncode == 0
    is_undone = step == "drop_summary"
    assert [(merge["state"], merge["messages"]) for merge in merges(me)] == [("undone" if is_undone else "merged", 2)]
    assert written(me) == ({"ali": [], None: ["the past"]} if is_undone else {"ali": ["the past"]})


def test_a_teammates_conversation_is_no_leads(me):
    path = f"/api/leads/{me.user['id']}/threads/{me.conversation()}/messages"
    assert me.get(path).status_code == 404


def test_deleting_a_lead_takes_all_that_they_wrote(fiko, me, channel):
    stranger, known = channel.token(), channel.token(externalId="ali")
    channel.say(stranger, "the past")
    channel.opened(known, stranger)
    me.ok("DELETE", f"/api/leads/{merges(me)[0]['toLeadId']}")
    left = [
        name
        for name in ("leads", "lead_merges", "conversations", "messages")
        if fiko.db[name].find_one({"teamId": me.team})
    ]
    assert left == []


def test_a_new_lead_is_announced_once_without_its_words(me, channel, site):
    me.ok("POST", "/api/webhooks", {"url": site.on("/leads"), "events": ["lead.created"]})
    channel.say(channel.token(externalId="ali@example.com"), "one", "two")
    [delivery] = eventually(lambda: [each for each in site.requests if each.target == "/leads"])
    assert delivery.json["data"]["leadId"] == me.ok("GET", "/api/leads")["items"][0]["id"]
    assert b"ali@" not in delivery.body


def test_ids_that_differ_only_in_spaces_are_different_people(me, channel):
    channel.say(channel.token(externalId="ali"), "private")
    assert [channel.asked(channel.token(externalId=each)) for each in ("ali ", "\N{NO-BREAK SPACE}ali")] == [[], []]
    assert [me.post(f"{channel.path}/tokens", json={"externalId": each}).status_code for each in ("", " ")] == [400] * 2


def test_deleting_an_agent_takes_the_leads_that_only_it_had(fiko, me, channel):
    other, strangers = Channel(me), [channel.token() for _ in range(3)]
    for stranger in strangers:
        channel.say(stranger, "the past")
    for name, stranger in zip(("ali", "veli"), strangers, strict=False):
        channel.opened(channel.token(externalId=name), stranger)
    elsewhere = other.token()
    other.say(elsewhere, "elsewhere")
    other.opened(other.token(externalId="veli"), elsewhere)
    name = me.ok("GET", f"/api/agents/{channel.agent}")["agent"]["name"]
    me.ok("DELETE", f"/api/agents/{channel.agent}?confirm={name}")
    assert written(me) == {"veli": ["elsewhere"]}
    assert [fiko.db[each].count_documents({"teamId": me.team}) for each in ("leads", "lead_merges")] == [2, 1]


def test_deleting_a_stranger_takes_their_words_out_of_the_prompts_of_an_undone_merge(me):
    channel = Channel(me, {"recordPrompts": True})
    stranger, known = channel.token(), channel.token(externalId="ali")
    channel.say(stranger, "the past")
    channel.opened(known, stranger)
    channel.say(known, "later")
    merge = me.ok("POST", f"/api/leads/merges/{merges(me)[0]['id']}/undo")["merge"]
    me.ok("DELETE", f"/api/leads/{merge['fromLeadId']}")
    assert "the past" not in json.dumps(me.ok("GET", f"/api/agents/{channel.agent}/prompts"))
