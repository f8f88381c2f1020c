"""The OpenAPI document. Routes take raw bytes, so it is built from the option models and the answer schemas."""

import json
from typing import Any

from pydantic import TypeAdapter

from foldwise import __version__, media, schemas
from foldwise.options import COLUMNS, JSON_OPTIONS, MODELS, Call, Design

Schema = dict[str, Any]

_REFERENCE = "#/components/schemas/{model}"
_SUMMARIES: dict[Call, tuple[str, Any]] = {
    "folds": ("Make splits that cannot leak", schemas.FoldsAnswer),
    "verify": ("Check splits for leaks", schemas.VerifyAnswer),
    "inspect": ("Find what could leak in a table", schemas.InspectAnswer),
    "repair": ("Mend splits that leak", schemas.FoldsAnswer),
    "scores": ("Give per-row scores honest intervals", schemas.ScoresAnswer),
}
_PROBLEMS = {
    400: "The body cannot be read.",
    401: "The bearer token is missing or wrong.",
    406: "No answer has a type in Accept.",
    408: "The upload stalled.",
    413: "The request is past a limit.",
    414: "The URL is longer than 64 KiB.",
    415: "The format, charset or compression is unknown.",
    422: "The request is impossible, or the splits leak.",
    503: "The service is full or recovering (see Retry-After), or the deadline passed.",
}
_ANSWER = "The answer, in the type that Accept asks for. For the report, ask for text/html alone."
_BOUNDS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum", "lt": "exclusiveMaximum"}
_INHERITED = {
    "seed": "Default: the outer seed.",
    **dict.fromkeys(["gap", "embargo", "shared_groups"], "Default: that of the outer splits."),
}
_FILE = {"type": "string", "format": "binary"}
_FORM = {
    media.MULTIPART: {
        "schema": {"type": "object", "properties": dict.fromkeys(["data", "pinned", "train", "test"], _FILE)}
    }
}
_PATIENTS = ["ann", "ann", "bob", "bob", "cy", "cy", "dee", "dee"]
_EXAMPLES: dict[Call, dict[str, Schema]] = {
    "folds": {
        "stratified": {"groups": _PATIENTS, "labels": [0, 1, 0, 0, 1, 1, 0, 1], "n_splits": 2},
        "forward in time": {"times": [f"2024-01-0{day}" for day in range(1, 10)], "n_splits": 2, "gap": "1d"},
        "holdout": {"groups": _PATIENTS, "strategy": "holdout", "test_size": 0.25},
        "two keys": {"groups": {"patient": [1, 1, 2, 2, 3, 4], "device": [7, 8, 8, 9, 5, 5]}, "n_splits": 2},
    },
    "verify": {
        "splits": {"groups": _PATIENTS, "splits": [{"train": [0, 1, 2, 3, 4, 5], "test": [6, 7]}]},
        "folds column": {"groups": _PATIENTS, "folds": [0, 0, 1, 1, 0, 0, 1, 1]},
    },
    "inspect": {"a table": {"table": {"name": _PATIENTS, "height": [170, 170, 182, 182, 165, 165, 177, 177]}}},
    "repair": {"folds column": {"groups": _PATIENTS, "folds": [0, 0, 1, 0, 0, 1, 1, 1]}},
    "scores": {
        "two models": {
            "groups": _PATIENTS,
            "scores": {"old": [1, 0, 0, 0, 1, 1, 0, 1], "new": [1, 1, 0, 1, 1, 1, 0, 1]},
        },
    },
}


def _list(items: Schema) -> Schema:
    return {"type": "array", "items": items}


def _named(array: Schema) -> Schema:
    return {"anyOf": [array, {"type": "object", "additionalProperties": array, "minProperties": 1}]}


# With "number" alone, a generated client turns integers into floats, which rounds long ids and nanoseconds.
_ID: Schema = {"type": ["string", "integer", "number", "boolean", "null"]}
_TIMES = _list({"type": ["integer", "number", "string"]})
_COLUMNS: dict[str, Schema] = {
    "groups": _named(_list(_ID)),
    "labels": _named(_list({"anyOf": [_ID, _list(_ID)]})),
    "times": _TIMES,
    "end_times": _TIMES,
    "per": _list(_ID),
    "weights": _list({"type": "number", "exclusiveMinimum": 0}),
    "features": _named(_list({"anyOf": [_ID, _list(_ID)]})),
    "folds": _list(_ID),
    "scores": _named(_list({"type": ["number", "boolean", "null"]})),
}


