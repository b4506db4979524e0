import json
from pathlib import Path

from playwright.sync_api import expect

from tests.support.browser import HOSTILE, PHONE
from tests.support.scripted_ollama import Hold
from tests.support.server import eventually
from tests.support.workflows import chain, save, text

EXAMPLES = Path(__file__).parents[2] / "examples" / "workflows"


def node(page, name):
    return page.locator(f"[data-node={name}]")


def field(page, label):
    return page.get_by_label(label, exact=True)


def middle(locator):
    # It has none while it is being drawn again.
    box = eventually(locator.bounding_box)
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=3)
    page.mouse.up()


def stored(me):
    [workflow] = me.ok("GET", "/api/workflows")["items"]
    return workflow


def edges(workflow):
    return {(edge["from"], edge["branch"], edge["to"]) for edge in workflow["edges"]}


def saved(console):
    console.page.keyboard.press("Control+s")
    expect(console.page.get_by_text("Saved", exact=True)).to_be_visible()


def run(console, given, action="Run"):
    console.button("Run").click()
    console.page.get_by_role("dialog").get_by_label("Input").fill(given)
    console.button(action).click()


def test_building_and_running_a_workflow_with_branches(console, page, me):
    console.open("workflows")
    console.button("New workflow").click()
    console.button("Add Condition").click()
    expect(node(page, "condition1")).to_have_attribute("data-problem", "warn")
    expect(field(page, "Value")).to_have_attribute("aria-invalid", "true")
    console.button("{{input}}").click()
    field(page, "Test").select_option(label="contains")
    field(page, "Compared with").fill(HOSTILE)
    field(page, "Label").fill(HOSTILE)

    x, y = middle(node(page, "condition1"))
    drag(page, middle(console.button("Add Transform")), (x, y + 150))
    field(page, "Template").fill(HOSTILE + " {{condition1}}")
    console.button("Fit").click()
    drag(page, middle(console.button("Connect condition1 false")), middle(node(page, "transform1")))
    console.button("Connect transform1").click()
    node(page, "condition1").click()
    expect(page.get_by_text("That would go round in a circle")).to_be_visible()
    field(page, "Next step").select_option("out")
    node(page, "condition1").click()
    console.button("Change id").click()
    field(page, "Id").fill("check")
    console.button("Change").click()

    console.button("Workflow settings").click()
    for label in ("Name", "Description", "Schedule", "Input of scheduled runs"):
        field(page, label).fill(HOSTILE)
    expect(field(page, "Schedule")).to_have_attribute("aria-invalid", "true")
    field(page, "Schedule").fill("0 0 29 2 *")
    field(page, "Share with the team").check()
    run(console, "plain", "Save and run")
    expect(page.locator(".panel pre").nth(1)).to_have_text(HOSTILE + " false")
    expect(page.locator(".node[data-status=ok]")).to_have_count(4)
    expect(page.locator(".wires .taken")).to_have_count(3)

    workflow = stored(me)
    assert (workflow["name"], workflow["shared"], workflow["schedule"]["cron"]) == (HOSTILE, True, "0 0 29 2 *")
    assert edges(workflow) == {
        ("in", "", "check"),
        ("check", "true", "out"),
        ("check", "false", "transform1"),
        ("transform1", "", "out"),
    }
    page.reload()
    console.button("Past runs").click()
    page.get_by_role("button", name="succeeded").click()
    expect(page.locator(".step")).to_have_count(4)
    console.button("Workflow settings").click()
    field(page, "Name").fill("Not worth asking about")
    console.button("Delete").click()
    console.button("Delete").click()
    expect(page.get_by_text("No workflows yet")).to_be_visible()


