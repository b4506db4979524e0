"""An HTTP server on loopback whose address is known at once, long before it may be installed and running."""

import threading
import time
from abc import ABC, abstractmethod

from chalicelib.core.errors import SetupError
from local.provision.children import Child
from local.provision.ports import LOOPBACK, free_port, is_listening
from local.provision.progress import Progress

_PATIENCE = 60


class PrivateServer(ABC):
    title: str
    variable: str  # The setting by which a user brings their own.
    child: Child

    def __init__(self) -> None:
        self.port = free_port()
        self.url = f"http://{LOOPBACK}:{self.port}"
        self._stops, self._has_answered = 0, False
        self._changing = threading.Lock()

    def start(self, progress: Progress) -> None:
        """Install it if need be, start it, and return once it answers."""
        stops = self._stops
        self._install(progress)
        with self._changing:
            # A stop from another thread during the install must not be followed by a process that nobody ends.
            if stops != self._stops:
                raise SetupError(f"{self.title} was stopped before it had started.")
            self.child.start()
        self._wait()
        self._has_answered = True

    @property
    def has_died(self) -> bool:
        return self._has_answered and not self.child.alive

    def stop(self) -> None:
        with self._changing:
            self._stops += 1
            self.child.stop()

    @abstractmethod
    def _install(self, progress: Progress) -> None: ...

    def _answers(self) -> bool:
        return is_listening(self.port)

    def _wait(self) -> None:
        deadline = time.monotonic() + _PATIENCE
        while not self._answers():
            if not self.child.alive:
                cause = next(iter(self.child.last_lines()), f"exit code {self.child.exit_code}")[:300]
                raise SetupError(
                    f"{self.title} stopped: {cause}. See {self.child.log}, or set {self.variable} to use another."
                )
            if time.monotonic() > deadline:
                raise SetupError(
                    f"{self.title} has not answered in {_PATIENCE} s. See {self.child.log} for what holds it up."
                )
            time.sleep(0.02)
