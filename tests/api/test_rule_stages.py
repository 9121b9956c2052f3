"""Stages and `in_slack` in the API, and in what tells people whom a rule asks."""

import pytest
from django.contrib.auth.models import Group
from django.db import connection
from django.test.utils import CaptureQueriesContext

from chatapp.servers.models import Server
from tests.people import REFUND

MANAGER = {"manager": True, "reviewers": None, "approvals": 1, "escalate_after": "4 h", "escalate_to": "Leads"}
FINANCE = {"manager": False, "reviewers": "Finance", "approvals": 2, "escalate_after": None, "escalate_to": None}
RULE = {"name": "Large refunds", "server": "store", "tool": "refund_order", "effect": "ask"}
WHOM = "the requester's manager (or, after 4 h, Leads too), then two people from Finance, never the requester"
READ_ONLY = ("id", "version", "server_removed", "personal", "sentence", "warnings")


@pytest.fixture
def team(make_team):
    team = make_team(rules=[])
    team.declare(users=[{"username": "lead", "groups": ["Leads"]}])
    return team


@pytest.fixture
def rule(team):
    stages = [{"manager": True, "escalate_after": "4h", "escalate_to": " leads"}, FINANCE]
    made = team.admin.post("rules", **RULE, stages=stages, in_slack=False)
    assert made.status_code == 201, made.content
    return made.json()


def patch(team, rule, body):
    return team.admin.request("PATCH", f"rules/{rule['id']}", body)


def test_a_staged_rule_is_read_back_and_tried(team, rule):
    assert (rule["stages"], rule["reviewers"], rule["warnings"]) == ([MANAGER, FINANCE], None, [])
    assert rule["sentence"] == (
        f"A call to refund_order on store needs {WHOM}, within 24 h. Its calls cannot be decided in Slack."
    )
    assert team.support.get("rules")["items"] == [rule]

    tried = team.support.post("rules/try-call", server="store", tool="refund_order", arguments=REFUND).json()
    assert (tried["summary"], tried["reviewers"]) == (f"It would need {WHOM}.", ["the requester's manager", "Finance"])
    page = team.browser("support").get(f"/servers/{Server.objects.get().pk}/")
    assert "Asks the requester&#x27;s manager, then Finance" in page.text

    assert team.admin.post("rules/try", id=rule["id"], stages=[{"manager": True}]).status_code == 200
    assert team.admin.get(f"rules/{rule['id']}") == rule


def test_only_saying_so_drops_the_stages(team, rule):
    read = {key: value for key, value in rule.items() if key not in READ_ONLY}
    as_before_stages = {key: value for key, value in read.items() if key not in ("stages", "in_slack")}
    for body in (read, as_before_stages, {"message": "Hi"}, {"reviewers": ""}, {"stages": None}):
        changed = patch(team, rule, body).json()
        assert (changed["stages"], changed["in_slack"]) == ([MANAGER, FINANCE], False), body

    short = {"reviewers": "Finance", "approvals": 2}
    assert patch(team, rule, short).json()["stages"] == [FINANCE]
    assert patch(team, rule, {**short, "stages": [FINANCE]}).json()["reviewers"] == "Finance"
    assert patch(team, rule, {"stages": [FINANCE, MANAGER]}).json()["stages"] == [FINANCE, MANAGER]
    assert "the person who asked" in patch(team, rule, {"stages": []}).json()["sentence"]


def test_bad_stages_are_refused_with_their_cause(team, rule):
    for body, cause in [
        ({"stages": [MANAGER, {"reviewers": "Legal"}]}, "Stage 2: There is no group “Legal”"),
        ({"stages": [{**MANAGER, "escalate_after": "4"}]}, "Stage 1: escalate_after: Give a length of time"),
        ({"stages": [MANAGER, {}]}, "Stage 2: Say whom it asks"),
        ({"stages": [{"boss": True}]}, "boss"),
        ({"stages": [MANAGER] * 11}, "at most 10"),
        ({"stages": [MANAGER], "reviewers": "Finance"}, "they say different things"),
        ({"stages": [FINANCE], "approvals": 1}, "they say different things"),
        ({"approvals": 2}, "in each stage"),
        ({"expires": "1h"}, "Stage 1: It would never escalate"),
        ({"effect": "allow"}, "Only a rule that asks has stages"),
        ({"in_slack": "no"}, "in_slack"),
    ]:
        reply = patch(team, rule, body)
        assert (reply.status_code, cause in str(reply.json()["detail"])) == (422, True), reply.json()
    assert team.admin.get(f"rules/{rule['id']}") == rule

    team.own_server("support", "mine")
    own = RULE | {"server": "mine"}
    assert "only ask its owner" in team.support.post("rules", **own, stages=[{"manager": True}]).json()["detail"]
    assert team.support.post("rules", **own, stages=[FINANCE]).status_code == 403
    assert team.support.post("rules", **own).json()["in_slack"] is True


def test_a_group_that_a_stage_names_cannot_be_deleted(team, rule):
    for group in Group.objects.all():
        page = team.browser("admin").post(f"/admin/auth/group/{group.pk}/delete/", {"post": "yes"})
        assert "in the rule “Large refunds”" in page.text
    assert Group.objects.count() == 2


def test_lists_take_no_query_for_each_rule(team, rule):
    browser = team.browser("admin")

    def count():
        with CaptureQueriesContext(connection) as queries:
            assert browser.get("/rules/").status_code == 200
            assert team.admin.get("rules")["items"]
        return len(queries)

    count()
    few = count()
    team.declare(rules=[{**RULE, "name": f"Rule {number}", "stages": [MANAGER, FINANCE]} for number in range(5)])
    assert count() == few
