"""The Anthropic adapter against somebody else's server of that API: a real Ollama."""

import pytest

from local.provision import starters
from tests.api.test_real_model import ollama  # noqa: F401 (a fixture)
from tests.support.scripted_anthropic import settings_for

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def fiko(make_shared_fiko, ollama):  # noqa: F811
    starters.install(starters.CHAT, ollama.url, lambda *_: None)
    # Room for the first tool alone, so that a CPU reads the prompt quickly.
    few = {"TOOL_PROMPT_BYTES": 1000, "OLLAMA_EMBED_MODEL": "none", "MEMORY_AUTO_LEARN": "false"}
    peer = {"ANTHROPIC_MODEL": starters.CHAT, "ANTHROPIC_TIMEOUT": 600}
    return make_shared_fiko(**settings_for(ollama) | peer | few).start()


def test_it_calls_a_tool_and_answers(me, socket, chat, settings):
    settings(temperature=0, maxTokens=60)
    frames = socket.turn(chat, "What is 1234 * 5678?", seconds=280)
    assert (frames.all("tool.result")[0]["name"], frames.all("tool.result")[0]["status"]) == ("calc.eval", "success")
    assert "7006652" in frames.text.replace(",", "")
    assert all(me.ok("GET", "/api/usage")["totals"].values())


def test_a_reply_that_reaches_the_limit_is_truncated(socket, chat, settings):
    settings(temperature=0, maxTokens=4)
    frames = socket.turn(chat, "Why is the sky blue?", seconds=280)
    assert frames.one("assistant.text.final")["status"] == "truncated"


def test_its_models_are_listed(me):
    assert f"{starters.CHAT}:latest" in [each["name"] for each in me.ok("GET", "/api/models")["models"]]
