"""The tests take each figure from docs/limits.md, so the page cannot drift from the code."""

import re
from pathlib import Path

PROSE, FIELDS = (Path(__file__).parents[2] / "docs" / "limits.md").read_text().split("## Fields")
_FOUND = re.findall(r"^\| (?!What \|)(.+?)(?: ([†‡]))? \| (.+?) \|", PROSE, re.MULTILINE)
ROWS = {what: figure for what, _, figure in _FOUND}


def marked(sign):
    return {what for what, mark, _ in _FOUND if mark == sign}


def limit(what):
    figure, _, unit = ROWS[what].partition(" ")
    return int(float(figure.replace(",", "")) * {"KiB": 2**10, "MiB": 2**20}.get(unit, 1))


def nested(levels):
    return {"a": nested(levels - 1)} if levels else 1
