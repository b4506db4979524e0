"""Starts each worker as a child process, in a temporary folder that is apart from all of Fiko's."""

import shutil
import sys
import tempfile
import threading
import time
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from chalicelib.adapters.launcher import Order
from chalicelib.core.config import config
from chalicelib.core.errors import SetupError
from local.hands.briefing import VARIABLE, Briefing
from local.provision.children import Child, is_supervised

_NAME, _HOME = "worker", "home"
_BROWSERS = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)
_GRACE_SECONDS = 2
# Another Fiko on the same data folder may have made a worker's folder, and not yet the pid file in it.
_SETTLING_SECONDS = 5


def find_chromium() -> str | None:
    chosen = config().hands_chromium
    found = next(filter(None, map(shutil.which, [chosen] if chosen else _BROWSERS)), None)
    return found and str(Path(found).absolute())


class ChildLauncher:
    """`records` gets a folder for each errand, with the worker's log, its pid file and a link to its home."""

    def __init__(self, records: Path, fiko_url: str) -> None:
        self._records, self._socket_url = records, f"ws{fiko_url.removeprefix('http')}/ws"
        self._children: dict[str, Child] = {}
        self._changing = threading.Lock()

    def problem(self) -> str | None:
        problems = []
        if find_spec("playwright") is None:
            problems.append("Playwright is not installed: `pipx inject fiko playwright`, or install `fiko[hands]`.")
        if find_chromium() is None:
            problems.append(
                "HANDS_CHROMIUM names no program."
                if config().hands_chromium
                else "No Chromium or Chrome was found: install one, or set HANDS_CHROMIUM to its path."
            )
        return " ".join(problems) or None

    def launch(self, order: Order) -> None:
        with self._changing:
            folder = self._records / order.errand_id
            try:
                folder.mkdir(mode=0o700, parents=True)
                home = tempfile.mkdtemp(prefix="fiko-hands-")
                (folder / _HOME).symlink_to(home)
            except OSError as error:
                raise SetupError(f"A worker's folder cannot be made: {error.strerror}.") from None
            briefing = Briefing(
                socket_url=self._socket_url,
                token=order.token,
                tools=order.tools,
                seconds=order.seconds,
                home=home,
                chromium=find_chromium() or "",
                allowed_hosts=config().hands_allow_hosts,
            )
            env = {VARIABLE: briefing.model_dump_json(), "HOME": home, "TMPDIR": home}
            # With -P no module is ever imported from its home.
            command = [sys.executable, "-P", "-m", "local.hands.worker"]
            child = self._children[order.errand_id] = Child(_NAME, command, folder, env, _GRACE_SECONDS, Path(home))
            child.start()

    def failure(self, errand_id: str) -> str | None:
        child = self._children.get(errand_id)
        if child is None or child.alive:
            return None
        return next(iter(child.last_lines()), f"It ended with code {child.exit_code}.")

    def errands(self) -> set[str]:
        return {*self._children, *(folder.name for folder in self._records.glob("*") if _is_abandoned(folder))}

    def remove(self, errand_id: str) -> None:
        folder = self._records / errand_id
        with self._changing:
            child = self._children.pop(errand_id, None)
        if child:
            child.stop()
        elif _is_abandoned(folder):
            Child(_NAME, [], folder, grace=_GRACE_SECONDS).end_orphans()
        else:
            return
        with suppress(OSError):
            shutil.rmtree((folder / _HOME).readlink(), ignore_errors=True)
        shutil.rmtree(folder, ignore_errors=True)

    def close(self) -> None:
        for errand_id in list(self._children):
            self.remove(errand_id)


def _is_abandoned(folder: Path) -> bool:
    try:
        return time.time() - folder.stat().st_mtime > _SETTLING_SECONDS and not is_supervised(_NAME, folder)
    except OSError:
        return False
