"""Finding the names in a call's arguments that its tool does not declare.

Most servers drop such a name in silence, so a rule or a reviewer that went by it would judge another call than the one
that runs. JSON Schema allows it by default. Here it is allowed only where the schema says that it takes more, or where
an object below the top level names no properties, so that its keys are data.
"""

import json
import time
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from itertools import chain
from typing import Any

from chatapp.lib.data import as_list, as_object
from chatapp.lib.schemas import Schema
from chatapp.lib.text import storable
from chatapp.servers.schemas.reader import REFERENCES, SchemaReader, TooCostly, matches

# Seconds of processor time. Names that were not reached by then count as undeclared, but are not refused.
LONGEST_CHOICE = 0.5  # for choosing between branches
LONGEST_WALK = 1.5
MOST_READINGS = 64
MOST_NAMES_TOLD = 200

Path = tuple[str, ...]
Marks = dict[str, Any]  # True under each undeclared name, and more marks under a name or position that leads to one
Reading = tuple[Schema, ...]  # the schemas that apply to one value together, given one choice of branches

_UNREADABLE: Schema = {"additionalProperties": True}  # stands for a schema that could declare anything, or nothing
_NEAR_FIT: Schema = {}  # is part of a reading with a branch that the value fits only leniently
_OPENINGS = ("additionalProperties", "unevaluatedProperties")
_DEPENDENCIES = ("dependentRequired", "dependentSchemas", "dependencies")
_ANY_NAME = "qzx"  # a pattern that takes this is a way of saying "any name", and declares none


class Status(Enum):
    DATA = auto()  # a key of a free-form map
    EXTRA = auto()  # the schema says that it takes more
    UNKNOWN = auto()  # the schema does not
    FORBIDDEN = auto()  # the schema says that it takes no more, or the name could be read as a declared one


_REFUSED = (Status.UNKNOWN, Status.FORBIDDEN)


@dataclass(frozen=True)
class _Stray:
    status: Status
    reading: Reading


Strays = dict[Path, _Stray]


@dataclass(frozen=True)
class Undeclared:
    refusal: str  # why the call may not be sent, if so
    marks: Marks


def find(arguments: dict[str, Any], schema: Schema) -> Undeclared:
    return _find(json.dumps(arguments), json.dumps(schema))


@lru_cache(maxsize=64)  # the gate asks several times about each call
def _find(arguments: str, schema: str) -> Undeclared:
    walk = _Walk(json.loads(schema))
    strays = walk.strays(json.loads(arguments), [walk.reader.root], ())
    marks: Marks = {}
    for path, stray in strays.items():
        if stray.status is not Status.DATA:
            _mark(marks, path)
    return Undeclared(_refusal(strays), marks)


def _mark(marks: Marks, path: Path) -> None:
    for name in path[:-1]:
        if marks.get(name) is True:
            return
        marks = marks.setdefault(name, {})
    marks[path[-1]] = True


def without(value: Any, marks: Marks) -> Any:
    """The value, less its marked names."""
    if marks and isinstance(value, dict):
        kept = (name for name in value if marks.get(name) is not True)
        return {name: without(value[name], marks.get(name, {})) for name in kept}
    if marks and isinstance(value, list):
        return [without(entry, marks.get(str(position), {})) for position, entry in enumerate(value)]
    return value


def _refusal(strays: Strays) -> str:
    """Names come after the colon, which is where a note is cut for someone who may not see the arguments."""
    refused = [path for path, stray in strays.items() if stray.status in _REFUSED]
    if not refused:
        return ""
    place = refused[0][:-1]
    given = _listed([path[-1] for path in refused if path[:-1] == place], 10)
    reading = strays[refused[0]].reading
    patterns = [pattern for part in reading for pattern in as_object(part.get("patternProperties"))]
    takes = _listed(list(_names(reading)), MOST_NAMES_TOLD)
    if patterns:
        takes = " and ".join(filter(None, [takes, f"names that match {_listed(patterns, 10)}"]))
    if not place:
        return storable(f"The arguments do not fit the tool: it has no {given}. It takes {takes or 'no arguments'}.")
    where = ".".join(place)[:200]
    return storable(f"The arguments do not fit the tool: “{where}” has no {given}. It takes {takes or 'no names'}.")


def _listed(names: list[str], most: int) -> str:
    listed = ", ".join(f"“{name[:100]}”" for name in names[:most])
    if len(names) > most:
        return f"{listed} and {len(names) - most:,} more"
    return listed


