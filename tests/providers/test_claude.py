"""What is Claude's alone."""

import time
from contextlib import closing

import pytest

from tests.support.anthropic_rules import ADAPTIVE, ALWAYS, BUDGET, LONGEST
from tests.support.client import Client, refusal
from tests.support.scripted_anthropic import Busy, settings_for
from tests.support.scripted_ollama import DONE, HANG_UP, Hold, Refuse, calls
from tests.support.server import eventually

OVERLOADED = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
SUM = calls(("calc.eval", {"expression": "6*7"}))


@pytest.fixture(scope="module")
def fiko(make_shared_fiko, claude):
    alone = {"OLLAMA_URL": None, "OLLAMA_EMBED_MODEL": "none", "MEMORY_AUTO_LEARN": "false"}
    return make_shared_fiko(**settings_for(claude) | alone).start()


@pytest.fixture(autouse=True)
def nothing_is_refused(claude):
    claude.refused.clear()
    yield
    assert claude.refused == []


def thinks(thought):
    return {"message": {"thinking": thought}}


def attempts(claude, text):
    return [call for call in claude.calls if call.text == text]


def spent(me):
    totals = me.ok("GET", "/api/usage")["totals"]
    return totals["promptTokens"], totals["completionTokens"]


def test_a_start_costs_nothing_and_needs_no_ollama(make_fiko, claude):
    before = len(claude.calls)
    fiko = make_fiko(**settings_for(claude), OLLAMA_URL=None, OLLAMA_EMBED_MODEL="none")
    assert "The key is accepted" in fiko.run("doctor").stdout
    fiko.start()
    eventually(lambda: f"The model {BUDGET} is ready" in fiko.output)
    assert "Chats leave this machine" in fiko.output
    doctor = fiko.run("doctor")
    assert (doctor.returncode, "Not needed" in doctor.stdout) == (0, True), doctor.stdout
    assert fiko.run("model", ADAPTIVE).returncode == 0
    assert f"* {ADAPTIVE}\n" in fiko.run("model").stdout
    assert "no such model" in fiko.run("model", "qwen2.5:7b").stderr
    assert len(claude.calls) == before
    assert not list((fiko.folder / "data").glob("**/ollama*"))


def test_a_wrong_key_is_named_and_not_shown(make_fiko, claude):
    fiko = make_fiko(**settings_for(claude) | {"ANTHROPIC_API_KEY": "mistyped"}).start()
    eventually(lambda: "Check ANTHROPIC_API_KEY" in fiko.output)
    with closing(Client(fiko)) as client:
        health = client.ok("GET", "/api/health")
    assert (health["status"], "mistyped" in fiko.output + str(health)) == ("degraded", False)


def test_a_missing_key_is_named(make_fiko, claude):
    assert "needs ANTHROPIC_API_KEY" in make_fiko(**settings_for(claude) | {"ANTHROPIC_API_KEY": None}).run("up").stderr


def test_a_conversation_outlives_a_change_of_provider(make_fiko, claude, ollama):
    fiko = make_fiko(**settings_for(claude) | {"LLM_PROVIDER": "ollama"}).start()
    with closing(Client(fiko)) as me:
        me.ok("PUT", "/api/settings", {"model": "scripted"})
        me.ask(chat := me.conversation(), ollama.rounds([SUM, calls(("no such tool!", {}))], ["42."]))
    fiko.stop()
    fiko.env["LLM_PROVIDER"] = "anthropic"
    with closing(Client(fiko.start())) as me:
        text = claude.script("Still 42.")
        assert me.ask(chat, text).is_success
    sent = claude.call_for(text).sent
    assert (sent["model"], sent["messages"][1]["content"][0]["name"]) == (BUDGET, "calc-eval")
    assert [block.get("is_error") for block in sent["messages"][2]["content"]] == [None, True]


def test_each_turn_reads_what_the_last_one_cached(me, chat, claude):
    me.remember("I keep bees.")
    many = calls(*[("calc.eval", {"expression": f"{n}+1"}) for n in range(12)])
    texts = [
        claude.rounds(*rounds, text=f"Do I keep bees, {n}?")
        for n, rounds in enumerate([[["a"]], [[many], ["b"]], [["c"]], [["d"]]])
    ]
    for text in texts:
        assert me.ask(chat, text).is_success
    assert "I keep bees." in claude.call_for(texts[-1]).message
    # The scripted server counts a block as a token: the system prompt is 1, and the exchanges are 2, 26 and 2.
    assert [attempts(claude, text)[0].usage["cache_read_input_tokens"] for text in texts[1:]] == [1, 3, 29]


def test_cached_tokens_are_counted(me, chat, claude):
    me.ask(chat, claude.script("a"))
    prompt, completion = spent(me)
    me.ask(chat, text := claude.script("b"))
    usage = claude.call_for(text).usage
    assert all(usage.values())
    assert spent(me) == (prompt + sum(usage.values()), completion + 5)


