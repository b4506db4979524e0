import os
import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.browser import Console

expect.set_options(timeout=15_000)
_QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
_MICROPHONE = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]


def pytest_collection_modifyitems(items):
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="module")
def browser():
    found = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found, args=_QUIET + _MICROPHONE)


@pytest.fixture
def consoles():
    with ExitStack() as stack:
        yield stack


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_call(item):
    # Added last, so run first: a page that outlived its test's servers would log their refusals.
    if "consoles" in item.fixturenames:
        item.addfinalizer(item.funcargs["consoles"].close)


@pytest.fixture
def open_console(browser, consoles):
    """Each is a new browser profile. Whatever reaches its console fails the test."""
    return lambda url, **options: consoles.enter_context(Console(browser, url, **options))


@pytest.fixture
def console(open_console, fiko, me):
    """The console as `me`."""
    return open_console(fiko.url, user=me.headers["X-Fiko-User"])


@pytest.fixture
def page(console):
    return console.page
