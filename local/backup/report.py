"""What a backup or a restore has to tell."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass
class Report:
    note: Callable[[str], None]
    records: int = 0
    files: int = 0
    # Files that were in `TOOL_FS_ROOT` already.
    kept: int = 0
    is_whole: bool = True

    def fault(self, text: str) -> None:
        self.is_whole = False
        self.note(text)
