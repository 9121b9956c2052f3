"""`apply --check` fails on a warning, so a sound rule must draw none."""

from datetime import timedelta

import pytest

from chatapp.policy.models import Rule
from chatapp.policy.warnings.flaws import flaws
from chatapp.servers.models import Server, Tool

TEXT = {"type": "string"}
SCHEMA = {
    "type": "object",
    "properties": {
        **dict.fromkeys(["sql", "path", "target", "due", "note"], TEXT),
        "paths": {"type": "array", "items": TEXT},
        "order": {"type": "object", "properties": {"id": TEXT, "shop": TEXT}, "required": ["id"]},
        "amount": {"type": "number"},
    },
    "required": ["sql", "path", "target", "due", "paths", "order", "amount"],
}
SQL = 'sql(args.sql, "postgres")'


@pytest.fixture
def server(db):
    server = Server.objects.create(label="work", url="https://work.invalid/mcp")
    Tool.objects.create(server=server, name="work", input_schema=SCHEMA)
    Tool.objects.create(server=server, name="ping", input_schema={"type": "object"})
    return server


def warnings(server, **fields):
    return flaws(Rule(**{"name": "Draft", "server": server, "tool": "work", "effect": "deny", **fields}))


def test_sound_rules_draw_no_warning(server):
    for fields in [
        {"when": f'{SQL}.kind in ["schema", "other"] || {SQL}.all_rows || {SQL}.statements > 1'},
        {"when": f'"pay" in {SQL}.tables || {SQL}.tables.exists(t, t in ["hr.pay", "größe"])'},
        {"when": '!within(args.path, "/srv") || !within(args.paths, "/srv")'},
        {"when": f'[args.path, args.target].all(p, within(p, "/")) && !{SQL}.all_rows'},
        {"when": 'has(args.note) && args.note != null && within(args.note, "/srv")'},
        {"when": 'now.getHours("Europe/Berlin") == 3 && now.getDayOfWeek("UTC") == 0'},
        {"when": "timestamp(args.due) < now"},
        {"when": "total.amount <= 1000", "effect": "allow", "per": "everyone", "window": timedelta(7)},
        {"when": "count > 3", "per": "args.order.id"},
        {"when": "has(args.note) && count > 3", "per": "args.note"},
        {"when": 'tool == "work" && count > 3', "per": "args.path", "tool": "*"},
        {"when": 'count > 3 && args.sql != "recent"', "per": "everyone"},
        {"when": "size(recent) > 3", "window": timedelta(hours=1)},
    ]:
        assert warnings(server, **fields) == [], fields


def test_each_slip_draws_one_warning_that_names_it(server):
    for fields, words in [
        ({"when": f"{SQL}.allrows"}, "sql() has no “allrows”"),
        ({"when": f'{SQL}.kind == "select"'}, "kind “select”"),
        ({"when": f'"Read" != {SQL}["kind"]'}, "kind “Read”"),
        ({"when": f'{SQL}.kind in ["write", "ddl"]'}, "kind “ddl”"),
        ({"when": f'"Pay" in {SQL}.tables'}, "“Pay” never matches, because sql() lists it as “pay”"),
        ({"when": f'{SQL}.tables.exists(t, t == "public.pay")'}, "lists it as “pay”"),
        ({"when": 'sql(args.amount, "sqlite").all_rows'}, "it expected SQL as text"),
        ({"when": 'within(args.path, "/srv/*")'}, "is not a pattern"),
        ({"when": 'within(args.note, "/srv")'}, "optional for work"),
        ({"when": 'now.getHours("UTC") < 5 && args.note == "a"'}, "optional for work"),
        ({"when": "count > 3", "per": "args.ordr"}, "“ordr”, which is not an argument of work"),
        ({"when": "count > 3", "per": "args.path", "tool": "*"}, "not an argument of ping"),
        ({"when": "count > 3", "per": "args.order.shop"}, "“order.shop”, which is optional"),
        ({"when": "count > 3", "per": "args.paths"}, "not text or a number"),
        ({"when": "args.amount > 5", "per": "args.ordr"}, "have no effect"),
        ({"window": timedelta(7)}, "have no effect"),
        ({"when": "size(recent) > 3", "per": "everyone"}, "recent has no answer"),
    ]:
        found = warnings(server, **fields)
        assert len(found) == 1 and words in found[0], (fields, found)


def test_fallbacks_and_rules_that_are_off_have_their_own_precedence(server):
    for other, draft, expected in [
        ({"effect": "deny"}, {"effect": "allow"}, ["It has no effect: “Other” always takes precedence."]),
        ({"effect": "deny", "fallback": True}, {"effect": "allow"}, []),
        ({"effect": "deny", "enabled": False}, {"effect": "allow"}, []),
        ({"effect": "deny"}, {"effect": "allow", "enabled": False}, []),
        ({"effect": "allow"}, {"fallback": True}, ["It has no effect: it is a fallback, and “Other” always matches."]),
        ({"effect": "allow", "enabled": False}, {"fallback": True}, []),
        ({"effect": "allow", "when": "true"}, {"fallback": True}, []),
        ({"effect": "allow", "tool": "????"}, {"fallback": True, "tool": "*"}, []),
    ]:
        Rule.objects.all().delete()
        Rule.objects.create(name="Other", server=server, **other)
        assert warnings(server, **draft) == expected, (other, draft)