def test_a_declined_reply_says_so_and_is_counted(me, chat, claude):
    prompt, completion = spent(me)
    answer = me.ask(chat, claude.script(done=DONE | {"done_reason": "refusal"}))
    assert "declined" in answer.json()["error"]["message"]
    assert spent(me) == (prompt + 2, completion + 5)


@pytest.mark.parametrize("failure", [Refuse(429, "slow"), Refuse(529, "Overloaded"), OVERLOADED, HANG_UP])
def test_a_passing_failure_is_tried_again(socket, chat, claude, failure):
    assert socket.turn(chat, claude.rounds([failure], ["Here."])).text == "Here."


def test_retry_after_is_honoured(socket, chat, claude):
    began = time.monotonic()
    assert socket.turn(chat, claude.rounds([Busy(429, "slow", {"retry-after": "1"})], ["Here."])).text == "Here."
    assert time.monotonic() - began >= 1


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ([Busy(429, "slow", {"retry-after": "3600"})], "3600 seconds"),
        ([Busy(429, "spend limit", {"x-should-retry": "false"})], "spend limit"),
        ([Refuse(400, "credit balance is too low")], "credit balance"),
        (["Half", OVERLOADED], "Overloaded"),
        ([b"data: <html>\n\n"], "ANTHROPIC_BASE_URL"),
    ],
)
def test_what_is_not_tried_again(me, chat, claude, steps, words):
    answer = me.ask(chat, text := claude.script(*steps))
    assert (refusal(answer), len(attempts(claude, text))) == ((502, "llm_error"), 1)
    assert words in answer.json()["error"]["message"]


def test_a_cancel_ends_the_wait_for_a_retry(socket, chat, claude):
    socket.send("text.message", chat, text=(text := claude.script(Busy(529, "Overloaded", {"retry-after": "50"}))))
    eventually(lambda: attempts(claude, text))
    socket.send("conversation.cancel", chat)
    assert "assistant.interrupted" in socket.until(seconds=5).kinds


@pytest.mark.parametrize("name", [BUDGET, ADAPTIVE, ALWAYS])
def test_signed_thinking_goes_back_within_its_turn_and_is_not_kept(fiko, socket, chat, claude, settings, name):
    settings(model=name, thinking=True, temperature=0.5, maxTokens=10)
    text = claude.rounds([thinks("A private thought."), "\n", SUM], [thinks("More."), "42."])
    assert socket.turn(chat, text).text.endswith("42.")
    assert claude.call_for(text).sent["messages"][1]["content"][0]["thinking"] == "A private thought."
    assert socket.turn(chat, claude.script("Yes.")).text == "Yes."
    assert "private thought" not in str(list(fiko.db.messages.find({"conversationId": chat})))


def test_thinking_is_left_out_once_the_prompt_before_it_has_changed(socket, chat, claude, settings):
    settings(thinking=True)
    socket.turn(chat, claude.script("word " * 300))
    text = claude.rounds([thinks("Hmm."), SUM], [Refuse(400, "prompt is too long")], ["42."])
    assert socket.turn(chat, text).text == "42."
    assert claude.refused.pop() == "Invalid `signature` in `thinking` block"


@pytest.mark.parametrize(
    ("given", "sent"),
    [
        ({}, {"max_tokens": 16_000}),
        ({"temperature": 1.7, "topP": 0.5}, {"max_tokens": 16_000, "temperature": 1}),
        ({"topP": 0.5, "maxTokens": 1_000_000}, {"max_tokens": LONGEST, "top_p": 0.5}),
        ({"model": ADAPTIVE, "temperature": 0, "maxTokens": 9}, {"max_tokens": 9}),
        ({"model": ALWAYS, "topP": 0.5, "maxTokens": 9}, {"max_tokens": 4105}),
    ],
)
def test_settings_are_brought_to_what_the_model_takes(me, chat, claude, settings, given, sent):
    settings(**given)
    me.ask(chat, text := claude.script("ok"))
    body = claude.call_for(text).sent
    assert {name: body[name] for name in ("max_tokens", "temperature", "top_p") if name in body} == sent


def test_a_temperature_that_is_refused_all_the_same_is_left_out(socket, chat, claude, settings):
    settings(temperature=0.5)
    assert socket.turn(chat, text := claude.rounds([Refuse(400, "`temperature` is deprecated")], ["ok"])).text == "ok"
    assert "temperature" not in claude.call_for(text).sent


def test_half_a_call_is_not_run(socket, chat, claude):
    frames = socket.turn(chat, claude.script("I will", calls(("fiko.now", "")), done=DONE | {"done_reason": "length"}))
    assert (frames.all("tool.start"), frames.one("assistant.text.final")["status"]) == ([], "truncated")


def test_turns_run_side_by_side(me, socket, claude):
    holds = [Hold() for _ in range(3)]
    for hold in holds:
        socket.send("text.message", me.conversation(), text=claude.script(hold, "ok"))
    assert all(hold.reached.wait(10) for hold in holds)
    for hold in holds:
        hold.set()
