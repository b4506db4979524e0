"""What a worker can be asked to do. Fiko and the worker both read this; nothing that a worker says adds to it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from chalicelib.abilities.tools.builtin import Risk
from chalicelib.core.config import Permission
from chalicelib.core.wire import Document

START, OPEN, RELEASE = "hands.start", "hands.open", "hands.release"

Offset = Annotated[int, Field(ge=0, description="A nextOffset, to read on.")]
Target = Annotated[str, Field(min_length=1, max_length=500, description="Its ref, such as e5, or its label.")]
Path = Annotated[str, Field(min_length=1, max_length=200)]


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)


class Open(Arguments):
    url: str = Field(min_length=1, max_length=8192)


class Read(Arguments):
    offset: Offset = 0


class Click(Arguments):
    target: Target


class Type(Arguments):
    target: Target
    text: str = Field(max_length=100_000)
    submit: bool = Field(False, description="Press Enter afterwards.")


class ReadFile(Arguments):
    path: Path
    offset: Offset = 0


class WriteFile(Arguments):
    path: Path
    content: str = Field(max_length=1_000_000)


@dataclass(frozen=True)
class Ability:
    name: str
    title: str
    description: str
    arguments: type[Arguments]
    permission: Permission = "read"
    risk: Risk = "low"
    changes: bool = False
    needs_browser: bool = True

    @cached_property
    def described(self) -> Document:
        """As an entry of MCP's `tools/list`."""
        return {
            "name": self.name,
            "title": self.title,
            "description": self.description,
            "inputSchema": self.arguments.model_json_schema(),
            "annotations": {"readOnlyHint": not self.changes},
        }


ABILITIES = {
    each.name: each
    for each in (
        Ability(OPEN, "Open a page", "Open a web page in the browser and read it.", Open, changes=True),
        Ability("hands.read", "Read the page", "Read the page that is open now.", Read),
        Ability("hands.click", "Click", "Click a link or a button on the page.", Click, "write", "medium", True),
        Ability("hands.type", "Type", "Fill a field on the page, or choose an option.", Type, "write", "medium", True),
        Ability("hands.screenshot", "Take a screenshot", "Save a picture of the page for the user.", Arguments),
        Ability(
            "hands.list_files",
            "List scratch files",
            "List the scratch folder, where downloads go.",
            Arguments,
            needs_browser=False,
        ),
        Ability(
            "hands.read_file",
            "Read a scratch file",
            "Read a text file in the scratch folder.",
            ReadFile,
            needs_browser=False,
        ),
        Ability(
            "hands.write_file",
            "Write a scratch file",
            "Write a text file in the scratch folder.",
            WriteFile,
            "write",
            changes=True,
            needs_browser=False,
        ),
    )
}
