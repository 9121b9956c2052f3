"""`origin` and `agent` in conditions."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chatapp.lib.errors import Refused
from chatapp.policy import conditions
from chatapp.policy.editor.built import BuiltCondition
from chatapp.policy.models import Rule
from chatapp.policy.verdicts import judge
from tests.people import SMALL
from tests.policy.test_conditions import comparisons, facts

IN_CHAT = replace(facts({"amount": 40, "agent": "x"}), hosted_tools=lambda: ["web_search"])
OF_AGENT = replace(IN_CHAT, origin="agent", agent="Claude Code")
BY_NAME = [
    'agent == "Claude Code"',
    '.agent == "Claude Code"',
    '(\n// a comment\nagent).startsWith("C")',
    'true || agent == ""',
    '[agent].exists(each, each != "")',
    '[agent].exists(agent, agent != "")',
    '{"a": agent}.a != ""',
    '"//" != "" && size(agent) > 0',
    '"""a"b""" != agent + ""',
]
WHY = "its owner chose it"


def allowing(when):
    return Rule(name="Rule", server_id=1, effect="allow", when=when)


@pytest.mark.parametrize(
    ("source", "in_chat", "of_agent"),
    [
        ('origin == "agent"', False, True),
        ('agent == ""', True, False),
        ('agent in ["Claude Code"]', False, True),
        ('origin == "chat" && "web_search" in chat.tools', True, False),
        ('"web_search" in chat.tools && origin == "chat"', True, False),
        ('origin == "agent" || "web" in chat.servers', False, True),
    ],
)
def test_a_condition_tells_an_agent_from_a_chat(source, in_chat, of_agent):
    assert [conditions.holds(source, each) for each in (IN_CHAT, OF_AGENT)] == [in_chat, of_agent]


@pytest.mark.parametrize(
    "source", ['!("web" in chat.servers)', "size(chat.tools) == 0", "chat.tools.all(tool, false)", "chat.tools == []"]
)
def test_the_chat_has_no_answer_for_an_agent(source):
    allowed = judge([allowing(source)], OF_AGENT)
    denied = judge([Rule(name="Rule", effect="deny", when=source)], OF_AGENT)
    assert (allowed.effect, denied.effect) == ("ask", "deny")
    assert all("cannot know what it has read" in verdict.doubts[0] for verdict in (allowed, denied))


@pytest.mark.parametrize("source", BY_NAME)
def test_an_allow_rule_that_reads_the_name_never_allows_even_if_it_is_stored(source):
    assert conditions.holds(source, OF_AGENT)
    verdict = judge([allowing(source)], OF_AGENT)
    assert verdict.effect == "ask" and "cannot test the name of an agent" in verdict.doubts[0]


@pytest.mark.parametrize("source", ['origin == "agent"', 'args.agent == "x"', "true // agent", "[1].all(agent, true)"])
def test_an_allow_rule_may_hold_the_word(source):
    assert judge([allowing(source)], OF_AGENT).effect == "allow"


def test_no_way_of_saving_takes_an_allow_rule_that_reads_the_name(direct):
    rule = {**SMALL, "when": BY_NAME[1]}
    form = {**rule, "server": direct.admin.get("servers")["items"][0]["id"], "approvals": 1, "expires": "1h"}
    built = {**form, "applies": "", "origin": "agent", "agent": "Claude Code"}
    asking = direct.admin.post("rules", **{**rule, "name": "Asking", "effect": "ask"}).json()
    for reply in (
        direct.admin.post("rules", **rule),
        direct.admin.post("rules/try", **rule),
        direct.admin.request("PATCH", f"rules/{asking['id']}", {"effect": "allow"}),
        direct.browser("admin").post("/rules/new/", {**form, "applies": "cel"}),
        direct.browser("admin").post("/rules/new/", built),
    ):
        assert WHY in reply.text
    for entry in (rule, {"name": "Asking", "effect": "allow"}):  # the second keeps its stored condition
        with pytest.raises(Refused, match=WHY):
            direct.declare(rules=[entry])
    assert not Rule.objects.filter(effect="allow").exclude(when="").exists()

    Rule.objects.filter(name="Asking").update(effect="allow")
    assert WHY in direct.admin.get(f"rules/{asking['id']}")["warnings"][0]


def test_an_origin_that_no_call_has_is_a_flaw(direct):
    direct.support.ask()
    for when, expected in {
        'origin == "Agent"': ["“Agent”"],
        '"api" != origin': ["“api”"],
        'origin in ["chat", "mcp", \'my:own\']': ["“mcp”", "“my:own”"],
        'origin == "agent" && args.order_id == "1"': ["cannot be checked"],
        'origin in ["chat", "hand"] // not origin == "robot"': [],
        'origin != "hand" && "store" in chat.servers': [],
    }.items():
        rule = direct.admin.post("rules", name=when, server="store", tool="refund_order", when=when, effect="deny")
        warnings = rule.json()["warnings"]
        assert len(warnings) == len(expected) and all(map(str.__contains__, warnings, expected)), (when, warnings)


def test_the_editor_says_what_a_rule_means_for_agents(direct):
    def preview(when):
        form = {"tool": "*", "applies": "cel", "when": when, "effect": "ask", "approvals": 1, "expires": "1h"}
        return direct.browser("admin").post("/rules/new/preview/", form).text

    assert "An agent has no chat. Its calls count as a match" in preview('"store" in chat.servers')
    assert "An agent has no chat" not in preview('origin == "chat" && "store" in chat.servers')
    assert "by choosing another" in preview('agent != "Trusted"')


@given(
    st.sampled_from(["", "chat", "hand", "no_agent", "agent"]), st.text('a" &\\é', max_size=6), st.none() | comparisons
)
def test_a_built_condition_reads_back(origin, name, comparison):
    built = BuiltCondition(origin, name if origin == "agent" else "", comparison)
    assert BuiltCondition.read(built.source) == built
    if built.agent and not comparison:
        assert conditions.holds(built.source, replace(OF_AGENT, agent=name))


def test_a_personal_rule_can_be_for_one_origin_but_holds_no_other_cel(direct):
    direct.own_server("support", "mine")

    def add(when):
        return direct.support.post("rules", name=when, server="mine", when=when, effect="deny")

    said = add('origin == "agent" && args.amount > 5').json()["sentence"]
    assert said == "When it comes from an agent and amount is more than 5, every call on mine is denied."
    for when in ('origin == "agent" || args.amount > 5', 'origin == "agent" && recent.all(c, true)'):
        assert add(when).status_code == 422
