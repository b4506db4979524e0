import pytest

from tests.support.client import refusal
from tests.support.scripted_ollama import CHAT, EMBED, THINKER

UNSET = {"model": CHAT, "temperature": 0, "topP": 0, "maxTokens": 0, "contextSize": 0, "thinking": False}


@pytest.fixture(autouse=True)
def reset(me):
    assert me.ok("PUT", "/api/settings", dict.fromkeys(UNSET)) == UNSET


@pytest.fixture
def sent(me, ollama):
    """What the model is sent for the next message."""

    def send(**body):
        text = ollama.script("ok")
        assert me.ask(me.conversation(), text, **body).status_code == 200
        return ollama.call_for(text).body

    return send


def test_only_what_was_set_is_sent_and_truncation_is_off(me, sent):
    first = sent()
    assert (first["options"], first["truncate"], first["shift"]) == ({"num_ctx": 8192}, False, False)
    me.ok("PUT", "/api/settings", {"temperature": 0, "topP": 0, "maxTokens": 64})
    assert sent()["options"] == {"num_ctx": 8192, "temperature": 0, "num_predict": 64}
    me.ok("PUT", "/api/settings", {"temperature": None, "topP": 0.5, "contextSize": 1_000_000})
    assert sent()["options"] == {"num_ctx": 32768, "top_p": 0.5, "num_predict": 64}


def test_a_temperature_of_zero_reads_apart_from_none(me):
    me.ok("PUT", "/api/settings", {"temperature": 0})
    assert me.ok("GET", "/api/settings") == UNSET | {"temperatureIsZero": True}
    assert me.ok("PUT", "/api/settings", {"temperature": None}) == UNSET


def test_a_turns_own_model_wins_over_the_setting(me, sent):
    assert me.ok("PUT", "/api/settings", {"model": "thinker"})["model"] == "thinker"
    assert me.ok("PUT", "/api/settings", {"model": ""})["model"] == "thinker"
    assert me.ok("GET", "/api/models")["defaultModel"] == "thinker"
    assert (sent()["model"], sent(model=CHAT)["model"]) == ("thinker", CHAT)


@pytest.mark.parametrize(
    "change",
    [
        {"temperature": 2.1},
        {"temperature": "1"},
        {"temperature": True},
        {"topP": -0.1},
        {"maxTokens": 1.5},
        {"contextSize": 1_000_001},
        {"model": "missing"},
        {"model": EMBED},
        {"model": {"$ne": ""}},
        {"temprature": 1},
    ],
)
def test_a_bad_value_changes_nothing(me, change):
    response = me.put("/api/settings", json={"thinking": True} | change)
    assert refusal(response) == (400, "bad_request")
    assert [problem["field"] for problem in response.json()["error"]["fields"]] == list(change)
    assert me.ok("GET", "/api/settings") == UNSET


def test_a_change_is_audited(me):
    me.ok("PUT", "/api/settings", {"model": CHAT, "temperature": 1})
    assert me.ok("GET", "/api/audit?action=settings.update")["items"][0]["detail"] == f"model={CHAT},temperature"


def test_only_a_model_that_can_think_is_told_whether_to(me, sent):
    assert ("think" in sent(), sent(model=THINKER)["think"]) == (False, False)
    me.ok("PUT", "/api/settings", {"thinking": True})
    assert ("think" in sent(), sent(model=THINKER)["think"]) == (False, True)


@pytest.mark.parametrize("thinking", [False, True])
@pytest.mark.parametrize("steps", [[{"message": {"thinking": "Hm."}}, "Yes."], ["<thi", "nk>Hm.</", "think>\n\nYes."]])
def test_reasoning_is_an_event_of_its_own_and_never_the_answer(me, socket, chat, ollama, thinking, steps):
    me.ok("PUT", "/api/settings", {"thinking": thinking})
    frames = socket.turn(chat, ollama.script(*steps))
    assert "".join(each["delta"] for each in frames.all("assistant.reasoning.delta")) == ("Hm." if thinking else "")
    assert frames.text == frames.one("assistant.text.final")["content"] == me.history(chat)[1][1] == "Yes."
