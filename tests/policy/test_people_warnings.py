"""The warnings about who can meet a rule, and the list of everyone who reviews."""

import pytest
from django.contrib.auth.models import Group

from chatapp.accounts.models import User
from chatapp.policy.actions import save_rule
from chatapp.policy.models import Rule, Stage
from chatapp.policy.reviewers import all_reviewers
from chatapp.policy.warnings.advice import advice
from chatapp.policy.warnings.flaws import flaws
from chatapp.servers.models import Server, Tool

GROUPS = {"Leads": ["lead"], "Finance": ["lead", "finance-1"], "Legal": ["legal"], "Nobody": []}
SCHEMA = {"properties": {"amount": {"type": "number"}, "shop": {"type": "string"}}, "required": ["amount", "shop"]}
ALONE = (
    "lead could meet both this rule and “Other” alone, with one approval. "
    "To need different people, make them the stages of one rule."
)


@pytest.fixture(autouse=True)
def company(db):
    for group, names in GROUPS.items():
        members = [User.objects.get_or_create(username=name)[0] for name in names]
        Group.objects.create(name=group).user_set.set(members)
    User.objects.create(username="support", manager=User.objects.get(username="lead"))
    for label in ("store", "shop"):
        server = Server.objects.create(label=label, url=f"https://{label}.invalid/mcp")
        for name in ("refund_order", "get_order"):
            Tool.objects.create(server=server, name=name, input_schema=SCHEMA)


def stage(whom, approvals=1, to=""):
    groups = Group.objects.in_bulk(field_name="name")
    return Stage(manager=whom == "manager", reviewers=groups.get(whom), approvals=approvals, escalate_to=groups.get(to))


def rule(*stages, name="Draft", server="store", **fields):
    made = Rule(name=name, server=Server.objects.filter(label=server).first(), **{"tool": "refund_order", **fields})
    made.stages = list(stages)
    return made


@pytest.mark.parametrize(
    ("one", "other", "overlap"),
    [
        ({}, {}, True),
        ({}, {"server": None, "tool": "*"}, True),
        ({"tool": "refund_*"}, {"tool": "*_order"}, True),
        ({"when": "args.amount > 100"}, {"when": "args.amount > 500"}, True),
        ({"when": "args.amount >= 500"}, {"when": "args.amount <= 500"}, True),
        ({"when": "args.amount > 1"}, {"when": "args.amount < 2"}, True),
        ({"when": 'args.shop != "a"'}, {"when": 'args.shop != "b"'}, True),
        ({"when": "args.amount > 500"}, {"when": 'args.shop == "b"'}, True),
        ({"when": "args.amount > 500"}, {"when": "args.amount <= 500"}, False),
        ({"when": 'args.shop == "a"'}, {"when": 'args.shop == "b"'}, False),
        ({"when": 'origin == "agent"'}, {"when": 'origin != "agent"'}, False),
        ({}, {"tool": "get_*"}, False),
        ({}, {"server": "shop"}, False),
        ({}, {"enabled": False}, False),
        ({}, {"fallback": True}, False),
    ],
)
def test_one_person_meets_two_rules_only_if_a_call_can_match_both(one, other, overlap):
    save_rule(rule(stage("Finance"), name="Other", **other), None)
    assert flaws(rule(stage("Leads"), **one)) == [ALONE] * overlap


def test_who_can_meet_two_rules_alone():
    save_rule(other := rule(stage("Finance"), name="Other"), None)
    assert ALONE in flaws(rule(stage("manager")))
    assert ALONE in flaws(rule(stage("Legal", to="Leads")))
    for stages in ([], [stage("Legal")], [stage("Finance")], [stage("Leads"), stage("Legal")]):
        assert flaws(rule(*stages)) == []

    other.stages = [stage("Leads")]
    assert flaws(other) == [], "A draft is no rival of the rule that it replaces"
    User.objects.filter(username="lead").update(is_auditor=True)
    assert ALONE not in flaws(rule(stage("Leads")))


def test_too_few_different_people_for_the_stages():
    assert flaws(rule(stage("Leads"), stage("Legal"), stage("Finance", 2))) == [
        "Stages 1 and 3 need 3 different people, since nobody counts twice, and have only 2."
    ]
    assert flaws(rule(stage("Leads"), stage("Finance", 2, to="Legal"))) == []
    assert flaws(rule(stage("Leads"), stage("Nobody", 2, to="Legal"))) == [
        "Stage 2: Nobody and Legal have too few people to approve these calls: 1 of 2."
    ]
    assert "needs everyone in Finance" in advice(rule(stage("manager"), stage("Finance", 2)))[0]


def test_a_manager_stage_names_those_whose_calls_would_be_stuck():
    [warning] = flaws(rule(stage("manager")))
    assert warning.startswith("Stage 1: finance-1, lead and legal have no manager who can decide")
    assert flaws(rule(stage("manager", to="Legal"))) == []

    User.objects.filter(username="lead").update(is_active=False)
    assert flaws(rule(stage("manager")))[0].startswith("Stage 1: finance-1, legal and support have no manager")


def test_a_requester_without_a_manager_needs_enough_people_in_the_group_that_stands_in():
    assert flaws(rule(stage("manager", to="Legal"), stage("Legal"))) == [
        "Stages 1 and 2 need 2 different people, since nobody counts twice, and have only 1. "
        "This holds for those who have no manager: finance-1, lead and legal."
    ]
    assert flaws(rule(stage("manager", to="Finance"), stage("Legal"))) == []


@pytest.mark.parametrize(
    ("stages", "names"),
    [
        ([("Legal",)], ["legal"]),
        ([("manager",)], ["lead"]),
        ([("Nobody", 1, "Legal")], ["legal"]),
        ([("Leads",), ("Finance",)], ["finance-1", "lead"]),
    ],
)
def test_everyone_whom_a_stage_can_ask_is_a_reviewer(stages, names):
    save_rule(rule(*(stage(*each) for each in stages)), None)
    assert sorted(user.username for user in all_reviewers()) == names