class _Walk:
    def __init__(self, schema: Schema) -> None:
        now = time.thread_time()
        self.reader = SchemaReader(schema, now + LONGEST_CHOICE)
        self._deadline = now + LONGEST_WALK
        self._seen: dict[tuple[Path, frozenset[int]], Strays] = {}
        self._near_fits: dict[int, Schema] = {}

    def strays(self, value: Any, schemas: list[Schema], path: Path) -> Strays:
        key = path, frozenset(map(id, schemas))
        if key not in self._seen:
            try:
                readings = self._all_of(value, schemas, ())
                outcomes = [self._under(value, reading, path) for reading in readings]
                self._seen[key] = _with_doubts(_likeliest(outcomes), readings, outcomes)
            except (TooCostly, RecursionError):
                self._seen[key] = dict.fromkeys(_outermost_names(value, path), _Stray(Status.EXTRA, ()))
        return self._seen[key]

    def _under(self, value: dict[str, Any] | list[Any], reading: Reading, path: Path) -> Strays:
        """An object's own names are settled first, so that no value inside it can use up their time."""
        strays: Strays = {}
        if isinstance(value, list):
            inner = [
                (str(at), entry, self._of_position(reading, at)) for at, entry in enumerate(value) if _nests(entry)
            ]
        else:
            strays = self._own(value, reading, path)
            inner = [(name, entry, self._of_name(reading, name)) for name, entry in value.items() if _nests(entry)]
        for step, entry, schemas in inner:
            strays |= self.strays(entry, [each for each in schemas if isinstance(each, dict)], (*path, step))
        return strays

    def _own(self, value: dict[str, Any], reading: Reading, path: Path) -> Strays:
        names = _names(reading)
        folded = {name.casefold() for name in names}
        is_map = bool(path) and not any(part is _UNREADABLE or part.get("properties") for part in reading)
        for_others = _status_of_others(reading, is_map=is_map)
        strays: Strays = {}
        for name in value:
            if name in names:
                continue
            patterned, is_vague = self._by_pattern(reading, name)
            if patterned and not is_vague:
                continue
            status = for_others
            if is_vague:
                status = Status.DATA if is_map else Status.EXTRA
            if status is Status.EXTRA and name.casefold() in folded:
                status = Status.FORBIDDEN  # Go's JSON decoder, for one, would read it as the declared name
            strays[*path, name] = _Stray(status, reading)
        return strays

    def _by_pattern(self, reading: Reading, name: str) -> tuple[list[Any], bool]:
        """The schemas of the patterns that this name matches, and whether one may take it without declaring it."""
        self._check_time()
        schemas, is_vague = [], False
        for part in reading:
            for pattern, schema in as_object(part.get("patternProperties")).items():
                self._check_time()
                is_match = matches(pattern, name)
                if is_match:
                    schemas.append(schema)
                if is_match is None or (is_match and matches(pattern, _ANY_NAME)):
                    is_vague = True
        return schemas, is_vague

    def _of_name(self, reading: Reading, name: str) -> list[Any]:
        schemas, _ = self._by_pattern(reading, name)
        schemas += [part["properties"][name] for part in reading if name in as_object(part.get("properties"))]
        return schemas or [part.get(keyword) for part in reading for keyword in _OPENINGS]

    def _of_position(self, reading: Reading, position: int) -> list[Any]:
        self._check_time()
        schemas: list[Any] = []
        for part in reading:
            first, rest = part.get("prefixItems"), part.get("items", part.get("unevaluatedItems"))
            if isinstance(rest, list):  # as drafts before 2020 write a tuple
                first, rest = rest, part.get("additionalItems")
            if part is _UNREADABLE:
                schemas.append(part)
            elif isinstance(first, list) and position < len(first):
                schemas.append(first[position])
            else:
                schemas.append(rest)
        return schemas

    def _check_time(self) -> None:
        if time.thread_time() > self._deadline:
            raise TooCostly

    def _all_of(self, value: Any, schemas: list[Any], outer: tuple[int, ...]) -> list[Reading]:
        readings: list[Reading] = [()]
        for schema in schemas:
            readings = _joined(readings, self._readings(value, schema, outer))
        return readings

    def _readings(self, value: Any, schema: Any, outer: tuple[int, ...]) -> list[Reading]:
        """Each way in which the schema can apply to this value. `outer` stops a reference that leads in a circle."""
        if not isinstance(schema, dict) or id(schema) in outer:
            return [()]
        self._check_time()
        outer = (*outer, id(schema))
        together = list(as_list(schema.get("allOf")))
        if any(isinstance(schema.get(keyword), str) for keyword in REFERENCES):
            target = self.reader.target(schema)
            together.append(_UNREADABLE if target is None else target)
        if isinstance(value, dict):
            for keyword in _DEPENDENCIES:
                together += [entry for name, entry in as_object(schema.get(keyword)).items() if name in value]
        readings = _joined([(schema,)], self._all_of(value, together, outer))
        for branches in self._choices(value, schema):
            readings = _joined(readings, [each for branch in branches for each in self._readings(value, branch, outer)])
        return readings

    def _choices(self, value: Any, schema: Schema) -> Iterator[list[Any]]:
        """For each choice that the schema has, the branches that the value may fit."""
        for keyword in ("anyOf", "oneOf"):
            branches = [branch for branch in as_list(schema.get(keyword)) if _takes_the_type(branch, value)]
            if len(branches) > 1:
                # A value that fits none is a misfit, and its names are held against all of them.
                branches = self._fitting(value, branches) or branches
            if branches:
                yield branches
        if "if" in schema:
            holds = self.reader.fits_strictly(value, schema["if"])
            yield [schema.get(key) for key, wanted in (("then", True), ("else", False)) if holds in (wanted, None)]

    def _fitting(self, value: Any, branches: list[Any]) -> list[Any]:
        fitting = [branch for branch in branches if self.reader.fits(value, branch) is not False]
        if len(fitting) < 2:
            return fitting
        return [self._noting_a_near_fit(value, branch) for branch in fitting]

    def _noting_a_near_fit(self, value: Any, branch: Any) -> Any:
        if self.reader.fits_strictly(value, branch) is not False:
            return branch
        # Schemas are known by their ids, so this one has to last as long as the walk.
        return self._near_fits.setdefault(id(branch), {"allOf": [branch, _NEAR_FIT]})


