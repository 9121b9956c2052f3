"""JSON Schema as servers mean it.

Their schemas mix several drafts with OpenAPI, whatever `$schema` says, and come from generators that have habits of
their own. Where two readings differ, the one that allows more holds, because the server checks the call again.
Under `if` and `not`, allowing more would turn into refusing more, so schemas are read strictly there.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from fractions import Fraction
from functools import partial
from typing import Any

from jsonschema import Draft202012Validator, ValidationError, validators

from chatapp.lib.data import as_object
from chatapp.lib.schemas import Schema

TYPES = ("string", "number", "integer", "boolean", "array", "object", "null")
BOUNDS = {"minimum": "exclusiveMinimum", "maximum": "exclusiveMaximum"}
COUNTS = ("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties")
BRANCHES = ("allOf", "anyOf", "oneOf")
_COUNTING_FITS = ("contains", "unevaluatedItems", "unevaluatedProperties")  # one more fit can make these fail
_STEP_ERROR = Fraction(1, 10**7)  # A step such as 0.01 may have been through a 32-bit float.

Keyword = Callable[[Any, Any, Any, Schema], Any]
_STANDARD: dict[str, Keyword] = dict(Draft202012Validator.VALIDATORS)
is_strict = ContextVar("is_strict", default=False)


@contextmanager
def strictly() -> Iterator[None]:
    """Keywords mean only what a standard says. A validator is lazy, so take its errors before leaving this."""
    before = is_strict.set(True)
    try:
        yield
    finally:
        is_strict.reset(before)


def is_well_formed(keyword: str, schema: Schema) -> bool:
    """A keyword that is not says nothing. Most validators would read `"required": "id"` as two names."""
    value = schema[keyword]
    if keyword in (*BOUNDS, *BOUNDS.values()):
        return type(value) in (int, float)
    if keyword == "multipleOf":
        return type(value) in (int, float) and value > 0
    if keyword in COUNTS:
        return type(value) in (int, float) and value >= 0 and value % 1 == 0
    if keyword in BRANCHES:
        return isinstance(value, list) and bool(value)
    if keyword == "required":
        return isinstance(value, list) and all(isinstance(name, str) for name in value)
    if keyword == "type":
        return bool(value) and all(name in TYPES for name in type_names(schema))
    if keyword == "enum":
        # Go writes an empty list for no choices. Converters put a list's choices on the list, or numbers in quotes.
        return isinstance(value, list) and any(_has_type(choice, schema) for choice in value)
    return True


def type_names(schema: Schema) -> list[Any]:
    given = schema.get("type", [])
    return given if isinstance(given, list) else [given]


def _has_type(value: Any, schema: Schema) -> bool:
    names = [name for name in type_names(schema) if name in TYPES]
    return not names or any(Draft202012Validator.TYPE_CHECKER.is_type(value, name) for name in names)


def is_nullable(schema: Schema) -> bool:
    return schema.get("nullable") is True or schema.get("x-nullable") is True or "null" in type_names(schema)


def tuple_parts(schema: Schema) -> tuple[list[Any], Any]:
    """The schemas of a list's first entries, and that of the rest."""
    first, rest = schema.get("prefixItems"), schema.get("items", True)
    if isinstance(rest, list):  # as drafts before 2020 write a tuple
        return rest, schema.get("additionalItems", True)
    return first if isinstance(first, list) else [], rest


def keywords_of(dialect: str) -> dict[str, Keyword]:
    own = _base(dialect).VALIDATORS
    conditions = {name: keyword for name, keyword in (("if", _if), ("not", _not)) if name in own}
    counting = {name: partial(_by_either_reading, own[name]) for name in _COUNTING_FITS if name in own}
    return {**own, **_LENIENT, **conditions, **counting}


