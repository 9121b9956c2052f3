"""The kill switch, and what admins let people do with servers of their own."""

import pytest
from django.core.exceptions import ValidationError

from chatapp.servers.models import Controls, Server
from tests.fakes.provider import Tool, Use
from tests.people import READS, REFUND, REFUNDS, declaration, lookup, refund, states


def switch(team, stopped, **body):
    reply = team.admin.post("kill-switch", stopped=stopped, **body)
    team.settle()
    return reply.json()


@pytest.mark.parametrize("target", [{}, {"server": "store"}])
def test_the_kill_switch_blocks_what_waits_and_what_comes_until_it_is_lifted(team, target):
    chat, _ = team.propose(refund)
    assert team.support.post("kill-switch", stopped=True, **target).status_code == 403
    listings = team.ledger.listings
    assert switch(team, True, **target) == {"all": not target, "servers": list(target.values())}
    assert states(team.support.look(chat)) == ["blocked"]
    chat, call = team.propose(lookup)
    assert (call["state"], "An admin has stopped" in chat["notices"][0]) == ("blocked", True)
    assert "tools" not in team.provider.requests[-1]
    assert (team.ledger.calls, team.ledger.listings) == ([], listings)
    switch(team, False, **target)
    assert team.propose(lookup)[1]["state"] == "succeeded"


def test_a_stopped_server_stays_stopped_under_another_label_and_after_apply(direct):
    direct.own_server("support", "mine")
    switch(direct, True, server="store")
    direct.declare(servers=[{"label": "store", "url": direct.ledger.url, "description": "New"}])
    assert direct.propose(Tool("mine", "echo", {"text": "hi"}))[1]["state"] == "blocked"


@pytest.mark.parametrize("limit", [{"personal_servers": False}, {"personal_hosts": ["*.example.com"]}])
def test_admins_can_switch_personal_servers_off_or_limit_their_hosts(direct, limit):
    direct.own_server("support", "mine")
    chat, _ = direct.propose(Tool("mine", "echo", {"text": "hi"}))
    direct.declare(controls=limit)
    assert states(direct.support.wait(chat)) == ["blocked"]
    with pytest.raises(ValidationError, match="An admin has"):
        direct.own_server("support", "another")
    assert direct.propose(lookup)[1]["state"] == "succeeded"


@pytest.mark.parametrize(
    ("url", "permitted"),
    [
        ("https://mcp.example.com/a", True),
        ("https://MCP.Example.com.:8443/a", True),
        ("https://docs.example.org/mcp", True),
        ("https://example.com.evil.test/mcp", False),
        ("https://evilexample.com/mcp", False),
    ],
)
def test_hosts_match_however_they_were_typed(url, permitted):
    controls = Controls(personal_hosts=["*.Example.com", "https://docs.example.org/mcp"])
    controls.clean()
    assert (not controls.why_not(Server(owner_id=1, url=url))) == permitted


def test_a_personal_rule_can_allow_or_tighten_but_never_loosen_an_admins(make_team):
    team = make_team(rules=[READS, REFUNDS])
    team.own_server("support", "mine")
    for name, tool, effect in (("All mine", "*", "allow"), ("No lookups", "get_*", "deny")):
        assert team.support.post("rules", name=name, server="mine", tool=tool, effect=effect).status_code == 201
    mine = [Tool("mine", "echo", {"text": "hi"}), Tool("mine", "refund_order", REFUND)]
    team.provider.script(Use(*mine, Tool("mine", "get_order", {"order_id": 1}), lookup))
    assert states(team.support.ask()) == ["succeeded", "pending", "blocked", "succeeded"]
    assert len(team.finance.queue()) == 1


def test_a_condition_on_the_server_sees_through_a_personal_label(make_team):
    team = make_team(rules=[{"name": "No store", "when": 'server == "store"', "effect": "deny"}])
    team.own_server("support", "mine")
    assert team.propose(Tool("mine", "echo", {"text": "hi"}))[1]["state"] == "blocked"


def test_an_address_that_redirects_to_a_governed_server_meets_its_rules(direct):
    direct.own_server("support", "mine", url=f"{direct.ledger.url}/moved")
    direct.propose(Tool("mine", "refund_order", REFUND))
    assert (len(direct.finance.queue()), direct.support.queue()) == (1, [])


def test_a_personal_copy_keeps_the_shared_servers_masks_and_is_not_repeated_on_its_owners_word(direct):
    [store] = declaration(direct.provider, direct.ledger)["servers"]
    direct.declare(servers=[{**store, "masked_fields": ["pin"]}])
    direct.own_server("support", "mine", mode="hosted", repeatable_tools=["refund_order"])
    chat, call = direct.propose(Tool("mine", "echo", {"text": "pin: 1234"}))
    direct.support.approve(call)
    assert direct.support.wait(chat)["calls"][0]["result"] == "pin: [masked]"

    chat, call = direct.propose(Tool("mine", "refund_order", REFUND))
    assert "same address as the shared server “store”" in direct.browser("finance-1").get(f"/calls/{call['id']}/").text
    direct.ledger.drop_next()
    direct.finance.approve(call)
    assert (states(direct.support.wait(chat)), direct.ledger.count("refund_order")) == (["unknown"], 1)


def test_rules_go_on_following_a_redirect_when_the_shared_servers_credentials_change(direct):
    moved = {"label": "store", "url": f"{direct.ledger.url}/moved", "token": direct.ledger.token}
    direct.declare(servers=[moved])
    direct.propose(lookup)
    direct.own_server("support", "mine")
    direct.declare(servers=[{**moved, "token": "another-token"}])
    direct.propose(Tool("mine", "refund_order", REFUND))
    assert (len(direct.finance.queue()), direct.support.queue()) == (1, [])
