"""A real Chromium with a fresh profile. The tools act on its newest tab."""

import asyncio
import os
import re
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial

from playwright.async_api import BrowserContext, Download, Error, Locator, Page, async_playwright
from playwright.async_api import TimeoutError as Late

from chalicelib.abilities.hands import catalog
from chalicelib.abilities.tools.call import ToolFailed
from chalicelib.adapters.address_guard import BadUrl, Origin, Reach
from chalicelib.core.errors import FikoError, SetupError
from chalicelib.core.wire import Document
from local.hands import network
from local.hands.outline import outline, piece
from local.hands.scratch import Scratch

_ACTION_MS, _NAVIGATION_MS, _SETTLE_SECONDS = 10_000, 35_000, 5
_MAX_TABS, _MAX_NOTES = 8, 10
_REF = re.compile(r"\[?(?:ref=)?((?:f\d+)?e\d+)\]?")
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?!\d)", re.IGNORECASE)


@asynccontextmanager
async def launch(chromium: str, reach: Reach, scratch: Scratch) -> AsyncIterator["Browser"]:
    async with async_playwright() as playwright:
        try:
            # Chromium refuses to run its sandbox as root.
            running = await playwright.chromium.launch(
                executable_path=chromium, args=network.CUT_OFF, chromium_sandbox=os.geteuid() != 0
            )
        except Error as error:
            lacks_sandbox = "sandboxing failed" in error.message or "No usable sandbox" in error.message
            cause = "this machine does not allow its sandbox." if lacks_sandbox else summary(error)
            raise SetupError(f"Chromium cannot run: {cause}") from None
        way_out = network.Network(reach)
        await way_out.serve(await running.new_browser_cdp_session())
        context = await running.new_context(viewport={"width": 1280, "height": 800})
        browser = Browser(context, way_out, scratch)
        await context.route_web_socket(re.compile(""), partial(way_out.relay, lambda: browser.url))
        running.on("disconnected", lambda _browser: browser.died.set())
        yield browser


def summary(error: Error) -> str:
    """Without the name of Playwright's call, or its log."""
    return re.sub(r"\A\w+\.\w+: ", "", error.message.partition("\n")[0])[:500]


class Browser:
    def __init__(self, context: BrowserContext, way_out: network.Network, scratch: Scratch) -> None:
        self._context, self._network, self._scratch = context, way_out, scratch
        self._notes: deque[str] = deque(maxlen=_MAX_NOTES)
        self._downloading = asyncio.Lock()
        self.died = asyncio.Event()
        context.set_default_timeout(_ACTION_MS)
        context.set_default_navigation_timeout(_NAVIGATION_MS)
        context.on("page", self._adopt)

    @property
    def url(self) -> str:
        return self._context.pages[-1].url if self._context.pages else "about:blank"

    async def open(self, asked: catalog.Open) -> Document:
        url = asked.url.strip()
        url = url if _SCHEME.match(url) else f"https://{url}"
        try:
            Origin.of(url)
        except BadUrl as error:
            raise ToolFailed(f"url: {error}") from None
        self._network.take_failures()
        page = self._context.pages[-1] if self._context.pages else await self._context.new_page()
        response = None
        try:
            response = await page.goto(url, wait_until="domcontentloaded")
        except Error as error:
            if "Download is starting" not in error.message:
                reasons = self._network.take_failures() or [summary(error)]
                # Or Chromium's error page, which loads late, would cut the next navigation short.
                await page.close()
                raise ToolFailed(f"The page did not open. {' '.join(reasons)}") from None
        if response and network.FAILED in response.headers:
            raise ToolFailed(f"The page did not open. {' '.join(self._network.take_failures())}")
        return ({"status": response.status} if response else {}) | await self._settled()

    async def read(self, asked: catalog.Read) -> Document:
        page = self._page()
        if await page.locator("body, frameset").count():
            text = outline(await page.aria_snapshot(mode="ai"))
        else:
            # Playwright would wait for a body, which a drawing or an emptied page never gets.
            text = "".join(await page.locator(":root").all_text_contents())
        notes = [*self._notes, *self._network.take_failures()]
        self._notes.clear()
        return await self._place() | ({"notes": notes} if notes else {}) | piece(text, asked.offset)

    async def click(self, asked: catalog.Click) -> Document:
        page, name = self._page(), asked.target
        by_role = page.get_by_role("button", name=name, exact=True).or_(page.get_by_role("link", name=name, exact=True))
        found = await self._find(name, by_role, page.get_by_label(name, exact=True), page.get_by_text(name))
        if await found.is_disabled():
            raise ToolFailed(f"{name!r} is disabled.")
        try:
            await found.click(trial=True)
        except Late:
            raise ToolFailed(f"{name!r} cannot be clicked now. Something may cover it, such as a dialog.") from None
        # It also waits for the page that it leads to.
        await found.click(timeout=_NAVIGATION_MS)
        return await self._settled()

    async def type(self, asked: catalog.Type) -> Document:
        page, name = self._page(), asked.target
        exact = page.get_by_label(name, exact=True)
        found = await self._find(name, exact, page.get_by_label(name), page.get_by_placeholder(name))
        if await found.evaluate("element => element.localName") == "select":
            await found.select_option(asked.text)
        else:
            await found.fill(asked.text)
        if asked.submit:
            await found.press("Enter", timeout=_NAVIGATION_MS)
        return await self._settled()

    async def screenshot(self, _asked: catalog.Arguments) -> Document:
        return await self._place() | {"picture": await self._page().screenshot()}

    def _page(self) -> Page:
        if not self._context.pages:
            raise ToolFailed("No page is open. Open one first.")
        return self._context.pages[-1]

    async def _place(self) -> Document:
        return {"url": self.url[:2000], "title": (await self._page().title())[:300]}

    async def _find(self, target: str, *by_name: Locator) -> Locator:
        """It never guesses between several: a wrong click may not be undone."""
        ref = _REF.fullmatch(target.strip())
        for candidates in [self._page().locator(f"aria-ref={ref[1]}")] if ref else by_name:
            visible = candidates if ref else candidates.filter(visible=True)
            if (count := await visible.count()) == 1:
                return visible
            if count:
                raise ToolFailed(f"{count} things on the page match {target!r}. Give the ref of one.")
        raise ToolFailed(f"Nothing on the page matches {target!r}. Read it again, and give a ref.")

    async def _settled(self) -> Document:
        await self._network.quiet(_SETTLE_SECONDS)
        with suppress(Late):
            await self._page().wait_for_load_state(timeout=_SETTLE_SECONDS * 1000)
        async with self._downloading:
            return await self.read(catalog.Read())

    async def _adopt(self, page: Page) -> None:
        page.on("download", self._save)
        # All that are too many: a tab is listed until its closing ends, and a page may open several at once.
        for oldest in self._context.pages[:-_MAX_TABS]:
            await oldest.close()

    async def _save(self, download: Download) -> None:
        async with self._downloading:
            try:
                saved = self._scratch.add_download(download.suggested_filename, await download.path())
                self._notes.append(f"Downloaded to the scratch folder: {saved['path']}")
            except (Error, FikoError) as error:
                self._notes.append(f"A download failed: {error!s:.200}")
            with suppress(Error):
                await download.delete()
