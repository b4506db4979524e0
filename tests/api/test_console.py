"""How the console's page and files are served. tests/browser has what they do."""

import json
import posixpath
import re

import pytest

from tests.support.client import Client, refusal

AS_LAMBDA = """
import json, sys
from pathlib import Path
from app import app
Path("answers.json").write_text(json.dumps([app(event, None) for event in json.loads(sys.argv[1])]))
"""


def addresses(page):
    return re.findall(r'(?:src|href)="([^"]+)"', page)


def root(page):
    return re.search(r'name="fiko-root" content="([^"]*)"', page)[1]


def policy(headers):
    return {name: sources for name, *sources in map(str.split, headers["Content-Security-Policy"].split(";"))}


@pytest.fixture
def assets(me):
    return addresses(me.get("/").text)[-1].removesuffix("/app/main.js")


@pytest.fixture
def through_gateway(fiko, monkeypatch):
    """The page from a new process, for each path that a client sent to API Gateway."""

    def event(path):
        context = {"resourcePath": "/", "path": path, "httpMethod": "GET", "identity": {"sourceIp": "127.0.0.1"}}
        unused = ["multiValueQueryStringParameters", "pathParameters", "stageVariables", "body"]
        return {"requestContext": context, "headers": {"Host": "localhost"}} | dict.fromkeys(unused)

    def pages(*paths, **settings):
        monkeypatch.setattr(fiko, "env", fiko.env | {"FIKO_API_KEY": "the-operators-key"} | settings)
        assert fiko.python(AS_LAMBDA, json.dumps([event(path) for path in paths])).returncode == 0
        answers = json.loads((fiko.folder / "answers.json").read_text())
        assert {answer["statusCode"] for answer in answers} == {200}, answers
        return answers

    return pages


def test_the_policy_allows_only_the_pages_own_files_and_no_html_parsing(me):
    page = me.get("/")
    assert (page.headers["Content-Type"], page.headers["Referrer-Policy"]) == (
        "text/html; charset=utf-8",
        "no-referrer",
    )
    assert policy(page.headers) == {
        **{name: ["'self'"] for name in ("script-src", "style-src", "img-src", "connect-src")},
        **{name: ["'none'"] for name in ("default-src", "base-uri", "form-action", "frame-ancestors", "trusted-types")},
        "require-trusted-types-for": ["'script'"],
    }


def test_the_page_is_never_kept_and_its_files_always_are(me):
    page = me.get("/")
    assert page.headers["Cache-Control"] == "no-store"
    types = {"js": "text/javascript", "css": "text/css", "svg": "image/svg+xml"}
    for address in addresses(page.text):
        headers = me.get(address).headers
        assert headers["Content-Type"].startswith(types[address.rpartition(".")[2]])
        assert headers["Cache-Control"] == "public, max-age=31536000, immutable"
        assert headers["X-Content-Type-Options"] == "nosniff"


def test_every_module_that_the_page_can_import_is_served(fiko, assets):
    with Client(fiko) as anonymous:
        screens = re.findall(r'name: "(\w+)"', anonymous.get(f"{assets}/app/screens.js").text)
        wanted = [f"{assets}/app/main.js", *(f"{assets}/screens/{name}.js" for name in screens)]
        for address in wanted:
            module = anonymous.get(address)
            assert module.status_code == 200, address
            imported = re.findall(r'from "(\.[^"]+\.js)";', module.text)
            wanted += {posixpath.normpath(f"{address}/../{each}") for each in imported} - set(wanted)


@pytest.mark.parametrize(
    "path",
    [
        "{assets}/app/missing.js",
        "{assets}/types/api.d.ts",
        "{assets}/index.html",
        "{assets}/app/..%2F__init__.py",
        "{assets}/app/%00.js",
        "/console/0123456789ab/app/main.js",
    ],
)
def test_other_files_and_other_versions_are_missing_and_that_is_not_kept(me, assets, path):
    answer = me.get(path.format(assets=assets))
    assert (*refusal(answer), answer.headers["Cache-Control"]) == (404, "not_found", "no-store")


def test_addresses_start_with_the_stage_whether_or_not_a_slash_follows_it(through_gateway, assets):
    prefixes = {"/": "", "/dev": "/dev", "/dev/": "/dev", "/a/b/": "/a/b", '/"><i>': "/&quot;&gt;&lt;i&gt;"}
    for answer, prefix in zip(through_gateway(*prefixes), prefixes.values(), strict=True):
        assert root(answer["body"]) == prefix
        assert {each.rsplit("/", 2)[0] for each in addresses(answer["body"])} == {prefix + assets}


def test_the_public_address_wins_and_the_sockets_and_the_buckets_origins_are_allowed(through_gateway):
    [answer] = through_gateway(
        "/dev/",
        FIKO_PUBLIC_URL="https://fiko.example/tools/fiko/",
        FIKO_WS_URL="wss://socket.example:8443/dev",
        FIKO_BUCKET="uploads",
        # Signing an address makes no request.
        AWS_ENDPOINT_URL="http://127.0.0.1:9",
        AWS_ACCESS_KEY_ID="dummy",
        AWS_SECRET_ACCESS_KEY="dummy",
        AWS_DEFAULT_REGION="us-east-1",
        AWS_EC2_METADATA_DISABLED="true",
    )
    allowed = policy(answer["headers"])
    assert root(answer["body"]) == "/tools/fiko"
    assert allowed["connect-src"] == ["'self'", "wss://socket.example:8443", "http://127.0.0.1:9"]
    assert allowed["script-src"] == ["'self'"]
