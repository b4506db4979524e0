"""A page, or a file, as text that a small model can read in pieces."""

import re

from chalicelib.abilities.tools.call import ToolFailed
from chalicelib.core.wire import Document

PIECE_CHARACTERS = 6000

_CONTROLS = (
    "button|checkbox|combobox|link|listbox|menuitem|menuitemcheckbox|menuitemradio|radio|searchbox|slider|spinbutton"
    "|switch|tab|textbox|treeitem"
)
_IS_CONTROL = re.compile(rf"'?({_CONTROLS})\b")
_POINTER = " [cursor=pointer]"
_REF = re.compile(r" \[ref=\w+\]")
_PLAIN_ROLE = re.compile(r"\A(generic|paragraph|text|listitem|strong|emphasis): ")
_ONLY_A_ROLE = re.compile(r"[a-z]+:?")


def outline(snapshot: str) -> str:
    """From Playwright's tree: a line for each text and control. Only what can be clicked or filled keeps its ref."""
    lines = []
    for raw in snapshot.split("\n"):
        line = raw.strip().removeprefix("- ").replace(" [active]", "", 1)
        if not (_IS_CONTROL.match(line) or _POINTER in line):
            line = _REF.sub("", line, count=1)
        if not _ONLY_A_ROLE.fullmatch(line):
            lines.append(_PLAIN_ROLE.sub("", line.replace(_POINTER, "", 1)))
    return "\n".join(lines)


def piece(text: str, offset: int) -> Document:
    """`nextOffset` comes first, since a model may be shown only the start of a result."""
    if offset > len(text):
        raise ToolFailed(f"offset: the text has only {len(text)} characters")
    end = offset + PIECE_CHARACTERS
    if end >= len(text):
        return {"content": text[offset:]}
    end = text.rfind("\n", offset + PIECE_CHARACTERS // 2, end) + 1 or end
    return {"nextOffset": end, "length": len(text), "content": text[offset:end]}
