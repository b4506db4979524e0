from playwright.sync_api import expect

from tests.support.browser import HOSTILE, PHONE
from tests.support.scripted_lightrag import KEY, ScriptedLightrag
from tests.support.server import eventually


def test_an_administrator_connects_a_server_retries_and_disconnects(console, me):
    me.document("Zelda mentors Quentin.", title=HOSTILE)
    page = console.open("knowledge")
    with ScriptedLightrag() as server:
        server.outcome = "failed"
        console.button("Connect a server").click()
        page.get_by_label("Address").fill(server.url)
        page.get_by_label("API key").fill(HOSTILE)
        console.expect_noise("status of 400")
        console.button("Connect").click()
        expect(page.get_by_text("refused Fiko's API key")).to_be_visible()
        page.get_by_label("API key").fill(KEY)
        console.button("Connect").click()
        expect(page.get_by_text("the model is gone")).to_be_visible()
        server.outcome = "processed"
        console.button("Retry failed").click()
        expect(page.get_by_text("In LightRAG", exact=True)).to_be_visible()
        expect(page.get_by_text("1 indexed")).to_be_visible()
        page.set_viewport_size(PHONE)
        assert not console.is_too_wide()
        console.button("Disconnect").click()
        console.button("Disconnect").click()
        expect(console.button("Connect a server")).to_be_visible()
        eventually(lambda: not server.documents)
    assert me.ok("GET", "/api/admin/teams/team_default/knowledge")["lightrag"] is None
