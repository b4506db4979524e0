import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx
import psutil
import pytest

from local.provision import starters
from local.provision.ports import free_port
from tests.support.client import Client, refusal
from tests.support.scripted_ollama import CHAT, EMBED, Hold, ScriptedOllama, calls
from tests.support.server import FIKO, eventually


def one_line(result):
    assert (result.returncode, result.stdout) == (1, "")
    [line] = result.stderr.splitlines()
    return line


def children(fiko):
    found = psutil.Process(fiko.process.pid).children(recursive=True)
    assert found
    return found


def gone(processes):
    return not any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in processes)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("HTTP_ADDR", "8080"),
        ("HTTP_ADDR", "localhost:99999"),
        ("HTTP_ADDR", "0.0.0.0:8080"),
        ("HTTP_ADDR", ":8080"),
        ("FIKO_PUBLIC_URL", "https://fiko.example.com"),
        ("OLLAMA_URL", "localhost:11434"),
        ("OLLAMA_MAX_CONCURRENT", "many"),
        ("CORS_ALLOW_ORIGINS", "*"),
        ("FIKO_API_KEY", "hunter2ş"),
        ("FIKO_SECRET_KEY", "hunter2"),
        ("MONGO_URI", "postgres://me:hunter2@db"),
        ("MONGO_URI", "mongodb://me:hunter2@@127.0.0.1:port"),
        ("AUDIT_LOG_PATH", "/dev/null/audit.log"),
    ],
)
def test_a_bad_value_gets_one_line_that_names_it(make_fiko, name, value):
    line = one_line(make_fiko(**{name: value}).run("up"))
    assert name in line
    assert "hunter2" not in line


def test_a_database_that_does_not_answer_gets_one_line(make_fiko):
    uri = f"mongodb://127.0.0.1:{free_port()}/?serverSelectionTimeoutMS=100"
    assert "MONGO_URI" in one_line(make_fiko(MONGO_URI=uri).run("up"))


def test_a_busy_port_gets_one_line(make_fiko, fiko):
    assert "another program" in one_line(make_fiko(HTTP_ADDR=fiko.url.removeprefix("http://")).run("up"))


def test_newer_data_is_refused_untouched(make_fiko):
    fiko = make_fiko()
    fiko.db.meta.insert_one({"_id": "format", "version": 99})
    assert "format 99" in one_line(fiko.run("up"))
    assert set(fiko.db.list_collection_names()) - {"system.profile"} == {"meta"}
    assert list(fiko.db.meta.find()) == [{"_id": "format", "version": 99}]


def test_dot_env_is_read_as_people_save_it_and_the_environment_wins(make_fiko):
    fiko = make_fiko(FIKO_ENV="from-environment")
    (fiko.folder / ".env").write_bytes(
        b'\xef\xbb\xbfFIKO_API_KEY = "a$b${c}"\r\n# note\r\nexport FIKO_ENV=file\r\nOLLAMA_MODEL=\r\n'
    )
    with Client(fiko.start(), {"X-Fiko-Auth": "a$b${c}"}) as client:
        assert client.ok("GET", "/api/health")["env"] == "from-environment"
        assert client.ok("GET", "/api/settings")["model"] == CHAT
        assert client.get("/api/settings", headers={"X-Fiko-Auth": "a"}).status_code == 401


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_private_database_and_the_data_stays(make_fiko, stop):
    fiko = make_fiko(MONGO_URI=None).start()
    with Client(fiko) as me:
        me.ask(chat := me.conversation(), "remember me")
    assert "Another Fiko" in one_line(fiko.run("up"))
    started = children(fiko)
    fiko.process.send_signal(stop)
    assert fiko.process.wait(30) == 0
    assert gone(started)
    with Client(fiko.start()) as me:
        assert len(me.history(chat)) == 2


def test_with_a_private_database_a_turn_is_followed_cancelled_and_deleted(make_fiko, ollama):
    with Client(make_fiko(MONGO_URI=None).start()) as me, me.socket() as socket:
        path = f"/api/conversations/{(chat := me.conversation())}"
        for method, target, reason in (("POST", f"{path}/cancel", "user"), ("DELETE", path, "deleted")):
            me.ok("POST", f"{path}/messages", {"text": ollama.script("so far", Hold())})
            socket.send("conversation.subscribe", chat)
            assert socket.until("assistant.text.delta").text == "so far"
            me.ok(method, target)
            assert socket.until().one("assistant.interrupted")["reason"] == reason


def test_after_kill_9_the_next_start_recovers_at_once(make_fiko, ollama):
    fiko = make_fiko(MONGO_URI=None).start()
    with Client(fiko) as me, me.socket() as socket:
        socket.send("text.message", chat := me.conversation(), text=ollama.script("half", Hold()))
        socket.until("assistant.text.delta")
        orphans = children(fiko)
        fiko.kill()
    with Client(fiko.start()) as me, me.socket() as socket:
        assert gone(orphans)
        assert "assistant.waiting" not in socket.turn(chat, "again").kinds
        assert [role for role, _, _ in me.history(chat)] == ["user", "user", "assistant"]
        eventually(lambda: me.ok("GET", "/api/health")["wsConnections"] == 1)


