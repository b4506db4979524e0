"""Generated requests against the OpenAPI document. `FUZZ_SEED` and `FUZZ_EXAMPLES` make a run another, or longer."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import app  # noqa: F401 (declares the routes)
from functions.framework.routes import ROUTES
from tests.fuzz.fenced import fence
from tests.support.belongings import belongings
from tests.support.client import Client
from tests.support.web_server import WebServer

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent
ODD_IDS = ["%00", "a%2Fb", "%24ne", "%FF", "%ED%A0%80", "%F0%9F%99%82", "%20", "a.b", "%25", "x" * 3000]


@pytest.fixture
def world(make_fenced_fiko):
    fiko = make_fenced_fiko(OLLAMA_MAX_CONCURRENT=50)
    with Client.registered(fiko) as founder, Client.registered(fiko) as member:
        founder.invite(member)
        # These choose their own hosts.
        for tool in founder.ok("GET", "/api/tools?limit=200")["items"]:
            if tool["name"].startswith("web."):
                founder.ok("PUT", f"/api/tools/{tool['id']}/status", {"status": "disabled"})
        # So that no request locks out the caller, or uses up their plan.
        others = {"users": member.user["id"], "members": member.user["id"], "plans": "spare"}
        yield fiko, founder, belongings(founder) | others


def test_the_fence_stops_what_the_address_guard_allows(make_fenced_fiko, site):
    with WebServer() as other:
        fiko = make_fenced_fiko(TOOL_HTTP_ALLOW_HOSTS=f"{site.address},{other.address}", FIKO_USERS_ENABLED="false")
        with Client.as_somebody(fiko) as me:
            inside, outside = (me.execute(me.http_tool(each.url)["name"]) for each in (site, other))
    assert inside.is_success and "fenced in" in outside.text and not other.requests


def test_an_odd_id_is_never_a_server_error(world):
    _, founder, ids = world
    for route in ROUTES:
        for name in route.path_names:
            for odd in ODD_IDS:
                path = route.path.replace(f"{{{name}}}", odd)
                path = re.sub(r"(\w+)/{\w+}", lambda found: f"{found[1]}/{ids.get(found[1], 'x')}", path)
                answer = founder.request(route.method, re.sub(r"{\w+}", "x", path), json={} if route.body else None)
                assert answer.status_code < 500, (route.method, route.path, odd[:20])


@pytest.mark.timeout(1800)
def test_no_server_error_and_no_mismatch(world, site, tmp_path):
    fiko, founder, ids = world
    command = [Path(sys.executable).with_name("st"), "--config-file", HERE / "schemathesis.toml", "run"]
    command += [f"{fiko.url}/api/openapi.json", "--seed", os.environ.get("FUZZ_SEED", "1")]
    command += ["--max-examples", os.environ.get("FUZZ_EXAMPLES", "3")]
    command += ["-H", f"Authorization: Bearer {founder.token}", "-H", f"X-Fiko-Team: {ids['teams']}"]
    known = {"site": site.url, "ids": ids, "answers": str(answers := tmp_path / "answers")}
    env = {"SCHEMATHESIS_HOOKS": str(HERE / "hooks.py"), "FUZZ_WORLD": json.dumps(known)}
    env |= fence(fiko.url)
    # What ends a record, or takes a right away, comes after what needs it. Signing out has no input to vary.
    ends, last = "^(DELETE |PUT .*/(permissions|status|plan)$)", "^DELETE /api/(agents|teams)/{id}$"
    stages = [
        ["--exclude-name-regex", f"{ends}|/logout$"],
        ["--include-name-regex", ends, "--exclude-name-regex", last],
    ]
    stages += [["--include-name-regex", last]]
    runs = [
        subprocess.run(command + stage, env=os.environ | env, cwd=tmp_path, capture_output=True, text=True)
        for stage in stages
    ]
    print(*(run.stdout + run.stderr for run in runs))
    assert [run.returncode for run in runs] == [0, 0, 0]
    assert "Traceback" not in fiko.output
    # A caller who was locked out on the way would pass all the checks.
    served = {line[4:] for line in answers.read_text().splitlines() if line.startswith("2")}
    assert len(served) > len(ROUTES) * 0.75
