"""The OpenAPI document as a page. Swagger UI and Redoc each need a looser content security policy than ours."""

import json
import re
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from chatapp.api.contract import ERRORS, Json
from chatapp.api.routes import SECTIONS, api
from chatapp.lib.origin import origin_of

Words = list[tuple[str, str]]  # each piece of a type's description, and the shape that it links to, if any
_LIMITS = {
    "minimum": "at least",
    "maximum": "at most",
    "maxLength": "length at most",
    "maxItems": "length at most",
    "default": "default",
}


@require_safe
def show(request: HttpRequest) -> HttpResponse:
    schema = api.get_openapi_schema()
    shapes = schema["components"]["schemas"]
    operations = [
        _operation(method.upper(), path.removeprefix("/api/v1/"), operation, shapes)
        for path, by_method in schema["paths"].items()
        for method, operation in by_method.items()
    ]
    operations.sort(key=lambda each: list(SECTIONS).index(each["tag"]))
    context = {
        "description": schema["info"]["description"],
        "base": f"{origin_of(request)}/api/v1/",
        "operations": operations,
        "errors": ERRORS,
        "shapes": [
            (name, _description(shape), _members(shape), _words(shape)) for name, shape in sorted(shapes.items())
        ],
    }
    return render(request, "api/reference.html", context)


def _operation(method: str, path: str, operation: Json, shapes: Json) -> dict[str, Any]:
    status, answer = min(operation["responses"].items())
    contents = operation.get("requestBody", {}).get("content", {})
    bodies = [each["schema"] for each in contents.values()]
    body: Json = next((each.get("anyOf", [each])[0] for each in bodies), {})
    return {
        **{key: operation.get(key, "") for key in ("operationId", "summary")},
        "description": _description(operation),
        "method": method,
        "path": path,
        "tag": operation["tags"][0],
        "scope": " or ".join(each["TokenAuth"][0] for each in operation["security"]),
        "parameters": [
            _member(each["name"], each["schema"], each["required"], f"in the {each['in']}")
            for each in operation["parameters"]
        ],
        "body": _members(shapes[_name(body)] if "$ref" in body else body),
        "body_type": ", ".join(contents),
        "examples": [json.dumps(each["example"], indent=2) for each in contents.values() if "example" in each],
        "status": status,
        "answers": [
            _words(each["schema"]) if each else [(media, "")] for media, each in answer.get("content", {}).items()
        ],
        "errors": [each for each in operation["responses"] if each in ERRORS],
    }


def _members(shape: Json) -> list[Json]:
    required = shape.get("required", ())
    return [_member(name, schema, name in required) for name, schema in shape.get("properties", {}).items()]


def _member(name: str, schema: Json, is_required: bool, place: str = "") -> Json:
    limits = [f"{words} {json.dumps(schema[key])}" for key, words in _LIMITS.items() if key in schema]
    return {
        "name": name,
        "type": _words(schema),
        "notes": list(filter(None, [place, *limits])),
        "description": _description(schema),
        "is_required": is_required,
    }


def _description(part: Json) -> str:
    """A docstring's lines are joined into paragraphs and list items, because our Markdown keeps every line break."""
    return re.sub(r"(?<!\n)\n(?!\n|- )", " ", part.get("description", ""))


def _name(reference: Json) -> str:
    return str(reference["$ref"]).rpartition("/")[2]


def _words(schema: Json) -> Words:
    match schema:
        case {"$ref": _}:
            return [(_name(schema), _name(schema))]
        case {"anyOf": options}:
            return [word for option in options for word in [(" or ", ""), *_words(option)]][1:]
        case {"enum": values}:
            return [(" or ".join(map(json.dumps, values)), "")]
        case {"const": value}:
            return [(json.dumps(value), "")]
        case {"items": items}:
            return [("list of ", ""), *_words(items)]
        case {"additionalProperties": dict(values)} if values:
            return [("object of ", ""), *_words(values)]
    return [(schema.get("format") or schema.get("type", "anything"), "")]
