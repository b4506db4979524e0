"""Reading what clients send and writing what they get.

Input is a strict pydantic model. Output is a TypedDict: mypy checks it and OpenAPI describes it, at no cost per item.
"""

import codecs
from collections.abc import Callable
from typing import Annotated, Any, ClassVar, TypeVar

import orjson
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    GetPydanticSchema,
    StringConstraints,
    ValidationError,
    model_validator,
)
from pydantic.alias_generators import to_camel
from typing_extensions import TypedDict

from chalicelib.core.errors import BadRequest, Conflict, FieldError, Invalid, NotFound

Document = dict[str, Any]
UserName = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[^\x00-\x1f\x7f]{1,128}$")]
ModelName = Annotated[str, StringConstraints(strip_whitespace=True, max_length=200)]

# API Gateway's and Lambda's limits. They hold on one machine too, so that what works there works on AWS.
MAX_HTTP_BYTES = 6 * 1024 * 1024
MAX_SOCKET_BYTES = 128 * 1024
# What a request can spend waiting, of the 29 seconds that the gateway gives it.
WAIT_SECONDS = 25
MAX_JSON_DEPTH = 32
_MAX_FIELD_ERRORS = 50


class Input(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, strict=True, allow_inf_nan=False, defer_build=True)

    refusal: ClassVar[type[BadRequest]] = BadRequest


class Query(Input):
    """Query parameters, which all arrive as text."""

    model_config = ConfigDict(strict=False)


class Definition(Input):
    """Something that a person defines, often in a form: null and empty text count as not given."""

    refusal = Invalid

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: Any) -> Any:
        return (
            {name: value for name, value in given.items() if value not in (None, "")}
            if isinstance(given, dict)
            else given
        )


class Revising(Query):
    id: str | None = Field(None, description="The record that the definition would replace, whose name it may keep.")


class WaitQuery(Query):
    wait: bool = Field(False, description=f"Answer 200 with the result, if that comes within {WAIT_SECONDS} seconds.")


class Verdict(TypedDict):
    valid: bool
    errors: list[FieldError]


def verdict(check: Callable[[], object]) -> Verdict:
    """For a route at which being invalid is a result, not an error."""
    try:
        check()
    except (BadRequest, Conflict, NotFound) as error:
        return {"valid": False, "errors": error.fields or [{"field": "", "message": str(error)}]}
    return {"valid": True, "errors": []}


def trimmed(shortest: int, longest: int) -> StringConstraints:
    return StringConstraints(strip_whitespace=True, min_length=shortest, max_length=longest)


def json_object(most_bytes: int) -> GetPydanticSchema:
    """For JSON of any shape."""

    def check(value: Document) -> Document:
        try:
            size = len(orjson.dumps(value))
        except orjson.JSONEncodeError as error:
            raise ValueError(f"cannot be kept as JSON: {error}") from None
        if size > most_bytes or is_deeper(value, MAX_JSON_DEPTH):
            raise ValueError(f"may have {most_bytes} bytes and {MAX_JSON_DEPTH} levels")
        return value

    return GetPydanticSchema(
        AfterValidator(check).__get_pydantic_core_schema__,
        lambda schema, describe: describe(schema) | {"x-maxBytes": most_bytes},
    )


def is_deeper(value: object, levels: int) -> bool:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else None
    return inner is not None and (levels == 0 or any(is_deeper(each, levels - 1) for each in inner))


def tag_of(text: str) -> str:
    # Plain lowering leaves a combining dot after the i of İ.
    return text.strip().replace("İ", "i").lower()


Tag = Annotated[str, trimmed(0, 32), AfterValidator(tag_of)]
WITHOUT_REPEATS = AfterValidator(lambda tags: list(dict.fromkeys(filter(None, tags))))
Tags = Annotated[list[Tag], Field(max_length=20), WITHOUT_REPEATS]
Version = Annotated[str, StringConstraints(pattern=r"^[0-9]{1,9}\.[0-9]{1,9}\.[0-9]{1,9}$")]
InputT = TypeVar("InputT", bound=Input)


def parse(model: type[InputT], data: bytes | str | Document) -> InputT:
    """Validate JSON text, or values that are already decoded."""
    if isinstance(data, bytes):
        data = data.removeprefix(codecs.BOM_UTF8)  # Windows programs put it at the start of a file.
    try:
        return model.model_validate(data) if isinstance(data, dict) else model.model_validate_json(data)
    except ValidationError as error:
        problems = field_errors(error)
        # What is not even a JSON object has no field to blame.
        raise (model.refusal if problems[0]["field"] else BadRequest).of(problems) from None


def field_errors(error: ValidationError) -> list[FieldError]:
    """Each problem with its path, such as `items[2].name`. Never the value, which may be a secret."""
    return [
        FieldError(
            field="".join(f"[{part}]" if isinstance(part, int) else f".{part:.80}" for part in problem["loc"])[1:],
            message=problem["msg"].removeprefix("Value error, "),
        )
        for problem in error.errors(include_input=False, include_url=False)[:_MAX_FIELD_ERRORS]
    ]


def dumps(value: object) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_UTC_Z)
