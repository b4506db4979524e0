import json

from playwright.sync_api import expect

from tests.support.browser import HOSTILE, PHONE
from tests.support.mcp_servers import ScriptedServer, described
from tests.support.web_server import reply


def test_a_server_is_registered_reviewed_and_deleted(console, page, me, site):
    server = ScriptedServer(
        site, described("find", description=HOSTILE), described("add"), described("bad", inputSchema=1)
    )
    console.open("connectors")
    console.button("New connector").click()
    page.get_by_label("Name", exact=True).fill("crm")
    page.get_by_label("URL").fill(server.url)
    console.button("Add header").click()
    page.get_by_label("Header: Name").fill("X-Key")
    page.get_by_label("Header: Value").fill("typed-in-key")
    console.button("Connect").click()
    expect(page.get_by_text(HOSTILE)).to_be_visible()
    expect(page.get_by_text("Unusable")).to_be_visible()
    with page.expect_response("**/tools"):
        page.get_by_label("Enable crm.find").check()
    assert [me.execute(name).status_code for name in ("crm.find", "crm.add")] == [200, 409]

    server.tools[0] = described("find", description="Now it does more.")
    console.button("Refresh").click()
    expect(page.get_by_text("Changed since it was enabled")).to_be_visible()
    expect(page.get_by_label("Enable crm.find")).not_to_be_checked()
    console.button("Enable all").click()
    console.button("Enable").click()
    expect(page.get_by_label("Enable crm.add")).to_be_checked()
    assert me.execute("crm.find").status_code == 200
    page.set_viewport_size(PHONE)
    assert not console.is_too_wide()

    page.get_by_role("link", name="crm.find").click()
    console.button("Its connector").click()
    server.on["tools/list"] = lambda _request: reply(HOSTILE, 500)
    console.button("Edit").click()
    console.button("Save").click()
    expect(page.get_by_role("alert").filter(has_text=HOSTILE)).to_be_visible()
    assert site.requests[-1].headers["X-Key"] == "typed-in-key"

    console.button("Delete").click()
    console.button("Delete").click()
    expect(page.get_by_text("No connectors")).to_be_visible()


def test_the_configuration_that_is_shown_works(console, page, me):
    me.remember("My cat is called Pamuk")
    console.open("connectors/clients")
    fiko = json.loads(page.locator("pre", has_text="mcpServers").inner_text())["mcpServers"]["fiko"]
    params = {"name": "memory-search", "arguments": {"query": "cat Pamuk"}}
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    assert "Pamuk" in page.request.post(fiko["url"], data=body, headers=fiko["headers"]).text()
