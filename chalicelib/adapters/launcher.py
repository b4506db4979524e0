"""What starts an agent's worker. The host installs one; where it does not, there are no hands."""

from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True)
class Order:
    errand_id: str
    # Good for one connection to Fiko's socket, and for nothing else.
    token: str
    tools: list[str]
    # The worker ends by itself after this long, even if nobody is left to end it.
    seconds: float


class Launcher(Protocol):
    def problem(self) -> str | None:
        """What keeps it from starting workers, and how to mend that."""

    def launch(self, order: Order) -> None:
        """Returns at once. The worker dials Fiko when it is ready."""

    def failure(self, errand_id: str) -> str | None:
        """Why a worker that was launched here has stopped, if it has."""

    def errands(self) -> set[str]:
        """Those that have a worker here, or its remains, and that no other living launcher looks after."""

    def remove(self, errand_id: str) -> None:
        """End the worker, and delete all that it had. It may be repeated."""


_installed: Launcher | None = None


def install(launcher: Launcher) -> None:
    global _installed
    _installed = launcher


def installed() -> Launcher | None:
    return _installed


def problem() -> str | None:
    if _installed is None:
        return "Nothing here can start a worker. Hands work only where `fiko up` runs."
    return _installed.problem()
