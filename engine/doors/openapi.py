"""The API's OpenAPI document, derived from the ops."""

from functools import cache
from importlib.metadata import version
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import JsonSchemaMode, models_json_schema
from starlette.requests import Request
from starlette.responses import Response

from wakeful.engine.doors.gate import viewer_or_bearer_of
from wakeful.engine.doors.web import json_response
from wakeful.engine.ops.registry import Op, ops
from wakeful.engine.ops.shapes import View
from wakeful.engine.refusals import Refusal


class FieldProblem(View):
    field: str
    message: str


class ErrorDetail(View):
    code: str
    message: str
    """The cause, and the way out."""
    problems: list[FieldProblem] = []


class Error(View):
    error: ErrorDetail


def serve_openapi(request: Request) -> Response:
    viewer_or_bearer_of(request)
    return json_response(document())


@cache
def document() -> dict[str, Any]:
    models: list[tuple[type[BaseModel], JsonSchemaMode]] = [(Error, "serialization")]
    for op in ops().values():
        models += [(op.input, "validation"), (op.output, "serialization")]
    references, schemas = models_json_schema(models, ref_template="#/components/schemas/{model}")

    def content(model: type[BaseModel], mode: JsonSchemaMode) -> dict[str, Any]:
        return {"content": {"application/json": {"schema": references[model, mode]}}}

    def operation(op: Op) -> dict[str, Any]:
        refusals = {
            str(kind.status): {"description": kind.code, **content(Error, "serialization")}
            for kind in Refusal.__subclasses__()
        }
        return {
            "operationId": op.tool_name,
            "tags": [op.name.partition("/")[0]],
            "summary": " ".join(op.doc.partition("\n\n")[0].split()),
            "description": f"{op.doc}\n\nNeeds the permission `{op.permission(op.scope and op.scope.upper())}`.",
            "requestBody": content(op.input, "validation"),
            "responses": {"200": {"description": "Done.", **content(op.output, "serialization")}, **refusals},
        }

    return {
        "openapi": "3.1.0",
        "info": {"title": "Wakeful", "version": version("wakeful")},
        "security": [{"token": []}],
        "paths": {f"/api/{name}": {"post": operation(op)} for name, op in ops().items()},
        "components": {"schemas": schemas["$defs"], "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }
