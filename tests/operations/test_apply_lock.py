"""Every other writer waits while `apply` is in its transaction, so only writing happens there."""

import json

import pytest
from django.contrib.auth.hashers import get_hasher
from django.db import connection
from django.test.utils import CaptureQueriesContext

from chatapp.accounts.models import User
from chatapp.audit import chain
from chatapp.audit.models import Entry
from chatapp.operations.config import declaration
from chatapp.operations.config.apply import apply
from chatapp.policy import conditions
from chatapp.policy.models import Rule
from chatapp.servers.models import Server
from tests.people import refund


def run(**sections):
    return apply(declaration.read(json.dumps(sections).encode(), {}))


def rules(numbers):
    return [
        {
            "name": f"Rule {n}",
            "server": "store",
            "tool": "refund_order",
            "effect": "deny",
            "when": f"args.amount == {n}",
        }
        for n in numbers
    ]


def watch(monkeypatch, holder, name):
    """For each use of the function, whether the write lock was held."""
    real, locked = getattr(holder, name), []

    def watched(*args, **kwargs):
        locked.append(connection.in_atomic_block)
        return real(*args, **kwargs)

    monkeypatch.setattr(holder, name, watched)
    return locked


@pytest.mark.parametrize("dry_run", [False, True])
def test_conditions_are_compiled_and_passwords_hashed_outside_the_lock(direct, monkeypatch, dry_run):
    direct.support.ask("Hello")  # so that the rules have tools to be tried on
    compiled, hashed = watch(monkeypatch, conditions, "parse"), watch(monkeypatch, type(get_hasher()), "encode")
    users = [{"username": name, "password": "another-password"} for name in ("support", "newcomer")]
    sections = {"users": users, "rules": [*rules(range(3)), {**rules([3])[0], "when": "args.sum > 1"}]}
    report = apply(declaration.read(json.dumps(sections).encode(), {}), dry_run=dry_run)
    assert (set(compiled), set(hashed)) == ({False}, {False})
    assert report[:2] == ["user support: updated (password)", "user newcomer: created"]
    assert "rule Rule 3: No matching tool has an argument “sum”" in report[-1]
    assert User.objects.get(username="support").check_password("another-password") != dry_run


def test_waiting_calls_follow_the_file(direct):
    chat, _ = direct.propose(refund)
    direct.declare(rules=rules([640]))
    assert (direct.support.wait(chat)["calls"][0]["state"], direct.ledger.calls) == ("blocked", [])


def test_many_rules_take_few_statements_and_each_gets_its_audit_row(db):
    Server.objects.create(label="store", url="https://store.example.com/mcp")
    first = rules(range(200))
    second = [{**rule, "effect": "ask", "reviewers": "Finance"} for rule in first[:100]] + first[100:]
    for declared in (first, second, second):
        with CaptureQueriesContext(connection) as statements:
            run(rules=declared)
        assert len(statements) < 60
    stored = Rule.objects.order_by("id").values_list("version", "effect", "reviewers__name")
    assert list(stored) == [(2, "ask", "Finance")] * 100 + [(1, "deny", None)] * 100
    assert (Entry.objects.filter(action="rule.saved").count(), chain.verify()) == (300, chain.head())