def specification() -> Schema:
    shapes = [*MODELS.values(), *(answer for _, answer in _SUMMARIES.values()), schemas.Problem]
    adapters: list[Any] = [(shape.__name__, "validation", TypeAdapter(shape)) for shape in shapes]
    components = _standard(TypeAdapter.json_schemas(adapters, ref_template=_REFERENCE)[1]["$defs"])
    for name, schema in components.items():
        _put_defaults_in_words(schema, _INHERITED if name == Design.__name__ else {})
    for name in ("VerifyOptions", "RepairOptions"):
        components[name]["properties"]["splits"]["anyOf"][0]["items"] = _reference(schemas.Split)
    paths = {f"/{call}": {"post": _operation(call, components[model.__name__])} for call, model in MODELS.items()}
    status = {"type": "object", "properties": {"status": {"type": "string"}}, "required": ["status"]}
    probe = {"200": {"description": "Yes.", "content": {media.JSON: {"schema": status}}}}
    text = {"200": {"description": "Prometheus text.", "content": {"text/plain": {"schema": {"type": "string"}}}}}
    paths["/livez"] = {"get": {"summary": "Can it run jobs?", "security": [], "responses": probe | _problems(503)}}
    paths["/readyz"] = {
        "get": {"summary": "Is it taking requests?", "security": [], "responses": probe | _problems(503)}
    }
    paths["/metrics"] = {"get": {"summary": "Metrics", "responses": text | _problems(401)}}
    about = (
        "Cross-validation folds that cannot leak. Send JSON with the columns and options in the body, or a table "
        "with the options and the names of its columns in the query. Row and fold numbers start at 0."
    )
    return {
        "openapi": "3.1.0",
        "info": {"title": "Foldwise", "version": __version__, "description": about},
        "paths": paths,
        "security": [{}, {"token": []}],
        "components": {"schemas": components, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }


def _standard(part: Any) -> Any:
    """Pydantic gives bounds under its own names where a field has a validator."""
    if isinstance(part, list):
        return list(map(_standard, part))
    if not isinstance(part, dict):
        return part
    if part.get("type") == "object" and "properties" not in part:
        part = {"additionalProperties": True} | part  # older releases of pydantic leave this unsaid
    return {_BOUNDS.get(key, key): _standard(value) for key, value in part.items()}


def _put_defaults_in_words(schema: Schema, inherited: dict[str, str]) -> None:
    """Generated clients send every `default`, which then overrides an inherited option or clashes with the query."""
    for name, field in schema["properties"].items():
        default = field.pop("default", None)
        if name in inherited:
            field["description"] += f" {inherited[name]}"
        elif default is not None:
            field["description"] += f" Default: {json.dumps(default)}."


def _operation(call: Call, request: Schema) -> Schema:
    """Also adds the columns to `request`, the schema of the call's options."""
    summary, answer = _SUMMARIES[call]
    columns = MODELS[call].columns
    parameters = [
        {
            "name": name,
            "in": "query",
            "description": f"Column of a table. {COLUMNS[name]}",
            "schema": _list({"type": "string"}),
        }
        for name in columns
    ]
    parameters += [_parameter(name, schema) for name, schema in request["properties"].items() if name != "parts"]
    if parts := request["properties"].get("parts"):
        parts["anyOf"].insert(0, {"type": "object", "additionalProperties": {"type": ["object", "array"]}})
        parts["description"] = "Tables by name, such as train and test; or which runs of the rows came from which."
    arrays = {name: _COLUMNS[name] | {"description": COLUMNS[name]} for name in columns}
    if call == "inspect":
        arrays = {name: {"anyOf": [{"type": "string"}, _list(_ID)], "description": COLUMNS[name]} for name in columns}
        arrays["table"] = {"type": ["object", "array"], "description": "An object of arrays, or an array of objects."}
    request["properties"] = arrays | request["properties"]
    tables = {kind: {"schema": _FILE} for kind in media.TABLES}
    page = {media.HTML: {"schema": {"type": "string"}}}
    examples = {name: {"value": value} for name, value in _EXAMPLES[call].items()}
    headers = {
        "Foldwise-Warnings": {"description": "The warnings' codes, if any.", "schema": {"type": "string"}},
        "Foldwise-Fingerprint": {"description": "The hash of the splits.", "schema": {"type": "string"}},
    }
    success = {media.JSON: {"schema": _reference(answer)}, **tables, **page}
    responses = {"200": {"description": _ANSWER, "headers": headers, "content": success}}
    responses |= _problems(*_PROBLEMS)
    if call == "verify":
        responses["422"]["content"] = {**_problems(422)["422"]["content"], **tables, **page}
    return {
        "operationId": call,
        "summary": summary,
        "parameters": parameters,
        "requestBody": {
            "required": True,
            "content": {media.JSON: {"schema": _reference(MODELS[call]), "examples": examples}, **tables, **_FORM},
        },
        "responses": responses,
    }


def _parameter(name: str, schema: Schema) -> Schema:
    """An option in the query."""
    shape = next(kind for kind in schema.get("anyOf", [schema]) if kind.get("type") != "null")
    shape = {key: value for key, value in shape.items() if key not in ("title", "description")}
    if name in JSON_OPTIONS or len(schema.get("anyOf", ())) > 2:
        shape = {"type": "string"}
    note = " As JSON." if name in JSON_OPTIONS else ""
    return {"name": name, "in": "query", "description": schema["description"] + note, "schema": shape}


def _reference(shape: type) -> Schema:
    return {"$ref": _REFERENCE.format(model=shape.__name__)}


def _problems(*statuses: int) -> Schema:
    content = {media.PROBLEM: {"schema": _reference(schemas.Problem)}}
    return {str(status): {"description": _PROBLEMS[status], "content": content} for status in statuses}


if __name__ == "__main__":
    print(json.dumps(specification(), indent=2))
