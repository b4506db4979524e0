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

    @property
    def counts(self) -> str:
        return f"{self.records:,} record{'s' * (self.records != 1)} and {self.files:,} file{'s' * (self.files != 1)}"

    def fault(self, text: str) -> None:
        self.is_whole = False
        self.note(text)
