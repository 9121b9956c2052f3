from hypothesis import given
from hypothesis import strategies as st

from chatapp.policy.facts import Facts
from chatapp.policy.models import Rule
from chatapp.policy.verdicts import judge
from chatapp.servers.models import Server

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
