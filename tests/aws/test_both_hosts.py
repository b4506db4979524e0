"""One set of black-box tests, for `fiko up` and for the real zip and template on MiniStack."""

import json
import re

import httpx
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from local.emulator import lambdas
from tests.aws.ministack import emulated
from tests.support import workflows
from tests.support.agents import Agent
from tests.support.channels import ORIGIN, Channel
from tests.support.client import Client, Socket, refusal
from tests.support.documents import pdf
from tests.support.scripted_ollama import calls
from tests.support.server import eventually
from tests.support.voice import chunk, said, script_engines
from tests.support.webhooks import Hook

KEY = "a-key-for-the-tests"
AUTH = {"X-Fiko-Auth": KEY}
PATIENCE = 90


def deploy(fiko, *options, **settings):
    done = fiko.run("deploy", "--endpoint-url", fiko.env["AWS_ENDPOINT_URL"], *options, seconds=280, **settings)
    assert done.returncode == 0, done.stderr
    fiko.url, fiko.socket_url = re.findall(r"\w+://\S+", done.stdout)
    return fiko


@pytest.fixture(scope="module")
def settings(site):
    script_engines(site)
    return {"FIKO_API_KEY": KEY, "TOOL_HTTP_ALLOW_HOSTS": site.address, "STT_URL": site.url, "TTS_URL": site.url}


@pytest.fixture(scope="module")
def local(make_shared_fiko, settings):
    return make_shared_fiko(**settings).start()


@pytest.fixture(scope="module")
def deployed(make_shared_fiko, settings, ministack):
    fiko = make_shared_fiko(**settings, **emulated(ministack.url))
    return deploy(fiko, "--subnets", "subnet-1,subnet-2", "--security-groups", "sg-1")


@pytest.fixture(params=["local", pytest.param("deployed", marks=pytest.mark.slow)])
def me(request):
    with Client(request.getfixturevalue(request.param), AUTH) as client:
        yield client


def open_socket(me, headers=AUTH, query=""):
    address = me.ok("GET", "/api/health")["wsUrl"] + query
    return Socket(connect(address, additional_headers=headers, proxy=None, open_timeout=PATIENCE))


def upload(me, name, data):
    issued = me.ok("POST", "/api/files", {"filename": name})
    httpx.put(issued["upload"]["url"], content=data, trust_env=False).raise_for_status()
    return issued["file"]["id"]


def test_rest(me):
    chat = me.conversation(title="Çay & kahve")
    assert me.ok("GET", "/api/conversations?limit=1")["items"][0]["title"] == "Çay & kahve"
    me.ok("DELETE", f"/api/conversations/{chat}")
    assert refusal(me.get(f"/api/conversations/{chat}")) == (404, "not_found")
    assert refusal(me.get("/no/such/path")) == (404, "not_found")
    assert refusal(me.delete("/api/health")) == (405, "bad_request")


def test_neither_api_answers_without_the_key(me):
    assert refusal(me.get("/api/conversations", headers={"X-Fiko-Auth": "wrong"})) == (401, "unauthorized")
    with pytest.raises(InvalidStatus):
        open_socket(me, {})


def test_a_streamed_turn_with_a_tool(me, ollama):
    chat = me.conversation()
    question = ollama.rounds([calls(("calc.eval", {"expression": "6*7"}))], ["It is ", 0.6, "42."])
    with open_socket(me) as socket:
        frames = socket.turn(chat, question, PATIENCE)
    assert frames.one("tool.result")["output"]["result"] == 42
    assert len(frames.all("assistant.text.delta")) > 1
    assert frames.text == me.history(chat)[1][1] == "It is 42."


def test_learning_in_the_background(me, ollama):
    def judge(call):
        return [json.dumps({"label": "personal fact" if 'JSON: "I live' in call.message else "command"})]

    ollama.structured = judge
    with open_socket(me) as socket:
        socket.turn(me.conversation(), "I live in Ankara.", PATIENCE)
    assert eventually(me.memories, PATIENCE) == ["I live in Ankara."]


