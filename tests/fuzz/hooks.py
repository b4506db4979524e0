"""Loaded by schemathesis. It aims each request at a real record, and each address at the test's own web server."""

import itertools
import json
import os
import re
from pathlib import Path

import schemathesis

WORLD = json.loads(os.environ["FUZZ_WORLD"])
NUMBERS = itertools.count()


def pinned(value, name=""):
    """What was generated becomes the path, so text that was too long still is."""
    if isinstance(value, dict):
        return {key: pinned(each, key) for key, each in value.items()}
    if isinstance(value, list):
        return [pinned(each, name) for each in value]
    if name == "url" and isinstance(value, str) and value.strip():
        return f"{WORLD['site']}/{value}"
    return value


def plausible(body, label):
    """Meets the rules that no schema can state, so that a valid request gets past them."""
    body = dict(body)
    if re.fullmatch(r"(POST|PUT) /api/(skills|tools|connectors)(/{id})?", label) and len(body["name"]) < 12:
        body["name"] += str(next(NUMBERS))
    if body.get("url") == "":
        body["url"] = "a"
    if body.get("origins"):
        body["origins"] = [f"https://a{at}.test" for at in range(len(body["origins"]))]
    if re.fullmatch(r"(POST|PUT) /api/knowledge(/{id})?", label) and not body.get("fileId"):
        body["content"] = body.get("content") or "Some text."
    return body


@schemathesis.hook
def before_load_schema(_context, document):
    """Spells out `x-blankIsAbsent`, so that a blank is sent as valid input."""
    for schema in document["components"]["schemas"].values():
        if schema.get("x-blankIsAbsent"):
            for name in schema["properties"].keys() - schema.get("required", ()):
                schema["properties"][name] = {"anyOf": [schema["properties"][name], {"enum": [None, ""]}]}


@schemathesis.hook
def before_call(_context, case, _options):
    is_valid = isinstance(case.body, dict) and case.meta.generation.mode.is_positive
    if (body := pinned(plausible(case.body, case.operation.label) if is_valid else case.body)) != case.body:
        case.body = body
    for kind, name in re.findall(r"(\w+)/{(\w+)}", case.path):
        case.path_parameters[name] = WORLD["ids"][kind]


@schemathesis.hook
def after_call(_context, case, response):
    with Path(WORLD["answers"]).open("a") as answers:
        print(response.status_code, case.operation.label, file=answers)