def _nests(value: Any) -> bool:
    return isinstance(value, dict | list) and bool(value)


def _takes_the_type(branch: Any, value: Any) -> bool:
    kind = as_object(branch).get("type")
    wanted = "object" if isinstance(value, dict) else "array"
    return branch is not False and (kind in (None, wanted) or wanted in as_list(kind))


def _joined(first: list[Reading], second: list[Reading]) -> list[Reading]:
    if len(first) * len(second) > MOST_READINGS:
        raise TooCostly
    return [tuple({id(part): part for part in (*one, *other)}.values()) for one in first for other in second]


def _names(reading: Reading) -> dict[str, None]:
    """In the schema's order. A name that it requires or tests is declared, even without a schema of its own."""
    names: list[Any] = []
    for part in reading:
        for schema in (part, as_object(part.get("if"))):
            names += [*as_object(schema.get("properties")), *as_list(schema.get("required"))]
        for keyword in _DEPENDENCIES:
            for name, needed in as_object(part.get(keyword)).items():
                names += [name, *as_list(needed)]
    return dict.fromkeys(name for name in names if isinstance(name, str))


def _status_of_others(reading: Reading, *, is_map: bool) -> Status:
    openings = [part[keyword] for part in reading for keyword in _OPENINGS if keyword in part]
    if any(part.get("additionalProperties", part.get("unevaluatedProperties")) is False for part in reading):
        return Status.FORBIDDEN
    if is_map:
        return Status.DATA
    if any(opening is not False for opening in openings) or any("propertyNames" in part for part in reading):
        return Status.EXTRA
    # In OpenAPI, a base type with a `discriminator` stands for its subtypes, which have names of their own.
    has_branches = any("oneOf" in part or "anyOf" in part for part in reading)
    if not has_branches and any("discriminator" in part for part in reading):
        return Status.EXTRA
    return Status.UNKNOWN


def _outermost_names(value: Any, path: Path) -> Iterator[Path]:
    if isinstance(value, dict):
        yield from ((*path, name) for name in value)
    for position, entry in enumerate(as_list(value)):
        yield from _outermost_names(entry, (*path, str(position)))


def _likeliest(outcomes: list[Strays]) -> Strays:
    """A value can fit several branches, and which of them its server goes by is not known."""
    if len(outcomes) == 1:
        return outcomes[0]
    allowed = [each for each in outcomes if not _count(each, (Status.FORBIDDEN,))]
    best = min(allowed or outcomes, key=lambda strays: (_count(strays, _REFUSED), len(strays)))
    if not allowed:
        return best
    # If no one branch has all of the names, the server may drop those of any.
    doubted = chain.from_iterable(each.items() for each in (allowed if _count(best, _REFUSED) else [best]))
    merged: Strays = {}
    for path, stray in doubted:
        statuses = [_status_at(each, path) for each in allowed]
        if all(status in _REFUSED for status in statuses):
            merged[path] = best.get(path, stray)
        elif all(status in (Status.DATA, None) for status in statuses):
            merged[path] = stray
        else:
            merged[path] = _Stray(Status.EXTRA, stray.reading)
    return merged


def _with_doubts(strays: Strays, readings: list[Reading], outcomes: list[Strays]) -> Strays:
    """A server may pass over a branch that fits only leniently, and drop the names that no other declares."""
    is_near = [any(part is _NEAR_FIT for part in reading) for reading in readings]
    if not any(is_near):
        return strays
    sure = [outcome for outcome, near in zip(outcomes, is_near, strict=True) if not near]
    rivals = [_likeliest(sure)] if sure else outcomes
    doubts = {
        path: _Stray(Status.EXTRA, stray.reading)
        for rival in rivals
        for path, stray in rival.items()
        if stray.status is not Status.DATA and _status_at(strays, path) not in _REFUSED
    }
    return strays | doubts


def _count(strays: Strays, statuses: tuple[Status, ...]) -> int:
    return sum(stray.status in statuses for stray in strays.values())


def _status_at(strays: Strays, path: Path) -> Status | None:
    """What lies inside a refused name is refused with it."""
    found = [strays[path[:end]].status for end in range(1, len(path) + 1) if path[:end] in strays]
    return next((status for status in found if status in _REFUSED), found[-1] if found else None)