def test_a_workflow_and_its_webhook(me, site):
    hook = Hook(me, site)
    graph = workflows.chain(workflows.text("<{{prev}}>"), workflows.text("{{prev}}!"))
    run = workflows.ended(me, workflows.start(me, workflows.save(me, graph), "hi"), PATIENCE)
    assert (run["status"], run["output"]) == ("succeeded", "<hi>!")
    assert hook.verified(eventually(lambda: hook.requests, PATIENCE)[0])["data"]["runId"] == run["id"]


def test_speaking_and_hearing(me):
    chat = me.conversation()
    with open_socket(me) as socket:
        socket.send("tts.mode", enabled=True)
        socket.until("tts.mode", PATIENCE)
        socket.send("voice.start", chat)
        for seq, piece in enumerate((b"Good ", b"morn", b"ing.")):
            chunk(socket, chat, piece, seq=seq)
        socket.send("voice.stop", chat, chunks=3)
        frames = socket.until("tts.done", PATIENCE)
    assert frames.one("voice.detected")["text"] == "Good morning."
    assert said(frames) == ["You said: Good morning."]


def test_a_visitor(me):
    with open_socket(me, {"Origin": ORIGIN}, f"?token={Channel(me).token(externalId='ada')}") as socket:
        assert socket.turn(None, "Are you open?", PATIENCE).text == "You said: Are you open?"
    assert [lead["externalId"] for lead in me.ok("GET", "/api/leads")["items"]] == ["ada"]


