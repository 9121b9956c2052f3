"""Stages and `in_slack` in the `apply` file."""

from datetime import timedelta

import pytest
from django.contrib.auth.models import Group

from chatapp.audit.models import Entry
from chatapp.lib.errors import Refused
from chatapp.operations.config import declaration
from chatapp.operations.config.apply import apply
from chatapp.operations.config.checking import check
from chatapp.operations.config.export import Export
from chatapp.policy.models import Rule, Stage
from tests.operations.as_code import USERS, declared, refund

pytestmark = pytest.mark.django_db

RULE = "rules:\n  - name: Large refunds\n    effect: ask\n"
STAGED = f"""{RULE}
    stages:
      - {{manager: true, escalate_after: 4h, escalate_to: support-leads}}
      - {{reviewers: finance, approvals: 2}}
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


def test_a_change_is_named_and_a_dry_run_stores_none():
    run(STAGED)
    sooner = STAGED.replace("4h", "1h")
    report = run(sooner, dry_run=True)
    assert (report[0], path()) == ("rule Large refunds: updated (stages)", PATH)
    assert "warning: rule Large refunds: Stage 2: finance has too few people" in "".join(report)

    run(sooner)
    assert (path()[0][-1], Stage.objects.count()) == (timedelta(hours=1), 2)
    assert (run("rules: []", prune=True), Stage.objects.count()) == (["rule Large refunds: removed"], 0)


def test_one_plain_stage_is_the_same_as_reviewers_and_approvals():
    run(f"{RULE}    reviewers: finance\n    approvals: 2")
    report = run(f"{RULE}    stages: [{{reviewers: Finance, approvals: 2}}]")
    assert (report[0], "keeps" in "".join(report)) == ("rule Large refunds: unchanged", False)


@pytest.mark.parametrize("keys", ["", "    stages:", '    reviewers: ""', "    require_note: true"])
def test_a_file_that_names_no_stages_keeps_them_and_says_so(keys):
    run(f"{STAGED}    in_slack: false")
    report = run(RULE + keys)
    assert (path(), Rule.objects.get().in_slack) == (PATH, False)
    assert "It keeps what is stored for in_slack, stages, which the file leaves out." in report[1]


@pytest.mark.parametrize(
    ("text", "left"),
    [
        (f"{RULE}    reviewers: legal", [(False, "legal", 1, "", None)]),
        (f"{RULE}    stages: []", []),
        (RULE.replace("ask", "deny"), []),
    ],
)
def test_what_replaces_the_stages(text, left):
    run(STAGED)
    assert run(text)[0].startswith("rule Large refunds: updated (stages")
    assert (path(), Stage.objects.count(), run(text)[0]) == (left, 0, "rule Large refunds: unchanged")


def test_a_wrong_stage_is_refused_by_its_number():
    run(STAGED)
    second = RULE + "    stages: [{manager: true}, {%s}]"
    for text, cause in [
        (second % "manager: true, reviewers: finance", "Stage 2: Ask either the manager or a group"),
        (second % "approvals: 2", "Stage 2: Say whom it asks"),
        (second % "manager: true, approvals: 2", "Stage 2: A manager gives one approval"),
        (second % "reviewers: finance, approvals: 0", "Stage 2: Give from 1 to 10 approvals"),
        (second % "manager: true, escalate_after: 1h", "Stage 2: It has a time to escalate after, but no group"),
        (second % "manager: true, escalate_after: 24h, escalate_to: a", "Stage 2: It would never escalate"),
        (second % "manager: true, escalate_after: 0s, escalate_to: a", "Stage 2: Give at least a second"),
        (second % "manager: true, escalate_after: 4, escalate_to: a", "stage 2, escalate_after: Give a length"),
        (second % "reviewers: finance, escalate_to: Finance", "Stage 2: It escalates to its own group"),
        (second % "reviewer: finance", "stage 2, reviewer: Sayso does not know this key"),
        (RULE + "    stages: [{reviewers: finance, approvals: 11}]", "Stage 1: Give from 1 to 10 approvals"),
        (RULE + f"    stages: [{'{manager: true}, ' * 11}]", "at most 10"),
        (RULE + "    expires: 2h", "Stage 1: It would never escalate"),
        (RULE + "    approvals: 2", "Give reviewers and approvals in each stage"),
        (STAGED + "    reviewers: finance", "give either stages, or reviewers and approvals"),
        (STAGED.replace("ask", "deny"), "Only a rule that asks has stages"),
    ]:
        with pytest.raises(Refused, match=cause):
            run(text)
    assert path() == PATH


def test_an_export_makes_the_same_rule():
    run(f"{STAGED}    in_slack: false")
    text = Export().text
    assert run(text)[0] == "rule Large refunds: unchanged"

    Rule.objects.all().delete()
    run(text)
    assert (path(), Rule.objects.get().in_slack, Export().text) == (PATH, False, text)


def test_the_audit_row_has_the_stages():
    run(f"{STAGED}    in_slack: false")
    facts, ids = Entry.objects.get(action="rule.saved").facts, dict(Group.objects.values_list("name", "pk"))
    assert facts["in_slack"] is False
    assert facts["stages"] == [
        {
            "manager": True,
            "reviewers": None,
            "approvals": 1,
            "escalate_after": 14400,
            "escalate_to": ids["support-leads"],
        },
        {"manager": False, "reviewers": ids["finance"], "approvals": 2, "escalate_after": None, "escalate_to": None},
    ]


def test_a_files_tests_expect_whom_the_stages_ask(tmp_path):
    stages = [{"manager": True, "escalate_to": "Leads"}, {"reviewers": "Finance"}]
    sections = {
        "users": [*USERS, {"username": "lead", "groups": ["Leads"]}],
        "rules": [{"name": "Refunds", "effect": "ask", "stages": stages}],
        "channels": [{"name": "Leads", "kind": "apprise", "url": "json://127.0.0.1:9", "reviewers": "Leads"}],
        "tests": [refund(1, "ask", reviewers="Manager, finance"), refund(1, "ask", reviewers=[])],
    }
    [failure] = check(declared(tmp_path, **sections)).problems
    assert "Expected ask (the requester), but got ask (the requester's manager, Finance)." in failure


def test_one_person_who_meets_two_rules_is_noted_and_fails_no_check(tmp_path):
    users = [{"username": "lead", "groups": ["Leads", "Finance"]}]
    rules = [{"name": name, "effect": "ask", "reviewers": name} for name in ("Leads", "Finance")]
    found = check(declared(tmp_path, users=users, rules=rules))
    assert found.problems == []
    assert "note: rule Leads: lead could meet both this rule and “Finance” alone" in "".join(found.done)
