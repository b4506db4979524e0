"""The manual's examples run here, with loopback servers in place of the hosts that they name."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from chalicelib.core.config import Config
from tests.support import scripted_lightrag
from tests.support.channels import Channel
from tests.support.client import Client
from tests.support.server import FIKO
from tests.support.web_server import reply
from tests.support.workflows import chain, run

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
_LOCAL = r"(?:http://)?(?:127\.0\.0\.1|localhost):8080|\$FIKO\b"


def blocks(language, pages=PAGES):
    found = (
        (page, block) for page in pages for block in re.findall(f"```{language}\n(.*?)```", page.read_text(), re.DOTALL)
    )
    return [pytest.param(block, id=page.stem) for page, block in found]


def test_every_setting_is_documented():
    page = (ROOT / "docs" / "configuration.md").read_text()
    assert [name for name in Config.model_fields if f"`{name.upper()}`" not in page] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    def anchors(path):
        return {
            re.sub(r"[^\w -]", "", each).lower().replace(" ", "-")
            for each in re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
        }

    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", page.read_text())):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists() and (not anchor or anchor in anchors(target)), link
    assert page.parent.name != "docs" or f"(docs/{page.name})" in (ROOT / "README.md").read_text()


def _crm(request):
    results = {
        "initialize": {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "crm", "version": "1"},
        },
        "tools/list": {"tools": [{"name": "find_customer", "inputSchema": {"type": "object"}}]},
    }
    method = request.json["method"]
    answer = {"result": results[method]} if method in results else {"error": {"code": -32601, "message": "Unknown"}}
    return reply({"jsonrpc": "2.0", "id": request.json["id"]} | answer) if "id" in request.json else reply(status=202)


@pytest.fixture(scope="module")
def reader(fiko, site):
    """What the pages take for granted: some files, a secret, an agent with a channel, and other people's servers."""
    (fiko.folder / "handbook").mkdir()
    (fiko.folder / "handbook" / "leave.md").write_text("Leave is 25 days.")
    (fiko.folder / "prices.csv").write_text("item,price\nDesk,250\n")
    (fiko.folder / "examples").symlink_to(ROOT / "examples")
    site.routes["/mcp"] = _crm
    with Client(fiko) as me, scripted_lightrag.ScriptedLightrag() as lightrag:
        me.ok("PUT", "/api/secrets", {"values": {"CRM_TOKEN": "a-token-of-the-crm"}})
        channel = Channel(me)
        replacements = {
            _LOCAL: fiko.url,
            r"https://crm\.example\.com|https://example\.com(?=/hooks)": site.url,
            r'http://127\.0\.0\.1:9621", "apiKey": "…': f'{lightrag.url}", "apiKey": "{scripted_lightrag.KEY}',
            r"\.venv/bin/fiko": FIKO,
            "~/Documents/": "",
        }
        yield replacements, {"AGENT": channel.agent, "CHANNEL": channel.id, "KEY": "unused", "FIKO_URL": fiko.url}


@pytest.mark.parametrize("script", [each for each in blocks("sh") if re.search("^curl ", each.values[0], re.MULTILINE)])
def test_each_request(fiko, reader, script):
    replacements, variables = reader
    for pattern, value in replacements.items():
        script = re.sub(pattern, value, script)
    strict = 'set -e; curl() { command curl -sS --noproxy "*" --fail-with-body "$@"; }\n'
    done = subprocess.run(
        ["sh", "-c", strict + script],
        input="Hello",
        env=fiko.env | variables,
        cwd=fiko.folder,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 and '"error":{' not in done.stdout, done.stdout + done.stderr
    assert "Say hello" not in script or "You said: Say hello." in done.stdout


@pytest.mark.parametrize("text", blocks("json"))
def test_each_definition(me, text):
    given = json.loads(text)
    for key, path, body in (
        ("executorType", "/api/skills", given),
        ("bodyTemplate", "/api/tools", {"name": "erp.note", "kind": "http", "config": given}),
        ("schedule", "/api/workflows", given | chain()),
    ):
        assert key not in given or me.ok("POST", f"{path}/validate", body)["errors"] == []


def test_adding_a_route_a_tool_and_a_node_type(make_fiko, tmp_path):
    shutil.copy(ROOT / "app.py", tmp_path)
    for package in ("chalicelib", "functions"):
        shutil.copytree(ROOT / package, tmp_path / package)
    for [code] in (each.values for each in blocks("python", [ROOT / "CONTRIBUTING.md"])):
        with (tmp_path / code.split()[1]).open("a") as file:
            file.write(code)
    with Client(make_fiko(PYTHONPATH=tmp_path).start()) as me:
        assert me.execute("text.reverse", text="abc").json()["output"] == {"text": "cba"}
        assert run(me, chain(("shout", {"text": "{{input}}!"})), "hi")["output"] == "HI!"
        me.event_hooks = {}
        assert me.ok("POST", "/api/greetings", {"firstName": "Ada"}) == {"text": "Hello Ada, from local."}
