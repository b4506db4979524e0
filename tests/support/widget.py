import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect

SERVER = Path(__file__).parents[2] / "examples/site/server.py"


@contextmanager
def example_site(fiko_url, channel, **settings):
    """Gives its address, which becomes the channel's origin."""
    env = {"PATH": os.environ["PATH"], "FIKO_URL": fiko_url, "FIKO_CHANNEL": channel.id, "PORT": "0"} | settings
    with subprocess.Popen([sys.executable, SERVER], env=env, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().strip()
            channel.owner.ok("PUT", channel.path, {"origins": [url]})
            yield url
        finally:
            process.terminate()


class Widget:
    """On a page of the example site."""

    def __init__(self, page, url):
        self.page = page
        self.box = page.get_by_role("textbox", name="Message")
        self.questions = page.locator(".question > p")
        self.replies = page.get_by_role("article", name="Reply")
        page.goto(url)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def open(self):
        self.button("Open the chat").click()
        expect(self.page.locator("[data-state=ready]")).to_be_attached()
        return self

    def reload(self):
        self.page.reload()
        return self.open()

    def send(self, text):
        expect(self.button("Send")).to_be_visible()
        self.box.fill(text)
        self.box.press("Enter")

    def say(self, text):
        before = self.replies.count()
        self.send(text)
        expect(self.replies).to_have_count(before + 1)

    def sign_in(self, name):
        self.page.get_by_label("Your name").fill(name)
        self.button("Sign in").click()
        expect(self.button("Sign out")).to_be_visible()
        return self.open()

    def sign_out(self):
        self.button("Sign out").click()
        expect(self.button("Sign in")).to_be_visible()

    def become(self, name):
        """As a single-page site does."""
        change = "name => fetch('/session', {method: 'POST', body: new URLSearchParams({name})}).then(() => null)"
        self.page.evaluate(change, name)
        self.page.evaluate("dispatchEvent(new Event('fiko:identity'))")

    @property
    def stored(self):
        return self.page.evaluate("[...Object.values(localStorage), ...Object.values(sessionStorage)]")
