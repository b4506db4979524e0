"""Gets the chat and embedding models ready behind a server that is already up, and records how far it is."""

import itertools
import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from chalicelib.assistant.prompt import aside, setting
from chalicelib.core.caller import FIRST_TEAM, Caller
from chalicelib.core.config import config
from chalicelib.core.errors import FikoError
from chalicelib.identity.accounts import founder
from chalicelib.system import failures
from chalicelib.system.installation import service as installation
from chalicelib.system.installation import store as installation_record
from chalicelib.system.installation.schemas import ModelKind, Setup
from chalicelib.system.models import catalog, provider
from chalicelib.system.models.gate import GaveWay
from local.provision import starters
from local.provision.ollama import PrivateOllama
from local.provision.progress import Progress

_STARTER: dict[ModelKind, str] = {"chat": starters.CHAT, "embed": starters.EMBED}
_REPORT_SECONDS = 0.5
_MAX_RETRY_SECONDS = 60


class ModelSetup(threading.Thread):
    """A daemon, since a download may take long and is picked up again by the next start."""

    def __init__(self, private: PrivateOllama | None, progress: Progress, say: Callable[[str], None]) -> None:
        super().__init__(name="models", daemon=True)
        self.reported = threading.Event()
        self.stopped = threading.Event()
        self._private, self._progress, self._say = private, progress, say
        self._failures: dict[ModelKind, str] = {}
        self._getting: dict[ModelKind, str | None] = {}
        self._latest: dict[ModelKind, Setup] = {}
        self._recording_lock = threading.RLock()

    def renew(self) -> None:
        """Call every few seconds, or others take this process for dead and stop waiting for it."""
        with self._recording_lock:
            for kind, setup in self._latest.items():
                if setup["state"] != "ready":
                    self._record(kind, setup)

    def run(self) -> None:
        pending: list[ModelKind] = ["chat", "embed"]
        self._record("embed", {"state": "loading", "detail": "Waiting for the chat model"})
        for attempt in itertools.count():
            pending = [kind for kind in pending if not self._attempt(kind)]
            if not pending or self.stopped.wait(min(1.5**attempt, _MAX_RETRY_SECONDS)):
                return

    def _attempt(self, kind: ModelKind) -> bool:
        try:
            name = self._get(kind)
            if kind == "chat" and not provider.current().is_hosted:
                self._warm(name)
        except Exception as error:
            if not self.stopped.is_set():
                self._fail(kind, str(failures.explain(error)))
            return False
        finally:
            self._progress("", 0, 0)
        self._report(kind, {"state": "ready"})
        if kind == "chat":
            self._say(f"The model {name} is ready.")
        return True

    def _get(self, kind: ModelKind) -> str | None:
        progress, self._getting[kind] = self._recording(kind), None
        name = catalog.chosen(installation_record.read(), kind)
        if name == catalog.SWITCHED_OFF:
            return None
        if name and kind == "chat" and (used := provider.current()).is_hosted:
            # A look-up is free, and tries the address, the key and the name.
            self._getting[kind] = name
            progress(f"Looking up {name}", 0, 0)
            used.adapter.facts(name)
            return name
        if self._private and not self._private.child.alive:
            progress("Starting Ollama", 0, 0)
            self._private.start(progress)
        # The private Ollama's models are shared with other data folders, so what is there says nothing of this one.
        name = name or (None if self._private else catalog.discover(kind))
        if name is None:
            name = _STARTER[kind]
            catalog.remember(kind, name)
            if not self._private and kind not in self._failures:
                what = "chat" if kind == "chat" else "embedding"
                self._say(f"Your Ollama has no {what} model, so Fiko is adding {name} to it.")
        if not catalog.is_installed(name):
            self._getting[kind] = name
            progress(f"Getting {name}", 0, 0)
        if self._getting[kind] or starters.is_starter(name):
            starters.install(name, config().ollama_url or "", progress)
        return name

    def _warm(self, name: str | None) -> None:
        """On a CPU, reading the tools' descriptions takes a while. Better now than at the first message."""
        label = f"Warming up {name}"
        # A model that is quick about it is never shown as loading.
        showing = threading.Timer(0.3, self._recording("chat"), (label, 0, 0))
        showing.start()
        try:
            with suppress(GaveWay, FikoError):  # A turn does the same work, and reports its own errors.
                aside.warm(
                    setting.read(Caller(FIRST_TEAM, founder.founder_id() or config().chat_default_user_id), None)
                )
        finally:
            showing.cancel()
            showing.join()

    def _fail(self, kind: ModelKind, cause: str) -> None:
        self._report(kind, {"state": "failed", "detail": cause})
        if cause not in self._failures.values():
            self._say(f"The {'chat' if kind == 'chat' else 'embedding'} model is not ready. {cause} Fiko keeps trying.")
        self._failures[kind] = cause

    def _recording(self, kind: ModelKind) -> Progress:
        last = ("", 0.0)

        def progress(step: str, done: int, total: int) -> None:
            nonlocal last
            # A retry stays "failed" until it gets somewhere, so that the cause can be read.
            if kind in self._failures and not done:
                return
            self._progress(step, done, total)
            if step != last[0] or time.monotonic() - last[1] > _REPORT_SECONDS:
                last = (step, time.monotonic())
                setup = Setup(state="loading", detail=step)
                if total:
                    setup["percent"] = 100 * done // total
                self._report(kind, setup)

        return progress

    def _report(self, kind: ModelKind, setup: Setup) -> None:
        self._record(kind, setup)
        if kind == "embed" or setup["state"] != "ready":
            self.reported.set()

    def _record(self, kind: ModelKind, setup: Setup) -> None:
        try:
            with self._recording_lock:
                self._latest[kind] = setup
                installation.report_setup(kind, self._getting.get(kind), setup)
        except Exception as error:
            logging.getLogger("fiko").debug("Cannot record the model's state: %s", failures.explain(error))
