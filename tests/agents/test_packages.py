import io
import json
import struct
import zipfile
from contextlib import suppress
from datetime import UTC, datetime

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chalicelib.abilities.skills.schemas import MAX_SKILLS_PER_TEAM
from chalicelib.assistant.agents import archive, layout
from tests.support.agents import Agent
from tests.support.mcp_servers import Connected, ScriptedServer, described

MANIFEST = json.dumps({"format": 1, "name": "Packed", "type": "concierge", "heartbeat": {"enabled": True}})
SKILL = {
    "name": "haiku",
    "description": "Write haiku poems.",
    "executorType": "llm",
    "executorConfig": {"prompt": "Five, seven, five."},
}


def zipped(files, method=zipfile.ZIP_DEFLATED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as package:
        for name, content in ({"agent.json": MANIFEST} | files).items():
            if content is not None:
                package.writestr(name, content)
    return packed.getvalue()


def patched(data, offset, value):
    """Changes a field of the last entry in the directory."""
    at = data.rindex(b"PK\x01\x02") + offset
    return data[:at] + value + data[at + len(value) :]


def test_a_package_names_the_secrets_of_its_connectors(person, site):
    owner, url = person(), ScriptedServer(site, described("one")).url
    owner.ok("PUT", "/api/secrets", {"values": dict.fromkeys(["CRM", "OTHER"], "the-secret-value")})
    crm = Connected(owner, url, headers={"Authorization": "Bearer {{secret.CRM}}"})
    Connected(owner, url, headers={"Authorization": "Bearer {{secret.OTHER}}"})
    exported = owner.get(f"{Agent(owner, tools=[f'{crm.name}.one']).path}/export")
    assert json.loads(zipfile.ZipFile(io.BytesIO(exported.content)).read("agent.json"))["secretNames"] == ["CRM"]


def test_an_agent_goes_to_another_team_with_no_secret_and_no_grant(me, person, ollama, site):
    skill = me.ok("POST", "/api/skills", SKILL | {"status": "active"})["skill"]["id"]
    tool = me.http_tool(site.url, config={"headers": {"A": "{{secret.TEAMS}}"}})["name"]
    agent = Agent(
        me,
        name="Şair",
        soul="Poet.\r\n ",
        skills=[skill],
        tools=[tool, "calc.eval"],
        knowledge=["*"],
        recordPrompts=True,
    )
    me.ok("PUT", f"{agent.path}/secrets", {"values": {"OWN": "the-secret-value"}})
    me.ok("PUT", f"{agent.path}/heartbeat", {"enabled": True, "intervalMinutes": 30, "tasks": ["Rhyme."]})
    exported = me.get(f"{agent.path}/export", headers={"Accept": "application/json"})
    package = zipfile.ZipFile(io.BytesIO(exported.content))
    assert 'filename="sair.zip"' in exported.headers["Content-Disposition"]
    assert not any(b"the-secret-value" in package.read(name) for name in package.namelist())

    other = person()
    other.ok("POST", "/api/skills", SKILL | {"description": "Theirs."})
    copy = other.post("/api/agents/import", content=exported.content).json()["agent"]
    assert (copy["soul"], copy["tools"], copy["knowledge"], copy["recordPrompts"]) == ("Poet.\r\n ", [], [], False)
    assert copy["wants"] == {"tools": [tool, "calc.eval"], "secretNames": ["OWN", "TEAMS"], "model": ""}
    assert copy["heartbeat"].items() >= {"enabled": False, "intervalMinutes": 30, "tasks": ["Rhyme."]}.items()
    for conversation, rides in ((Agent(other, copy["id"]).thread, True), (other.conversation(), False)):
        other.ask(conversation, "write haiku poems?")
        assert ("Five, seven" in ollama.call_for("write haiku poems?").message) == rides

    issued = other.ok("POST", "/api/files", {"filename": "a.zip"})
    httpx.put(issued["upload"]["url"], content=exported.content, trust_env=False)
    assert other.ok("POST", "/api/agents/import", {"fileId": issued["file"]["id"]})["agent"]["name"] == "Şair (2)"


def test_a_folder_that_was_zipped_by_hand_imports_and_cannot_choose_its_type(me):
    files = {
        "agent.json": None,
        "poet/agent.json": "\ufeff" + MANIFEST,
        "poet/skills/a.json": json.dumps(SKILL),
        "__MACOSX/agent.json": "x",
    }
    agent = me.post("/api/agents/import", content=zipped(files)).json()["agent"]
    assert (agent["type"], agent["heartbeat"]["enabled"], len(agent["skills"])) == ("standard", False, 1)


REFUSED = {
    "not_zip": lambda: b"plain text",
    "too_many_entries": lambda: zipped({str(number): "" for number in range(20_000)}),
    "unpacks_too_large": lambda: patched(zipped({"a": "x"}), 24, struct.pack("<I", 128 * 2**20)),
    "size_mismatch": lambda: patched(zipped({"a": "x" * 10**7}), 24, struct.pack("<I", 10)),
    "contents_too_large": lambda: zipped({"SOUL.md": " " * (8 * 2**20)}),
    "unsupported_compression": lambda: zipped({}, zipfile.ZIP_BZIP2),
    "encrypted": lambda: patched(zipped({}), 8, b"\x01"),
    "unsafe_path": lambda: zipped({"a/../../b": ""}),
    "duplicate_entry": lambda: zipped({"same1": "", "same2": ""}).replace(b"same2", b"same1"),
    "no_manifest": lambda: zipped({"agent.json": None, "a": ""}),
    "bad_manifest": lambda: zipped({"agent.json": '{"format": 1, "name": "a", "heartbeat": {"intervalMinutes": 1}}'}),
    "unsupported_format": lambda: zipped({"agent.json": '{"format": 2}'}),
    "bad_soul": lambda: zipped({"SOUL.md": b"\xff"}),
    "bad_skill": lambda: zipped({"skills/a.json": json.dumps(SKILL), "skills/b.json": "{}"}),
    "too_many_skills": lambda: zipped({f"skills/{number}.json": json.dumps(SKILL) for number in range(101)}),
}


@pytest.mark.parametrize("code", REFUSED)
def test_each_refusal_has_its_code_and_leaves_nothing(founder, code):
    assert founder.post("/api/agents/import", content=REFUSED[code]()).json()["error"]["code"] == f"package_{code}"
    assert [founder.ok("GET", f"/api/{what}")["count"] for what in ("agents", "skills")] == [1, 0]


def test_an_import_that_a_crash_cut_short_is_finished(me, fiko):
    agent = me.post("/api/agents/import", content=zipped({"skills/a.json": json.dumps(SKILL)})).json()["agent"]
    stored = fiko.db.skills.find_one_and_delete({"_id": agent["skills"][0]})
    owed = {"since": datetime(2020, 1, 1, tzinfo=UTC), "skills": {stored["_id"]: stored["definition"]}}
    fiko.db.agents.update_one({"_id": agent["id"]}, {"$set": {"unpacking": owed}})
    assert fiko.python("import app\nfrom chalicelib.assistant.agents import packages\npackages.sweep()").returncode == 0
    assert me.ok("GET", f"/api/skills/{stored['_id']}")["skill"]["name"] == "haiku"


@given(st.lists(st.tuples(st.integers(0, 10**6), st.integers(0, 255)), min_size=1, max_size=4))
def test_a_damaged_zip_is_read_right_or_refused_by_code(damage):
    data = bytearray(zipped({"SOUL.md": "soul " * 20}))
    for place, value in damage:
        data[place % len(data)] = value
    with suppress(archive.Refused):
        assert archive.unpack(bytes(data), layout.parts_among).get("SOUL.md") in (None, b"soul " * 20)


@pytest.mark.parametrize(
    ("manifest", "soul", "skill"),
    [
        ("Agent.JSON", "soul.md", "Skills/a.JSON"),
        ("a/b/agent.json", "a/b/SOUL.md", "a/b/skills/a.json"),
        ("./p/agent.json", "./p/SOUL.md", "./p/skills/a.json"),
        ("p\\agent.json", "p\\SOUL.md", "p\\skills\\a.json"),
    ],
)
def test_a_package_is_whole_however_it_was_zipped_again(me, manifest, soul, skill):
    files = {"agent.json": None, manifest: MANIFEST, soul: "New.", skill: json.dumps(SKILL)}
    older = {"x/y/old/SOUL.md": "Old.", "x/y/old/agent.json": MANIFEST, "old/SOUL.md": "Old."}
    agent = me.post("/api/agents/import", content=zipped(files | older)).json()["agent"]
    assert (agent["soul"], len(agent["skills"])) == ("New.", 1)


@pytest.mark.parametrize(
    "files", [{"agent.json": None, "a/agent.json": MANIFEST, "b/agent.json": MANIFEST}, {"SOUL.md": "", "soul.md": ""}]
)
def test_an_ambiguous_package_is_refused(me, files):
    assert me.post("/api/agents/import", content=zipped(files)).json()["error"]["code"] == "package_duplicate_entry"


def test_nothing_is_imported_when_its_skills_do_not_fit(me, fiko):
    team = me.team
    fiko.db.skills.insert_many({"teamId": team, "name": f"s{at}"} for at in range(MAX_SKILLS_PER_TEAM - 1))
    answer = me.post("/api/agents/import", content=zipped({f"skills/{name}.json": json.dumps(SKILL) for name in "ab"}))
    assert fiko.db.skills.delete_many({"teamId": team}).deleted_count == MAX_SKILLS_PER_TEAM - 1
    assert (answer.status_code, [each["name"] for each in me.ok("GET", "/api/agents")["items"]]) == (409, ["Concierge"])
