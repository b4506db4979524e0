from playwright.sync_api import expect

from tests.providers.conftest import claude  # noqa: F401 (a fixture)
from tests.support.anthropic_rules import THINKING
from tests.support.scripted_anthropic import settings_for


def test_the_console_says_where_chats_go(make_fiko, open_console, claude):  # noqa: F811
    fiko = make_fiko(**settings_for(claude)).start()
    page = open_console(fiko.url).page
    for screen in ("system", "settings"):
        page.goto(f"{fiko.url}/#/{screen}")
        expect(page.get_by_role("heading", name=screen.title(), exact=True)).to_be_visible()
        expect(page.get_by_text("Chats leave this machine")).to_be_visible()
        expect(page.get_by_text("Anthropic", exact=True)).to_be_visible()
    expect(page.get_by_role("combobox", name="Model").locator("option")).to_have_text(
        ["The server's default", *THINKING]
    )
