"""Following a tool's schema: where its references lead, and which of its branches a value fits.

Anyone can add a server, so no step here may run without bound. What cannot be told comes back as None.
"""

import time
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

from jsonschema import ValidationError
from pydantic_core import SchemaError, SchemaValidator, core_schema
from referencing import Registry
from referencing.jsonschema import DRAFT202012, specification_with

from chatapp.lib.data import as_object
from chatapp.lib.schemas import Schema
from chatapp.servers.schemas import dialects

REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
LONGEST_MATCH = 300  # characters of a pattern, and of the text that it is tried on
# These have no bound on one step, or need to know what other keywords saw.
_NOT_APPLIED = ("uniqueItems", "contains", "patternProperties", "unevaluatedItems")
_Errors = Iterator[ValidationError]


class TooCostly(Exception):
    pass


def matches(pattern: Any, text: str) -> bool | None:
    """Pydantic's engine takes linear time. It has no lookaround, so such a pattern gives None."""
    if not isinstance(pattern, str) or max(len(pattern), len(text)) > LONGEST_MATCH:
        return None
    compiled = _compiled(pattern)
    if compiled is None:
        return None
    return compiled.isinstance_python(text)


@lru_cache(maxsize=8)  # one can take 10 MB
def _compiled(pattern: str) -> SchemaValidator | None:
    try:
        return SchemaValidator(core_schema.str_schema(pattern=pattern, regex_engine="rust-regex"))
    except (SchemaError, UnicodeError):
        return None


def without_dialects(schema: Any) -> Any:
    """On meeting `$schema`, jsonschema would switch back to its own, unbounded validator."""
    if isinstance(schema, dict):
        kept = {key: entry for key, entry in schema.items() if key != "$schema" or not isinstance(entry, str)}
        return {key: without_dialects(entry) for key, entry in kept.items()}
    if isinstance(schema, list):
        return [without_dialects(entry) for entry in schema]
    return schema


class SchemaReader:
    def __init__(self, schema: Schema, deadline: float) -> None:
        """`deadline` is in the thread's processor time."""
        self.root: Schema = without_dialects(schema)
        self._dialect, self._deadline = str(schema.get("$schema")), deadline
        self._targets: dict[int, Any] | None = None
        self._validator: Any = None
        self._known: dict[tuple[int, int, bool], bool | None] = {}
        self._guesses = 0  # how often a keyword has passed only because it could not be applied

    def target(self, schema: Schema) -> Any:
        """What this schema's reference points at, or None if that is outside the tool's schema or nowhere."""
        if self._targets is None:
            self._targets = {}
            specification = specification_with(self._dialect, default=DRAFT202012)
            with suppress(Exception):  # the library trusts the shape of a schema, and a server's may have any
                # An empty registry fetches no remote reference.
                resolver = Registry().resolver_with_root(specification.create_resource(self.root))
                self._link(self.root, resolver, specification, self._targets)
        return self._targets.get(id(schema))

    def _link(self, entry: Any, resolver: Any, specification: Any, targets: dict[int, Any]) -> None:
        children = entry if isinstance(entry, list) else as_object(entry).values()
        if isinstance(entry, dict) and time.thread_time() < self._deadline:
            with suppress(Exception):
                if entry is not self.root and isinstance(entry.get("$id"), str):
                    resolver = resolver.in_subresource(specification.create_resource(entry))
                for keyword in REFERENCES:
                    if isinstance(entry.get(keyword), str):
                        targets[id(entry)] = resolver.lookup(entry[keyword]).contents
        for child in children:
            self._link(child, resolver, specification, targets)

    def fits(self, value: Any, schema: Any) -> bool | None:
        """Names that the schema does not declare are no misfit here. Raises TooCostly."""
        key = id(value), id(schema), dialects.is_strict.get()
        if key not in self._known:
            self._known[key] = None  # a reference that leads back to itself tells nothing
            guesses = self._guesses
            try:
                if next(self._bounded().descend(value, schema), None):
                    self._known[key] = False
                elif guesses == self._guesses:
                    self._known[key] = True
            except TooCostly:
                del self._known[key]
                raise
            except Exception:
                self._known[key] = None  # the schema is broken
            self._guesses = guesses
        return self._known[key]

    def fits_strictly(self, value: Any, schema: Any) -> bool | None:
        with dialects.strictly():
            return self.fits(value, schema)

    def _bounded(self) -> Any:
        if self._validator is None:
            self._keywords = dialects.keywords_of(self._dialect)
            own = {
                **dict.fromkeys(REFERENCES, self._reference),
                **dict.fromkeys(("anyOf", "oneOf"), self._any_of),
                **dict.fromkeys((*_NOT_APPLIED, "unevaluatedProperties"), self._guess),
                "additionalProperties": self._others,
                "if": self._if,
                "not": self._not,
                "pattern": self._pattern,
            }
            bounded = dialects.validator_class(self._dialect, {**self._keywords, **own}, self._check_time)
            self._validator = bounded({}, registry=Registry())
        return self._validator

    def _check_time(self) -> None:
        if time.thread_time() > self._deadline:
            raise TooCostly

    def _demand(self, answer: bool | None) -> _Errors:
        if answer is None:
            self._guesses += 1
        elif not answer:
            yield ValidationError("")

    def _guess(self, *_: Any) -> _Errors:
        return self._demand(None)

    def _reference(self, _validator: Any, _reference: Any, value: Any, schema: Schema) -> _Errors:
        target = self.target(schema)
        if target is None:
            return self._guess()
        return self._demand(self.fits(value, target))

    def _any_of(self, _validator: Any, branches: Any, value: Any, schema: Schema) -> _Errors:
        answers = [self.fits(value, branch) for branch in branches]
        fitting = len(answers) - answers.count(False)
        if None in answers or (fitting > 1 and "oneOf" in schema):
            return self._guess()
        return self._demand(fitting > 0)

    def _others(self, validator: Any, others: Any, value: Any, schema: Schema) -> Any:
        if others is False or "patternProperties" in schema:
            return self._guess()
        return self._keywords["additionalProperties"](validator, others, value, schema)

    def _if(self, _validator: Any, condition: Any, value: Any, schema: Schema) -> _Errors:
        holds = self.fits_strictly(value, condition)
        if holds is None:
            return self._guess()
        return self._demand(self.fits(value, schema.get("then" if holds else "else", True)))

    def _not(self, _validator: Any, excluded: Any, value: Any, _schema: Schema) -> _Errors:
        holds = self.fits_strictly(value, excluded)
        if holds is None:
            return self._guess()
        return self._demand(not holds)

    def _pattern(self, _validator: Any, pattern: Any, value: Any, _schema: Schema) -> _Errors:
        return self._demand(not isinstance(value, str) or matches(pattern, value))
