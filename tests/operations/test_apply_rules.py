"""What becomes of a rule's keys, and of the rule itself, when a file leaves them out."""

import json
from datetime import timedelta
from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection

from chatapp.accounts.models import User
from chatapp.audit.models import Entry
from chatapp.lib.errors import Refused
from chatapp.operations.config import declaration
from chatapp.operations.config.apply import apply
from chatapp.policy.actions import delete_server, save_rule
from chatapp.policy.models import Rule
from chatapp.servers.models import Server
from tests.operations.as_code import CAP, READS, STORE

pytestmark = pytest.mark.django_db

ALL_KEYS = {"per": "Everyone", "window": "7 days", "fallback": True, "message": "Ask Finance.", "enabled": False}


def run(rules, **options):
    text = json.dumps({"servers": [STORE], "rules": rules})
    return apply(declaration.read(text.encode(), {}), **options)[1:]


def names():
    return [rule.name for rule in Rule.objects.all()]


def stored():
    return Rule.objects.values_list(*ALL_KEYS).get()


@pytest.fixture
def admin():
    return User.objects.create(username="admin", is_superuser=True)


def test_a_restriction_is_never_weaker_than_the_file_says():
    run([{**CAP, **ALL_KEYS}])
    assert stored() == ("everyone", timedelta(days=7), True, "Ask Finance.", False)
    assert run([{**CAP, **ALL_KEYS}])[0] == "rule Cap: unchanged"
    assert run([CAP])[0] == "rule Cap: updated (per, window, fallback, enabled)"
    assert stored() == ("requester", timedelta(days=1), False, "Ask Finance.", True)


def test_an_allow_rule_stays_off_and_counts_as_its_condition_says():
    run([{**READS, "when": "count < 5", **ALL_KEYS}])
    assert run([READS])[0] == "rule Reads: unchanged"
    run([{**READS, "when": "count < 5"}])
    assert stored() == ("requester", timedelta(days=1), True, "Ask Finance.", False)


def test_only_what_a_file_has_named_is_pruned(admin):
    save_rule(Rule(name="By hand", effect="ask"), admin)
    run([READS, CAP])
    assert [line for line in run([READS]) if "--prune" in line] == [
        "warning: rule Cap: It was applied before, and this file lacks it. --prune removes it."
    ]
    assert ("rule Cap: removed" in run([READS], prune=True, dry_run=True), len(names())) == (True, 3)
    assert "note: No file has named these rules, so they stay: “By hand”." in run([READS], prune=True)
    assert (names(), Entry.objects.filter(action="rule.deleted").count()) == (["By hand", "Reads"], 1)
    run([], prune=True)
    assert names() == ["By hand"]


@pytest.mark.parametrize("change", [{}, {"message": "Fine."}])
def test_a_file_takes_over_a_rule_from_the_page_by_naming_it(admin, change):
    save_rule(Rule(name="By hand", effect="ask"), admin)
    exported = {"name": "By hand", "effect": "ask", **change}
    run([exported], dry_run=True)
    run([], prune=True)
    assert names() == ["By hand"]
    run([exported])
    assert (run([], prune=True), names()) == (["rule By hand: removed"], [])


def test_a_file_that_says_nothing_of_rules_prunes_none():
    run([CAP])
    assert run(None) == []
    with pytest.raises(Refused, match="To keep none, write rules: "):
        run(None, prune=True)
    assert names() == ["Cap"]


def test_a_rule_of_a_removed_server_is_named_and_stays(admin):
    run([CAP])
    delete_server(Server.objects.get(), admin)
    [line] = apply(declaration.read(b"rules: []", {}), prune=True)
    assert ("Its server was removed" in line, names()) == (True, ["Cap"])


def test_the_log_tells_which_older_rules_a_file_has_named(admin):
    save_rule(Rule(name="By hand", effect="ask"), admin)
    Rule.objects.create(name="Not in the log")
    run([READS, CAP])
    save_rule(Rule.objects.get(name="Cap"), admin)
    Rule.objects.update(was_applied=False)
    migration = import_module("chatapp.policy.migrations.0004_was_applied")
    migration.mark_applied_rules(apps, SimpleNamespace(connection=connection))
    run([READS], prune=True)
    assert names() == ["By hand", "Not in the log", "Reads"]
