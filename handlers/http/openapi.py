"""The OpenAPI document, from the verbs' declarations and the types that their functions return."""

from collections.abc import Iterator
from importlib.metadata import version
from typing import Any, get_args, get_type_hints

import msgspec

from onelane.bot.core.text import Text
from onelane.common.exit_codes import Outcome
from onelane.handlers.commands import schema
from onelane.handlers.commands.base.declare import Arg, Verb
from onelane.handlers.commands.base.results import Result
from onelane.handlers.commands.dispatch import function_of
from onelane.handlers.commands.schema import Schema
from onelane.handlers.http import routes
from onelane.handlers.http.calls import LONGEST_KEY
from onelane.handlers.http.routes import Route

_REF = "#/components/schemas/{name}"
_STRING = {"type": "string"}
_SHARED: dict[str, Schema] = {
    "Answer": {
        "type": "object",
        "required": ["message", "exit_code"],
        "properties": {
            "message": _STRING | {"description": "The answer, in plain words."},
            "exit_code": {"enum": list(Outcome), "description": "What the CLI would exit with."},
            "seconds_left": {"type": "number", "description": "Until `deadline`, if there is one."},
        },
    },
    "Error": {
        "type": "object",
        "required": ["error"],
        "properties": {
            "error": {
                "type": "object",
                "required": ["code", "message"],
                "properties": {"code": _STRING, "message": _STRING},
            }
        },
    },
}
_REFUSAL = {
    "description": "A refusal. It is plain text only if the request could not be parsed as HTTP.",
    "content": {
        "application/json": {"schema": {"$ref": _REF.format(name="Error")}},
        "text/plain": {},
    },
}
_RETRY_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "Makes a write safe to retry: the same key gets the first answer.",
    "schema": _STRING | {"minLength": 1, "maxLength": LONGEST_KEY},
}


def document() -> Schema:
    served = (*routes.REST, *routes.COMMANDS)
    kinds = list(dict.fromkeys(kind for route in served for kind in _results_of(route.verb)))
    refs, components = msgspec.json.schema_components(
        kinds, schema_hook=_schema_of, ref_template=_REF
    )
    ref_of = dict(zip(kinds, refs, strict=True))
    paths: dict[str, Schema] = {}
    for route in served:
        results = [ref_of[kind] for kind in _results_of(route.verb)]
        paths.setdefault(route.path, {})[route.method.lower()] = _operation(route, results)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Onelane", "version": version("onelane")},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": components | _SHARED,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(route: Route, results: list[Schema]) -> Schema:
    in_path = [arg for arg in route.verb.args if f"{{{arg.name}}}" in route.path]
    others = [arg for arg in route.verb.args if arg not in in_path]
    answer = {"allOf": [{"anyOf": results}, {"$ref": _REF.format(name="Answer")}]}
    is_command = route in routes.COMMANDS
    name = f"command {route.verb.name}" if is_command else route.verb.name
    operation: Schema = {
        "operationId": name.replace(" ", "_"),
        "summary": route.verb.summary,
        "description": f"Needs the role `{route.verb.role.name.lower()}` or above.",
        "tags": [route.verb.name.split()[0] if is_command else "REST"],
        "parameters": [_parameter(arg._replace(required=True), "path") for arg in in_path],
        "responses": {
            "200": _json(answer, description="The answer, once it is committed."),
            "default": _REFUSAL,
        },
    }
    if route.method == "GET":
        operation["parameters"] += [_parameter(arg, "query") for arg in others]
    else:
        operation["parameters"].append(_RETRY_KEY)
        is_required = any(arg.required for arg in others)
        operation["requestBody"] = _json(schema.object_of(others), required=is_required)
    return operation


def _parameter(arg: Arg, place: str) -> Schema:
    return {
        "name": arg.name,
        "in": place,
        "required": arg.required,
        "description": arg.help,
        "schema": schema.value_of(arg),
    }


def _json(content: Schema, **facts: object) -> Schema:
    return {**facts, "content": {"application/json": {"schema": content}}}


def _results_of(verb: Verb) -> list[type[Result]]:
    return list(dict.fromkeys(_results_in(get_type_hints(function_of(verb.run))["return"])))


def _results_in(hint: Any) -> Iterator[type[Result]]:
    if isinstance(hint, type) and issubclass(hint, Result):
        yield hint
    for inner in get_args(hint):  # of a union, `Later` or `InTurns`
        yield from _results_in(inner)


def _schema_of(kind: type) -> Schema:
    if kind is Text:
        return dict(_STRING)
    raise NotImplementedError(kind)
