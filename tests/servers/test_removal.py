"""The admins' restrictions outlive a shared server, and follow its address."""

import pytest
from django.contrib.auth.models import Group
from django.utils import timezone

from chatapp.accounts.models import User
from chatapp.calls.models import Call, Question
from chatapp.lib.errors import Refused
from chatapp.policy.models import Rule
from chatapp.servers.mcp.elicitation import Kind
from chatapp.servers.models import Server
from tests.fakes.ledger import Ledger
from tests.people import READS, REFUND, REFUNDS, declaration, eventually, refund

NO_ECHO = {"name": "No echo", "server": "store", "tool": "echo", "effect": "deny"}


@pytest.fixture
def team(make_team):
    return make_team(rules=[READS, REFUNDS, NO_ECHO])


@pytest.fixture
def admin(team):
    return team.browser("admin")


def store(team):
    return {"label": "store", "url": team.ledger.url, "token": team.ledger.token}


def in_admin(page):
    return f"/admin/servers/server/{Server.objects.shared().get(label='store').pk}/{page}/"


def remove(admin):
    assert admin.post(in_admin("delete"), {"post": "yes"}).status_code == 302


def by_hand(team, server, tool, **arguments):
    """The requester approves whatever they can. Returns the call as it then is."""
    call = team.support.post(f"servers/{server.pk}/calls", tool=tool, arguments=arguments).json()
    team.support.approve(call)
    team.settle()
    return team.support.get(f"calls/{call['id']}")


def assert_governed(team, server):
    assert by_hand(team, server, "echo", text="a")["state"] == "blocked"
    assert by_hand(team, server, "refund_order", **REFUND)["state"] == "pending"
    assert team.ledger.calls == []


@pytest.mark.parametrize("way", ["admin", "apply", "personal"])
def test_ask_and_deny_rules_hold_for_a_server_that_is_added_again(team, admin, way):
    remove(admin)
    if way == "admin":
        admin.post("/admin/servers/server/add/", {**store(team), "label": "again", "mode": "auto"})
    elif way == "apply":
        team.declare(servers=[{**store(team), "label": "again"}])
    else:
        team.own_server("support", "again")
    assert_governed(team, Server.objects.get())
    listed = {rule["name"]: (rule["server"], rule["server_removed"]) for rule in team.admin.get("rules")["items"]}
    assert listed == dict.fromkeys(["No echo", "Refunds"], ("store", True) if way == "personal" else ("again", False))


def test_they_do_not_spread_to_another_address(team, admin):
    remove(admin)
    with Ledger() as other:
        team.declare(servers=[{"label": "store", "url": other.url}])
        assert (by_hand(team, Server.objects.get(), "echo", text="a")["state"], other.count("echo")) == ("succeeded", 1)
    assert Rule.objects.count() == 2


def test_a_condition_on_the_servers_name_still_holds_at_its_address(team, admin):
    team.declare(rules=[{"name": "No names", "tool": "whoami", "when": 'server == "store"', "effect": "deny"}])
    remove(admin)
    assert (by_hand(team, team.own_server("support", "mine"), "whoami")["state"], team.ledger.calls) == ("blocked", [])


def test_masks_switches_and_groups_return_unless_the_file_says_otherwise(team, admin):
    limits = {"masked_fields": ["card"], "allowed_tools": ["get_order"], "groups": ["Finance"]}
    team.declare(servers=[{**store(team), **limits}])
    remove(admin)
    report = team.declare(servers=[store(team)])
    server = Server.objects.get()
    assert (server.masked_fields, server.allowed_tools, server.groups.get().name) == (
        ["card"],
        ["get_order"],
        "Finance",
    )
    assert "allowed_tools, masked_fields, groups" in report[1]
    remove(admin)
    team.declare(servers=[{**store(team), "masked_fields": [], "allowed_tools": "*", "groups": []}])
    server = Server.objects.get()
    assert (server.masked_fields, server.allowed_tools, server.groups.count()) == ([], None, 0)


def test_a_server_whose_groups_are_gone_does_not_return_open_to_all(team, admin):
    team.declare(servers=[{**store(team), "groups": ["Desk"]}])
    remove(admin)
    assert (team.outsider.get("rules")["items"], len(team.admin.get("rules")["items"])) == ([], 2)
    Group.objects.get(name="Desk").delete()
    with pytest.raises(Refused, match="limited to groups that are gone"):
        team.declare(servers=[store(team)])


def test_masks_and_the_kill_switch_go_on_holding_for_personal_servers(team, admin):
    async def get_customer() -> str:
        return "card: 4111 1111"

    team.ledger.add_tool(get_customer)
    team.declare(servers=[{**store(team), "masked_fields": ["card"]}])
    mine = team.own_server("support", "mine")
    remove(admin)
    assert by_hand(team, mine, "get_customer")["result"] == "card: [masked]"
    assert "Masks card" in admin.get("/servers/").text
    assert "Masks card" not in team.browser("support").get("/servers/").text
    team.declare(servers=[store(team)])
    team.admin.post("kill-switch", server="store", stopped=True)
    remove(admin)
    assert (by_hand(team, mine, "get_customer")["state"], team.ledger.count("get_customer")) == ("blocked", 1)


