from contextlib import ExitStack, closing
from urllib.parse import urlsplit

import httpx
import pytest
from playwright.sync_api import expect

from tests.support.browser import HOSTILE
from tests.support.client import PASSWORD, Client
from tests.support.prefix_proxy import PrefixProxy
from tests.support.server import eventually

KEY, NAME = "the-operators-key", "Işıl Çağrı Öğüt"
# The end of a session also refuses what the page still has under way.
SIGNED_OUT = "status of 401|WebSocket connection"


@pytest.fixture(scope="module")
def accounts(make_shared_fiko):
    return make_shared_fiko(FIKO_USERS_ENABLED="true", FIKO_API_KEY=KEY, FIKO_BOOTSTRAP_PASSWORD=PASSWORD).start()


@pytest.fixture
def person(accounts):
    with ExitStack() as stack:
        yield lambda: stack.enter_context(closing(Client.registered(accounts)))


def enter(console, username, action="Sign in", password=PASSWORD):
    console.page.get_by_label("Username").fill(username)
    console.page.get_by_label("Password").fill(password)
    console.button(action).click()


def secrets_of(client):
    return [secret["name"] for secret in client.ok("GET", "/api/secrets")["items"]]


def test_an_open_server_asks_for_nothing(open_console, fiko):
    page = open_console(fiko.url).open("system")
    expect(page.get_by_text("No key is set")).to_be_visible()
    expect(page.get_by_role("button", name="Sign out")).to_have_count(0)


def test_by_key_with_a_turkish_name_and_through_a_change_of_key(open_console, make_fiko):
    fiko = make_fiko(FIKO_API_KEY=KEY).start()
    console = open_console(fiko.url)
    console.expect_noise("status of 401|ERR_CONNECTION|WebSocket connection")
    page = console.open("keys")
    page.get_by_label("Key").fill("şifre")
    page.get_by_label("Your name").fill(NAME)
    console.button("Sign in").click()
    expect(page.get_by_role("alert").filter(has_text="not this server's key")).to_be_visible()
    page.get_by_label("Key").fill(KEY)
    console.button("Sign in").click()
    expect(page.locator("#side footer")).to_contain_text(NAME)
    eventually(lambda: fiko.db.connections.find_one({"userId": NAME}))

    console.button("Add a secret").click()
    page.get_by_label("Name", exact=True).fill("TOKEN")
    page.get_by_label("Value").fill(HOSTILE)
    fiko.stop()
    fiko.env |= {"FIKO_API_KEY": f"new-{KEY}", "HTTP_ADDR": urlsplit(fiko.url).netloc}
    fiko.start()
    # The socket may have found out first, and then its dialog lies over this one.
    page.get_by_text("Save", exact=True).dispatch_event("click")
    asking = page.get_by_role("dialog", name="The server's key has changed")
    asking.get_by_label("Key").fill(f"new-{KEY}")
    console.button("Sign in").click()
    expect(asking).to_have_count(0)
    console.button("Save").click()
    expect(page.get_by_role("cell", name="TOKEN", exact=True)).to_be_visible()
    assert fiko.db.audit.find_one({"action": "secret.set"})["userId"] == NAME

    console.button("Sign out").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    assert KEY not in page.evaluate("JSON.stringify([sessionStorage, localStorage])")


def test_registering_signing_out_and_signing_in(open_console, accounts):
    console = open_console(accounts.url)
    console.expect_noise(f"status of 400 .*/api/auth/|{SIGNED_OUT}")
    console.context.add_init_script(f"globalThis.__FIKO_CONFIG__ = {{authKey: '{KEY}'}}")
    page = console.open("settings")
    console.button("Create an account").click()
    enter(console, HOSTILE, "Create account")
    expect(page.get_by_label("Username")).to_have_attribute("aria-invalid", "true")
    enter(console, "deniz", "Create account")
    expect(page.get_by_text("You sign in as deniz.")).to_be_visible()

    [cookie] = console.context.cookies()
    console.button("Sign out").click()
    enter(console, "deniz", password="a wrong one")
    expect(page.get_by_text("The username or the password is wrong.")).to_be_visible()
    with Client.bearing(accounts, cookie["value"]) as ended:
        assert ended.get("/api/auth/me").status_code == 401
    enter(console, "Deniz")
    expect(page.locator("#side footer")).to_contain_text("deniz")


def test_an_invitation_registers_one_person_and_takes_in_one_who_is_signed_in(open_console, accounts, person):
    owner, other = person(), person()
    first, second = (owner.ok("POST", f"/api/teams/{owner.team}/invitations", {})["url"] for _ in range(2))
    console = open_console(accounts.url)
    console.expect_noise(f"status of 404 .*/api/auth/join|{SIGNED_OUT}")
    page = console.page
    page.goto(first)
    enter(console, "guest", "Join")
    expect(page.get_by_label("Team", exact=True)).to_have_value(owner.team)
    assert "invite" not in page.url

    console.button("Sign out").click()
    enter(console, other.user["username"])
    expect(page.locator("#side")).to_be_visible()
    page.goto(first)
    console.button("Join").click()
    expect(page.get_by_text("This invitation was used")).to_be_visible()
    with page.expect_event("load"):
        page.goto(second)
    console.button("Join").click()
    expect(page.get_by_label("Team", exact=True)).to_have_value(owner.team)
    assert len(owner.ok("GET", f"/api/teams/{owner.team}/members")["items"]) == 3