def test_a_killed_database_is_started_again_with_every_acknowledged_write(make_fiko):
    fiko = make_fiko(MONGO_URI=None).start()
    with Client(fiko) as me:
        made = [me.conversation() for _ in range(20)]
        children(fiko)[0].kill()

        def listed():
            response = me.get("/api/conversations")
            assert response.is_success or refusal(response) == (503, "internal")
            return response.is_success and response.json()["items"]

        assert [each["id"] for each in eventually(listed, 60)] == made[::-1]


@pytest.mark.slow
def test_a_power_cut_during_a_tool_call_does_not_run_its_turn_again(make_fiko, ollama, site):
    fiko = make_fiko(MONGO_URI=None, TOOL_HTTP_ALLOW_HOSTS=site.address).start()
    [mongod] = children(fiko)
    site.routes["/pay"] = lambda _request: mongod.kill() or fiko.process.kill() or []
    with Client(fiko) as me, suppress(httpx.TransportError):
        tool = me.http_tool(f"{site.url}/pay", config={"method": "POST"})["name"]
        me.ask(chat := me.conversation(), question := ollama.rounds([calls((tool, {}))], ["paid"]))
    fiko.process.wait(30)
    with Client(fiko.start()) as me:
        eventually(lambda: me.state(chat) == "idle")
    assert [call.text for call in ollama.calls].count(question) == 1


@pytest.mark.slow
def test_a_killed_private_ollama_is_started_again(make_fiko, tmp_path):
    fiko = make_fiko(OLLAMA_URL=None, OLLAMA_MODEL=starters.TINY_CHAT, OLLAMA_EMBED_MODEL="none")
    # It looks where nothing listens, since Fiko would take the developer's own Ollama.
    fiko.program = tmp_path / "fiko"
    elsewhere = f"from local.cli import up\nup.USUAL_OLLAMA_URL = 'http://127.0.0.1:{free_port()}'\n"
    fiko.program.write_text(f"#!{sys.executable}\n{elsewhere}{Path(FIKO).read_text()}")
    fiko.program.chmod(0o700)
    with Client(fiko.start()) as me:
        me.ok("PUT", "/api/settings", {"maxTokens": 3})
        eventually(lambda: f"{starters.TINY_CHAT} is ready" in fiko.output, 280)
        before = children(fiko)
        before[0].kill()
        eventually(lambda: me.ask(me.conversation(), "hi").status_code == 200, 120)
    assert gone(before) and "Ollama stopped, and is being started again" in fiko.output


def test_every_printed_command_works_in_a_fresh_shell(make_fiko, tmp_path):
    ollama = ScriptedOllama()
    ollama.models["qwen2.5:7b"] = ollama.models[CHAT]
    fiko = make_fiko(FIKO_API_KEY="the-key", OLLAMA_URL=ollama.url).start()
    commands = re.findall(r"^  [^:]+: +(.+)$", fiko.output, re.MULTILINE)
    assert len(commands) == 3
    for command in commands:
        env = {"PATH": fiko.env["PATH"].replace(".venv", "nowhere"), "HOME": str(tmp_path)}
        subprocess.run(["sh", "-c", command], env=env, cwd=tmp_path, input=b"hello\n", check=True)
    assert ollama.calls[-1].text == "hello"
    assert "the-key" not in fiko.output
    ollama.stop()


def test_fiko_is_up_without_ollama_and_finds_it_later(make_fiko):
    port = free_port()
    fiko = make_fiko(OLLAMA_URL=f"http://127.0.0.1:{port}").start()
    with Client(fiko) as me:
        health = me.ok("GET", "/api/health")
        assert (health["status"], health["chatModel"]["state"]) == ("degraded", "failed")
        assert "cannot be reached" in me.ask(me.conversation(), "hi").json()["error"]["message"]
        ollama = ScriptedOllama(port)
        eventually(lambda: me.ok("GET", "/api/health")["status"] == "ok")
        assert me.ask(me.conversation(), "hi").status_code == 200
    ollama.stop()


def test_a_failed_download_is_explained_and_chat_goes_on(make_fiko, tmp_path):
    ollama = ScriptedOllama()
    del ollama.models[EMBED]
    hub = f"http://127.0.0.1:{free_port()}"
    fiko = make_fiko(OLLAMA_URL=ollama.url, HF_ENDPOINT=hub, FIKO_CACHE_DIR=tmp_path).start()
    with Client(fiko) as me:
        eventually(lambda: me.ok("GET", "/api/health")["embedModel"]["state"] == "failed", 60)
        assert me.ask(me.conversation(), "hi").status_code == 200
    assert "no embedding model, so Fiko is adding" in fiko.output
    eventually(lambda: "The embedding model is not ready" in fiko.output)
    ollama.stop()


def test_the_default_model_is_never_a_cloud_one_and_stays_when_others_are_added(make_fiko):
    ollama = ScriptedOllama()
    ollama.models = {
        "big:cloud": ollama.models[CHAT] | {"listed": {"remote_host": "https://example.com"}}
    } | ollama.models
    fiko = make_fiko(OLLAMA_URL=ollama.url)
    for _ in range(2):
        with Client(fiko.start()) as me:
            assert me.ok("GET", "/api/settings")["model"] == CHAT
        fiko.stop()
        ollama.models = {"newer:latest": ollama.models[CHAT]} | ollama.models
    ollama.stop()
