"""The OpenAPI document, from the route declarations."""

import inspect
from collections import defaultdict
from functools import cache
from http import HTTPStatus
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode
from pydantic_core.core_schema import ModelSchema

from chalicelib import VERSION
from chalicelib.core.errors import ErrorBody
from chalicelib.core.wire import Definition, Document
from chalicelib.identity.access import cookies
from chalicelib.identity.access.schemas import Access
from chalicelib.identity.access.service import KEY_HEADER
from functions.framework.routes import ROUTES, Route

_BLANKS = "A field that is null or empty text counts as not given."
_SECURITY = {
    "token": {"type": "http", "scheme": "bearer"},
    "cookie": {"type": "apiKey", "in": "cookie", "name": cookies.NAME},
    "sharedKey": {"type": "apiKey", "in": "header", "name": KEY_HEADER},
}


class _WithBlanks(GenerateJsonSchema):
    """Says that a `Definition` takes blanks. In each field's type, they would burden every generated client."""

    def model_schema(self, schema: ModelSchema) -> Document:
        described = super().model_schema(schema)
        if issubclass(schema["cls"], Definition):
            described["description"] = f"{described.get('description', '')} {_BLANKS}".lstrip()
            described["x-blankIsAbsent"] = True
        return described


@cache
def document() -> Document:
    models: dict[tuple[Any, JsonSchemaMode], None] = {(ErrorBody, "serialization"): None}
    for route in ROUTES:
        models[route.returns, "serialization"] = models[route.body, "validation"] = None
    schemas, shared = TypeAdapter.json_schemas(
        [(model, mode, TypeAdapter(model)) for model, mode in models if model is not None],
        ref_template="#/components/schemas/{model}",
        schema_generator=_WithBlanks,
    )
    paths: dict[str, Document] = defaultdict(dict)
    for route in ROUTES:
        if route.path.startswith("/api/"):
            paths[route.path][route.method.lower()] = _operation(route, schemas)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Fiko", "version": VERSION},
        "paths": dict(paths),
        "components": {"schemas": shared["$defs"], "securitySchemes": _SECURITY},
    }


def _operation(route: Route, schemas: dict[tuple[Any, JsonSchemaMode], Document]) -> Document:
    def content(model: Any, mode: JsonSchemaMode = "serialization") -> Document:
        return {"content": _by_media_type(schemas[model, mode])} if model else {}

    resource = route.handler.__module__.rpartition(".")[2]
    responses = {
        str(status): {"description": HTTPStatus(status).phrase} | content(route.returns) for status in route.statuses
    }
    operation: Document = {
        "operationId": f"{resource}.{route.handler.__name__}",
        "tags": [resource],
        "summary": inspect.getdoc(route.handler),
        "parameters": _parameters(route),
        "responses": responses | {"default": {"description": "An error"} | content(ErrorBody)},
        "security": [] if Access.ANYONE in route.access else [{name: []} for name in _SECURITY],
    }
    if route.body:
        required = any(field.is_required() for field in route.body.model_fields.values())
        operation["requestBody"] = {"required": required} | content(route.body, "validation")
    return operation


def _by_media_type(schema: Document) -> Document:
    """A body is JSON, unless its type, or a member of its union, names a `contentMediaType`."""
    choices = schema.get("anyOf", [schema])
    if not any("contentMediaType" in each for each in choices):
        choices = [schema]
    return {each.get("contentMediaType", "application/json"): {"schema": each} for each in choices}


def _parameters(route: Route) -> list[Document]:
    in_path = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string"}} for name in route.path_names
    ]
    query = route.query.model_json_schema() if route.query else {"properties": {}}
    required = query.get("required", ())
    # An empty parameter counts as one that was not sent.
    return in_path + [
        {"name": name, "in": "query", "required": name in required, "schema": schema}
        | ({} if name in required else {"allowEmptyValue": True})
        for name, schema in query["properties"].items()
    ]
