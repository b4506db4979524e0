"""Two whole `fiko up` processes on one database. Logout and the gate are tested across two in their own files."""

import pytest

from tests.api.test_faults import let_leases_run_out
from tests.support.client import Client, refusal
from tests.support.scripted_ollama import Hold
from tests.support.server import eventually


@pytest.fixture(scope="module")
def second(fiko, make_shared_fiko):
    shared = ("MONGO_DB", "FIKO_DATA_DIR", "OLLAMA_MAX_CONCURRENT", "TOOL_HTTP_ALLOW_HOSTS")
    return make_shared_fiko(**{name: fiko.env[name] for name in shared}).start()


@pytest.fixture
def there(second, me):
    with Client(second, {"X-Fiko-User": me.headers["X-Fiko-User"]}) as client:
        yield client


@pytest.mark.parametrize("door", ["socket", "REST"])
def test_a_turn_sent_to_one_is_followed_and_cancelled_on_the_other(me, socket, chat, there, ollama, door):
    hold = Hold()
    socket.send("text.message", chat, text=(question := ollama.script("one", hold, " two", Hold())))
    socket.until("assistant.text.delta")
    assert refusal(there.ask(chat, "meanwhile")) == (409, "conflict")
    with there.socket() as follower:
        follower.send("conversation.subscribe", chat)
        assert follower.until("assistant.text.delta").text == "one"
        hold.set()
        assert follower.until("assistant.text.delta").text == " two"
        if door == "socket":
            follower.send("conversation.cancel", chat)
        else:
            there.ok("POST", f"/api/conversations/{chat}/cancel")
        for each in (follower, socket):
            assert each.until().one("assistant.interrupted")["content"] == "one two"
    assert ollama.call_for(question).hung_up.wait(10)
    assert there.history(chat)[1] == ("assistant", "one two", "stopped")


def test_what_one_changes_is_never_stale_in_the_other(me, there, site):
    def found(kind):
        return len(there.ok("POST", f"/api/{kind}/search", {"query": "zebra", "minScore": 0.3})["items"])

    skill = {"name": "zebra", "description": "zebra", "status": "active", "executorType": "llm"}
    makers = {
        "memories": lambda: me.remember("zebra"),
        "knowledge": lambda: me.document("zebra"),
        "skills": lambda: me.ok("POST", "/api/skills", skill | {"executorConfig": {"prompt": "Go."}})["skill"],
    }
    for kind, make in makers.items():
        for _ in range(2):
            assert found(kind) == 0
            made = make()
            assert found(kind) == 1
            me.ok("DELETE", f"/api/{kind}/{made['id']}")

    assert there.execute("fiko.now").status_code == 200
    tool = me.http_tool(site.url, permissions=["write"])
    for grants, status in [((), 403), (("execute", "read", "write"), 200), ((), 403)]:
        me.grant(*grants)
        assert there.execute(tool["name"]).status_code == status
    me.ok("DELETE", f"/api/tools/{tool['id']}")
    assert there.execute(tool["name"]).status_code == 404


def test_when_one_dies_the_other_ends_its_turn_and_carries_on(fiko, second, me, socket, chat, there, ollama):
    """Last, since it leaves one process."""
    hold, doomed = Hold(), me.conversation()
    me.ok("POST", f"/api/conversations/{chat}/messages", {"text": ollama.script("kept", hold, " whole")})
    there.ok("POST", f"/api/conversations/{doomed}/messages", {"text": ollama.script("half", Hold())})
    with there.socket() as lost:
        for listener, conversation in [(lost, chat), (socket, doomed)]:
            listener.send("conversation.subscribe", conversation)
            listener.until("assistant.text.delta")
        second.kill()
    hold.set()
    eventually(lambda: me.state(chat) == "idle")
    assert me.history(chat)[1] == ("assistant", "kept whole", "complete")
    let_leases_run_out(fiko)
    assert me.ask(doomed, "again").json()["reply"]["content"] == "You said: again"
    assert socket.until().one("error")["retryable"]
