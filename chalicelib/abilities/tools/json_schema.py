"""Users' JSON Schemas, made safe to run: nothing is fetched, and no pattern or reference can hang a worker.

It imports jsonschema, so import it lazily.
"""

import itertools
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from fractions import Fraction
from functools import cache, partial
from typing import Any

import orjson
from jsonschema import Draft7Validator, Draft202012Validator, ValidationError, validators
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from chalicelib.core import patterns, pulse
from chalicelib.core.errors import FieldError
from chalicelib.core.wire import Document

_MAX_STEPS, _MAX_PROBLEMS = 200_000, 20
# Their checks inside jsonschema would run patterns on Python's own engine, or leave this validator for another.
_UNSUPPORTED = ("$dynamicRef", "$recursiveRef", "unevaluatedProperties", "unevaluatedItems")
_steps: ContextVar[Iterator[int]] = ContextVar("schema_steps")
_target: ContextVar[Callable[[str], Any]] = ContextVar("schema_target")


class _TooComplex(Exception):
    pass


def check(schema: Document) -> None:
    """Raises `ValueError` unless the schema can be used."""
    if schema.get("type") != "object":
        raise ValueError('must be a JSON Schema with "type": "object"')
    if error := next(Draft202012Validator(Draft202012Validator.META_SCHEMA).iter_errors(schema), None):
        raise ValueError(f"is not a JSON Schema, at {error.json_path}: {error.message:.200}")
    parts = list(_parts(schema))
    for part in parts:
        for keyword in (*_UNSUPPORTED, *(() if part is schema else ("$schema", "$id"))):
            if keyword in part:
                raise ValueError(f"{keyword} is not supported here")
        for pattern in (*part.get("patternProperties", ()), *([part["pattern"]] if "pattern" in part else ())):
            patterns.searcher(pattern)
        if "$ref" in part:
            target = resolve(schema, part["$ref"])
            if not (isinstance(target, bool) or any(target is each for each in parts)):
                raise ValueError(
                    f"$ref must point to a schema inside this one, as #/$defs/name does: {part['$ref']:.100}"
                )


def is_well_formed(schema: Any) -> bool:
    """Whether it is a JSON Schema at all, of the current draft or of draft 7. It may yet be unsafe to run."""
    pulse.beat()
    return any(draft(draft.META_SCHEMA).is_valid(schema) for draft in (Draft202012Validator, Draft7Validator))


def resolve(schema: Document, reference: str) -> Any:
    """None if it is not in the schema itself."""
    try:
        root = Registry().resolver_with_root(DRAFT202012.create_resource(schema))
        return root.lookup(reference).contents if reference.startswith("#") else None
    except (Unresolvable, ValueError, TypeError, AttributeError):
        return None


def problems(schema: Document, value: object) -> list[FieldError]:
    """For a schema that passed `check`."""
    _steps.set(itertools.count(1))
    own = {key: part for key, part in schema.items() if key != "$schema"}
    _target.set(cache(partial(resolve, own)))
    try:
        errors = itertools.islice(_Validator(own, registry=Registry()).iter_errors(value), _MAX_PROBLEMS)
        return [
            {"field": error.json_path.removeprefix("$").removeprefix("."), "message": _short(error.message)}
            for error in errors
        ]
    except (_TooComplex, RecursionError):
        return [{"field": "", "message": "checking it against the schema takes too many steps"}]


def _short(message: str) -> str:
    """A message starts by quoting the whole value, and ends with the rule."""
    return message if len(message) <= 300 else f"{message[:100]}…{message[-200:]}"


def _parts(schema: object) -> Iterator[Document]:
    if isinstance(schema, dict):
        yield schema
        for part in DRAFT202012.subresources_of(schema):
            yield from _parts(part)


def _ref(validator: Any, reference: str, value: object, _schema: Document) -> Iterator[ValidationError]:
    """jsonschema's own looks the target up at each use."""
    yield from validator.descend(value, _target.get()(reference))