def test_they_hold_at_an_earlier_address_until_an_admin_forgets_it(team, admin):
    mine = team.own_server("support", "mine")
    with Ledger() as other:
        team.declare(servers=[{"label": "store", "url": other.url}])
        assert_governed(team, mine)
        assert "or at an address that it had before" in admin.get("/rules/").text
        form = {"label": "store", "url": other.url, "mode": "auto", "forget_addresses": "on"}
        assert admin.post(in_admin("change"), form).status_code == 302
    assert by_hand(team, mine, "echo", text="a")["state"] == "succeeded"


def test_a_slip_to_another_shared_servers_address_leaves_nothing_there(team):
    wiki = {"label": "wiki", "url": f"{team.ledger.origin}/wiki"}
    team.declare(servers=[wiki, {**wiki, "label": "store"}])
    team.declare(servers=[store(team)])
    assert not any("had before" in rule["sentence"] for rule in team.admin.get("rules")["items"])


def test_a_rule_of_a_removed_server_can_be_edited_moved_and_deleted(team, admin):
    remove(admin)
    rule = Rule.objects.get(name="No echo")
    page, path = f"/rules/{rule.pk}/", f"rules/{rule.pk}"
    assert "at the address of the removed “store” is denied" in admin.get("/rules/").text
    assert '<option value="removed" selected>store (removed)' in admin.get(page).text
    form = {"name": "No echo", "server": "removed", "tool": "echo*", "effect": "deny", "approvals": 1, "expires": "1h"}
    assert "this one was removed" in admin.post(page, {**form, "effect": "allow"}).text
    assert admin.post(page, form).status_code == 302
    assert team.declare(rules=[{**NO_ECHO, "expires": "1h"}])[0] == "rule No echo: updated (tool)"
    assert team.admin.request("PATCH", path, {"server": "store", "tool": "e*"}).json()["server_removed"]
    moved = team.admin.request("PATCH", path, {"server": None}).json()
    assert (moved["server"], moved["server_removed"]) == (None, False)
    assert team.admin.request("DELETE", f"rules/{Rule.objects.get(name='Refunds').pk}", None).status_code == 204


def test_the_whole_file_applies_again_after_its_server_was_removed(team, admin):
    remove(admin)
    whole = declaration(team.provider, team.ledger, rules=[READS, REFUNDS, NO_ECHO])
    report = team.declare(servers=whole["servers"], rules=whole["rules"])
    assert [line.rpartition(" ")[2] for line in report] == ["created", "created", "unchanged", "unchanged"]


def test_removing_a_personal_twin_or_its_owner_takes_no_rule_of_the_admins(team, admin):
    assert team.support.request("DELETE", f"servers/{team.own_server('support', 'mine').pk}", None).status_code == 204
    owner = team.own_server("outsider", "theirs").owner
    admin.post(f"/admin/accounts/user/{owner.pk}/delete/", {"post": "yes"})
    assert not User.objects.filter(pk=owner.pk).exists()
    assert_governed(team, team.own_server("support", "again"))


def test_the_admin_is_told_what_goes_and_what_stays(team, admin):
    asked = admin.get(in_admin("delete")).text
    assert "The rule “Reads” is deleted too." in asked
    assert "The rules “No echo”, “Refunds” stay" in asked


def test_an_owner_is_told_which_rules_and_masks_go(team):
    mine = team.own_server("support", "mine", masked_fields=["card"])
    team.support.post("rules", name="Careful", server="mine", effect="deny")
    page = team.browser("support").get(f"/servers/{mine.pk}/").text
    assert ("The rule “Careful” is deleted too." in page, "“card” will not be masked" in page) == (True, True)


def test_a_call_that_was_sent_is_not_said_to_be_withdrawn(team, admin):
    chat, call = team.propose(refund)
    assert "already sent" not in admin.get(in_admin("delete")).text
    gate = team.ledger.hold_next()
    team.finance.approve(call)
    eventually(lambda: team.ledger.calls)
    asked = admin.get(in_admin("delete")).text
    remove(admin)
    gate.release()
    assert ("1 call was already sent, and may finish." in asked, "waiting calls are withdrawn" in asked) == (
        True,
        False,
    )
    assert team.support.wait(chat)["calls"][0]["state"] == "succeeded"


@pytest.mark.parametrize("kind", list(Kind))
def test_a_call_whose_server_holds_its_question_counts_as_sent(team, kind):
    mine = team.own_server("support", "mine")
    call = Call.objects.filter(pk=by_hand(team, mine, "refund_order", **REFUND)["id"])
    call.update(state="needs_input")
    Question.objects.create(call=call.get(), kind=kind, requests="{}", state={}, expires_at=timezone.now())
    page = team.browser("support").get(f"/servers/{mine.pk}/").text
    assert ("1 call was already sent, and may finish." in page) == (kind == Kind.HELD)
