"""Finding and using the parts of the console's chat."""

from playwright.sync_api import expect


def box(page):
    return page.get_by_role("textbox", name="Message", exact=True)


def say(page, text):
    expect(page.get_by_role("button", name="Send", exact=True)).to_be_visible()
    box(page).fill(text)
    box(page).press("Enter")


def replies(page):
    return page.locator(".reply .prose")


def finished(page, count=1):
    expect(page.locator(".reply > footer")).to_have_count(count)
