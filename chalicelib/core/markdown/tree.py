"""Markdown as a tree of a few node types, which a page can show without reading any HTML."""

import re
from typing import Literal, NotRequired

from typing_extensions import TypedDict

from chalicelib.core.markdown.parsing import Block, Token, parse

NodeType = Literal[
    "paragraph", "heading", "quote", "list", "item", "codeBlock", "rule", "table", "head", "row", "cell",
    "emphasis", "strong", "strike", "link", "code", "break", "checkbox", "omitted",
]  # fmt: skip


class Node(TypedDict):
    """A string among the children is plain text."""

    type: NodeType
    children: NotRequired[list["Node | str"]]
    level: NotRequired[int]
    start: NotRequired[int]
    language: NotRequired[str]
    href: NotRequired[str]
    align: NotRequired[list[str]]
    checked: NotRequired[bool]


Children = list[Node | str]

# Deeper nodes give their text to the one above.
MAX_DEPTH = 20
_PLAIN: dict[str, NodeType] = {
    "Paragraph": "paragraph",
    "HtmlBlock": "paragraph",
    "BlockQuote": "quote",
    "Item": "item",
    "TableHead": "head",
    "TableRow": "row",
    "TableCell": "cell",
    "Emphasis": "emphasis",
    "Strong": "strong",
    "Strikethrough": "strike",
}
_SAFE_LINK = re.compile(r"(?:https?://|mailto:)[^\x00-\x1f]+", re.IGNORECASE)
_BARE_LINK = re.compile(r"(?<!\w)https?://(?:[^\s<>\"'()]|\([^\s<>()]{0,200}\))+")
_LINE_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)


def nodes(text: str) -> list[Node]:
    return [node(block) for block in parse(text)]


def node(block: Block) -> Node:
    top: Children = []
    levels = [top]
    for token in block:
        if token.kind == "End":
            levels.pop()
        elif token.kind != "Start":
            _add(levels[-1], _leaf(token))
        elif len(levels) <= MAX_DEPTH and (branch := _branch(token)):
            levels[-1].append(branch)
            levels.append(branch.setdefault("children", []))
        else:
            levels.append(levels[-1])
    [only] = top
    assert not isinstance(only, str)
    return _finished(only)


def _branch(token: Token) -> Node | None:
    match token.name:
        case "Heading":
            return {"type": "heading", "level": int(token.value["level"][1:])}
        case "List":
            return {"type": "list"} if token.value is None else {"type": "list", "start": token.value}
        case "CodeBlock":
            said = token.value["Fenced"] if isinstance(token.value, dict) else ""
            return {"type": "codeBlock", "language": said.partition(" ")[0][:40]}
        case "Table":
            return {"type": "table", "align": [each.lower() for each in token.value]}
        case "Link":
            href = ("mailto:" if token.value["link_type"] == "Email" else "") + token.value["dest_url"]
            return {"type": "link", "href": href} if _SAFE_LINK.fullmatch(href) else None
    # An image leaves only its description: its address could carry the conversation away.
    return {"type": _PLAIN[token.name]} if token.name in _PLAIN else None


def _leaf(token: Token) -> Node | str:
    match token.kind:
        case "Code":
            return {"type": "code", "children": [token.value]}
        case "Rule":
            return {"type": "rule"}
        case "TaskListMarker":
            return {"type": "checkbox", "checked": token.value}
        case "HardBreak" | "SoftBreak":
            return {"type": "break"}
        case "InlineHtml" if _LINE_BREAK.fullmatch(token.value):
            return {"type": "break"}
    return str(token.value)


def _add(children: Children, child: Node | str) -> None:
    if isinstance(child, str) and children and isinstance(last := children[-1], str):
        # Taken out first, so that Python can grow it in place.
        children.pop()
        last += child
        child = last
    children.append(child)


def _finished(branch: Node) -> Node:
    if branch["type"] not in ("link", "code", "codeBlock") and (children := branch.get("children")):
        branch["children"] = [
            part for child in children for part in (_linked(child) if isinstance(child, str) else [_finished(child)])
        ]
    return branch


def _linked(text: str) -> Children:
    parts: Children = []
    at = 0
    for found in _BARE_LINK.finditer(text) if "://" in text else ():
        if _SAFE_LINK.fullmatch(href := found[0].rstrip(".,;:!?*_")):
            parts += [text[at : found.start()], {"type": "link", "href": href, "children": [href]}]
            at = found.start() + len(href)
    return [part for part in (*parts, text[at:]) if part]
