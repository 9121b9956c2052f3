"""The stages in the rule editor's form."""

import pytest
from django.contrib.auth.models import Group

from chatapp.policy.models import Rule

RULE = {"name": "Staged", "tool": "*", "effect": "ask", "approvals": "1", "expires": "24 h"}
STORED = ["the requester's manager", "Finance"]


@pytest.fixture
def path(direct):
    stages = [{"manager": True, "escalate_to": "Finance", "escalate_after": "4h"}, {"reviewers": "Finance"}]
    direct.declare(rules=[{"name": "Staged", "effect": "ask", "stages": stages, "in_slack": False}])
    return f"/rules/{stored().pk}/"


def stored():
    return Rule.objects.get(name="Staged")


def asked():
    return [stage.whom for stage in stored().stages]


def rows(*each):
    names = ("stage_asks", "stage_approvals", "stage_escalate_to", "stage_escalate_after")
    return dict(zip(names, zip(*each, strict=True), strict=True))


def test_a_form_that_knows_nothing_of_stages_or_slack_keeps_both(admin, path):
    before = stored().path
    for fields in ({}, {"reviewers": ""}, {"reviewers": "", "version_seen": 3}):
        assert admin.post(path, RULE | fields).status_code == 302
    assert admin.post(f"{path}switch/", {"to": "off"}).status_code == 302
    assert (stored().path, stored().in_slack, stored().version) == (before, False, 5)

    admin.post(path, RULE | {"reviewers": Group.objects.get().pk, "approvals": 2})
    assert (asked(), stored().approvals, stored().has_stages) == (["Finance"], 2, False)
    admin.post("/rules/new/", RULE | {"name": "New"})
    assert Rule.objects.get(name="New").in_slack


@pytest.mark.parametrize("fields", [{}, {"effect": "deny", **rows(("", "", "", "soon"))}])
def test_the_page_can_drop_the_stages(admin, path, fields):
    assert admin.post(path, RULE | {"version_seen": 1, "stages_shown": "yes"} | fields).status_code == 302
    assert asked() == []


def test_a_wrong_stage_is_named_and_the_draft_is_kept(admin, path):
    finance, first = Group.objects.get().pk, ("manager", "7", "", "")
    for second, words in [
        (("", "1", "", ""), "Stage 2: Say whom it asks"),
        ((finance, "two", "", ""), "Stage 2: Give from 1 to 10 approvals"),
        ((finance, "11", "", ""), "Stage 2: Give from 1 to 10 approvals"),
        ((finance + 1, "1", "", ""), "Stage 2: A group that it names no longer exists"),
        ((finance, "1", finance, ""), "Stage 2: It escalates to its own group"),
        (("manager", "1", finance, "<soon>"), "Stage 2: Give a length of time"),
        (("manager", "1", finance, "2 days"), "Stage 2: It would never escalate"),
    ]:
        page = admin.post(path, RULE | rows(first, second)).text
        assert words in page, second
        assert (f'value="{second[1]}"' in page, "Stage 1:" in page, "<soon>" in page) == (True, False, False)
    assert "at most 10 stages" in admin.post(path, RULE | rows(*[first] * 50)).text
    assert "not beside the stages" in admin.post(path, RULE | rows(first) | {"reviewers": finance}).text
    assert "not beside the stages" in admin.post(path, RULE | {"approvals": 2}).text
    assert (asked(), stored().version) == (STORED, 1)