def test_switching_teams_asks_about_unsaved_work_and_losing_one_says_so(open_console, accounts, person):
    owner, me = person(), person()
    own, shared = me.team, owner.invite(me).team
    console = open_console(accounts.url)
    console.expect_noise("(status of|response code:) 404")
    page = console.open("settings")
    enter(console, me.user["username"])
    picker = page.get_by_label("Team", exact=True)
    page.get_by_label("Display name").fill(HOSTILE)
    picker.select_option(own)
    console.button("Cancel").click()
    expect(picker).to_have_value(shared)
    assert me.team == page.evaluate("sessionStorage['fiko.team']") == shared
    picker.select_option(own)
    with page.expect_event("load"):
        console.button("Leave").click()
    assert me.team == own

    with page.expect_event("load"):
        picker.select_option(shared)
    expect(picker).to_have_value(shared)
    eventually(lambda: accounts.db.connections.find_one({"userId": me.user["id"], "teamId": shared}))
    owner.ok("DELETE", f"/api/teams/{shared}/members/{me.user['id']}")
    with page.expect_event("load"):
        page.get_by_role("button", name="Go to your own team").click()
    expect(console.open("team").get_by_text("You are an owner")).to_be_visible()


def test_a_session_that_ends_loses_nothing_of_an_open_form(open_console, accounts, person):
    me = person()
    console = open_console(accounts.url)
    console.expect_noise(SIGNED_OUT)
    page = console.open("keys")
    enter(console, me.user["username"])
    console.button("Add a secret").click()
    page.get_by_label("Name", exact=True).fill("TOKEN")
    page.get_by_label("Value").fill(HOSTILE)
    me.ok("POST", "/api/auth/password", {"currentPassword": PASSWORD, "newPassword": "another password"})
    asking = page.get_by_role("dialog", name="Your session has ended")
    asking.get_by_label("Password").fill("another password")
    console.button("Sign in").click()
    expect(asking).to_have_count(0)
    expect(page.get_by_label("Value")).to_have_value(HOSTILE)
    console.button("Save").click()
    expect(page.get_by_role("cell", name="TOKEN", exact=True)).to_be_visible()
    assert secrets_of(me) == ["TOKEN"]
    expect(page.locator(".offline")).to_be_hidden()


def test_a_tab_does_not_act_as_whoever_signed_in_from_another(open_console, accounts, person):
    me = person()
    colleague = me.invite(person(), "admin")
    console = open_console(accounts.url)
    page = console.open("keys")
    enter(console, me.user["username"])
    console.button("Add a secret").click()
    page.get_by_label("Name", exact=True).fill("TOKEN")
    page.get_by_label("Value").fill("mine")

    # The other tab is told that nobody is signed in. Clearing the cookie would fail this tab's requests too.
    other, signed_out = console.context.new_page(), httpx.get(f"{accounts.url}/api/system", trust_env=False).json()
    other.route("**/api/system", lambda route: route.fulfill(json=signed_out), times=1)
    other.goto(accounts.url)
    other.get_by_label("Username").fill(colleague.user["username"])
    other.get_by_label("Password").fill(PASSWORD)
    other.keyboard.press("Enter")
    expect(other.locator("#side")).to_be_visible()

    title = "Another tab has signed in as somebody else"
    page.get_by_text("Save", exact=True).dispatch_event("click")
    expect(page.locator(".notice")).to_contain_text(title)
    assert secrets_of(me) == []
    asking = page.get_by_role("dialog", name=title)
    asking.get_by_label("Password").fill(PASSWORD)
    console.button("Sign in").click()
    expect(asking).to_have_count(0)
    console.button("Save").click()
    written = eventually(lambda: accounts.db.audit.find_one({"action": "secret.set", "teamId": me.team}))
    assert written["userId"] == me.user["id"]
    expect(other.get_by_role("dialog", name=title)).to_be_visible()


def test_behind_a_proxy_under_a_path(open_console, make_fiko, ollama):
    with PrefixProxy("/tools/fiko") as proxy:
        founder = {"FIKO_BOOTSTRAP_USER": "founder", "FIKO_BOOTSTRAP_PASSWORD": PASSWORD}
        fiko = make_fiko(FIKO_PUBLIC_URL=proxy.url, FIKO_USERS_ENABLED="true", **founder).start()
        proxy.upstream_port = urlsplit(fiko.url).port
        console = open_console(proxy.url)
        page = console.page
        page.goto(f"{proxy.url}#/team")
        expect(page.get_by_text("Ask a team's owner for an invitation")).to_be_visible()
        with page.expect_websocket() as opened:
            enter(console, "founder")
        assert opened.value.url.startswith(f"{proxy.url.replace('http', 'ws')}/ws")

        console.button("Invite").click()
        console.button("Make the link").click()
        link = page.locator("dialog pre").inner_text()
        assert link.startswith(f"{proxy.url}/#invite=")
        page.goto(link)
        console.button("Not now").click()
        page.get_by_role("textbox").last.fill(ollama.script("Through the proxy."))
        page.keyboard.press("Enter")
        expect(page.locator("main").get_by_text("Through the proxy.")).to_be_visible()
        assert proxy.strays == []
        page.goto("about:blank")
