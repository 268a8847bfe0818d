"""The OpenAPI document, including the bodies that routes read by hand and FastAPI therefore can't see."""

import re
from collections.abc import Iterable
from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from meanmap.api.access import required_scope
from meanmap.api.errors import PROBLEM_JSON
from meanmap.core.described import descriptions
from meanmap.core.problems import Failure

BINARY = {"type": "string", "format": "binary"}

_REFERENCE = "#/components/schemas/{model}"


class InferenceError(BaseModel):
    error: str


def schema_of(model: type[BaseModel]) -> dict[str, str]:
    """The model must also be given to `describe`."""
    return {"$ref": _REFERENCE.format(model=model.__name__)}


def path_parameters(path: str) -> list[dict[str, Any]]:
    names = re.findall(r"{(\w+)}", path)
    return [{"name": name, "in": "path", "required": True, "schema": {"type": "string"}} for name in names]


def query_parameters(model: type[BaseModel]) -> list[dict[str, Any]]:
    described = descriptions(model)
    return [
        {"name": name, "in": "query", "description": described.get(name, ""), "schema": {"type": "string"}}
        for name in model.model_fields
    ]


def describe(app: FastAPI, read_by_hand: Iterable[type[BaseModel]]) -> dict[str, Any]:
    document = get_openapi(title=app.title, version=app.version, description=app.description, routes=app.routes)
    components = document["components"]
    models: list[type[BaseModel]] = [*read_by_hand, Failure, InferenceError]
    _, extra = models_json_schema([(model, "validation") for model in models], ref_template=_REFERENCE)
    schemas = extra["$defs"] | components["schemas"]
    components["schemas"] = {name: schemas[name] for name in sorted(schemas) if not name.endswith("ValidationError")}
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    for path, operations in document["paths"].items():
        media, failure = ("application/json", InferenceError) if path.startswith("/v2") else (PROBLEM_JSON, Failure)
        for method, operation in operations.items():
            operation["responses"].pop("422", None)  # FastAPI's own shape, which is never sent
            for statuses, meaning in (("4XX", "Refused."), ("5XX", "Storage is down or full.")):
                content = {media: {"schema": schema_of(failure)}}
                operation["responses"][statuses] = {"description": meaning, "content": content}
            if scope := required_scope(method.upper(), path):
                operation["security"] = [{"key": [scope]}]
    return document
