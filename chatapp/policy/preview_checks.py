"""What is wrong with a declared preview: by itself, and beside the tools of its server."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from django.core.exceptions import NON_FIELD_ERRORS
from django.utils.text import get_text_list
from django.utils.translation import gettext as _

from chatapp.lib import schemas
from chatapp.lib.text import storable
from chatapp.policy import conditions, reading
from chatapp.policy.errors import Unclear
from chatapp.policy.facts import Facts
from chatapp.policy.warnings.flaws import SQL_FIELDS
from chatapp.servers.models import DeclaredPreview, Tool
from chatapp.servers.schemas import undeclared

LONGEST_NAME = 128
MOST_ARGUMENTS = 50

Problems = dict[str, str]  # by the key to change: "tool", "diff", or what `argument_key` gives

_PLAIN_TEXT = re.compile(r"[^\"'()\[\]{}]{1,100}")
_NAME = re.compile(r"(?!(?:true|false|null|in)\Z)[A-Za-z_][A-Za-z0-9_]*")


def argument_key(name: str) -> str:
    return f"arguments.{name}"


def passing_on(name: str, *, is_optional: bool = False) -> str:
    """The CEL that gives the call's argument of this name."""
    if _NAME.fullmatch(name):
        value, test = f"args.{name}", f"has(args.{name})"
    else:
        quoted = json.dumps(name, ensure_ascii=False)
        value, test = f"args[{quoted}]", f"{quoted} in args"
    if is_optional:
        return f"{test} ? {value} : null"
    return value


def mistakes(tool: str, declared: DeclaredPreview) -> Problems:
    """Those that show without the server. Compiling is slow, so this belongs outside a transaction."""
    if len(declared.arguments) > MOST_ARGUMENTS:
        return {NON_FIELD_ERRORS: _("A preview has at most %(most)s arguments.") % {"most": MOST_ARGUMENTS}}
    if not all(map(_is_a_name, [tool, declared.tool, *declared.arguments])):
        words = _("The name of a tool or of an argument is 1 to %(most)s characters that can be printed.")
        return {NON_FIELD_ERRORS: words % {"most": LONGEST_NAME}}
    found = {key: why for key, source in _sources(declared).items() if (why := _why_unusable(source))}
    if declared.diff and "diff" not in found and _is_never_text(declared.diff):
        found["diff"] = _("This is not text. Give the text that the call would write, such as args.content.")
    if not found and declared.tool == tool and all(_is_passed_on(*each) for each in declared.arguments.items()):
        found["tool"] = _(
            "This would be the call itself, sent before anyone approves it. Choose a tool that only reads, or give "
            "an argument that makes it a dry run."
        )
    return found


def _is_a_name(name: str) -> bool:
    return 0 < len(name) <= LONGEST_NAME and name.isprintable()


def _sources(declared: DeclaredPreview) -> dict[str, str]:
    sources = {argument_key(name): source for name, source in declared.arguments.items()}
    if declared.diff:
        sources["diff"] = declared.diff
    return sources


def _why_unusable(source: str) -> str:
    if storable(source) != source:
        return _("It holds a null character or half of a Unicode pair.")
    try:
        conditions.check_value(source)
        _constant(source)
    except Unclear as why:
        if _PLAIN_TEXT.fullmatch(source) and not re.search(r"\bargs\b", source):
            words = _(
                "This is read as CEL, and cannot be used: %(why)s. If you mean the text itself, put it in quotes: "
                "%(quoted)s, or in YAML '%(quoted)s'."
            )
            return words % {"why": why, "quoted": json.dumps(source, ensure_ascii=False)}
        return _("This cannot be used: %(why)s.") % {"why": why}
    for place, name, _dialect in reading.sql_names(source):
        if not place and name not in SQL_FIELDS:
            words = _("sql() has no “%(name)s”. It has %(known)s.")
            return words % {"name": name, "known": get_text_list(list(SQL_FIELDS), _("and"))}
    return ""


def _constant(source: str) -> Any:
    """None if it depends on the call. Raises Unclear."""
    if reading.fields(source) or not conditions.is_constant(source):
        return None
    return conditions.value_of(source, Facts(None, frozenset(), ""))


