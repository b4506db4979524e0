import os
import signal
from itertools import pairwise

import httpx
import numpy as np
import psutil
import pytest

from local.provision import chatml, ollama_models, starters
from local.provision.folders import cache_dir
from local.provision.ollama import PrivateOllama, is_running
from local.provision.starters import CHAT, EMBED, TINY_CHAT, install
from tests.support.client import web


def tool(name, description, argument):
    parameters = {"type": "object", "properties": {argument: {"type": "string"}}, "required": [argument]}
    return {"type": "function", "function": {"name": name, "description": description, "parameters": parameters}}


TOOLS = [tool("get_weather", "Get the current weather in a city", "city"), tool("save_note", "Save a note", "text")]


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    server = PrivateOllama(tmp_path_factory.mktemp("ollama"))
    try:
        server.start(lambda *_: None)
        for name in (TINY_CHAT, EMBED):
            install(name, server.url, lambda *_: None)
        yield server
    finally:
        server.stop()


def chat(ollama, model, messages, **fields):
    body = {"model": model, "messages": messages, "stream": False, "options": {"temperature": 0, "num_predict": 48}}
    return web.post(f"{ollama.url}/api/chat", json=body | fields, timeout=250).raise_for_status().json()


def test_another_server_is_not_taken_for_ollama(serve):
    assert not is_running(serve(lambda request: request.reply(200, b"<html>")))


def test_installing_again_does_nothing_and_no_weights_are_left(ollama):
    install(f"{TINY_CHAT}:latest", ollama.url, lambda *step: pytest.fail(str(step)))
    assert not list(cache_dir().glob(f"downloads/{TINY_CHAT}*"))


def test_a_starter_from_an_older_version_gets_todays_template_and_keeps_its_weights(ollama, monkeypatch):
    # Under a name of its own, since other tests use the real one meanwhile.
    name = "update-test"
    monkeypatch.setitem(starters._STARTERS, name, None)

    def described():
        modified = {each["name"]: each["modified_at"] for each in web.get(f"{ollama.url}/api/tags").json()["models"]}
        return ollama_models.shown(name, ollama.url), modified[f"{name}:latest"]

    for older in ({"template": "{{ .Prompt }}"}, {"parameters": {"temperature": 0.8}}):
        made = {"model": name, "from": TINY_CHAT, "stream": False} | older
        web.post(f"{ollama.url}/api/create", json=made, timeout=60).raise_for_status()
        install(name, ollama.url, lambda *step: pytest.fail(str(step)))
        updated = described()
        assert (updated[0]["template"], "0.2" in updated[0]["parameters"]) == (chatml.WITHOUT_TOOLS, True)
    install(name, ollama.url, lambda *_: None)
    assert described()[1] == updated[1]
    httpx.request("DELETE", f"{ollama.url}/api/delete", json={"model": name}).raise_for_status()


def test_the_tiny_model_answers(ollama):
    reply = chat(ollama, TINY_CHAT, [{"role": "user", "content": "What is the capital of France?"}])
    assert "Paris" in reply["message"]["content"]


def test_paraphrases_are_close_across_languages(ollama):
    texts = ["Kedim kanepede uyuyor.", "My cat sleeps on the sofa.", "Banka faizi artırdı.", "The bank raised rates."]
    reply = web.post(f"{ollama.url}/api/embed", json={"model": EMBED, "input": texts}, timeout=100).json()
    vectors = np.array(reply["embeddings"])
    similarity = vectors @ vectors.T
    assert min(similarity[0, 1], similarity[2, 3]) > 0.7
    assert similarity[:2, 2:].max() < 0.3


@pytest.mark.parametrize("tools", [[], TOOLS], ids=["plain", "tools"])
def test_each_prompt_starts_with_the_one_before(ollama, tools):
    call = {"function": {"name": "get_weather", "arguments": {"city": "Van"}}}
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "Weather?"},
        {"role": "assistant", "tool_calls": [call, call]},
        {"role": "tool", "content": "Snow"},
        {"role": "assistant", "content": "It snows."},
        {"role": "system", "content": "Be kind."},
        {"role": "user", "content": "Thanks"},
    ]
    # The larger model's template, on weights that load at once.
    made = {"model": "template-test", "from": TINY_CHAT, "template": chatml.TEMPLATE, "stream": False}
    web.post(f"{ollama.url}/api/create", json=made, timeout=60).raise_for_status()
    prompts = [
        chat(ollama, "template-test", messages[:count], tools=tools, _debug_render_only=True)["_debug_info"][
            "rendered_template"
        ]
        for count in (2, 4, 7)
    ]
    httpx.request("DELETE", f"{ollama.url}/api/delete", json={"model": "template-test"}).raise_for_status()
    assert all(later.startswith(earlier) for earlier, later in pairwise(prompts))
    prompt, rendered = prompts[-1], '{"name": "get_weather", "arguments": {"city":"Van"}}'
    assert prompt.startswith("<|im_start|>system\nBe brief.") and prompt.count("Be brief.") == 1
    assert ("- get_weather(city): Get" in prompt) == bool(tools)
    assert f"<tool_call>[{rendered}, {rendered}]</tool_call><|im_end|>\n<|im_start|>user\n<tool_response>Snow" in prompt
    assert prompt.endswith("<|im_start|>user\nThanks<|im_end|>\n<|im_start|>assistant\n")


def test_after_a_crash_it_is_back_at_the_same_address_without_stray_runners(ollama, runs, eventually):
    chat(ollama, TINY_CHAT, [])
    runners = psutil.Process(ollama.child.pid).children()
    os.kill(ollama.child.pid, signal.SIGKILL)
    eventually(lambda: not ollama.child.alive)
    assert not is_running(ollama.url)
    ollama.start(lambda *_: None)
    assert is_running(ollama.url)
    assert runners and not any(runs(runner.pid) for runner in runners)


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_the_starter_model_calls_a_tool_and_answers_from_its_result(ollama):
    install(CHAT, ollama.url, lambda *_: None)
    messages = [{"role": "user", "content": "What is the weather in Izmir?"}]
    request = chat(ollama, CHAT, messages, tools=TOOLS)["message"]
    (call,) = (call["function"] for call in request["tool_calls"])
    assert (call["name"], call["arguments"]) == ("get_weather", {"city": "Izmir"})

    messages += [request, {"role": "tool", "content": '{"celsius": 31, "sky": "sunny"}'}]
    answer = chat(ollama, CHAT, messages, tools=TOOLS)["message"]
    assert "31" in answer["content"] and "tool_calls" not in answer