def test_mcp(me):
    params = {"name": "calc.eval", "arguments": {"expression": "6*7"}}
    answer = me.ok("POST", "/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
    assert answer["result"]["structuredContent"]["result"] == 42


def test_the_console_finds_its_files(me):
    stage, path = re.search(r'src="(.*)(/console/[^"]+)"', me.get("/").text).groups()
    # MiniStack puts a path of its own before the stage's name, and tells no function.
    assert stage == re.search("(/dev)?$", str(me.base_url).rstrip("/"))[0]
    script = me.get(path)
    assert (script.status_code, script.headers["Content-Type"]) == (200, "text/javascript; charset=utf-8")
    assert "import" in script.text


def test_a_file_by_its_upload_address(me):
    data = "Refunds take fourteen days, says Çiğdem.".encode()
    document = me.ingested(me.post("/api/knowledge", json={"fileId": upload(me, "policy.txt", data)}))
    assert (document["status"], document["sizeBytes"]) == ("ready", len(data))


def test_a_binary_body_arrives_whole(me):
    data = pdf("The doctor comes on Monday.") + b"\n%\xff\xfe\x00\x80\n"
    headers = {"Content-Type": "application/pdf"}
    document = me.ingested(me.post("/api/knowledge?filename=visit.pdf", content=data, headers=headers))
    assert (document["status"], document["sizeBytes"]) == ("ready", len(data))


def test_an_agent_travels_as_a_zip(me):
    package = me.get(f"{Agent(me, soul='Çok kısa yaz.').path}/export", headers={"Accept": "application/zip"}).content
    answer = me.post("/api/agents/import", content=package, headers={"Content-Type": "application/zip"})
    assert answer.json()["agent"]["soul"] == "Çok kısa yaz."


@pytest.mark.slow
def test_the_work_goes_through_aws_and_no_secret_is_in_the_stack(deployed, ministack):
    with Client(deployed, AUTH) as me:
        assert me.ok("GET", "/api/health")["wsUrl"] == deployed.socket_url
        [hands] = (each for each in me.ok("GET", "/api/system")["features"] if each["key"] == "hands")
        assert not hands["configured"] and "only where `fiko up` runs" in hands["hint"]
        run_id = workflows.start(me, workflows.save(me, workflows.chain(workflows.text("a"))))
        file_id = upload(me, "a.txt", b"a")
    states, s3 = ministack.client("stepfunctions"), ministack.client("s3")
    [machine] = states.list_state_machines()["stateMachines"]

    def finished():
        found = states.list_executions(stateMachineArn=machine["stateMachineArn"], statusFilter="SUCCEEDED")
        return [states.describe_execution(executionArn=each["executionArn"])["input"] for each in found["executions"]]

    eventually(lambda: run_id in str(finished()), PATIENCE)
    assert file_id in str(s3.list_objects_v2(Bucket="fiko-dev-files-000000000000-us-east-1")["Contents"])
    assert deployed.db.jobs.count_documents({}) == 0

    stacks = ministack.client("cloudformation")
    shown = [stacks.describe_stacks(), stacks.get_template(StackName="fiko-dev")]
    shown.append(ministack.client("lambda").list_functions())
    stored = json.loads(ministack.client("secretsmanager").get_secret_value(SecretId="fiko-dev")["SecretString"])
    assert [name for name in ("FIKO_API_KEY", "FIKO_SECRET_KEY", "MONGO_URI") if stored[name] in str(shown)] == []


@pytest.mark.slow
def test_the_commands_follow_the_printed_address(deployed):
    answer = deployed.run("chat", "--url", deployed.url, "Hello?")
    assert "You said: Hello?" in answer.stdout, answer.stderr
    assert "no dead letters" in deployed.run("jobs", "--stage", "dev").stderr


@pytest.mark.slow
def test_the_sweep_fires_a_tick_and_a_failed_job_is_named(deployed, ministack):
    def invoke(name, event):
        answer = ministack.client("lambda").invoke(FunctionName=f"fiko-dev-{name}", Payload=json.dumps(event))
        assert "FunctionError" not in answer, answer["Payload"].read()
        return answer["Payload"].read()

    with Client(deployed, AUTH) as me:
        agent = Agent(me)
        me.ok("PUT", f"{agent.path}/heartbeat", {"enabled": True, "tasks": ["Say hello."]})
        deployed.db.agents.update_one({"_id": agent.id}, [{"$set": {"heartbeat.nextAt": "$createdAt"}}])
        invoke("sweep", lambdas.schedule_event("sweep"))
        [tick] = eventually(lambda: agent.items("activity"), PATIENCE)
    assert (tick["kind"], tick["outcome"]) == ("tick", "complete")
    job = lambdas.sqs_event({"_id": "job_1", "queue": "ingest", "body": "not JSON", "attempts": 1})
    assert json.loads(invoke("ingest_document", job)) == {"batchItemFailures": [{"itemIdentifier": "job_1"}]}


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_an_update_takes_new_settings_and_data_outlives_the_stack(deployed, ministack):
    with Client(deployed, AUTH) as me:
        chat, file_id = me.conversation(), upload(me, "kept.txt", b"Kept for later.")
    before = deployed.url
    assert deploy(deployed, FIKO_API_KEY="another-key").url == before
    with Client(deployed, {"X-Fiko-Auth": "another-key"}) as me:
        assert me.history(chat) == []
    [stack] = ministack.client("cloudformation").describe_stacks(StackName="fiko-dev")["Stacks"]
    assert {"ParameterKey": "Subnets", "ParameterValue": "subnet-1,subnet-2"} in stack["Parameters"]

    assert deployed.run("destroy", typed="n\n").returncode == 1
    assert ministack.client("lambda").list_functions()["Functions"]
    done = deployed.run("destroy", typed="y\n")
    assert done.returncode == 0, done.stderr
    assert not ministack.client("lambda").list_functions()["Functions"]

    # The database refuses any secret key but its first, so this also shows that the key was kept.
    with Client(deploy(deployed), AUTH) as me:
        assert me.history(chat) == []
        assert me.ingested(me.post("/api/knowledge", json={"fileId": file_id}))["status"] == "ready"
