"""Stages and `in_slack` in the `apply` file."""

from datetime import timedelta

import pytest

from chatapp.operations.config import declaration
from chatapp.operations.config.apply import apply
from chatapp.policy.models import Rule

pytestmark = pytest.mark.django_db

STAGED = """
rules:
  - name: Large refunds
    effect: ask
    stages:
      - {manager: true, escalate_after: 4h, escalate_to: support-leads}
      - {reviewers: finance, approvals: 2}
"""
PATH = [(True, "", 1, "support-leads", timedelta(hours=4)), (False, "finance", 2, "", None)]


def run(text, **options):
    return apply(declaration.read(text.encode(), {}), **options)


def path():
    return [
        (each.manager, str(each.reviewers or ""), each.approvals, str(each.escalate_to or ""), each.escalate_after)
        for each in Rule.objects.get().stages
    ]


def test_stages_are_stored_and_a_second_run_changes_nothing():
    assert run(STAGED)[0] == "rule Large refunds: created"
    assert path() == PATH

    assert run(STAGED)[0] == "rule Large refunds: unchanged"
    assert Rule.objects.get().version == 1
