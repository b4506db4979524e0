from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.client import Client, faults, refusal
from tests.support.scripted_ollama import EMBED, calls
from tests.support.server import eventually

ECHO = {"status": "active", "executorConfig": {"tool": "fiko.echo"}}


@pytest.fixture(autouse=True)
def clean(me, ollama):
    ollama.refuses_to_embed = lambda _text: False
    for skill in me.ok("GET", "/api/skills")["items"]:
        me.ok("DELETE", f"/api/skills/{skill['id']}")


def define(client, name, description="Does it.", **fields):
    return client.ok("POST", "/api/skills", {"name": name, "description": description} | fields)["skill"]


def found(client, query, **options):
    return [
        hit["skill"]["name"] for hit in client.ok("POST", "/api/skills/search", {"query": query} | options)["items"]
    ]


def test_a_skill_is_defined_copied_replaced_and_deleted(me):
    skill = define(
        me,
        "x" * 64,
        tags=["CAD", "cad"],
        id="mine",
        embedding=[1],
        examples=[{"input": "a", "arguments": {"$b": 1}}],
        **ECHO,
    )
    path = f"/api/skills/{skill['id']}"
    assert (skill["version"], skill["tags"], "embedding" in skill) == ("1.0.0", ["cad"], False)
    assert refusal(me.post("/api/skills", json=skill)) == (409, "conflict")
    copies = [me.ok("POST", f"{path}/duplicate")["skill"] for _ in range(2)]
    assert [(copy["name"][-7:], copy["status"]) for copy in copies] == [("xx_copy", "draft"), ("x_copy2", "draft")]
    changed = me.ok("PUT", path, {"name": "other", "description": "New."})["skill"]
    assert (changed["id"], changed["createdAt"], changed["tags"], changed["status"]) == (
        skill["id"],
        skill["createdAt"],
        [],
        "draft",
    )
    assert faults(me.put(f"{path}/status", json={"status": "active"})) == ["executorConfig"]
    assert faults(me.put(f"{path}/status", json={"status": ""})) == ["status"]
    me.ok("DELETE", path)
    assert refusal(me.get(path)) == (404, "not_found")
    assert me.ok("GET", "/api/audit?action=skill.create&result=error")["count"] >= 1


@pytest.mark.parametrize(
    ("change", "fields"),
    [
        ({"name": "Bad Name", "description": " ", "version": "1"}, ["name", "description", "version"]),
        ({"description": "x" * 2001}, ["description"]),
        ({"status": "active"}, ["executorConfig"]),
        ({"name": "Bad Name", "status": "active"}, ["name", "executorConfig"]),
        ({"status": "on"}, ["status"]),
        ({"status": "active", "executorType": "llm", "executorConfig": {"prompt": 5}}, ["executorConfig"]),
        ({"executorConfig": {"tool": "no.such"}}, ["executorConfig"]),
        ({"examples": [{"input": "ok"}, {}]}, ["examples[1].input"]),
        ({"parameters": [{"name": "a"}, {"name": "a"}]}, ["parameters"]),
        ({"tags": list(map(str, range(21)))}, ["tags"]),
    ],
)
def test_a_bad_definition_names_its_fields_and_validate_agrees(me, change, fields):
    body = {"name": "fine", "description": "Fine."} | change
    assert faults(me.post("/api/skills", json=body)) == fields
    assert [error["field"] for error in me.ok("POST", "/api/skills/validate", body)["errors"]] == fields


def test_validate_lets_a_skill_keep_its_own_name(me):
    skill = define(me, "taken")
    assert me.ok("POST", "/api/skills/validate", skill)["errors"][0]["field"] == "name"
    assert me.ok("POST", f"/api/skills/validate?id={skill['id']}", skill) == {"valid": True, "errors": []}


def test_the_list_filters_on_plain_folded_text(me):
    define(me, "b_city", "İSTANBUL ışık Київ (a+b)", tags=["Şehir"], **ECHO)
    define(me, "a_other")

    def names(**query):
        return [skill["name"] for skill in me.ok("GET", "/api/skills", params=query)["items"]]

    assert names() == ["a_other", "b_city"]
    for query in ({"q": q} for q in ("istanbul", "ıstanbul", "ISIK", "КИЇВ", "(a+b)")):
        assert names(**query) == names(tag="ŞEHİR") == names(status="active") == ["b_city"]
    assert names(q=".*") == names(q="\0") == []
    assert me.get("/api/skills?status=odd").status_code == 400


def test_search_has_three_modes_and_sees_only_active_skills(me, ollama):
    car = define(me, "rent", "Rent a car.", **ECHO)
    define(me, "cook", "Cook a dinner.", **ECHO)
    define(me, "draft", "Rent a car.")
    assert found(me, "automobile", minScore=0.2) == found(me, "automobile", mode="semantic", minScore=0.3) == ["rent"]
    assert (found(me, "automobile", mode="keyword"), found(me, "DİNNER", mode="keyword")) == ([], ["cook"])
    assert faults(me.post("/api/skills/search", json={"query": " "})) == ["query"]
    ollama.refuses_to_embed = lambda _text: True
    assert found(me, "car") == ["rent"]
    assert refusal(me.post("/api/skills/search", json={"query": "car", "mode": "semantic"})) == (502, "llm_error")
    me.ok("PUT", f"/api/skills/{car['id']}/status", {"status": "disabled"})
    assert found(me, "car") == []


