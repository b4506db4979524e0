"""Prints the OpenAPI document, with no server running."""

import json

import app  # noqa: F401 (declares the routes)
from functions.framework.openapi import document

print(json.dumps(document()))
