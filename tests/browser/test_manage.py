"""The screens under Manage."""

import subprocess
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from playwright.sync_api import expect

from tests.support.browser import HOSTILE, PHONE
from tests.support.client import PASSWORD, Client
from tests.support.scripted_ollama import THINKER


@pytest.fixture(scope="module")
def accounts(make_shared_fiko):
    return make_shared_fiko(FIKO_USERS_ENABLED="true").start()


@pytest.fixture(scope="module")
def founder(accounts):
    with closing(Client.registered(accounts, "founder")) as client:
        yield client


@pytest.fixture
def person(accounts, founder):
    with ExitStack() as stack:
        yield lambda: stack.enter_context(closing(Client.registered(accounts)))


@pytest.fixture
def console_of(open_console, accounts):
    def signed_in(client, **options):
        console = open_console(accounts.url, **options)
        console.context.add_cookies([{"name": "fiko_session", "value": client.token, "url": accounts.url}])
        return console

    return signed_in


def row(page, text):
    return page.get_by_role("row").filter(has_text=text)


def press_and_restart(console, name):
    with console.page.expect_event("load"):
        console.button(name).click()


def test_a_team_is_made_filled_renamed_and_deleted(console_of, person):
    me, guest = person(), person()
    name, console = guest.user["username"], console_of(me)
    page = console.open("team/all")
    console.button("New team").click()
    page.get_by_label("Name", exact=True).fill("Support")
    press_and_restart(console, "Create")
    console.button("Invite").click()
    console.button("Make the link").click()
    guest.ok("POST", "/api/auth/join", {"token": page.locator("dialog pre").inner_text().partition("#invite=")[2]})
    console.button("Done").click()
    console.button("Rename").click()
    page.get_by_label("Name", exact=True).fill(HOSTILE)
    press_and_restart(console, "Save")

    console.button(f"Change the role of {name}").click()
    page.get_by_role("combobox", name="Role").select_option("admin")
    console.button("Save").click()
    expect(row(page, name)).to_contain_text("Admin")
    team = guest.ok("GET", f"/api/teams/{me.team}")["team"]
    assert (team["name"], team["role"]) == (HOSTILE, "admin")
    console.button(f"Remove {name}").click()
    console.button("Remove").click()
    expect(row(page, name)).to_have_count(0)

    console.open("team/all")
    console.button(f"Delete {HOSTILE}").click()
    page.get_by_label("to confirm").fill(HOSTILE)
    # What the page still has under way for that team is refused.
    console.expect_noise("(status of|response code:) 404")
    press_and_restart(console, "Delete")
    expect(page.get_by_role("heading", level=1)).to_have_text(me.user["username"])
    assert len(me.ok("GET", "/api/teams")["items"]) == 1


def test_a_member_on_a_phone_is_offered_only_what_they_may_do(console_of, person):
    owner = person()
    member = owner.invite(person())
    console = console_of(member, viewport=PHONE)
    for screen, sign in {
        "team/accounts": "You are a member",
        "keys": "Owners and admins can add them.",
        "usage/plans": "Plan: default",
        "settings": "An administrator sets these",
        "audit": "team.join",
    }.items():
        page = console.open(screen)
        expect(page.get_by_text(sign)).to_be_visible()
        offered = set(page.locator("main :is(button, .tabs a)").all_inner_texts())
        assert offered.isdisjoint({"Rename", "Invite", "Accounts", "New key", "Add a secret", "Plans", "Save"})
        assert not console.is_too_wide()
    console.open("team/all")
    console.button(f"Leave {owner.user['username']}").click()
    press_and_restart(console, "Leave")
    assert member.team != owner.team


def test_an_owner_may_leave_only_beside_another(console_of, person):
    owner = person()
    page = console_of(owner).open("team/all")
    leave = page.get_by_role("button", name="Leave")
    expect(row(page, "Current")).to_be_visible()
    expect(leave).to_have_count(0)
    owner.invite(person(), "owner")
    page.reload()
    expect(leave).to_be_visible()


