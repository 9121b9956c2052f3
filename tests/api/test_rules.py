import pytest

from tests.fakes.provider import Say, Use
from tests.people import LARGE, READS, SMALL, lookup, refund, refund_of


def test_a_rule_is_made_read_changed_and_deleted(make_team):
    team = make_team(rules=[])
    made = team.admin.post("rules", **LARGE)
    rule, path = made.json(), f"rules/{made.json()['id']}"
    assert (made.status_code, rule["version"], rule["warnings"]) == (201, 1, [])
    assert rule["sentence"] == (
        "When amount is more than 500, a call to refund_order on store needs two people from Finance, "
        "never the requester, within 24 h."
    )
    assert team.support.get("rules")["items"] == [rule] == [team.support.get(path)]
    chat, _ = team.propose(refund)

    changed = team.admin.request("PATCH", path, {"effect": "deny", "reviewers": None, "approvals": 1}).json()
    assert (changed["version"], changed["when"]) == (2, LARGE["when"])
    assert team.support.wait(chat)["calls"][0]["state"] == "blocked"
    replies = [person.request("DELETE", path, None) for person in (team.finance, team.admin, team.admin)]
    assert [reply.status_code for reply in replies] == [403, 204, 404]


def test_a_bad_rule_is_refused_with_its_cause(direct):
    for change, cause in [
        ({"when": "amount > 5"}, "when: This condition cannot be used: “amount” is not known"),
        ({"server": "shop"}, "no server “shop”"),
        ({"reviewers": "Legal"}, "no group “Legal”"),
        ({"expires": "5"}, "expires: Give a length of time"),
        ({"approvals": 0}, "approvals: "),
        ({"window": "5"}, "window: Give a length of time"),
        ({"window": "32d"}, "at most 31 days"),
        ({"per": "order_id"}, "per: Give requester"),
        ({"name": " reads "}, "Another rule has this name"),
        ({"reviewer": "Finance"}, "reviewer"),
    ]:
        reply = direct.admin.post("rules", **{**LARGE, **change})
        assert (reply.status_code, cause in str(reply.json()["detail"])) == (422, True), reply.json()
    assert direct.admin.get("rules")["count"] == 2


def test_a_personal_rule_is_its_owners_alone(direct):
    direct.own_server("support", "mine")
    mine = {"name": "Mine", "server": "mine", "effect": "ask"}
    for change in ({"server": "store"}, {"server": None}, {"reviewers": "Finance"}):
        assert direct.support.post("rules", **{**mine, **change}).status_code == 403
    costly = direct.support.post("rules", **mine, when='args.text.replace("a", "aa") == ""')
    assert (costly.status_code, "only what the editor builds" in costly.json()["detail"]) == (422, True)
    path = f"rules/{direct.support.post('rules', **mine, when='args.amount > 5').json()['id']}"
    assert direct.support.request("PATCH", path, {"server": "store", "effect": "allow"}).status_code == 403
    assert [person.request("GET", path, None).status_code for person in (direct.admin, direct.outsider)] == [404, 404]


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        ({"tool": "refnud*"}, "No tool of store matches “refnud*”."),
        ({"when": "args.total > 5"}, "No matching tool has an argument “total”."),
        ({"when": 'args.amount == "640"'}, "cannot be checked for refund_order: it expected text"),
        ({"when": 'args.reason.contains("gift")'}, "needs an argument that is optional for refund_order"),
        ({"when": "false && args.amount > 1"}, "never holds"),
        ({"when": '"wbe" in chat.servers || server == "store"'}, "No shared server is called “wbe”."),
        ({"when": '"finance" in requester.groups'}, "No group is called “finance”."),
        ({"approvals": 3}, "Finance has too few people to approve these calls: 2 of 3."),
        (SMALL | {"reviewers": None, "approvals": 1}, "It has no effect: “Refunds” always takes precedence."),
    ],
)
def test_a_rule_that_cannot_do_what_it_seems_to_is_flagged(direct, change, warning):
    direct.support.ask("Hello")
    [found] = direct.admin.post("rules", **{**LARGE, **change}).json()["warnings"]
    assert warning in found


def test_a_draft_is_tried_on_the_past_as_it_was_and_saves_nothing(make_team):
    team = make_team(
        rules=[
            READS,
            SMALL,
            {
                "name": "Ceiling",
                "when": "args.order_id > 0 && tool != 'get_order' && args.amount > 900",
                "effect": "deny",
            },
        ]
    )
    team.provider.script(Use(lookup), Use(refund_of(300)), Use(refund_of(301)), Use(refund_of(1000)))
    team.support.ask()
    draft = {**LARGE, "when": "total.amount > 500"}
    assert team.support.post("rules/try", **draft).status_code == 403
    tried = team.admin.post("rules/try", **draft).json()
    assert tried["summary"] == "Of the last 4 calls, this would have held 1 and blocked 1."
    assert [(call["arguments"]["amount"], call["effect"]) for call in tried["calls"]] == [(1000, "deny"), (301, "ask")]
    assert team.admin.get("rules")["count"] == 3


def test_only_those_who_can_edit_a_rule_get_its_warnings(make_team):
    team = make_team(rules=[{**LARGE, "approvals": 3}])
    assert [len(person.get("rules")["items"][0]["warnings"]) for person in (team.admin, team.support)] == [1, 0]


def test_a_rules_scope_fallback_message_and_switch_are_stored_and_kept_by_other_changes(direct):
    given = {"per": "args.order_id", "window": "7 days", "fallback": True, "message": "Once only.", "enabled": False}
    path = f"rules/{direct.admin.post('rules', **{**LARGE, **given}).json()['id']}"
    rule = direct.admin.request("PATCH", path, {"when": "count > 1"}).json()
    assert {name: rule[name] for name in given} == given
    rule = direct.admin.request("PATCH", path, {"per": None, "message": None}).json()
    assert (rule["per"], rule["message"]) == ("requester", None)


def test_a_draft_is_tried_on_the_past_with_its_own_scope_even_if_it_is_off(make_team):
    team = make_team(rules=[SMALL])
    for person in (team.support, team.finance):
        team.provider.script(Use(refund_of(300)), Say("Done."))
        person.ask()
    draft = {**LARGE, "when": "total.amount > 500", "window": "7d", "enabled": False}
    changes = [{}, {"per": "everyone"}, {"per": "args.order_id"}, {"per": "everyone", "fallback": True}]
    assert [team.admin.post("rules/try", **draft, **change).json()["held"] for change in changes] == [0, 1, 1, 0]
