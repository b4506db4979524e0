"""A built-in tool is a typed function. Its docstring is its description, and its signature gives both its schemas."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError, create_model
from pydantic.alias_generators import to_camel
from pydantic.json_schema import GenerateJsonSchema

from chalicelib.abilities.tools.call import Call
from chalicelib.core.config import Permission
from chalicelib.core.errors import Invalid
from chalicelib.core.wire import Document, field_errors

Risk = Literal["low", "medium", "high", "critical"]
View = Literal["json", "table", "file", "list", "code", "metrics", "form"]
Function = TypeVar("Function", bound=Callable[..., Any])

# Not strict, so that a date or a decimal can be given as JSON has it, and a small model may quote a number.
_ARGUMENTS = ConfigDict(alias_generator=to_camel, extra="forbid", allow_inf_nan=False)


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False


@dataclass(frozen=True)
class Builtin:
    name: str
    title: str
    function: Callable[..., Any]
    ui: View
    permission: Permission
    risk: Risk
    changes: bool
    seconds: float
    is_present: Callable[[], bool]
    # It exists only for an agent whose type has it.
    for_agents: bool
    # False if it reaches a person's own records, or the server itself.
    for_visitors: bool

    @property
    def description(self) -> str:
        return " ".join((self.function.__doc__ or "").split())

    @cached_property
    def _parameters(self) -> dict[str, inspect.Parameter]:
        return dict(inspect.signature(self.function).parameters)

    @cached_property
    def _arguments(self) -> type[BaseModel]:
        fields: Document = {
            name: (each.annotation, ... if each.default is each.empty else each.default)
            for name, each in self._parameters.items()
            if name != "call"
        }
        return create_model(self.name, __config__=_ARGUMENTS, **fields)

    @cached_property
    def input_schema(self) -> Document:
        return self._arguments.model_json_schema(schema_generator=_Untitled)

    @cached_property
    def output_schema(self) -> Document:
        return TypeAdapter(self.function.__annotations__["return"]).json_schema(schema_generator=_Untitled)

    def bind(self, given: Document) -> Callable[[Call], Any]:
        """Check the input now; run it later."""
        try:
            arguments = dict(self._arguments.model_validate(given))
        except ValidationError as error:
            raise Invalid.of(field_errors(error)) from None
        if "call" in self._parameters:
            return lambda call: self.function(**arguments, call=call)
        return lambda _call: self.function(**arguments)


BUILTINS: dict[str, Builtin] = {}


def builtin(
    name: str,
    title: str,
    *,
    ui: View = "json",
    permission: Permission = "execute",
    risk: Risk = "low",
    changes: bool = False,
    seconds: float = 10,
    is_present: Callable[[], bool] = lambda: True,
    for_agents: bool = False,
    for_visitors: bool = True,
) -> Callable[[Function], Function]:
    """`changes` marks a tool that has an effect. A parameter named `call` gets the `Call`; the rest are its input."""

    def register(function: Function) -> Function:
        BUILTINS[name] = Builtin(
            name,
            title,
            function,
            ui,
            permission,
            risk,
            changes,
            seconds,
            is_present,
            for_agents,
            for_visitors and not for_agents,
        )
        return function

    return register
