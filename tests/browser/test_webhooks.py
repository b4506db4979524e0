"""The Webhooks screen, and inviting by e-mail."""

from contextlib import closing

import pytest
from playwright.sync_api import expect
from standardwebhooks import Webhook

from tests.support.browser import HOSTILE, PHONE
from tests.support.client import PASSWORD, Client


@pytest.fixture(scope="module")
def fiko(make_shared_fiko, site):
    accounts = {"FIKO_USERS_ENABLED": "true", "FIKO_REGISTRATION": "open", "FIKO_BOOTSTRAP_PASSWORD": PASSWORD}
    mail = {"EMAIL_PROVIDER": "resend", "EMAIL_FROM": "fiko@example.com", "RESEND_API_KEY": "k", "RESEND_URL": site.url}
    addresses = {"FIKO_PUBLIC_URL": "http://fiko.example", "TOOL_HTTP_ALLOW_HOSTS": site.address}
    return make_shared_fiko(**accounts, **mail, **addresses).start()


@pytest.fixture
def me(fiko):
    with closing(Client.registered(fiko)) as client:
        yield client


@pytest.fixture
def console(open_console, fiko, me):
    console = open_console(fiko.url)
    console.context.add_cookies([{"name": "fiko_session", "value": me.token, "url": fiko.url}])
    return console


def copied(console):
    text = console.page.locator("dialog pre").inner_text()
    console.button("Done").click()
    return text


def test_a_webhook_is_made_tested_rotated_disabled_and_deleted(console, me, site):
    page = console.open("webhooks")
    console.button("New webhook").click()
    page.get_by_label("URL").fill(site.on("/hook", status=500) + f"?{'x' * 200}{HOSTILE}")
    page.get_by_label("Description").fill(HOSTILE)
    page.get_by_role("checkbox", name="heartbeat.spoke").uncheck()
    console.button("Create").click()
    first = copied(console)
    page.get_by_role("link", name=HOSTILE).click()
    console.button("Send a test").click()
    row = page.get_by_role("row").filter(has_text="webhook.test")
    expect(row).to_contain_text("The endpoint answered 500.")
    assert Webhook(first).verify(site.requests[-1].body, dict(site.requests[-1].headers))

    console.button("Edit").click()
    page.get_by_role("checkbox", name="lead.merge_undone").uncheck()
    console.button("Save").click()
    expect(page.locator(".facts")).not_to_contain_text("lead.merge_undone")
    console.button("Rotate the secret").click()
    console.button("Rotate").click()
    second = copied(console)
    site.on("/hook")
    console.button("Send again").click()
    expect(row).to_contain_text("Delivered")
    assert Webhook(second).verify(site.requests[-1].body, dict(site.requests[-1].headers))
    console.button("Show the payload").click()
    expect(page.locator("dialog")).to_contain_text(site.requests[-1].headers["webhook-id"])
    console.button("Close").click()

    page.set_viewport_size(PHONE)
    assert not console.is_too_wide()
    console.button("Disable").click()
    console.button("Disable").click()
    expect(page.get_by_role("button", name="Enable")).to_be_visible()
    [stored] = me.ok("GET", "/api/webhooks")["items"]
    assert (stored["enabled"], stored["events"]) == (False, ["lead.created", "lead.merged", "run.finished"])
    console.button("Delete").click()
    console.button("Delete").click()
    expect(page.get_by_text("No webhooks yet")).to_be_visible()


def test_a_member_is_told_whose_they_are(console, me, fiko):
    with closing(Client.registered(fiko)) as owner:
        owner.invite(me)
    expect(console.open("webhooks").get_by_text("owners and admins manage")).to_be_visible()


def test_an_invitation_is_e_mailed_and_a_failure_leaves_the_link(console, site):
    page = console.open("team")
    for status, address, said in [(200, "ada@example.com", "It was sent to ada"), (500, "bob@example.com", "failed")]:
        site.on("/emails", status=status)
        console.button("Invite").click()
        page.get_by_label("E-mail").fill(address)
        console.button("Make the link").click()
        expect(page.get_by_role("dialog", name="Invitation link")).to_contain_text(said)
        assert copied(console) in site.requests[-1].json["text"]
    expect(page.get_by_role("row").filter(has_text="bob@example.com")).to_contain_text("Not sent")
