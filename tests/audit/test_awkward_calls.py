"""Receipts and records of calls whose life was not the usual one."""

import csv
import io
from datetime import timedelta

from django.core.management import call_command

from chatapp.accounts.models import User
from chatapp.audit.models import Entry
from chatapp.calls.models import Decision
from chatapp.lib import exports
from tests.audit.conftest import CARD, fetch, paid_by_card, receipt, sql
from tests.fakes.provider import Tool
from tests.overdue import end_overdue_calls
from tests.people import refund


def test_a_call_that_the_provider_ran_unasked_is_never_signed_as_approved(hosted):
    hosted.provider.ignore_approvals = True
    hosted.ledger.drop_next()
    _, call = hosted.propose(refund)
    assert hosted.support.post(f"calls/{call['id']}/settle", ran=True).status_code == 200
    said = receipt(hosted.admin, call)
    assert (said["unasked"], said["approved_at"], said["outcome"]["attempts"]) == (True, None, 1)
    assert "ran this without approval" in hosted.browser("admin").get(f"/activity/{call['id']}/").text


def test_an_erased_denial_costs_the_call_its_receipt(shop):
    _, call = shop.propose(refund)
    shop.finance.deny(call, reason="Fraud")
    shop.settle()
    sql("DELETE FROM audit_entry WHERE action IN ('call.vote', 'call.denied')")
    sql("DELETE FROM approvals_decision")
    sql("UPDATE conversations_call SET state = 'pending', note = '', reason = '', finished_at = NULL")
    for reviewer in (shop.finance, shop.finance_2):
        reviewer.approve(call)
    shop.settle()
    assert (shop.ledger.count("refund_order"), fetch(shop.admin, call).status_code) == (1, 409)


def test_a_vote_that_was_lent_to_someone_else_for_a_while_costs_the_call_its_receipt(shop):
    _, call = shop.propose(refund)
    for name in ("finance-2", "finance-1"):
        shop.finance.approve(call)
        shop.settle()
        user = User.objects.get(username=name)
        Decision.objects.update(user=user, membership_ids=[User.groups.through.objects.get(user=user).pk])
    assert (shop.ledger.count("refund_order"), fetch(shop.admin, call).status_code) == (1, 409)


def test_an_answer_that_contradicts_a_settlement_is_on_the_record(direct, clock):
    chat, call = direct.propose(refund)
    held = direct.ledger.hold_next()
    direct.finance.approve(call)
    assert held.reached.wait(10)
    clock.shift(timedelta(hours=1))
    end_overdue_calls()
    assert direct.finance.post(f"calls/{call['id']}/settle", ran=False).status_code == 200
    held.release()
    assert "the server answered that it ran" in str(direct.support.wait(chat)["notices"])
    assert receipt(direct.finance, call)["outcome"]["late_answer"] == "succeeded"


def test_a_condition_on_a_sensitive_field_is_masked_too(shop):
    shop.declare(rules=[{"name": "Stolen", "effect": "deny", "when": f'args.card_number in ["{CARD}", "5500"]'}])
    _, call = shop.propose(paid_by_card)
    assert [rule["when"] for rule in receipt(shop.admin, call)["rules"]] == ["[masked]"]


def test_arguments_that_could_not_be_read_are_not_signed_as_empty(direct):
    said = receipt(direct.support, direct.propose(Tool("store", "refund_order", '{"amount": 6'))[1])
    assert (said["arguments"], said["arguments_sha256"]) == (None, None)


def test_a_settled_call_does_not_open_to_admins_when_its_requester_leaves(shop):
    _, call = shop.propose(paid_by_card)
    shop.ledger.drop_next()
    shop.support.approve(call, reason="As invoiced")
    shop.settle()
    shop.support.post(f"calls/{call['id']}/settle", ran=True)
    User.objects.filter(username="support").update(is_active=False)
    found = shop.admin.get("activity?q=invoiced")
    assert (found["count"], CARD in str(found)) == (1, False)


def test_no_cell_is_a_formula_where_semicolons_separate_them():
    text = "".join(exports.lines("csv", ["a", "b", "c"], [{"a": "1", "b": {"n": "x;=1;"}, "c": "no\n=1\n; @x"}]))
    cells = [cell for row in csv.reader(io.StringIO(text), delimiter=";") for cell in row]
    assert [cell for cell in cells if cell.strip().startswith(("=", "@"))] == []


def test_djangos_own_commands_for_accounts_leave_a_row(direct, monkeypatch):
    monkeypatch.setattr("getpass.getpass", lambda *_, **__: "another-long-password-9")
    call_command("changepassword", "finance-1")
    call_command("createsuperuser", "--noinput", username="second-admin", email="")
    assert [entry.action for entry in Entry.objects.order_by("-id")[:2]] == ["user.saved", "user.password_set"]
