"""The REST function in a fresh process, called as Lambda calls it."""

import json
import os
import subprocess
import sys
import uuid
from pathlib import Path

import pytest

from chalicelib.adapters import aws
from chalicelib.core.config import Config
from chalicelib.core.errors import TooLarge
from chalicelib.core.paging import Paging, page
from chalicelib.core.wire import MAX_HTTP_BYTES
from functions.framework import dispatch

HEAVY = [
    "boto3",
    "chardet",
    "holidays",
    "httpx",
    "jsonschema",
    "jwt",
    "lxml",
    "numpy",
    "pint",
    "pypdfium2",
    "s3transfer",
]
HOST = "abc.execute-api.us-east-1.amazonaws.com"
CALL = """
import json, sys
from app import app
answers = [app(event, None) for event in json.load(sys.stdin)]
print(json.dumps({"answers": answers, "modules": list(sys.modules)}))
"""


def event(method, path, body=None, **headers):
    context = {"resourcePath": path, "path": f"/dev{path}", "httpMethod": method, "requestId": "req-1"}
    return {
        "requestContext": context | {"identity": {"sourceIp": "127.0.0.1"}},
        "headers": {"Host": HOST, "X-Fiko-Auth": "the-key"} | headers,
        "multiValueQueryStringParameters": None,
        "pathParameters": None,
        "stageVariables": None,
        "body": body and json.dumps(body),
    }


@pytest.fixture
def call(mongo_uri, ollama, tmp_path):
    usual = {"MONGO_URI": mongo_uri, "MONGO_DB": f"test_{uuid.uuid4().hex}", "OLLAMA_URL": ollama.url}
    usual |= {"FIKO_SECRET_KEY": "k" * 32, "FIKO_API_KEY": "the-key"}

    def call(*events, secret=None, **settings):
        aws.client("secretsmanager").create_secret(Name="fiko", SecretString=secret or json.dumps(usual | settings))
        env = {name: value for name, value in os.environ.items() if name.lower() not in Config.model_fields}
        env |= {"FIKO_SECRETS": "fiko", "AWS_LAMBDA_FUNCTION_NAME": "api", "PYTHONPATH": str(Path(__file__).parents[2])}
        options = {"env": env, "cwd": tmp_path, "capture_output": True, "text": True, "check": True}
        done = subprocess.run([sys.executable, "-c", CALL], input=json.dumps(events), **options)
        return json.loads(done.stdout.splitlines()[-1]) | {"log": done.stderr}

    return call


def test_the_first_list_needs_nothing_heavy_and_leaves_one_line(call):
    result = call(event("GET", "/api/conversations"))
    [answer], line = result["answers"], json.loads(result["log"])
    assert (answer["statusCode"], answer["headers"]["X-Request-Id"]) == (200, "req-1")
    assert [name for name in HEAVY if name in result["modules"]] == []
    assert (line["requestId"], line["route"], line["status"]) == ("req-1", "GET /api/conversations", 200)


def test_open_mode_is_never_served(call):
    events = [event("GET", path, Host="localhost") for path in ("/api/conversations", "/api/health")]
    for answer in call(*events, FIKO_API_KEY="")["answers"]:
        assert answer["statusCode"] == 503 and "needs FIKO_API_KEY" in answer["body"]


@pytest.mark.parametrize("secret", ["hunter2", '{"MONGO_URI": ["hunter2"]}'])
def test_a_bad_secret_is_named_and_not_quoted(call, secret):
    result = call(event("GET", "/api/conversations", Origin="https://page.example"), secret=secret)
    [answer] = result["answers"]
    assert answer["statusCode"] == 503 and "FIKO_SECRETS" in answer["body"]
    assert "hunter2" not in answer["body"] + result["log"]


def test_each_api_has_its_own_host_and_origins_are_still_checked(call):
    events = [event("GET", "/api/health", Origin=f"https://{name}.example") for name in ("fiko", "other")]
    ours, theirs = call(*events, FIKO_PUBLIC_URL="https://fiko.example", FIKO_WS_URL="wss://ws.example/dev")["answers"]
    assert (json.loads(ours["body"])["wsUrl"], theirs["statusCode"]) == ("wss://ws.example/dev", 403)


def test_a_page_fits_lambdas_reply_however_it_is_escaped_and_what_would_not_is_refused():
    items = ['"' * 50_000] * 100
    reply = dispatch._response(page(items, Paging()), 200, {}).to_dict()
    assert len(json.dumps(reply)) <= MAX_HTTP_BYTES
    with pytest.raises(TooLarge):
        dispatch._response(items[:40], 200, {})


def test_links_keep_the_stage(call, tmp_path):
    [answer] = call(event("POST", "/api/files", {"filename": "a.txt"}), FIKO_DATA_DIR=str(tmp_path / "data"))["answers"]
    assert f"://{HOST}/dev/" in json.loads(answer["body"])["upload"]["url"]
