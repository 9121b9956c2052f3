"""Trying a made-up call."""

from chatapp.audit.models import Entry
from chatapp.calls.models import Call
from tests.fakes.provider import Use
from tests.people import SMALL, refund_of

CALL = {"server": "store", "tool": "refund_order", "arguments": {"order_id": 1, "amount": 400}}
CAP = {"name": "Cap", "server": "store", "tool": "refund_order", "when": "total.amount > 500", "effect": "ask"}
CAP |= {"per": "everyone", "window": "2h", "reviewers": "Finance", "message": "The day's budget is spent."}
REST = {"name": "The rest", "server": "store", "effect": "deny", "fallback": True}


def test_it_says_which_rules_match_and_why_and_only_its_own_earlier_calls_count(make_team):
    team = make_team(rules=[SMALL, CAP, REST])
    team.provider.script(Use(refund_of(400)))
    team.support.ask()
    stored = (Call.objects.count(), Entry.objects.count(), team.ledger.count("refund_order"))

    def tried(earlier_at):
        earlier = [{"user": "finance-1", "arguments": CALL["arguments"], "at": earlier_at}]
        return team.admin.post("rules/try-call", **CALL, user="support", at="2027-01-04T12:00Z", earlier=earlier).json()

    assert team.support.post("rules/try-call", **CALL).json()["effect"] == "allow"
    assert tried("2027-01-04T09:00Z")["effect"] == "allow"
    held = tried("2027-01-04T12:30+01:00")
    assert (held["effect"], held["reviewers"], held["messages"]) == ("ask", ["Finance"], [CAP["message"]])
    assert held["summary"] == "It would need one person from Finance, never the requester."
    assert [(rule["name"], rule["applies"], rule["decides"], rule["why"]) for rule in held["rules"]] == [
        ("Cap", True, True, "Its condition holds."),
        (SMALL["name"], True, False, "It covers this tool, and has no condition. “Cap” takes precedence."),
        ("The rest", False, False, "It is a fallback, and “Cap” matches."),
    ]
    assert (Call.objects.count(), Entry.objects.count(), team.ledger.count("refund_order")) == stored


def test_a_bad_call_is_refused_with_its_cause(direct):
    earlier = {"arguments": CALL["arguments"]}
    for change, cause in [
        ({"server": "shop"}, "no server “shop”"),
        ({"tool": "refund"}, "no tool “refund”"),
        ({"user": "nobody"}, "no person “nobody”"),
        ({"arguments": {"order_id": 1, "amout": 5}}, "amout"),
        ({"agent": "Bot"}, "origin “agent”"),
        ({"at": "2027-01-04T12:00"}, "timezone"),
        ({"at": "0001-01-01T00:00Z"}, "in the years"),
        ({"earlier": [earlier | {"at": "2999-01-01T00:00Z"}]}, "cannot come after"),
        ({"earlier": [earlier] * 51}, "at most 50"),
    ]:
        reply = direct.admin.post("rules/try-call", **{**CALL, **change})
        assert (reply.status_code, cause in str(reply.json()["detail"])) == (422, True), reply.json()


def test_nobody_tries_anothers_server_and_only_an_admin_tries_as_another(direct):
    direct.own_server("support", "mine")
    for change in ({"user": "admin"}, {"user": "nobody"}, {"earlier": [{"user": "admin"}]}):
        assert direct.support.post("rules/try-call", **CALL, **change).status_code == 403
    reply = direct.admin.post("rules/try-call", **{**CALL, "server": "mine"}, user="support")
    assert (reply.status_code, "no server “mine”" in reply.json()["detail"]) == (422, True)


def test_a_rule_that_one_cannot_see_has_its_say_and_stays_unknown(make_team):
    team = make_team(rules=[CAP | {"when": "args.amount > 5", "per": "requester", "window": "24h"}])
    team.declare(servers=[{"label": "store", "url": team.ledger.url, "groups": ["Finance"]}])
    team.own_server("support", "mine")
    team.support.post("rules", name="Mine", server="mine", effect="allow")
    reply = team.support.post("rules/try-call", **{**CALL, "server": "mine"})
    assert (reply.json()["effect"], [rule["name"] for rule in reply.json()["rules"]]) == ("ask", ["Mine"])
    assert [word for word in ("Cap", "Finance", "budget") if word in reply.text] == []
    assert "no server “store”" in team.support.post("rules/try-call", **CALL).json()["detail"]
    assert team.admin.post("rules/try-call", **CALL, user="support").json()["summary"].endswith("use this server.")
