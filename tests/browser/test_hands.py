import pytest
from playwright.sync_api import expect

from tests.support.agents import Agent
from tests.support.browser import HOSTILE, PHONE
from tests.support.hands import PERMITTED, Handy


@pytest.fixture(scope="module")
def fiko(make_shared_fiko, site):
    return make_shared_fiko(**PERMITTED, HANDS_ALLOW_HOSTS=site.address).start()


def test_hands_are_granted_and_a_worker_is_seen_and_stopped(fiko, me, ollama, site, console, page):
    agent = Handy(fiko, me, ollama, known=Agent(me, name=HOSTILE).id)
    console.open(f"agents/{agent.id}/hands")
    expect(page.get_by_text("It has no hands.")).to_be_visible()
    page.get_by_role("combobox", name="Hands").select_option("browser")
    page.get_by_role("checkbox", name="Open a page").check()
    page.get_by_role("checkbox", name="Take a screenshot").check()
    console.button("Save").click()
    expect(page.get_by_text("It starts a worker when it needs one")).to_be_visible()
    assert (agent["hands"], agent["handsGrant"]) == ("browser", ["hands.open", "hands.screenshot"])

    worker = agent.start()
    agent.do("open", url=site.on("/", "Hello"))
    agent.do("screenshot")
    console.button("Refresh").click()
    expect(page.get_by_text("Running", exact=True)).to_be_visible()
    page.set_viewport_size(PHONE)
    assert not console.is_too_wide()
    with page.expect_download() as saved:
        console.button("Download").click()
    assert saved.value.path().read_bytes().startswith(b"\x89PNG")
    console.button("Stop the worker").click()
    console.button("Stop").click()
    expect(page.get_by_text("Released")).to_be_visible()
    worker.wait_until_gone()
    console.button("Delete").click()
    console.button("Delete").click()
    expect(page.get_by_text("Your screenshots")).to_be_hidden()
    assert me.ok("GET", f"{agent.path}/hands")["screenshots"] == []
