"""The nodes that only compute."""

import operator
import re
from collections.abc import Callable
from decimal import Decimal

from pydantic import Field

from chalicelib.core import templating
from chalicelib.core.caller import Caller
from chalicelib.core.wire import Document
from chalicelib.workflows.nodes.kind import (
    Config,
    NodeFailed,
    Outcome,
    Output,
    Scope,
    Template,
    json_problem,
    node,
    parsed,
)

MAX_ITERATIONS = 50

_NUMBER = re.compile(r"[-+]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]{1,4})?")
_NOTHING = ("", "[]", "{}", "null")
_BY_NUMBER = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}


def _number(text: str) -> Decimal:
    if not _NUMBER.fullmatch(text.strip()):
        raise NodeFailed(f"{text.strip()[:60]!r} is not a number. Write one like 1250.5, with no separators.")
    return Decimal(text)


def _numeric(compare: Callable[[Decimal, Decimal], bool]) -> Callable[[str, str], bool]:
    return lambda left, right: compare(_number(left), _number(right))


# White space around a value is ignored, since a model's answer often has some.
OPERATORS: dict[str, Callable[[str, str], bool]] = {
    "eq": lambda left, right: left.strip() == right.strip(),
    "ne": lambda left, right: left.strip() != right.strip(),
    "contains": lambda left, right: (right.strip() or right) in left,
    "not_contains": lambda left, right: (right.strip() or right) not in left,
    "starts_with": lambda left, right: left.lstrip().startswith(right.lstrip()),
    "ends_with": lambda left, right: left.rstrip().endswith(right.rstrip()),
    **{name: _numeric(compare) for name, compare in _BY_NUMBER.items()},
    "empty": lambda left, _right: left.strip() in _NOTHING,
    "not_empty": lambda left, _right: left.strip() not in _NOTHING,
}
_WORDS: Document = {
    "eq": "equals",
    "ne": "does not equal",
    "contains": "contains",
    "not_contains": "does not contain",
    "starts_with": "starts with",
    "ends_with": "ends with",
    "gt": "is more than",
    "gte": "is at least",
    "lt": "is less than",
    "lte": "is at most",
    "empty": "is empty",
    "not_empty": "is not empty",
}


@node("input", "Input", is_pure=True)
def begin(config: Config, scope: Scope) -> Outcome:
    """Where a run starts. It gives the run's input."""
    return Outcome(Output(scope.lookup("input")))


class OutputConfig(Config):
    template: Template = "{{prev}}"


@node("output", "Output", branches=(), is_pure=True)
def end(config: OutputConfig, scope: Scope) -> Outcome:
    """Ends the run, with this text as its output."""
    return Outcome(Output(scope.text(config.template)))


class TransformConfig(Config):
    template: Template = ""
    is_json: bool = Field(False, alias="json", title="The template is JSON")

    def problems(self, _caller: Caller) -> dict[str, str]:
        problem = self.is_json and self.template and json_problem(self.template)
        return {"template": problem} if problem else {}


@node("transform", "Transform", required=("template",), is_pure=True)
def transform(config: TransformConfig, scope: Scope) -> Outcome:
    """Fills in a template, as text or as JSON."""
    return Outcome(Output(scope.json(config.template) if config.is_json else scope.text(config.template)))


class ConditionConfig(Config):
    left: Template = Field("", title="Value")
    op: str = Field("", title="Test", max_length=20, json_schema_extra={"enum": list(OPERATORS), "labels": _WORDS})
    right: Template = Field("", title="Compared with")

    def problems(self, _caller: Caller) -> dict[str, str]:
        if self.op and self.op not in OPERATORS:
            return {"op": f"must be one of {', '.join(OPERATORS)}"}
        is_fixed = self.op in _BY_NUMBER and not templating.names(self.right)
        return {"right": "must be a number"} if is_fixed and not _NUMBER.fullmatch(self.right.strip()) else {}


@node("condition", "Condition", required=("left", "op"), branches=("true", "false"), is_pure=True)
def condition(config: ConditionConfig, scope: Scope) -> Outcome:
    """Goes one way or the other. It leaves {{prev}} as it was."""
    holds = OPERATORS[config.op](scope.text(config.left), scope.text(config.right))
    return Outcome(Output(holds), "true" if holds else "false")


class LoopConfig(Config):
    items: Template = Field("", description="A JSON array, or one item on each line.")


@node("loop", "Loop", required=("items",), branches=("body", ""), is_pure=True)
def loop(config: LoopConfig, scope: Scope) -> Outcome:
    """Runs its body for each item of a JSON array, or each line of a text. It gives the list of the results."""
    is_array = config.items.lstrip().startswith("[") and not json_problem(config.items)
    items = scope.json(config.items) if is_array else parsed(text := scope.text(config.items))
    if isinstance(items, dict):
        raise NodeFailed("items is an object. Name the list in it, as {{node.items}} does.")
    if not isinstance(items, list):
        if re.match(r'\s*\[\s*["{\[]', text):
            raise NodeFailed("items starts as a JSON array, and is not valid JSON.")
        if not text and any("." in name and scope.lookup(name) is None for name in templating.names(config.items)):
            raise NodeFailed("items names a field that is not there.")
        items = [line.strip() for line in text.splitlines() if line.strip()]
    if len(items) > MAX_ITERATIONS:
        raise NodeFailed(f"There are {len(items)} items, and maxLoopIterations is {MAX_ITERATIONS}.")
    return Outcome(Output(items), "body")