def test_only_a_changed_text_is_embedded_again(me, ollama):
    skill, before = define(me, "same", "Same text."), len(ollama.embedded)
    me.ok("PUT", f"/api/skills/{skill['id']}", skill | {"version": "2.0.0"})
    me.ok("PUT", f"/api/skills/{skill['id']}", skill | {"tags": ["new"]})
    assert ollama.embedded[before:] == ["same: Same text.\nnew"]


def test_reindex_fills_missing_vectors_and_one_bad_text_stops_no_other(me, ollama):
    define(me, "done", **ECHO)
    ollama.refuses_to_embed = lambda _text: True
    define(me, "poison", **ECHO)
    define(me, "rent", "Rent a car.", **ECHO)
    assert me.ok("POST", "/api/skills/reindex") == {"total": 3, "embedded": 0, "skipped": 1, "failed": 2, "queued": 0}
    ollama.refuses_to_embed = lambda text: "poison" in text
    assert me.ok("POST", "/api/skills/reindex?force=true") == {
        "total": 3,
        "embedded": 2,
        "skipped": 0,
        "failed": 1,
        "queued": 0,
    }
    assert found(me, "automobile", mode="semantic", limit=1) == ["rent"]
    assert me.post("/api/skills/reindex?force=maybe").status_code == 400


def test_another_embedding_model_breaks_nothing_and_vectors_are_made_again(make_fiko, ollama):
    fiko = make_fiko(OLLAMA_EMBED_MODEL="none").start()
    define(Client(fiko), "rent", "Rent a car.", **ECHO)
    assert found(Client(fiko), "car") == ["rent"]
    assert refusal(Client(fiko).post("/api/skills/reindex")) == (503, "llm_error")
    ollama.models["second:latest"] = ollama.models[EMBED]
    for model in ("vectors", "second"):
        fiko.stop()
        fiko.db.state.update_many({}, {"$unset": {"upkeep": ""}})
        fiko.env["OLLAMA_EMBED_MODEL"] = model
        fiko.start()
        eventually(lambda: found(Client(fiko), "automobile", mode="semantic") == ["rent"])
        assert fiko.db.skills.find_one()["search"]["model"] == model


def test_executing_a_skill_goes_through_the_executor(me):
    parameters = [{"name": "times", "type": "integer"}, {"name": "message", "required": True}]
    skill = define(me, "say", parameters=parameters, **ECHO)

    def run(target, **arguments):
        return me.post(f"/api/skills/{target['id']}/execute", json={"arguments": arguments})

    assert (run(skill, message="ok").json()["output"], run(skill, message="ok").json()["tool"]) == (
        {"message": "ok"},
        "fiko.echo",
    )
    assert faults(run(skill, times=True)) == ["parameters[0]", "parameters[1]"]
    assert run(define(me, "draft")).status_code == 409
    assert (
        run(define(me, "advise", status="active", executorType="llm", executorConfig={"prompt": "p"})).status_code
        == 501
    )
    assert run(define(me, "list", status="active", executorConfig={"tool": "fs.list"})).status_code == 403


def test_matching_skills_ride_with_their_message_only(me, chat, ollama):
    define(
        me,
        "haiku",
        "Write haiku poems.",
        status="active",
        executorType="llm",
        executorConfig={"prompt": "Five, seven, five."},
    )
    define(me, "shout", "Shout words loudly.", parameters=[{"name": "message", "required": True}], **ECHO)
    define(me, "shout_files", "Shout words loudly.", status="active", executorConfig={"tool": "fs.list"})
    define(
        me,
        "haiku_poems",
        "Write haiku poems.",
        status="active",
        executorType="llm",
        executorConfig={"prompt": "x" * 30_000},
    )
    me.ask(chat, "write haiku poems")
    shouting = ollama.rounds([calls(("shout", {"message": "HEY"}))], ["done"], text="shout words loudly")
    assert me.ask(chat, shouting).json()["reply"]["toolRuns"][0]["output"] == {"message": "HEY"}
    me.ask(chat, "unrelated")
    assert "Five, seven, five." in ollama.call_for("write haiku poems").message
    ride = ollama.call_for(shouting).message
    assert "call fiko.echo. Arguments: message (string, required)" in ride
    assert "shout_files" not in ride
    assert "Skills" not in str(ollama.call_for("unrelated").body["messages"])


def test_an_edit_survives_a_status_change_and_copies_made_at_once_all_get_names(me):
    skill = define(me, "busy", **ECHO)
    path = f"/api/skills/{skill['id']}"
    with ThreadPoolExecutor(5) as pool:
        for number in range(10):
            switching = pool.submit(me.ok, "PUT", f"{path}/status", {"status": "disabled"})
            me.ok("PUT", path, skill | {"version": f"1.0.{number}"})
            switching.result()
            assert me.ok("GET", path)["skill"]["version"] == f"1.0.{number}"
        assert set(pool.map(lambda _: me.post(f"{path}/duplicate").status_code, range(5))) == {201}
