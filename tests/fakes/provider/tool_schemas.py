"""The function schemas that OpenAI is reported to refuse, with its words."""

import re

from tests.fakes.provider.errors import Refusal

_NOT_AT_THE_TOP = {"oneOf", "anyOf", "allOf", "enum", "const", "not"}
_VALUES = ("default", "const", "enum", "examples")
_NAMED = ("properties", "patternProperties", "$defs", "definitions")  # their keys are names, not keywords


def check(tool, param):
    def refuse(why):
        message = f"Invalid schema for function '{tool['name']}': {why}"
        raise Refusal(message, param=param, code="invalid_function_parameters")

    if (tool["parameters"] or {}).keys() & _NOT_AT_THE_TOP:
        refuse("a keyword is not allowed at the top level.")
    for schema in _schemas_in(tool["parameters"]):
        if isinstance(schema.get("items"), list):
            refuse(f"{schema['items']} is not of type 'object', 'boolean'.")
        for pattern in [schema.get("pattern", ""), *schema.get("patternProperties", {})]:
            if not _compiles(pattern):
                refuse(f"{pattern!r} is not a 'regex'.")
            if re.search(r"\(\?<?[=!]", pattern):
                # This one names no tool.
                message = "Invalid JSON schema: regex lookaround is not supported. Found at $.properties."
                raise Refusal(message, param="tools", code="invalid_json_schema")


def _compiles(pattern):
    try:
        re.compile(pattern)
    except (re.error, TypeError):
        return False
    return True


def _schemas_in(value):
    if isinstance(value, list):
        for entry in value:
            yield from _schemas_in(entry)
    elif isinstance(value, dict):
        yield value
        for keyword, entry in value.items():
            if keyword in _NAMED and isinstance(entry, dict):
                yield from _schemas_in(list(entry.values()))
            elif keyword not in _VALUES:
                yield from _schemas_in(entry)
