"""A merge that meets a turn. Another process stops one of them at the worst moment, and lets the other pass."""

import pytest

from tests.support.scripted_ollama import Hold
from tests.support.server import eventually

pytestmark = pytest.mark.slow

PRELUDE = """
import app, sys
from chalicelib.assistant.turns import following, queueing
from chalicelib.assistant.turns import service as turns
from chalicelib.assistant.turns.schemas import NewMessage
from chalicelib.channels import bridge, tickets
from chalicelib.channels.leads import merging, store
from chalicelib.core.errors import Unauthorized
stranger, known = map(tickets.earlier, sys.argv[1:])

def merge_before(module, name):
    real = getattr(module, name)
    def late(*given):
        setattr(module, name, real)
        merging.merge(stranger, known)
        return real(*given)
    setattr(module, name, late)
"""


def contents(channel, token):
    return [each["content"] for each in channel.opened(token)["messages"]]


def undo(me):
    [merge] = me.ok("GET", "/api/leads/merges")["items"]
    me.ok("POST", f"/api/leads/merges/{merge['id']}/undo")


def test_a_known_persons_waiting_turn_keeps_its_places(fiko, me, channel):
    stranger, known = channel.token(), channel.token(externalId="ali")
    channel.say(stranger, "past")
    thread = channel.say(known, "one")[0]["conversationId"]
    code = f"""
merge_before(queueing.TURNS.__class__, "send")
turns.start(bridge.welcome(known)[0], {thread!r}, NewMessage(text="two"))
"""
    assert fiko.python(PRELUDE + code, stranger, known).returncode == 0
    assert eventually(lambda: "turn" not in fiko.db.conversations.find_one(thread))
    theirs = ["one", "You said: one", "two", "You said: two"]
    assert contents(channel, known) == [*theirs, "past", "You said: past"]
    undo(me)
    assert (contents(channel, known), contents(channel, stranger)) == (theirs, ["past", "You said: past"])


def test_a_strangers_message_that_the_merge_overtakes_is_refused_and_not_hidden(fiko, me, channel):
    stranger, known = channel.token(), channel.token(externalId="ali")
    channel.say(stranger, "past")
    code = """
merge_before(turns, "start")
try:
    bridge.say(stranger, bridge.VisitorsMessage(text="late"), None)
except Unauthorized:
    sys.exit(7)
"""
    assert fiko.python(PRELUDE + code, stranger, known).returncode == 7
    assert fiko.db.messages.find_one({"teamId": me.team, "content": "late"}) is None
    undo(me)
    assert channel.say(stranger, "again").text == "You said: again"


def test_a_merge_waits_for_a_reply_that_is_slow_to_stop(fiko, me, channel, ollama):
    stranger, known, hold = channel.token(), channel.token(externalId="ali"), Hold()
    with channel.visit(stranger) as socket:
        socket.send("text.message", text=ollama.script("Half", hold, " and whole"), detach=True)
        socket.until("assistant.text.delta")
    code = "following.stop_and_wait = lambda *_: None; merging.merge(stranger, known)"
    assert fiko.python(PRELUDE + code, stranger, known).returncode == 0
    hold.set()
    assert eventually(lambda: fiko.db.messages.find_one({"teamId": me.team, "role": "assistant"}))
    assert fiko.python(PRELUDE + "merging._ABANDONED_SECONDS = -1; merging.sweep()", stranger, known).returncode == 0
    assert contents(channel, known)[1:] == ["Half and whole"]