def test_an_administrator_disables_and_enables_an_account(console_of, founder, person):
    other, console = person(), console_of(founder)
    page = console.open("team/accounts")
    page.get_by_label("Search accounts").fill(other.user["username"])
    expect(row(page, "Active")).to_have_count(1)
    console.button("Disable").click()
    console.button("Disable").click()
    expect(row(page, "Disabled")).to_be_visible()
    assert other.get("/api/auth/me").status_code == 401
    console.button("Enable").click()
    expect(row(page, "Active")).to_be_visible()
    other.ok("POST", "/api/auth/login", {"username": other.user["username"], "password": PASSWORD})


def test_a_key_is_shown_once_and_a_secret_never(console_of, person, accounts):
    me = person()
    console = console_of(me)
    page = console.open("keys")
    console.button("New key").click()
    page.get_by_label("Name", exact=True).fill(HOSTILE)
    console.button("Create").click()
    with Client.bearing(accounts, page.locator("dialog pre").inner_text()) as program:
        console.button("Done").click()
        expect(page.get_by_text(program.token)).to_have_count(0)
        assert program.team == me.team
        console.button(f"Revoke {HOSTILE}").click()
        console.button("Revoke").click()
        expect(page.get_by_text("No API keys yet")).to_be_visible()
        assert program.get("/api/auth/me").status_code == 401

    console.button("Add a secret").click()
    page.get_by_label("Name", exact=True).fill("CRM")
    page.get_by_label("Value").fill(HOSTILE)
    console.button("Save").click()
    page.get_by_role("button", name="Replace CRM").click()
    expect(page.get_by_label("Value")).to_be_empty()
    console.button("Cancel").click()
    assert me.ok("GET", "/api/secrets")["count"] == 1
    page.get_by_role("button", name="Delete CRM").click()
    console.button("Delete").click()
    expect(page.get_by_text("No secrets yet")).to_be_visible()


def test_profile_and_password(console_of, person):
    me = person()
    console = console_of(me)
    page = console.open("settings")
    page.get_by_label("Display name").fill(HOSTILE)
    console.button("Save profile").click()
    expect(page.locator("#side footer")).to_contain_text(HOSTILE)
    console.button("Change password").click()
    for label, text in {"Current password": PASSWORD, "New password": HOSTILE, "New password again": "other"}.items():
        page.get_by_label(label, exact=True).fill(text)
    console.button("Change").click()
    expect(page.get_by_text("The two differ.")).to_be_visible()
    page.get_by_label("New password again").fill(HOSTILE)
    console.button("Change").click()
    expect(page.get_by_text("Your password is changed.")).to_be_visible()
    me.ok("POST", "/api/auth/login", {"username": me.user["username"], "password": HOSTILE})


def test_settings_keep_zero_apart_from_unset_and_are_audited(console, page, me, ollama):
    def save_and_ask():
        with page.expect_response("**/api/settings"):
            console.button("Save").click()
        text = ollama.script("ok")
        me.ask(me.conversation(), text)
        page.reload()
        return ollama.call_for(text).body

    temperature = console.open("settings").get_by_label("Temperature")
    expect(temperature).to_be_empty()
    temperature.fill("0")
    assert save_and_ask()["options"]["temperature"] == 0
    expect(temperature).to_have_value("0")
    temperature.clear()
    page.get_by_label("Model", exact=True).select_option(THINKER)
    sent = save_and_ask()
    assert (sent["model"], "temperature" in sent["options"]) == (THINKER, False)

    search = console.open("audit").get_by_placeholder("Action")
    search.fill("Sett")
    expect(page.locator("tbody small")).to_have_text([f"model={THINKER},temperature", "temperature"])
    search.fill(".*")
    expect(page.get_by_text("Nothing matches")).to_be_visible()


