import json

from playwright.sync_api import expect

from tests.support.browser import HOSTILE
from tests.support.client import PASSWORD, Client
from tests.support.server import eventually


def row(page, text):
    return page.get_by_role("row").filter(has_text=text)


def field(page, name):
    return page.get_by_label(name, exact=True)


def text_file(name, text):
    return {"name": name, "mimeType": "text/plain", "buffer": text.encode()}


def test_a_memory_is_added_edited_restored_and_forgotten(console, me):
    page = console.open("memory")
    console.button("Add a memory").click()
    field(page, "Memory").fill(HOSTILE)
    console.button("Save").click()
    row(page, HOSTILE).get_by_label("Edit").click()
    field(page, "Memory").fill("I keep bees.")
    console.button("Save").click()
    row(page, "I keep bees.").get_by_label("History").click()
    console.button("Restore").click()
    expect(row(page, HOSTILE)).to_be_visible()
    assert me.memories() == [HOSTILE]

    console.button("Forget me").click()
    console.button("Forget me").click()
    expect(page.get_by_text("No memories yet")).to_be_visible()
    assert me.memories() == []


def test_files_are_read_or_say_why_not_and_are_replaced_and_found(console, me):
    console.expect_noise("status of 4")
    page = console.open("knowledge")
    with page.expect_file_chooser() as chooser:
        console.button("Add files").click()
    chooser.value.set_files(
        [text_file("hives.txt", "Hives face south."), text_file("odd.txt", "%PDF-1.4"), text_file("photo.png", "x")]
    )
    expect(row(page, "hives.txt")).to_contain_text("Ready")
    expect(row(page, "odd.txt")).to_contain_text("This is a PDF named .txt")
    expect(field(page, "Uploads")).to_contain_text("Files of this type cannot be read")

    with page.expect_file_chooser() as chooser:
        row(page, "hives.txt").get_by_label("Replace").click()
    chooser.value.set_files(text_file("apiary.txt", f"The apiary faces east. {HOSTILE}"))
    page.get_by_role("dialog").get_by_role("button", name="Replace").click()
    expect(row(page, "apiary.txt")).to_contain_text("Ready")
    row(page, "odd.txt").get_by_label("Delete").click()
    console.button("Delete").click()
    expect(row(page, "odd.txt")).to_have_count(0)
    assert [each["title"] for each in me.ok("GET", "/api/knowledge")["items"]] == ["apiary.txt"]

    console.button("Try a search").click()
    field(page, "Question").fill("apiary")
    console.button("Search").click()
    expect(page.get_by_role("dialog")).to_contain_text(HOSTILE)


def test_text_is_pasted_a_folder_dropped_and_adding_a_file_waits_for_it(console, tmp_path):
    page = console.open("knowledge")
    console.button("Paste text").click()
    field(page, "Title").fill(HOSTILE)
    field(page, "Text").fill(HOSTILE)
    console.button("Add").click()
    expect(row(page, HOSTILE)).to_be_visible()
    (tmp_path / "inner").mkdir()
    for name in ("inner/dropped.md", ".hidden.md"):
        (tmp_path / name).write_text("Dropped words.")
    devtools = console.context.new_cdp_session(page)
    for step in ("dragEnter", "dragOver", "drop"):
        data = {"items": [], "files": [str(tmp_path)], "dragOperationsMask": 1}
        devtools.send("Input.dispatchDragEvent", {"type": step, "x": 700, "y": 150, "data": data})
    expect(row(page, "dropped.md")).to_contain_text("Ready")
    expect(row(page, "hidden")).to_have_count(0)

    add = """async (text) => {
        const {addFile} = await import(new URL("../knowledge/adding.js", document.querySelector("script[src]").src));
        return addFile(new File([text], "a.txt")).then((added) => added.status, (error) => error.message);
    }"""
    assert page.evaluate(add, "Some words.") == "ready"
    assert "This is a PDF" in page.evaluate(add, "%PDF-1.4")