def test_the_keyboard_undo_and_unsaved_work(console, page, me):
    workflow = save(me, chain(text("a"), text("b")))
    console.open(f"workflows/{workflow}")
    node(page, "n1").locator(".face").press("Shift+ArrowDown")
    page.keyboard.press("Tab")
    page.keyboard.press("Delete")
    expect(node(page, "n2")).to_have_attribute("data-problem", "warn")
    for key in ("Enter", "Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    node(page, "n2").locator(".face").press("Delete")
    page.keyboard.press("Control+z")
    expect(node(page, "n2")).to_be_visible()
    page.keyboard.press("Control+Shift+z")
    expect(node(page, "n2")).to_have_count(0)

    page.get_by_role("link", name="Back").click()
    console.page.get_by_role("dialog", name="Leave without saving?").get_by_text("Cancel").click()
    me.ok("PUT", f"/api/workflows/{workflow}", {"name": "From another tab"} | chain())
    console.button("Save").click()
    page.get_by_role("dialog", name="Replace the newer version?").get_by_text("Replace", exact=True).click()
    expect(page.get_by_text("Saved", exact=True)).to_be_visible()
    assert edges(stored(me)) == {("in", "", "n1"), ("n1", "", "out")}
    assert stored(me)["nodes"][1]["position"] == {"x": 260, "y": 50}


def test_a_run_is_followed_through_a_reconnect_and_can_be_cancelled(console, page, me, ollama):
    page.add_init_script(
        "window.WebSocket = class extends WebSocket { constructor(u) { super(u); window.live = this } }"
    )
    console.open(f"workflows/{save(me, chain(('llm', {'prompt': '{{input}}'})))}")
    run(console, ollama.script(hold := Hold(), "Done."))
    expect(node(page, "n1")).to_have_attribute("data-status", "running")
    page.evaluate("new Promise(closed => { live.addEventListener('close', () => closed()); live.close() })")
    hold.set()
    expect(node(page, "out")).to_have_attribute("data-status", "ok")
    expect(page.locator(".step")).to_have_count(3)

    run(console, ollama.script(Hold()))
    expect(node(page, "n1")).to_have_attribute("data-status", "running")
    console.button("Cancel run").click()
    expect(node(page, "n1")).to_have_attribute("data-status", "error")
    assert [each["status"] for each in me.ok("GET", "/api/workflows/runs")["items"]] == ["cancelled", "succeeded"]


def test_import_export_duplicate_and_delete(console, page, me):
    console.open("workflows")
    picker = page.locator("input[type=file]")
    picker.set_input_files({"name": "notes.json", "mimeType": "application/json", "buffer": b"{"})
    expect(page.get_by_text("notes.json is not a workflow")).to_be_visible()
    picker.set_input_files(EXAMPLES / "invoice-lines.json")
    expect(page.locator(".node")).to_have_count(6)
    page.get_by_role("link", name="Back").click()
    with page.expect_download() as download:
        console.button("Export").click()
    assert json.loads(download.value.path().read_text())["nodes"] == stored(me)["nodes"]
    console.button("Duplicate").click()
    expect(page.locator("tbody tr")).to_have_count(2)
    console.button("Delete").last.click()
    console.button("Delete").click()
    expect(page.locator("tbody tr")).to_have_count(1)
    assert stored(me)["name"] == "Invoice lines (copy)"


def test_a_teammate_runs_a_shared_workflow_and_cannot_change_it(console, page, stranger):
    workflow = save(stranger, chain(text("Hello, {{input}}")), shared=True)
    console.open(f"workflows/{workflow}")
    node(page, "n1").click()
    expect(field(page, "Template")).to_be_disabled()
    node(page, "n1").locator(".face").press("Delete")
    expect(console.button("Save").or_(console.button("Add Model"))).to_have_count(0)
    run(console, "you")
    expect(page.locator(".panel pre").nth(1)).to_have_text("Hello, you")
    expect(node(page, "n1")).to_have_attribute("data-status", "ok")
    stranger.ok("DELETE", f"/api/workflows/{workflow}")


def test_fingers_drag_and_pinch_on_a_phone(open_console, fiko, me):
    console = open_console(fiko.url, user=me.headers["X-Fiko-User"], viewport=PHONE, has_touch=True)
    page = console.open(f"workflows/{save(me, chain())}")
    expect(console.button("Ready")).to_be_visible()
    devtools = console.context.new_cdp_session(page)

    def touch(*moments):
        for kind, points in zip(("touchStart", "touchMove", "touchEnd"), (*moments, []), strict=True):
            fingers = [{"x": x, "y": y, "id": at} for at, (x, y) in enumerate(points)]
            devtools.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})

    x, y = middle(node(page, "in"))
    touch([(x, y)], [(x, y + 100)])
    expect(page.get_by_text("Unsaved changes")).to_be_visible()
    saved(console)
    assert stored(me)["nodes"][0]["position"]["y"] >= 100
    width = eventually(node(page, "in").bounding_box)["width"]
    touch([(100, 300), (300, 300)], [(150, 300), (250, 300)])
    assert round(width / eventually(node(page, "in").bounding_box)["width"]) == 2
    console.button("Fit").tap()
    page.touchscreen.tap(*middle(page.locator(".wires g")))
    console.button("Remove the connection").tap()
    console.button("1 problem").tap()
    page.get_by_role("button", name="Output (out) No path leads here", exact=False).tap()
    expect(field(page, "Template")).to_be_visible()
    console.button("Close the panel").tap()
    node(page, "in").tap()
    expect(field(page, "Next step")).to_have_value("")
    assert not console.is_too_wide()