def validator_class(dialect: str, keywords: dict[str, Keyword], before_each: Callable[[], None]) -> Any:
    """`before_each` runs before every keyword, and raises to stop a check that costs too much."""

    def apply(name: str, validator: Any, value: Any, instance: Any, schema: Schema) -> Any:
        before_each()
        if name in BOUNDS.values() and isinstance(value, bool):
            return None  # It is read with its bound.
        if instance is None and name == "type" and is_nullable(schema):
            return None  # This much is OpenAPI's standard, so it holds in a strict reading too.
        if not is_strict.get():
            if instance is None and (is_nullable(schema) or schema.get("default", "") is None):
                return None
            if not is_well_formed(name, schema):
                return None
        return keywords[name](validator, value, instance, schema)

    guards = {name: partial(apply, name) for name in keywords}
    # To draft 4, 2.0 is not an integer. To JavaScript it is.
    types = Draft202012Validator.TYPE_CHECKER
    return validators.extend(_base(dialect), guards, type_checker=types)  # type: ignore[no-untyped-call]


def _base(dialect: str) -> Any:
    return validators.validator_for({"$schema": dialect}, default=Draft202012Validator)


def _if(validator: Any, condition: Any, instance: Any, schema: Schema) -> Any:
    with strictly():
        branch = "then" if validator.evolve(schema=condition).is_valid(instance) else "else"
    return validator.descend(instance, schema.get(branch, True), schema_path=branch)


def _not(validator: Any, excluded: Any, instance: Any, schema: Schema) -> Any:
    with strictly():
        return list(_STANDARD["not"](validator, excluded, instance, schema))


def _by_either_reading(keyword: Keyword, *given: Any) -> Any:
    errors = list(keyword(*given))
    if not errors or is_strict.get():
        return errors
    with strictly():
        return errors if list(keyword(*given)) else None


def _unless_strict(name: str, lenient: Keyword, *given: Any) -> Any:
    keyword = _STANDARD[name] if is_strict.get() else lenient
    return keyword(*given)


def _bound(name: str, validator: Any, limit: Any, instance: Any, schema: Schema) -> Any:
    if schema.get(BOUNDS[name]) is True:  # as draft 4 and OpenAPI 3.0 write an exclusive one
        name = BOUNDS[name]
    return _STANDARD[name](validator, limit, instance, schema)


def _multiple_of(validator: Any, step: Any, instance: Any, _schema: Schema) -> Iterator[ValidationError]:
    """In decimals, as the numbers were written. In binary, 19.99 is no multiple of 0.01."""
    if not validator.is_type(instance, "number"):
        return
    steps = Fraction(str(instance)) / Fraction(str(step))
    allowed = abs(steps) * _STEP_ERROR if step % 1 and not is_strict.get() else 0
    if abs(steps - round(steps)) > allowed:
        yield ValidationError(f"{instance!r} is not a multiple of {step}")


def _min_length(validator: Any, least: Any, instance: Any, schema: Schema) -> Any:
    """JavaScript and Java count an emoji as two."""
    if isinstance(instance, str) and len(instance.encode("utf-16-le", "replace")) >= 2 * least:
        return None
    return _STANDARD["minLength"](validator, least, instance, schema)


def _required(validator: Any, names: Any, instance: Any, schema: Schema) -> Any:
    """Zod lists a name that it fills in itself. In OpenAPI, a read-only one is required only in a reply."""
    described = {name: as_object(as_object(schema.get("properties")).get(name)) for name in names}
    needed = [name for name, entry in described.items() if entry.get("default") is None and not entry.get("readOnly")]
    return _STANDARD["required"](validator, needed, instance, schema)


def _items(validator: Any, _items: Any, instance: Any, schema: Schema) -> Iterator[ValidationError]:
    if not isinstance(instance, list):
        return
    first, rest = tuple_parts(schema)
    if rest is False and len(instance) > len(first):
        yield ValidationError(f"It takes at most {len(first)} entries, not {len(instance)}")
        return
    for position, entry in enumerate(instance):
        yield from validator.descend(entry, first[position] if position < len(first) else rest, path=position)


_LENIENT: dict[str, Keyword] = {
    **{name: partial(_bound, name) for name in BOUNDS},
    **{name: _STANDARD[name] for name in BOUNDS.values()},
    "items": _items,
    "minLength": partial(_unless_strict, "minLength", _min_length),
    "multipleOf": _multiple_of,
    # Generators write a plain union so, and their servers take the first branch that fits.
    "oneOf": partial(_unless_strict, "oneOf", _STANDARD["anyOf"]),
    "required": partial(_unless_strict, "required", _required),
}
