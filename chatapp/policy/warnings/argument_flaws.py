"""The flaws of a rule that show when its condition meets the schemas of its tools."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import product
from typing import Any

from django.utils.text import get_text_list
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from chatapp.lib import schemas
from chatapp.policy import conditions, reading
from chatapp.policy.conditions import NO_CHAT
from chatapp.policy.errors import Unclear
from chatapp.policy.facts import ORIGINS, Facts
from chatapp.policy.models import Rule
from chatapp.servers.models import Tool

MOST_NAMES = 20
_SAMPLES: dict[str, Any] = {"string": "1", "integer": 1, "number": 1.5, "boolean": True, "array": [], "object": {}}
# Each function that needs a certain sort of text, with such a text.
_TEXTS = {"sql": "delete from a", "within": "/sample", "timestamp": "2027-01-06T12:00:00Z", "duration": "1s"}
# Around the clock on a Wednesday, and a Saturday noon. By the real clock, a warning would come and go.
_MOMENTS = [datetime(2027, 1, 6, tzinfo=UTC) + timedelta(hours=hours) for hours in (0, 6, 12, 18, 84)]


def argument_flaws(rule: Rule, tools: list[Tool]) -> list[str]:
    then = without_an_answer(rule)
    tested = reading.tested_fields(rule.when)
    offered = {name for tool in tools for name in schemas.kinds(tool.input_schema)}
    if unknown := [name for name in reading.fields(rule.when) if name not in offered]:
        sure = _("No matching tool has an argument “%(unknown)s”. Calls without it %(then)s.")
        guarded = _("No matching tool has an argument “%(unknown)s”, so it is never given.")
        return [(guarded if name in tested else sure) % {"unknown": name, "then": then} for name in unknown]

    affected: dict[tuple[str, str], list[str]] = defaultdict(list)
    for tool in tools:
        for trouble in _find_troubles(rule, tool) + _find_key_troubles(rule, tool):
            affected[trouble].append(tool.name)
    return [_describe(kind, detail, sorted(set(names)), then) for (kind, detail), names in affected.items()]


def without_an_answer(rule: Rule) -> str:
    return _("are not allowed by this rule") if rule.effect == Rule.Effect.ALLOW else _("count as a match")


def _find_troubles(rule: Rule, tool: Tool) -> list[tuple[str, str]]:
    """Each way in which the condition could have no answer for this tool, as a kind and a detail."""
    kinds, named = schemas.kinds(tool.input_schema), reading.fields(rule.when)
    sample, why = _best_sample(rule, tool)
    missing = [name for name in named if name not in kinds and name not in reading.tested_fields(rule.when)]
    # A condition that names the tool or the server may never reach the argument for this one.
    if missing and (why or not reading.tells_tools_apart(rule.when)):
        return [("missing", name) for name in missing]
    if any(kinds.get(name) in ("array", "object", "") for name in named):
        return []  # an empty sample would prove nothing
    if why:
        return [("unclear", why)]
    required = schemas.required(tool.input_schema)
    if _unclear(rule, tool, {name: value for name, value in sample.items() if name in required}):
        return [("optional", "")]
    return []


def _find_key_troubles(rule: Rule, tool: Tool) -> list[tuple[str, str]]:
    """The same for the argument in `per`, by which the rule counts calls."""
    path = rule.scope.path
    trouble = _why_no_key(tool.input_schema, path)
    if not trouble or not reading.counts(rule.when, "total|count"):
        return []
    if trouble != "key_unfit" and path[0] in reading.tested_fields(rule.when):
        return []
    if conditions.answer_given(rule.when, tool=tool.name, server=tool.server.label) is not None:
        return []  # The condition leaves this tool out.
    return [(trouble, ".".join(path))]


def _why_no_key(root: schemas.Schema, path: list[str]) -> str:
    schema, is_optional = root, False
    for depth, name in enumerate(path):
        described = schemas.properties(schema, root)
        if name not in described:
            is_free_form = depth and not described and schemas.kind(schema) in ("object", "")
            return "" if is_free_form else "key_missing"
        is_optional = is_optional or name not in schemas.required(schema)
        schema = described[name]
    if path and schemas.kind(schema) in ("array", "object", "boolean"):
        return "key_unfit"
    return "key_optional" if is_optional else ""


def _best_sample(rule: Rule, tool: Tool) -> tuple[dict[str, Any], str]:
    """Arguments for which the condition has an answer. If none are found, the likeliest, and why it has none."""
    failures = []
    for sample in _samples(rule.when, schemas.kinds(tool.input_schema)):
        if not (why := _unclear(rule, tool, sample)):
            return sample, ""
        failures.append((sample, why))
    return failures[0]


def _samples(source: str, kinds: dict[str, str]) -> Iterator[dict[str, Any]]:
    """A text can also reach its function by a detour, as in `[args.a, args.b].all(p, within(p, "/srv"))`."""
    placed: dict[str, str] = {}
    texts = [_SAMPLES["string"]]
    for function, text in _TEXTS.items():
        if (given := reading.fields_given_to(source, function)) is not None:
            placed |= {name: text for name in given if kinds.get(name) == "string"}
            texts.append(text)
    for text in texts:
        by_kind = _SAMPLES | {"string": text}
        yield {name: by_kind.get(kind, 1) for name, kind in kinds.items()} | placed


def _describe(kind: str, detail: str, names: list[str], then: str) -> str:
    if kind == "missing":
        words = ngettext(
            "%(names)s has no argument “%(detail)s”. Its calls %(then)s.",
            "%(names)s have no argument “%(detail)s”. Their calls %(then)s.",
            len(names),
        )
    elif kind == "optional":
        words = _("The condition needs an argument that is optional for %(names)s. Calls without it %(then)s.")
    elif kind == "key_missing":
        words = _("It counts calls by “%(detail)s”, which is not an argument of %(names)s. Such calls %(then)s.")
    elif kind == "key_optional":
        words = _("It counts calls by “%(detail)s”, which is optional for %(names)s. Calls without it %(then)s.")
    elif kind == "key_unfit":
        words = _("It counts calls by “%(detail)s”, which is not text or a number for %(names)s. Such calls %(then)s.")
    else:
        words = _("The condition cannot be checked for %(names)s: %(detail)s. Such calls %(then)s.")
    shown = names[:MOST_NAMES]
    if len(names) > MOST_NAMES:
        shown.append(_("%(more)s more") % {"more": len(names) - MOST_NAMES})
    return words % {"names": get_text_list(list(shown), _("and")), "detail": detail, "then": then}


def _unclear(rule: Rule, tool: Tool, arguments: dict[str, Any]) -> str:
    facts = facts_of(tool, arguments)
    origins = ORIGINS if "origin" in rule.when else [facts.origin]
    moments = _MOMENTS if "now" in rule.when else _MOMENTS[:1]
    for origin, now in product(origins, moments):
        try:
            conditions.holds(rule.when, replace(facts, origin=origin, now=now))
        except Unclear as why:
            if str(why) != NO_CHAT:
                return str(why)
    return ""


def facts_of(tool: Tool, arguments: dict[str, Any] | None = None) -> Facts:
    """A call of this tool that nobody made."""
    return Facts(tool.server_id, tool.server.endpoints, tool.name, tool.server.label, arguments or {})
