"""The OpenAPI document, derived from the routes."""

from importlib.metadata import version
from inspect import getdoc
from types import UnionType
from typing import Any, Union, get_args, get_origin

import msgspec
from aiohttp import web
from pydantic import TypeAdapter

from stream_app.contract.events import MAX_ID
from stream_app.web.export import MEDIA_TYPES
from stream_app.web.inputs import MAX_BODY
from stream_app.web.replies import OPENAI, PERSPECTIVE, Failure
from stream_app.web.route import Route
from stream_app.web.routes import ROUTES

_SCHEMAS = "#/components/schemas/"
_TEXT = ("text/plain", "application/toml")
_PLAYER_ID = {
    "name": "player_id",
    "in": "path",
    "required": True,
    "description": "Percent-encoded UTF-8. It may hold any character.",
    "schema": {"type": "string", "minLength": 1, "maxLength": MAX_ID},
}


def openapi() -> dict[str, Any]:
    schemas: dict[str, Any] = {}
    paths: dict[str, dict[str, Any]] = {}
    for route in ROUTES:
        paths.setdefault(route.path, {})[route.method.lower()] = _operation(route, schemas)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Matchwarden", "version": version("matchwarden")},
        "paths": paths,
        "components": {
            "schemas": dict(sorted(schemas.items())),
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(route: Route, schemas: dict[str, Any]) -> dict[str, Any]:
    def json_of(kind: Any) -> dict[str, Any]:
        (root,), parts = msgspec.json.schema_components([kind], ref_template=f"{_SCHEMAS}{{name}}")
        schemas.update(parts)
        return {"application/json": {"schema": root}}

    def input_of(kind: Any) -> dict[str, Any]:
        roots, parts = TypeAdapter.json_schemas(
            [(kind, "validation", TypeAdapter(kind))], ref_template=f"{_SCHEMAS}{{model}}"
        )
        schemas.update(parts["$defs"])
        return {"application/json": {"schema": roots[kind, "validation"]}}

    hints = route.hints
    result = hints["return"]
    if get_origin(result) in (Union, UnionType):
        result = get_args(result)[0]
    content = {kind: {} for kind in _TEXT} if result is web.StreamResponse else json_of(result)
    parameters = [_PLAYER_ID] if "player_id" in hints else []
    if "query" in hints:
        parameters += _query_parameters(hints["query"].model_json_schema())
        if "format" in hints["query"].model_fields:
            content |= {media_type: {} for media_type in MEDIA_TYPES.values()}
    responses = {"200": {"description": "Success.", "content": content}}
    if route.method == "DELETE":
        responses["202"] = {"description": "Under way. Ask `Location`.", "content": content}
    for status, description in _failures(route).items():
        failure = dict[str, Any] if route.path.startswith((OPENAI, PERSPECTIVE)) else Failure
        responses[status] = {"description": description, "content": json_of(failure)}
    operation: dict[str, Any] = {
        "operationId": route.handler.__name__,
        "summary": getdoc(route.handler),
        "parameters": parameters,
        "responses": responses,
    }
    if route.scope:
        # The empty alternative is a worker on loopback that has no tokens.
        operation["security"] = [{"token": [route.scope]}, {}]
    if "body" in hints:
        is_text = hints["body"] is bytes
        content = (
            {kind: {"schema": {"type": "string"}} for kind in _TEXT}
            if is_text
            else input_of(hints["body"])
        )
        operation["requestBody"] = {"required": True, "content": content}
    return operation


def _query_parameters(query: dict[str, Any]) -> list[dict[str, Any]]:
    return [
        {"name": name, "in": "query", "required": name in query.get("required", ()), "schema": kind}
        for name, kind in query["properties"].items()
    ]


def _failures(route: Route) -> dict[str, str]:
    failures = {}
    if route.scope:
        failures["400"] = "The request is invalid."
        failures["401"] = "The token is missing or unknown."
        failures["403"] = "The token has another scope, or the request is from another origin."
    if route.path == "/v1/corrections":
        failures["409"] = "Another decision stands than the one that `replaces` names."
    if "body" in route.hints:
        failures["413"] = f"The body has more than {MAX_BODY:,} bytes."
    failures["503"] = "No complete answer now. Try again after `Retry-After` seconds."
    failures["default"] = "Another failure, such as an unknown message or a failing model."
    return failures
