"""Every test here runs twice: with one process, and with the gateway and the workers in two."""

import random

import pytest

from chalicelib.core.markdown.tree import nodes
from tests.support.client import refusal
from tests.support.scripted_ollama import DONE, EMBED, HANG_UP, Hold, Refuse
from tests.support.server import eventually

THINKING, DELTA, FINAL, IDLE = (
    "assistant.thinking",
    "assistant.text.delta",
    "assistant.text.final",
    "conversation.state",
)


@pytest.fixture(scope="module", params=["one process", "two processes"])
def fiko(request, make_shared_fiko):
    front = make_shared_fiko(OLLAMA_MAX_CONCURRENT=50)
    if request.param == "one process":
        return front.start()
    make_shared_fiko(OLLAMA_MAX_CONCURRENT=50, MONGO_DB=front.env["MONGO_DB"]).start("--only", "workers")
    return front.start("--only", "gateway")


def test_a_turn_streams_and_is_remembered(me, socket, chat, ollama):
    question = ollama.script("Mer", 0.1, "haba", "!")
    frames = socket.turn(chat, question)
    assert frames.kinds == [THINKING, DELTA, FINAL, IDLE]
    assert {(frame["replyTo"], frame["conversationId"]) for frame in frames} == {("r1", chat)}
    reply = me.ok("GET", f"/api/conversations/{chat}/messages")["items"][1]
    assert frames.one(FINAL).items() >= {"messageId": reply["id"], "content": "Merhaba!", "status": "complete"}.items()
    assert (frames.text, frames.one(IDLE)) == ("Merhaba!", {"state": "idle"})
    socket.turn(chat, "and then?")
    assert [(m["role"], m["content"]) for m in ollama.call_for("and then?").body["messages"][1:]] == [
        ("user", question),
        ("assistant", "Merhaba!"),
        ("user", "and then?"),
    ]


def test_text_is_sent_while_the_model_is_silent_and_a_burst_is_merged(socket, chat, ollama):
    hold = Hold()
    socket.send("text.message", chat, text=ollama.script("a", "b", hold, *["c"] * 500))
    assert socket.until(DELTA).text + socket.until(DELTA).text == "ab"
    hold.set()
    rest = socket.until()
    assert rest.text == "c" * 500
    assert len(rest.all(DELTA)) < 100


def test_the_next_message_may_follow_the_final_at_once(socket, chat):
    for number in range(20):
        socket.send("text.message", chat, text=str(number))
        assert socket.until(FINAL).text == f"You said: {number}"


def test_a_reply_too_large_for_one_message_arrives_whole(me, socket, chat, ollama):
    reply = 'ş😀"\x01' * 40_000
    frames = socket.turn(chat, ollama.script(reply))
    assert frames.text == me.history(chat)[1][1] == reply
    assert frames.one(FINAL)["contentInDeltas"]


def test_one_turn_at_a_time(me, socket, chat, ollama):
    hold = Hold()
    socket.send("text.message", chat, text=(first := ollama.script(hold, "done")))
    second = socket.send("text.message", chat, text="second")
    error = socket.until("error")[-1]
    assert (error["payload"]["code"], error["replyTo"]) == ("conflict", second)
    assert (refusal(me.ask(chat, "third")), me.state(chat)) == ((409, "conflict"), "busy")
    hold.set()
    socket.until()
    assert me.history(chat) == [("user", first, "complete"), ("assistant", "done", "complete")]


def test_cancel_stops_the_model_and_stores_what_was_delivered(me, socket, chat, ollama):
    question = ollama.script(*["word ", 0.002] * 10_000)
    socket.send("text.message", chat, text=question)
    before = socket.until(DELTA)
    socket.send("conversation.cancel", chat, reason="user")
    after = socket.until()
    assert after.kinds[-2:] == ["assistant.interrupted", IDLE]
    assert me.history(chat)[1] == ("assistant", before.text + after.text, "stopped")
    assert after.one("assistant.interrupted")["content"] == before.text + after.text
    assert ollama.call_for(question).hung_up.wait(5)


