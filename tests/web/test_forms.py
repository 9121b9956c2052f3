"""The rules and chat forms."""

from datetime import timedelta

from django.contrib.auth.models import Group

from chatapp.chats.models import Conversation
from chatapp.policy.models import Rule
from chatapp.servers.models import Server
from tests.fakes.provider import Use
from tests.people import LARGE, refund, states

RULE = {"name": "Echoes", "tool": "echo", "effect": "ask", "approvals": "1", "expires": "24 h"}


def test_a_rule_is_added_edited_and_deleted(admin, audited):
    typed = {"name": " Echoes ", "tool": " echo ", "expires": " 2 Days ", "reviewers": Group.objects.get().pk}
    admin.post("/rules/new/", {**RULE, **typed})
    rule = Rule.objects.get(name="Echoes")
    assert (rule.tool, rule.expires, rule.reviewers.name) == ("echo", timedelta(days=2), "Finance")
    assert 'value="2 days"' in admin.get(f"/rules/{rule.pk}/").text
    admin.post(f"/rules/{rule.pk}/", {**RULE, "effect": "deny"})
    assert Rule.objects.get(name="Echoes").effect == "deny"
    admin.post(f"/rules/{rule.pk}/delete/")
    assert audited() == [("rule.saved", "admin"), ("rule.saved", "admin"), ("rule.deleted", "admin")]


def test_a_mistake_in_a_rule_is_named(admin, audited):
    for fields, cause in [
        ({"name": "Reads"}, "Another rule has this name"),
        ({"name": "READS"}, "Another rule has this name"),
        ({"effect": "allow"}, "needs a server"),
        ({"effect": "deny", "reviewers": Group.objects.get().pk}, "Only a rule that asks"),
        ({"approvals": "2"}, "needs a group"),
        ({"approvals": ""}, "required"),
        ({"expires": "24"}, "with its unit"),
        ({"expires": "31 days"}, "at most 30 days"),
    ]:
        assert cause in admin.post("/rules/new/", {**RULE, **fields}).text, fields
    assert audited() == []


def test_a_rule_that_matches_no_tool_or_lacks_reviewers_carries_a_warning(direct, admin):
    direct.support.ask()
    admin.post("/rules/new/", {**RULE, "server": Server.objects.get().pk, "tool": "refnud"})
    admin.post("/rules/new/", {**RULE, "name": "Three", "reviewers": Group.objects.get().pk, "approvals": 3})
    page = admin.get("/rules/").text
    assert ("No tool of store matches" in page, "Finance has too few people" in page) == (True, True)


def test_an_empty_first_message_leaves_no_chat_behind(admin):
    reply = admin.post("/chats/start/", {"text": " \r\n"}, headers={"HX-Request": "true"})
    assert (reply.status_code, "is empty" in reply.text, Conversation.objects.count()) == (422, True, 0)


def test_a_new_message_asks_before_it_withdraws_a_waiting_call(direct):
    direct.provider.script(Use(refund))
    chat, browser = direct.support.ask(), direct.browser("support")
    assert browser.post(f"/chats/{chat['id']}/messages/", {"text": "No"}).status_code == 202
    assert states(direct.support.wait(chat)) == ["pending"]
    browser.post(f"/chats/{chat['id']}/messages/", {"text": "No", "withdraw": "yes"})
    assert states(direct.support.wait(chat)) == ["cancelled"]


def test_an_edit_does_not_silently_replace_someone_elses(admin):
    path = f"/rules/{Rule.objects.get(name='Reads').pk}/"
    admin.post(path, {**RULE, "version_seen": 1})
    page = admin.post(path, {**RULE, "effect": "deny", "version_seen": 1}).text
    assert ("Someone changed this rule" in page, 'name="version_seen" value="2"' in page) == (True, True)
    assert Rule.objects.get(name="Echoes").effect == "ask"


def test_someone_with_a_server_of_their_own_makes_a_rule_for_it_without_cel(direct):
    server, browser = direct.own_server("support", "mine"), direct.browser("support")
    page = browser.get("/rules/new/").text
    assert ("CEL condition" in page, "Finance" in page) == (False, False)
    typed = {"applies": "comparison", "argument": "text", "test": "contains", "value": ' say "hi" '}
    browser.post("/rules/new/", {**RULE, **typed, "server": server.pk, "effect": "deny"})
    assert Rule.objects.get(owner__username="support").when == 'args.text.contains("say \\"hi\\"")'


def test_a_former_admins_condition_is_not_dropped_by_saving_their_rule(direct):
    server, browser = direct.own_server("support", "mine"), direct.browser("support")
    when = "args.amount < 10 && args.order_id == 1"
    rule = Rule.objects.create(owner=server.owner, server=server, name="Small", effect="allow", when=when)
    assert '<option value="cel" selected>' in browser.get(f"/rules/{rule.pk}/").text
    sent = {**RULE, "server": server.pk, "effect": "allow", "applies": "cel", "when": when}
    assert "only what the editor builds" in browser.post(f"/rules/{rule.pk}/", sent).text
    assert Rule.objects.get(pk=rule.pk).when == when


def test_a_reviewers_words_hide_nothing_and_the_queue_names_states_as_cards_do(make_team):
    direct = make_team(rules=[LARGE])
    chat, call = direct.propose(refund)
    direct.person("finance-1").approve(call, reason="fine\u202e")
    assert "fine\\u202e" in direct.browser("finance-2").get("/approvals/").text
    direct.person("finance-2").deny(call, reason="no\u202e")
    direct.support.wait(chat)
    browser = direct.browser("support")
    for path in (f"/chats/{chat['id']}/", f"/calls/{call['id']}/"):
        page = browser.get(path, follow=True).text
        assert ("no\\u202e" in page, "\u202e" in page) == (True, False), path
    assert '<option value="denied">Denied</option>' in browser.get("/approvals/").text


def test_the_question_before_withdrawing_names_only_approvals_that_count(make_team):
    direct = make_team(rules=[LARGE])
    chat, call = direct.propose(refund)
    direct.person("finance-1").approve(call)
    direct.person("finance-2").approve(call, arguments={**call["arguments"], "amount": 641})
    page = direct.browser("support").post(f"/chats/{chat['id']}/messages/", {"text": "No"}).text
    assert ("approval of finance-1" in page, "approval of finance-2" in page) == (False, True)