def _is_never_text(source: str) -> bool:
    with suppress(Unclear):
        return not isinstance(_constant(source), str | None)
    return False


def _is_passed_on(name: str, source: str) -> bool:
    spellings = [passing_on(name), passing_on(name, is_optional=True), f'args["{name}"]', "null"]
    return _squeezed(source) in map(_squeezed, spellings)


def _squeezed(source: str) -> str:
    return re.sub(r"[\s()]", "", source).replace("'", '"')


def misfits(tool: str, declared: DeclaredPreview, tools: Iterable[Tool]) -> Problems:
    """For a preview without `mistakes`. A server that was never listed could have any tool."""
    known = {each.name: each for each in tools}
    if not known:
        return {}
    found = {}
    for key, name in ((NON_FIELD_ERRORS, tool), ("tool", declared.tool)):
        if name not in known:
            found[key] = _("The server has no tool “%(name)s”.") % {"name": name}
    if declared.tool in known:
        found |= _misfits_of_the_read(declared, known[declared.tool])
    if tool in known:
        for key, source in _sources(declared).items():
            if lacking := [name for name in reading.fields(source) if not _declares(known[tool], name)]:
                found.setdefault(key, _no_such_argument(known[tool], lacking[0]))
    return found


def _misfits_of_the_read(declared: DeclaredPreview, reader: Tool) -> Problems:
    found = {}
    for name in schemas.required(reader.input_schema):
        if isinstance(name, str) and declared.arguments.get(name, "null") == "null":
            found[argument_key(name)] = _("%(tool)s requires “%(name)s”.") % {"tool": reader.name, "name": name}
    kinds = schemas.kinds(reader.input_schema)
    for name, source in declared.arguments.items():
        if not _declares(reader, name):
            found[argument_key(name)] = _no_such_argument(reader, name)
        elif kinds.get(name) == "string" and _is_never_text(source):
            # To CEL, 1042 and 2027-10-12 are numbers.
            words = _(
                "%(tool)s takes text as “%(name)s”. Put the value in quotes: %(quoted)s, or in YAML '%(quoted)s'."
            )
            quoted = json.dumps(source, ensure_ascii=False)
            found[argument_key(name)] = words % {"tool": reader.name, "name": name, "quoted": quoted}
    return found


def _declares(tool: Tool, name: str) -> bool:
    if name in schemas.properties(tool.input_schema):
        return True
    return not undeclared.find({name: None}, tool.input_schema).refusal


def _no_such_argument(tool: Tool, name: str) -> str:
    names = ", ".join(list(schemas.properties(tool.input_schema))[:MOST_ARGUMENTS])
    words = _("%(tool)s has no argument “%(name)s”. It takes %(names)s.")
    return words % {"tool": tool.name, "name": name, "names": names or _("none")}


def cautions_if_off(reader: Tool) -> list[str]:
    if reader.is_held or not reader.server.allows(reader.name):
        return [_("%(tool)s is held or switched off, so this preview does not run.") % {"tool": reader.name}]
    return []


def cautions(tool: str, declared: DeclaredPreview, tools: Iterable[Tool]) -> list[str]:
    """What may be just what the admin wants, so that it never stops a save."""
    known = {each.name: each for each in tools}
    found = []
    if reader := known.get(declared.tool):
        if not reader.claims_read_only:
            words = _("%(tool)s does not say that it only reads. Make sure that this use of it changes nothing.")
            found.append(words % {"tool": reader.name})
        found += cautions_if_off(reader)
    if previewed := known.get(tool):
        optional = schemas.properties(previewed.input_schema).keys() - map(
            str, schemas.required(previewed.input_schema)
        )
        needed = [
            name
            for source in _sources(declared).values()
            for name in reading.fields(source)
            if name in optional and name not in reading.tested_fields(source)
        ]
        words = _("“%(name)s” is optional, so the preview of a call without it fails. Test for it: %(source)s")
        for name in dict.fromkeys(needed):
            found.append(words % {"name": name, "source": passing_on(name, is_optional=True)})
    return found