def _any_of(validator: Any, parts: list[Any], value: object, _schema: Document) -> Iterator[ValidationError]:
    if not any(_fits(validator, part, value) for part in parts):
        yield ValidationError("has none of the forms that the schema allows")


def _one_of(validator: Any, parts: list[Any], value: object, _schema: Document) -> Iterator[ValidationError]:
    if (count := sum(_fits(validator, part, value) for part in parts)) != 1:
        yield ValidationError(f"has {count or 'none'} of the forms that the schema allows, and must have one")


def _fits(validator: Any, part: Any, value: object) -> bool:
    """jsonschema would keep every choice's errors, each with a copy of the value."""
    pulse.beat()
    return next(validator.descend(value, part), None) is None


def _pattern(_validator: Any, pattern: str, value: object, _schema: Document) -> Iterator[ValidationError]:
    pulse.beat()
    if isinstance(value, str) and not patterns.searcher(pattern)(value):
        yield ValidationError(f"does not match {pattern}")


def _pattern_properties(
    validator: Any, wanted: Document, value: object, _schema: Document
) -> Iterator[ValidationError]:
    for (pattern, part), name in itertools.product(wanted.items(), value if isinstance(value, dict) else ()):
        _step()
        if isinstance(value, dict) and patterns.searcher(pattern)(name):
            yield from validator.descend(value[name], part, path=name)


def _additional_properties(validator: Any, part: Any, value: object, schema: Document) -> Iterator[ValidationError]:
    for name, item in value.items() if isinstance(value, dict) else ():
        _step()
        if name in schema.get("properties", ()) or any(
            patterns.searcher(p)(name) for p in schema.get("patternProperties", ())
        ):
            continue
        if part is False:
            yield ValidationError("is not an input of this tool", path=[name])
        else:
            yield from validator.descend(item, part, path=name)


def _required(_validator: Any, names: list[str], value: object, _schema: Document) -> Iterator[ValidationError]:
    """Blames the missing field itself, so that a form can mark it."""
    if isinstance(value, dict):
        yield from (ValidationError("is required", path=[name]) for name in names if name not in value)


def _unique_items(_validator: Any, wanted: bool, value: object, _schema: Document) -> Iterator[ValidationError]:
    """jsonschema's own compares every pair of objects."""
    if wanted and isinstance(value, list):
        whole = (
            int(item) if isinstance(item, float) and item.is_integer() and abs(item) < 2**53 else item for item in value
        )
        if len({orjson.dumps(item, option=orjson.OPT_SORT_KEYS) for item in whole}) < len(value):
            yield ValidationError("has the same item twice")


def _multiple_of(_validator: Any, unit: float, value: object, _schema: Document) -> Iterator[ValidationError]:
    """In decimal, where 19.99 is a multiple of 0.01."""
    if isinstance(value, int | float) and not isinstance(value, bool) and Fraction(str(value)) % Fraction(str(unit)):
        yield ValidationError(f"is not a multiple of {unit}")


def _step() -> None:
    step = next(_steps.get())
    if step > _MAX_STEPS:
        raise _TooComplex
    if step % 1000 == 999:
        pulse.beat()


def _counted(keyword: Any) -> Any:
    def counting(*arguments: Any) -> Any:
        _step()
        return keyword(*arguments)

    return counting


_KEYWORDS = dict(Draft202012Validator.VALIDATORS) | {
    "$ref": _ref,
    "anyOf": _any_of,
    "oneOf": _one_of,
    "pattern": _pattern,
    "patternProperties": _pattern_properties,
    "additionalProperties": _additional_properties,
    "required": _required,
    "multipleOf": _multiple_of,
    "uniqueItems": _unique_items,
}
_Validator: Any = validators.extend(  # type: ignore[no-untyped-call]
    Draft202012Validator, {name: _counted(keyword) for name, keyword in _KEYWORDS.items()}
)
