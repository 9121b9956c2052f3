from dataclasses import replace
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chatapp.policy.facts import Facts
from chatapp.policy.models import Rule
from chatapp.policy.verdicts import judge
from chatapp.servers.models import Server
from tests.policy.made_up import NOON

STORE = Server(pk=1, url="https://store.example/mcp")
TWIN = Server(pk=2, url="https://STORE.example:443/mcp/")
OTHER = Server(pk=3, url="https://other.example/mcp")
STRICTNESS = {"allow": 0, "ask": 1, "deny": 2}

servers = st.sampled_from([STORE, TWIN, OTHER])
facts = st.builds(
    lambda server, tool: Facts(server.pk, server.endpoints, tool), servers, st.sampled_from(["get_a", "Pay"])
)


def rules(*effects):
    patterns = st.sampled_from(["*", "get_*", "pay", "Pay", "none"])
    return st.builds(Rule, effect=st.sampled_from(effects), server=servers | st.none(), tool=patterns)


any_rules = st.lists(rules("allow", "ask", "deny"), max_size=5)


@given(facts)
def test_with_no_rule_the_requester_is_asked(facts):
    assert (judge([], facts).effect, judge([], facts).rules) == ("ask", [])


@given(any_rules, facts)
def test_the_order_of_rules_does_not_matter(rules, facts):
    assert judge(rules, facts).effect == judge(rules[::-1], facts).effect


@given(any_rules, rules("ask", "deny"), facts)
def test_one_more_restriction_never_loosens(rules, restriction, facts):
    assert STRICTNESS[judge([*rules, restriction], facts).effect] >= STRICTNESS[judge(rules, facts).effect]


@given(any_rules, facts)
def test_only_a_rule_for_this_very_server_allows(rules, facts):
    verdict = judge(rules, facts)
    assert verdict.effect != "allow" or {rule.server_id for rule in verdict.rules} == {facts.server_id}


def test_deny_beats_ask_beats_allow():
    allow, ask, deny = (Rule(effect=effect, server=STORE, tool="pay") for effect in STRICTNESS)
    call = Facts(STORE.pk, STORE.endpoints, "pay")
    verdicts = [judge(each, call).effect for each in ([allow], [allow, ask], [allow, ask, deny])]
    assert verdicts == ["allow", "ask", "deny"]


PAY = Facts(STORE.pk, STORE.endpoints, "pay", arguments={"amount": 5}, now=NOON)
ANSWERS = {"": True, "args.amount == 5": True, "args.amount == 6": False, "args.missing == 1": None}
conditional_rules = st.lists(
    st.builds(
        Rule,
        effect=st.sampled_from(list(STRICTNESS)),
        server=st.just(STORE),
        when=st.sampled_from(list(ANSWERS)),
        fallback=st.booleans(),
        enabled=st.booleans(),
        owner_id=st.sampled_from([None, None, 7]),
    ),
    max_size=4,
)


@given(conditional_rules, st.sampled_from(["ask", "deny"]))
def test_only_the_true_condition_of_an_admins_ordinary_rule_displaces_a_fallback(rules, effect):
    fallback = Rule(effect=effect, server=STORE, fallback=True)
    ordinary = [rule for rule in rules if rule.enabled and not rule.fallback and not rule.owner_id]
    assert judge([fallback, *rules], PAY).findings[0].applies != any(ANSWERS[rule.when] for rule in ordinary)


@given(conditional_rules)
def test_a_rule_that_is_off_is_as_if_it_were_not_there(rules):
    assert judge(rules, PAY) == judge([rule for rule in rules if rule.enabled], PAY)


@pytest.mark.parametrize(("amounts", "effect"), [((5, 900), "ask"), ((5, 50), "deny"), ((50, 5), "deny")])
def test_each_version_of_an_edited_call_needs_a_rule_that_displaces_the_fallback(amounts, effect):
    rules = [
        Rule(effect="deny", server=STORE, fallback=True),
        Rule(effect="allow", server=STORE, when="args.amount < 10"),
        Rule(effect="ask", server=STORE, when="args.amount > 100"),
    ]
    assert judge(rules, *(replace(PAY, arguments={"amount": amount}) for amount in amounts)).effect == effect


@pytest.mark.parametrize(
    ("effect", "then", "now", "waiting", "sending"),
    [
        ("ask", True, False, True, True),
        ("ask", False, True, True, True),
        ("deny", True, False, True, True),
        ("deny", False, True, False, True),
        ("allow", True, False, False, False),
        ("allow", False, True, False, False),
        ("allow", True, True, True, True),
    ],
)
def test_when_a_condition_on_the_time_is_read(effect, then, now, waiting, sending):
    hours = [hour for hour, holds in ((13, then), (15, now)) if holds]
    rule = Rule(effect=effect, server=STORE, when=f'now.getHours("Europe/Berlin") in {hours}')
    later = replace(PAY, later=NOON + timedelta(hours=2))
    assert [bool(judge([rule], replace(later, is_sending=each)).rules) for each in (False, True)] == [waiting, sending]


def test_an_allowance_that_has_lapsed_meets_the_fallback_only_when_the_call_is_sent():
    by_day = Rule(effect="allow", server=STORE, when='now.getHours("UTC") < 18')
    rules, evening = [by_day, Rule(effect="deny", fallback=True)], replace(PAY, later=NOON + timedelta(hours=7))
    assert [judge(rules, each).effect for each in (PAY, evening, replace(evening, is_sending=True))] == [
        "allow",
        "ask",
        "deny",
    ]


def test_the_name_of_an_agent_displaces_no_fallback():
    rules = [Rule(effect="ask", when='agent == "nightly"'), Rule(effect="deny", fallback=True)]
    assert judge(rules, replace(PAY, origin="agent", agent="nightly")).effect == "deny"
