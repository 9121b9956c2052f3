"""Checks JSON against the openai SDK's parameter types.

pydantic would check their `Iterable` fields only when iterated, and reports every arm of a union that fails.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from types import UnionType
from typing import Annotated, Any, Literal, NotRequired, Required, Union, get_args, get_origin

from typing_extensions import get_type_hints, is_typeddict

from tests.fakes.provider.errors import Refusal


class Mismatch(Refusal):
    def __init__(self, message, path, code):
        param = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path).lstrip(".")
        super().__init__(message.format(param), param=param, code=code)
        # Of a union's arms, the one that was meant has the right `type` and fails deepest.
        self.closeness = (len(path), path[-1:] != ("type",))


def check(value, expected, path=()):
    origin, arguments = get_origin(expected), get_args(expected)
    if origin in (Annotated, Required, NotRequired):
        check(value, arguments[0], path)
    elif origin in (Union, UnionType):
        _check_union(value, arguments, path)
    elif origin is Literal:
        if value not in arguments:
            raise Mismatch("Invalid value for '{}'.", path, "invalid_value")
    elif origin in (list, Iterable, Sequence):
        check(value, list, path)
        for index, each in enumerate(value):
            check(each, arguments[0], (*path, index))
    elif origin is dict:
        check(value, dict, path)
        for key, each in value.items():
            check(each, arguments[1], (*path, key))
    elif is_typeddict(expected):
        check(value, dict, path)
        _check_fields(value, _fields(expected), path)
    elif expected not in (object, Any, type(value)) and (expected, type(value)) != (float, int):
        raise Mismatch("Invalid type for '{}'.", path, "invalid_type")


def _check_union(value, arms, path):
    mismatches = []
    for arm in arms:
        try:
            return check(value, arm, path)
        except Mismatch as mismatch:
            mismatches.append(mismatch)
    raise max(mismatches, key=lambda mismatch: mismatch.closeness)


def _check_fields(value, fields, path):
    for key in sorted(value, key=lambda key: key != "type"):
        if key not in fields:
            raise Mismatch("Unknown parameter: '{}'.", (*path, key), "unknown_parameter")
        check(value[key], fields[key], (*path, key))
    for key, expected in fields.items():
        if get_origin(expected) is Required and key not in value:
            raise Mismatch("Missing required parameter: '{}'.", (*path, key), "missing_required_parameter")


@cache
def _fields(typed_dict):
    return get_type_hints(typed_dict, include_extras=True)