@pytest.mark.parametrize("how", ["cancel", "rest", "close", "delete"])
def test_the_model_is_stopped_even_before_its_first_token(me, socket, chat, ollama, fiko, how):
    hold = Hold()
    socket.send("text.message", chat, text=(question := ollama.script(hold)))
    assert hold.reached.wait(10)
    {
        "cancel": lambda: socket.send("conversation.cancel", chat),
        "rest": lambda: me.ok("POST", f"/api/conversations/{chat}/cancel"),
        "close": socket.raw.close,
        "delete": lambda: me.ok("DELETE", f"/api/conversations/{chat}"),
    }[how]()
    assert ollama.call_for(question).hung_up.wait(5)
    if how != "close":
        assert socket.until().kinds == [THINKING, "assistant.interrupted", IDLE]
    if how == "delete":
        assert fiko.db.messages.count_documents({"conversationId": chat}) == 0
    else:
        eventually(lambda: me.state(chat) == "idle")
        assert me.history(chat) == [("user", question, "complete")]


def test_closing_the_socket_stores_the_reply_as_stopped(me, socket, chat, ollama):
    socket.send("text.message", chat, text=ollama.script("so far", Hold()))
    socket.until(DELTA)
    socket.raw.close()
    eventually(lambda: me.history(chat)[1:] == [("assistant", "so far", "stopped")])


def test_another_socket_can_cancel_and_hears_only_the_ending(me, socket, chat, ollama):
    socket.send("text.message", chat, text=ollama.script("so far", Hold()))
    socket.until(DELTA)
    with me.socket() as other:
        other.send("conversation.cancel", chat)
        assert other.until().kinds == socket.until().kinds == ["assistant.interrupted", IDLE]


@pytest.mark.parametrize("kind", ["conversation.cancel", "conversation.subscribe"])
def test_with_no_turn_the_answer_is_idle(socket, chat, kind):
    socket.send(kind, chat)
    assert socket.until().kinds == [IDLE]


def test_a_detached_turn_outlives_its_socket(me, socket, chat, ollama):
    hold = Hold()
    socket.send("text.message", chat, text=ollama.script("one ", hold, "two"), detach=True)
    socket.until(DELTA)
    socket.raw.close()
    with me.socket() as other:
        for _ in range(2):
            request = other.send("conversation.subscribe", chat)
            assert [(frame["replyTo"], frame["payload"].get("delta")) for frame in other.until(DELTA)] == [
                (request, None),
                (request, "one "),
            ]
        hold.set()
        rest = other.until()
    assert (rest.text, rest.one(FINAL)["content"]) == ("two", "one two")


def test_subscribers_who_join_at_any_moment_get_no_gap_and_no_repeat(me, chat, ollama):
    words, hold, chance = [f"{number} " for number in range(300)], Hold(), random.Random(7)
    question = ollama.script(*[step for word in words for step in (word, 0.002)], hold)
    assert me.post(f"/api/conversations/{chat}/messages", json={"text": question}).status_code == 202
    sockets = [me.socket() for _ in range(8)]
    for each in sockets:
        hold.wait(chance.random() / 8)
        each.send("conversation.subscribe", chat)
        each.send("ping")
    early = [each.until("pong") for each in sockets]
    hold.set()
    for each, first in zip(sockets, early, strict=True):
        with each:
            assert first.text + each.until().text == "".join(words)


def test_rest_starts_a_turn_and_can_wait_for_it(me, chat, ollama):
    hold = Hold()
    accepted = me.post(f"/api/conversations/{chat}/messages", json={"text": ollama.script(hold, "later")})
    assert (accepted.status_code, len(me.history(chat))) == (202, 1)
    hold.set()
    eventually(lambda: me.state(chat) == "idle")
    assert me.ok("GET", f"/api/conversations/{chat}/messages")["items"][1]["id"] == accepted.json()["replyId"]
    waited = me.ask(chat, "hi")
    assert (waited.status_code, waited.json()["reply"]["content"]) == (200, "You said: hi")
    assert refusal(me.ask(chat, ollama.script(Refuse(500, "out of memory")))) == (502, "llm_error")


def test_a_message_has_at_most_100000_characters(me, chat):
    assert refusal(me.ask(chat, "ş" * 100_001)) == (413, "too_large")
    assert me.history(chat) == []
    assert me.ask(chat, "ş" * 100_000).status_code == 200


