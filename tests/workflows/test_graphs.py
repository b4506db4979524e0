import pytest

from tests.support.client import Client, faults, refusal
from tests.support.workflows import between, chain, drawing, run, save, text


def test_a_workflow_is_saved_found_copied_replaced_and_deleted_with_its_runs(me, stranger, fiko):
    graph = chain(text("a", **{"$odd.key": 1}))
    made = me.ok("POST", "/api/workflows", {"name": "İş " + "x" * 117, "id": "mine", "userId": "other"} | graph)[
        "workflow"
    ]
    path = f"/api/workflows/{made['id']}"
    assert (made["userId"], made["nodes"][1]["config"]["$odd.key"], made["edges"][0]["from"]) == (
        me.headers["X-Fiko-User"],
        1,
        "in",
    )
    copy = me.ok("POST", f"{path}/duplicate")["workflow"]
    assert (len(copy["name"]), copy["name"][-7:], copy["nodes"]) == (120, " (copy)", made["nodes"])
    assert [each["id"] for each in me.ok("GET", "/api/workflows?q=IS%20X")["items"]] == [copy["id"], made["id"]]
    finished = run(me, made["id"])
    assert stranger.get(path).status_code == stranger.get(f"/api/workflows/runs/{finished['id']}").status_code == 404
    changed = me.ok("PUT", path, {"name": "Draft"})["workflow"]
    assert (changed["nodes"], changed["createdAt"]) == ([], made["createdAt"])
    me.ok("DELETE", path)
    assert me.ok("GET", f"/api/workflows/runs?workflowId={made['id']}")["items"] == []
    assert fiko.db.steps.count_documents({"workflowId": made["id"]}) == 0


TWO = {"a": text("a"), "b": text("b")}


@pytest.mark.parametrize(
    ("graph", "fields"),
    [
        ({"name": " "}, ["name"]),
        (drawing({"prev": text("a"), "b": ("dance", {})}, ""), ["nodes[0].id", "nodes[1].type"]),
        ({"nodes": [{"id": "a", "type": "input"}] * 2}, ["nodes[1].id"]),
        (drawing({"a.b": text("a")}, ""), ["nodes[0].id"]),
        (drawing({"a": ("rag", {"limit": 11})}, ""), ["nodes[0].config.limit"]),
        (between(TWO, "a>in out>b a>nowhere"), ["edges[0].to", "edges[1].from", "edges[2].to", "edges[2]"]),
        (between(TWO, "a:true>b"), ["edges[0].branch"]),
        (between({"c": ("condition", {})}, "c>out"), ["edges[0].branch"]),
        (between(TWO, "a>b b>a"), ["edges"]),
        (drawing({f"n{number}": text("a") for number in range(101)}, ""), ["nodes"]),
        ({"schedule": {"cron": "* * * * * *"}}, ["schedule.cron"]),
        ({"schedule": {"cron": "0 0 30 2 *"}}, ["schedule.cron"]),
        ({"schedule": {"cron": "* * * * *", "timezone": "../Mars"}}, ["schedule.timezone"]),
    ],
    ids=range(13),
)
def test_a_structural_fault_cannot_be_saved(me, graph, fields):
    body = {"name": "Test"} | graph
    assert faults(me.post("/api/workflows", json=body)) == fields
    verdict = me.ok("POST", "/api/workflows/validate", body)
    assert (verdict["valid"], verdict["runnable"], [each["field"] for each in verdict["errors"]]) == (
        False,
        False,
        fields,
    )


@pytest.mark.parametrize(
    ("graph", "fields"),
    [
        ({}, ["nodes", "nodes"]),
        (chain(("llm", {}), ("tool", {"name": "no.such"})), ["nodes[1].config.prompt", "nodes[2].config.name"]),
        (chain(text("{{inptu}} {{item}}")), ["nodes[1].config.template"] * 2),
        (chain(text('{"a": {{input}}', json=True)), ["nodes[1].config.template"]),
        (
            between({"c": ("condition", {"left": "1", "op": "gt", "right": "x"})}, "in>c c:true>out"),
            ["nodes[1].config.right"],
        ),
        (chain(("loop", {"items": "a"})), ["nodes[1]"]),
        (between(TWO, "in>a a>out"), ["nodes[2]"]),
        (chain(text("{{input[0]}} {{ input | upper }}")), ["nodes[1].config.template"] * 2),
        (between({"l": ("loop", {"items": "a"}), "t": text("x")}, "in>l l:body>t t>out l>out"), ["nodes[1]"]),
    ],
    ids=range(9),
)
def test_a_draft_is_saved_and_cannot_run(me, graph, fields):
    verdict = me.ok("POST", "/api/workflows/validate", {"name": "Test"} | graph)
    assert (verdict["valid"], verdict["runnable"], [each["field"] for each in verdict["runErrors"]]) == (
        True,
        False,
        fields,
    )
    refused = me.post(f"/api/workflows/{save(me, graph)}/run")
    assert (refusal(refused), refused.json()["error"]["runErrors"]) == ((409, "validation_error"), verdict["runErrors"])


def test_meta_and_a_type_that_is_switched_off(make_fiko):
    me = Client(make_fiko(MEMORY_ENABLED="false", WORKFLOW_RUN_TIMEOUT="90").start())
    meta = me.ok("GET", "/api/workflows/meta")
    assert (
        len(meta["available"]),
        meta["available"]["memory"],
        len(meta["ops"]),
        meta["limits"]["runTimeoutSeconds"],
    ) == (10, False, 12, 90)
    assert set(meta["types"]["condition"]["config"]["op"]["labels"]) == set(meta["ops"])
    assert [field["format"] for field in meta["types"]["tool"]["config"].values()] == ["tool", "template"]
    assert refusal(me.post(f"/api/workflows/{save(me, chain(('memory', {})))}/run")) == (501, "not_implemented")
