"""One declaration a route. Validation, errors, the audit record and OpenAPI all come from it.

A handler asks for what it needs by the names of its parameters: `caller`, `arrival`, `body`, `query`, and `id` or any
other name in its path. The types of `body` and `query` are the request's models; its return type is the response's.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, Generic, TypeVar, get_args, get_origin

from pydantic import WithJsonSchema

from chalicelib.core.wire import Input
from chalicelib.identity.access.schemas import Access

T = TypeVar("T")
Handler = TypeVar("Handler", bound=Callable[..., Any])


@dataclass(frozen=True)
class Response(Generic[T]):
    """For a handler that chooses its own status or headers."""

    body: T
    status: int | None = None
    headers: dict[str, str] = field(default_factory=dict)


Zip = Annotated[bytes, WithJsonSchema({"type": "string", "format": "binary", "contentMediaType": "application/zip"})]
Png = Annotated[bytes, WithJsonSchema({"type": "string", "format": "binary", "contentMediaType": "image/png"})]


class Unparsed(bytes, Generic[T]):
    """A body that the service parses itself. `T` describes it in OpenAPI."""


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    handler: Callable[..., Any]
    access: Access
    statuses: tuple[int, ...]
    audit: str | None

    @cached_property
    def wants(self) -> dict[str, Any]:
        return self.handler.__annotations__

    @cached_property
    def path_names(self) -> list[str]:
        return re.findall(r"{(\w+)}", self.path)

    @cached_property
    def body(self) -> type[Input] | None:
        model: type[Input] | None = get_args(self.wants["body"])[0] if self.is_unparsed else self.wants.get("body")
        return model

    @cached_property
    def is_unparsed(self) -> bool:
        return get_origin(self.wants.get("body")) is Unparsed

    @cached_property
    def query(self) -> type[Input] | None:
        return self.wants.get("query")

    @cached_property
    def returns(self) -> Any:
        returned = self.wants["return"]
        return get_args(returned)[0] if get_origin(returned) is Response else returned


ROUTES: list[Route] = []


def route(
    signature: str, *, access: Access, status: int | tuple[int, ...] = 200, audit: str | None = None
) -> Callable[[Handler], Handler]:
    """Declare `"METHOD /path"`. Of several statuses the first is the usual one."""
    method, path = signature.split()

    def declare(handler: Handler) -> Handler:
        declared = Route(method, path, handler, access, status if isinstance(status, tuple) else (status,), audit)
        if Access.ANYONE in access and (audit or "caller" in declared.wants):
            raise TypeError(f"{signature} is open to anyone, so it has no caller")
        if unknown := set(declared.wants) - {"caller", "arrival", "body", "query", "return", *declared.path_names}:
            raise TypeError(f"{signature} asks for {sorted(unknown)}, which no request has")
        ROUTES.append(declared)
        return handler

    return declare