@pytest.mark.parametrize(
    ("steps", "cause", "retryable"),
    [
        (["a", {"error": "an error was encountered while running the model"}], "running the model", True),
        (["b"] * 30, "broke off", True),
        (["a", HANG_UP], "stopped answering", True),
        ([HANG_UP], "stopped answering", True),
        (["a", b"<html>\n"], "not Ollama's JSON", True),
        (["a", b'{"message": 5}\n'], "not Ollama's JSON", True),
        ([DONE], "empty reply", False),
        ([" \n", DONE], "empty reply", False),
        ([{"message": {"thinking": "Hm"}}, DONE | {"done_reason": "length"}], "used up its tokens", False),
        ([Refuse(400, "can't find closing '}' symbol")], "closing", False),
        ([Refuse(500, "invalid JSON schema in format")], "invalid JSON schema", True),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_failed_reply_is_an_error_and_is_not_stored(me, socket, chat, ollama, steps, cause, retryable):
    frames = socket.turn(chat, ollama.script(*steps, done=None))
    error = frames.one("error")
    assert frames.kinds[-2:] == ["error", IDLE]
    assert (error["code"], error.get("retryable", False)) == ("llm_error", retryable)
    assert cause in error["message"]
    [question] = me.ok("GET", f"/api/conversations/{chat}/messages")["items"]
    assert question["error"]["message"] == error["message"]
    assert socket.turn(chat, "again").text == "You said: again"


@pytest.mark.parametrize(("model", "cause"), [("nope", "not found"), (EMBED, "does not support chat")])
def test_a_model_that_cannot_chat_is_named(socket, chat, model, cause):
    assert cause in socket.turn(chat, "hi", model=model).one("error")["message"]


def test_a_reply_cut_by_the_token_limit_is_kept_but_not_complete(me, socket, chat, ollama):
    frames = socket.turn(chat, ollama.script("Once upon", done=DONE | {"done_reason": "length"}))
    assert frames.one(FINAL)["status"] == "truncated"
    assert me.history(chat)[1] == ("assistant", "Once upon", "truncated")


def test_lines_may_be_split_anywhere(socket, chat, ollama):
    line = '{"message": {"content": "şğ"}}\n\n'.encode()
    assert socket.turn(chat, ollama.script(*[line[at : at + 1] for at in range(len(line))])).text == "şğ"


def test_a_turn_takes_200_subscriptions_and_can_still_be_cancelled(socket, chat, ollama):
    socket.send("text.message", chat, text=ollama.script(Hold()))
    last = [socket.send("conversation.subscribe", chat) for _ in range(200)][-1]
    assert socket.until("error")[-1]["replyTo"] == last
    socket.send("conversation.cancel", chat)
    assert socket.until().kinds[-2:] == ["assistant.interrupted", IDLE]


def test_a_message_that_is_sent_again_after_a_failure_is_read_once(socket, chat, ollama):
    for text in ("another", "twice", "twice"):
        socket.turn(chat, text, model="nope")
    socket.turn(chat, "twice")
    assert [m["content"] for m in ollama.call_for("twice").body["messages"][1:]] == ["another", "twice"]


def rendered(frames):
    blocks = []
    for update in frames.all("assistant.blocks"):
        blocks[update["from"] :] = update["blocks"]
    return blocks


def test_blocks_go_to_those_who_ask_and_catch_a_latecomer_up(me, socket, chat, ollama):
    hold = Hold()
    socket.send("text.message", chat, text=ollama.script("# One\n\nTwo\n\n**th", hold, "ree**"))
    plain = socket.until("assistant.text.delta")
    with me.socket() as late:
        late.send("conversation.subscribe", chat, blocks=True)
        frames = late.until("assistant.blocks")
        assert rendered(frames)[2] == {"type": "paragraph", "children": ["**th"]}
        hold.set()
        frames += late.until()
    assert rendered(frames) == nodes("# One\n\nTwo\n\n**three**")
    assert frames.all("assistant.blocks")[-1]["from"] == 1
    assert "assistant.blocks" not in plain.kinds + socket.until().kinds


def test_a_block_too_large_for_a_message_is_named(socket, chat, ollama):
    frames = socket.turn(chat, ollama.script("One\n\n", "x" * 200_000, "\n\nTwo"), blocks=True)
    assert [block["type"] for block in rendered(frames)] == ["paragraph", "omitted", "paragraph"]


def test_a_message_can_start_its_conversation(me, socket):
    frames = socket.turn("new", "Plan my week")
    [started] = {frame["conversationId"] for frame in frames}
    assert [text for _, text, _ in me.history(started)] == ["Plan my week", "You said: Plan my week"]
    assert socket.turn(started, "again").text == "You said: again"
    other = me.ask("new", "Over REST").json()["reply"]["conversationId"]
    assert me.ask("new", " ").status_code == 400
    listed = me.ok("GET", "/api/conversations")["items"]
    assert [(each["id"], each["title"]) for each in listed] == [(other, "Over REST"), (started, "Plan my week")]