def test_a_skill_is_defined_tried_and_duplicated(console, me):
    page = console.open("skills/new")
    field(page, "Name").fill("reckon")
    field(page, "Description").fill(HOSTILE)
    field(page, "It uses").select_option("tool")
    field(page, "Tool").select_option("calc.eval")
    console.button("Add parameter").click()
    field(page, "Parameter: Name").fill("expression")
    field(page, "Parameter: Description").fill(HOSTILE)
    console.button("Add example").click()
    field(page, "Example: What a person says").fill(HOSTILE)
    field(page, "Example: Arguments, as JSON").fill('{"expression": "6 * 71"}')
    console.button("Save").click()
    console.button("Example 1").click()
    console.button("Run").click()
    expect(page.locator("[data-view]")).to_contain_text("426")

    field(page, "Back").click()
    row(page, "reckon").get_by_label("Duplicate").click()
    expect(page.get_by_role("heading", name="reckon_copy")).to_be_visible()
    original, copy = me.ok("GET", "/api/skills")["items"]
    assert (original["status"], copy["status"]) == ("active", "draft")
    assert original["executorConfig"] == {"tool": "calc.eval"}
    assert original["parameters"][0]["description"] == original["examples"][0]["input"] == HOSTILE


def test_an_http_tool_keeps_its_header_through_an_edit_and_is_tried_and_disabled(console, me, site):
    page = console.open("tools/new")
    field(page, "Name").fill("shop.order")
    field(page, "Description").fill(HOSTILE)
    field(page, "URL").fill(site.on("/order", {"note": HOSTILE}) + "?id={{id}}")
    console.button("Add header").click()
    field(page, "Header: Name").fill("X-Key")
    field(page, "Header: Value").fill("open-sesame")
    field(page, "Input schema").fill(json.dumps({"type": "object", "properties": {"id": {"type": "string"}}}))
    console.button("Save").click()
    console.button("Edit").click()
    expect(field(page, "Header: Value")).to_have_value("***")
    field(page, "Title").fill(HOSTILE)
    console.button("Save").click()
    field(page, "Id").fill(HOSTILE)
    console.button("Run").click()
    expect(page.locator("[data-view]")).to_contain_text("onerror")
    assert (site.requests[-1].query, site.requests[-1].headers["X-Key"]) == ({"id": HOSTILE}, "open-sesame")

    field(page, "Back").click()
    field(page, "All kinds").select_option("http")
    expect(page.get_by_role("row")).to_have_count(2)
    field(page, "Enable shop.order").uncheck()
    eventually(lambda: me.ok("GET", "/api/tools/shop.order")["tool"]["status"] == "disabled")


def test_a_tool_says_which_permission_it_lacks(console, me):
    page = console.open("tools/web.fetch")
    page.get_by_role("link", name="your permissions").click()
    page.get_by_role("checkbox", name="Read").check()
    console.button("Save").click()
    eventually(lambda: me.ok("GET", "/api/tools/web.fetch")["tool"]["allowed"])


def test_an_administrator_sets_a_members_permissions_and_the_member_only_reads(make_fiko, open_console):
    fiko = make_fiko(FIKO_USERS_ENABLED="true", FIKO_REGISTRATION="open", MEMORY_ENABLED="false").start()
    with Client.registered(fiko, "ada") as ada, Client.registered(fiko, "bob") as bob:
        ada.invite(bob)
        agent = ada.ok("POST", "/api/agents", {"name": "Quill", "soul": HOSTILE})["agent"]["id"]
        skill = ada.ok("POST", "/api/skills", {"name": "notes", "description": HOSTILE})["skill"]["id"]
        admin, member = open_console(fiko.url), open_console(fiko.url)
        for console, username in ((admin, "ada"), (member, "bob")):
            console.context.request.post(
                f"{fiko.url}/api/auth/login", data={"username": username, "password": PASSWORD}
            )
        page = admin.open("tools/permissions")
        row(page, "bob").get_by_label("Edit").click()
        page.get_by_role("dialog").get_by_label("Allow high-risk tools").check()
        admin.button("Save").click()
        expect(row(page, "bob")).to_contain_text("high risk")

    for screen, text in {
        "tools/permissions": "high risk",
        f"agents/{agent}": HOSTILE,
        "knowledge": "owners and admins add them",
        f"skills/{skill}": HOSTILE,
        "memory": "MEMORY_ENABLED",
    }.items():
        main = member.open(screen).locator("main")
        expect(main).to_contain_text(text)
        expect(main.locator("form, .primary:not(:has-text('Chat'))")).to_have_count(0)
