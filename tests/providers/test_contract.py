"""What holds whichever provider answers."""

import json

import pytest

from chalicelib.assistant.turns.answer import MAX_ROUNDS
from tests.support.anthropic_rules import ADAPTIVE
from tests.support.client import refusal
from tests.support.scripted_anthropic import settings_for
from tests.support.scripted_ollama import DONE, HANG_UP, THINKER, Hold, Refuse, calls
from tests.support.server import eventually


@pytest.fixture(scope="module", params=["ollama", "anthropic"])
def provider(request):
    return request.param


@pytest.fixture(scope="module")
def model(provider, ollama, claude):
    return ollama if provider == "ollama" else claude


@pytest.fixture(scope="module")
def fiko(make_shared_fiko, provider, claude):
    fiko = make_shared_fiko(**settings_for(claude) | {"LLM_PROVIDER": provider}).start()
    yield fiko
    fiko.stop()
    assert claude.refused == []


@pytest.fixture
def too_long(provider):
    complaint = {"ollama": "the input length exceeds the context length", "anthropic": "prompt is too long: 9 > 8"}
    return Refuse(400, complaint[provider])


def test_the_provider_is_named(me, provider):
    listing = me.ok("GET", "/api/models")
    [chat] = [each for each in me.ok("GET", "/api/system")["features"] if each["key"] == "llm"]
    assert {me.ok("GET", "/api/health")["llmProvider"], listing["provider"], chat["provider"]} == {provider}
    assert ("leave this machine" in chat.get("warning", "")) == (provider == "anthropic")
    assert any(each["kind"] == "chat" for each in listing["models"])


def test_a_reply_streams(me, socket, chat, model):
    hold = Hold()
    socket.send("text.message", chat, text=model.script("Gün", hold, "aydın\n\ndata: ☀"))
    assert socket.until("assistant.text.delta").text == "Gün"
    hold.set()
    socket.until()
    assert me.history(chat)[1][1] == "Günaydın\n\ndata: ☀"


@pytest.mark.parametrize("said", [[], ["Well"]])
def test_a_cancel_hangs_up(socket, chat, model, said):
    hold = Hold()
    socket.send("text.message", chat, text=(text := model.script(*said, hold, "never")))
    assert hold.reached.wait(10)
    socket.send("conversation.cancel", chat)
    assert "assistant.interrupted" in socket.until().kinds
    assert model.call_for(text).hung_up.wait(5)
    assert socket.turn(chat, model.script("Next.")).text == "Next."


def test_a_reply_at_its_limit_is_truncated(socket, chat, model):
    frames = socket.turn(chat, model.script("Once upon", done=DONE | {"done_reason": "length"}))
    assert frames.one("assistant.text.final")["status"] == "truncated"


def test_a_reply_that_breaks_off_fails_and_is_not_repeated(me, chat, model):
    text = model.script("Half", 0.05, HANG_UP)
    assert refusal(me.ask(chat, text)) == (502, "llm_error")
    assert [call.text for call in model.calls].count(text) == 1


def test_parallel_calls_get_their_results_and_are_replayed(socket, chat, model):
    both = calls(("calc.eval", {"expression": "6*7"}), ("fiko.now", {}), ("calc.eval", {"expression": "9*9"}))
    text = model.rounds(["Let me see.", both], ["Done."])
    assert [each["status"] for each in socket.turn(chat, text).all("tool.result")] == ["success"] * 3
    first, _, last = model.call_for(text).results
    assert ("42" in first, "81" in last) == (True, True)
    assert socket.turn(chat, later := model.script("Yes.")).text == "Yes."
    assert {"role": "tool", "content": last}.items() <= model.call_for(later).body["messages"][-3].items()


def test_broken_arguments_are_the_models_to_mend(socket, chat, model):
    text = model.rounds([calls(("calc.eval", '{"expression": "6*'))], ["Sorry."])
    assert socket.turn(chat, text).text == "Sorry."
    assert "must be a JSON object" in model.call_for(text).results[0]


def test_the_last_round_may_call_nothing(socket, chat, model):
    rounds = [[calls(("calc.eval", {"expression": f"{n}+1"}))] for n in range(MAX_ROUNDS)]
    assert socket.turn(chat, text := model.rounds(*rounds, ["Enough."])).text == "Enough."
    assert model.call_for(text).tools == []


def test_reasoning_is_shown_apart(socket, chat, model, provider, settings):
    settings(thinking=True, model=THINKER if provider == "ollama" else ADAPTIVE)
    frames = socket.turn(chat, model.script({"message": {"thinking": "Hmm."}}, "So."))
    assert (frames.one("assistant.reasoning.delta")["delta"], frames.text) == ("Hmm.", "So.")


def test_a_prompt_that_is_too_long_is_sent_shorter(socket, chat, model, too_long):
    for _ in range(3):
        socket.turn(chat, model.script("word " * 300))
    text = model.rounds([too_long], ["Fits."])
    assert socket.turn(chat, text).text == "Fits."
    refused, taken = (len(json.dumps(call.body["messages"])) for call in model.calls if call.text == text)
    assert taken < refused


def test_a_message_that_can_never_fit_is_refused(me, chat, model, too_long):
    assert refusal(me.ask(chat, model.script(too_long))) == (413, "too_large")


def test_an_unknown_model_is_refused(me, chat):
    assert refusal(me.put("/api/settings", json={"model": "nobody"})) == (400, "bad_request")
    assert "fiko model" in me.ask(chat, "Hello", model="nobody").json()["error"]["message"]


def test_it_learns(me, chat, model, provider, monkeypatch):
    monkeypatch.setattr(model, "structured", lambda _call: ['{"label": "personal fact"}'])
    me.ask(chat, "My sister keeps bees.")
    assert "My sister keeps bees." in json.dumps(eventually(me.memories))
    # With its conversation, which keeps Ollama's cache; or alone, which costs least.
    asked = next(call for call in model.asides if "keeps bees" in call.message)
    assert (len(asked.body["messages"]) == 1) == (provider == "anthropic")


def test_it_compacts(fiko, me, chat, model, settings, monkeypatch):
    monkeypatch.setattr(model, "structured", lambda _call: ['{"answer": "We spoke of words."}'])
    settings(contextSize=2048)
    for _ in range(6):
        me.ask(chat, model.script("word " * 150))
    eventually(lambda: fiko.db.conversations.find_one({"_id": chat, "compacted.summary": "We spoke of words."}))
