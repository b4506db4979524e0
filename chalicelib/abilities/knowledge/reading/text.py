"""What every reader gives, how it fails, and how much it may give."""

from dataclasses import dataclass

from chalicelib.core.errors import BadRequest

MAX_BYTES = 25 * 2**20
# A table grows when each row is given its column names, so this is well above the size of a file.
MAX_CHARACTERS = 80_000_000


@dataclass(frozen=True)
class Text:
    pages: list[str]
    paged: bool = False
    """Whether `pages[n]` is the document's page n + 1. If not, there is just one."""
    title: str | None = None
    warning: str | None = None
    """What was left out, and how to have it read."""


class Unreadable(BadRequest):
    """A file that gives no text. The message names the cause and the fix."""


class Budget:
    """Counts text as it is made, so that too much is refused before it fills the memory."""

    def __init__(self) -> None:
        self._spent = 0

    def spend(self, characters: int) -> None:
        self._spent += characters
        if self._spent > MAX_CHARACTERS:
            raise Unreadable(f"The file gives more than {MAX_CHARACTERS:,} characters of text. Split it into parts.")
