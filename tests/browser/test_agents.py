import re

from playwright.sync_api import expect

from tests.support.agents import Agent
from tests.support.browser import HOSTILE, PHONE
from tests.support.server import eventually


def tab(page, name):
    page.get_by_label("Sections").get_by_role("link", name=name).click()


def test_an_agent_is_made_granted_timed_and_talked_to(console, me):
    page = console.open("agents")
    console.button("New agent").click()
    page.get_by_label("Name").fill(HOSTILE)
    page.get_by_label("Soul").fill(HOSTILE)
    console.button("Create").click()
    page.get_by_role("checkbox", name="calc.eval").check()
    page.get_by_role("checkbox", name="All documents").check()
    tab(page, "Heartbeat")
    console.button("Cancel").click()
    console.button("Save").click()
    expect(page.get_by_text("Saved.")).to_be_visible()
    agent = Agent(me, page.url.rsplit("/", 1)[1])
    assert [agent[name] for name in ("name", "soul", "tools", "knowledge")] == [HOSTILE, HOSTILE, ["calc.eval"], ["*"]]

    tab(page, "Heartbeat")
    page.get_by_label("Heartbeat on").check()
    page.get_by_label("Tasks").fill(f"{HOSTILE}\nonce: water the fern")
    console.button("Save").click()
    expect(page.get_by_text("Next tick")).to_be_visible()
    assert agent["heartbeat"]["tasks"] == [HOSTILE, "once: water the fern"]
    console.button("Chat").click()
    expect(page).to_have_url(re.compile(f"#/chat/{agent.thread}$"))


def test_what_an_agent_did_noted_and_wrote_is_shown(console, me, ollama):
    agent = Agent(me, name="Scribe", recordPrompts=True, soul=HOSTILE)
    agent.uses(ollama, "memory.save", content=HOSTILE)
    agent.uses(ollama, "agent.write_skill", name="tidy", description=HOSTILE, instructions=HOSTILE)
    eventually(lambda: len(agent.items("activity")) == 2)
    page = console.open(f"agents/{agent.id}/activity")
    expect(page.get_by_role("row").filter(has_text="memory.save")).to_contain_text("Complete")
    tab(page, "Prompts")
    console.button("Read").first.click()
    expect(page.get_by_role("dialog")).to_contain_text(HOSTILE)
    console.button("Close").click()

    tab(page, "Notes")
    page.get_by_role("row").filter(has_text=HOSTILE).get_by_label("Delete").click()
    console.button("Delete").click()
    expect(page.get_by_text("No notes on you")).to_be_visible()
    tab(page, "Its skills")
    console.button("Attach").click()
    expect(console.button("Detach")).to_be_visible()
    assert agent["skills"] == [me.ok("GET", "/api/skills/tidy")["skill"]["id"]]
    expect(console.open("skills").get_by_text("Written by Scribe")).to_be_visible()


def test_an_agent_is_exported_archived_deleted_and_imported(console, me, tmp_path):
    agent = Agent(me, name="Quill", soul=HOSTILE, tools=["calc.eval"])
    me.ok("PUT", f"{agent.path}/secrets", {"values": {"SHOP_KEY": "open-sesame"}})
    page = console.open(f"agents/{agent.id}/secrets")
    expect(page.get_by_text("SHOP_KEY")).to_be_visible()
    tab(page, "Manage")
    with page.expect_download() as download:
        console.button("Export").click()
    download.value.save_as(tmp_path / "quill.zip")
    console.button("Archive").click()
    expect(console.button("Restore")).to_be_visible()
    assert agent["status"] == "archived"
    console.button("Restore").click()
    expect(console.button("Chat")).to_be_visible()

    console.button("Delete").click()
    page.get_by_label("to confirm").fill("Quill")
    console.button("Delete").click()
    with page.expect_file_chooser() as chooser:
        console.button("Import").click()
    assert me.get(agent.path).status_code == 404
    chooser.value.set_files(tmp_path / "quill.zip")
    expect(page.get_by_label("Soul", exact=True)).to_have_value(HOSTILE)
    expect(page.locator(".notice")).to_contain_text(re.compile("calc.eval.*SHOP_KEY"))


def test_the_concierge_offers_only_what_it_allows_on_a_phone(console, me):
    console.page.set_viewport_size(PHONE)
    page = console.open("agents/concierge")
    page.get_by_label("Name", exact=True).fill("Porter")
    console.button("Save").click()
    expect(page.get_by_role("heading", name="Porter")).to_be_visible()
    expect(page.get_by_label("Sections").get_by_role("link")).to_have_text(["Soul and grants", "Activity", "Manage"])
    tab(page, "Manage")
    expect(page.locator(".card button")).to_have_text(["Start afresh"])

    console.open(f"agents/{Agent(me).id}/secrets")
    expect(page.get_by_label("Sections").get_by_role("link", name="Secrets")).to_be_in_viewport()
    assert not console.is_too_wide()