def test_usage_is_charted_filtered_and_limited(console_of, founder, accounts):
    agent = founder.ok("POST", "/api/agents", {"name": HOSTILE})["agent"]["id"]
    for ago, agent_id, tokens in [(0, None, 100), (0, agent, 20), (1, agent, 300), (40, None, 4000)]:
        day = (datetime.now(UTC) - timedelta(days=ago)).date().isoformat()
        accounts.db.usage.insert_one({"teamId": founder.team, "day": day, "agentId": agent_id, "promptTokens": tokens})
    console = console_of(founder)
    page = console.open("usage")
    total, chart = page.locator(".metrics dd").first, page.get_by_role("slider", name="Tokens by day")
    expect(total).to_have_text("420")
    chart.press("End")
    assert chart.get_attribute("aria-valuetext").endswith("120 prompt tokens, 0 reply tokens")
    page.get_by_label("Range").select_option("90")
    expect(total).to_have_text("4,420")
    page.get_by_label("Agent", exact=True).select_option(label=HOSTILE)
    expect(total).to_have_text("320")
    page.get_by_label("Range").select_option("other")
    page.get_by_label("From", exact=True).fill("2001-01-01")
    expect(page.get_by_text("at most 366 days apart")).to_be_visible()

    console.open("usage/plans")
    console.button("New plan").click()
    page.get_by_label("Name", exact=True).fill("small")
    page.get_by_label("Tokens a day").fill("500")
    page.get_by_label("Tool calls a day").fill("0")
    console.button("Save").click()
    expect(row(page, "small")).to_be_visible()
    row(page, "founder").get_by_role("button").click()
    page.get_by_role("combobox", name="Plan").select_option("small")
    console.button("Save").click()
    expect(row(page, "founder")).to_contain_text("small")
    expect(console.open("usage").get_by_text("120 of 500")).to_be_visible()
    plan = founder.ok("GET", "/api/usage")["plan"]
    assert plan == {"id": "small", "dailyTokens": 500, "dailyToolCalls": 0, "maxAgents": None}


def test_with_accounts_off_and_a_model_that_is_loading(console, page):
    for screen in ("team", "keys"):
        expect(console.open(screen).get_by_text("FIKO_USERS_ENABLED=true make up")).to_be_visible()
    expect(row(console.open("usage/plans"), "This team")).to_contain_text("default")

    loading = {"status": "degraded", "chatModel": {"state": "loading", "percent": 42, "detail": HOSTILE}}
    page.route("**/api/health", lambda route: route.fulfill(json=route.fetch().json() | loading))
    expect(console.open("system").get_by_text(f"42%. {HOSTILE}")).to_be_visible()
    page.unroute_all(behavior="wait")
    expect(page.get_by_text("Ready", exact=True)).to_be_visible()


def test_every_route_is_explained_and_a_curl_line_works(open_console, fiko, me):
    name = "O'Neil $HOME"
    page = open_console(fiko.url, user=name).open("api")
    count = sum(map(len, me.ok("GET", "/api/openapi.json")["paths"].values()))
    expect(page.locator(".route")).to_have_count(count)
    page.locator(".route").evaluate_all("all => all.forEach(route => { route.open = true })")
    expect(page.locator(".route pre")).to_have_count(count)

    page.get_by_label("Search routes").fill("put /api/permissions")
    expect(page.locator(".route")).to_contain_text(["allowHighRisk"])
    line = page.locator(".route pre").inner_text()
    # The shell reads the line, and a function stands in for curl, which may not be installed.
    script = f"curl() {{ printf '%s\\n' \"$@\"; }}; {line}"
    words = subprocess.run(["sh", "-c", script], capture_output=True, check=True, text=True).stdout.splitlines()
    _, method, url, *rest = words
    options = list(zip(rest[::2], rest[1::2], strict=True))
    headers = dict(value.split(": ", 1) for flag, value in options if flag == "-H")
    answer = httpx.request(method, url, headers=headers, content=dict(options)["-d"], trust_env=False)
    assert answer.json()["user"] == name
