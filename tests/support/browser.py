import json
import re

from tests.support.server import eventually

HOSTILE = "<img src=x onerror=alert(1)><b id=injected>'\"&amp;"
DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 780}


class Console:
    def __init__(self, browser, url, user=None, **options):
        self.url, self.noise, self._expected = url, [], []
        self.context = browser.new_context(**{"viewport": DESKTOP} | options)
        self.context.set_default_timeout(15_000)
        if user:
            self.context.add_init_script(f"sessionStorage.setItem('fiko.user', {json.dumps(user)})")
        self.page = self.context.new_page()
        self.page.on("console", lambda message: self.noise.append(f"{message.text} at {message.location['url']}"))
        self.page.on("pageerror", lambda error: self.noise.append(f"{error.message} {error.stack}"))
        self.page.on("dialog", self._native_dialog)

    def _native_dialog(self, dialog):
        self.noise.append(f"dialog {dialog.type}")
        dialog.accept()

    def open(self, screen=""):
        self.page.goto(f"{self.url}/#/{screen}")
        return self.page

    def button(self, name):
        """Within the top dialog, if one is open. It is waited for while busy, since it then ignores a click."""
        top = self.page.locator("dialog[open]:not(:has(~ dialog[open])), body:not(:has(dialog[open]))")
        return top.get_by_role("button", name=name, exact=True).and_(self.page.locator(":not([aria-busy])"))

    def until(self, look):
        """Playwright runs a test's handlers only during a call to it."""
        return eventually(lambda: self.page.evaluate("true") and look())

    def expect_noise(self, pattern):
        """Chromium itself logs each refused request, as "status of 400"."""
        self._expected.append(pattern)

    def is_too_wide(self):
        return self.page.evaluate(
            "[...document.querySelectorAll('html, main')].some(e => e.scrollWidth > e.clientWidth)"
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        injected = self.page.locator("#injected, img[src=x]").count()
        self.context.close()
        assert not injected
        unexpected = [line for line in self.noise if not any(re.search(each, line) for each in self._expected)]
        assert not unexpected, unexpected
