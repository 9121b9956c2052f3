"""What the card and the queue say of a preview, and to whom."""

import re

import pytest

from chatapp.calls.gate.previews import CHANGED
from chatapp.calls.models import Call, Preview
from tests.fakes.provider import Tool, Use
from tests.gateway.agents import call_as, new_agent
from tests.people import LARGE, READS, REFUND, REFUNDS, refund

HTMX = {"HX-Request": "true"}


def detail(team, username, call):
    return team.browser(username).get(f"/calls/{call['id']}/").text


def save_edit(team, call, revision, **changes):
    """As the dialog would, when it was opened at that revision."""
    browser, url = team.browser("finance-1"), f"/calls/{call['id']}/edit/"
    form = browser.get(url).context["form"]
    typed = {field.html_name: field.value() for field in form if field.value() is not None}
    typed |= {field.html_name: changes[field.label] for field in form if field.label in changes}
    response = browser.post(url, {**typed, "revision": revision}, headers=HTMX)
    team.settle()
    return response


def test_a_changed_preview_is_explained_once_to_each_person(previewing, orders):
    team = previewing()
    chat, call = team.propose(refund)
    orders.fields["status"] = "disputed"
    team.finance.approve(call)
    team.settle()
    page = detail(team, "finance-1", call)
    assert ("was <del>paid</del>, now <ins>disputed</ins>" in page, CHANGED in page) == (True, False)
    for page in (detail(team, "support", call), team.browser("support").get(f"/chats/{chat['id']}/").text):
        assert ("disputed" in page, page.count(CHANGED)) == (False, 1)

    team.finance.approve(call, revision=2)
    team.settle()
    page = detail(team, "finance-1", call)
    assert ('<details class="preview-past">' in page, "disputed" in page, "<del>" in page) == (True, True, False)


def test_a_change_behind_a_mask_is_called_so(previewing, orders):
    team = previewing(masked_fields=["iban"])
    _, call = team.propose(refund)
    orders.fields["iban"] = "NL91ABNA0417164300"
    team.finance.approve(call)
    team.settle()
    page = detail(team, "finance-1", call)
    assert ("Only a masked value changed." in page, "NL91" in page) == (True, False)


def test_a_later_calls_reviewer_does_not_see_the_preview_of_an_earlier_one(previewing, orders):
    team = previewing(previews={"echo": {"tool": "show_order", "arguments": {"order_id": "7"}}})
    chat, first = team.propose(Tool("store", "echo", {"text": "hello"}), Use(refund))
    assert orders.fields["iban"] in team.browser("support").get(f"/chats/{chat['id']}/").text
    team.support.approve(first)
    page = detail(team, "finance-1", team.support.wait(chat)["calls"][1])
    assert ("hello" in page, orders.fields["iban"] in page) == (True, False)


def test_only_someone_who_is_asked_can_try_a_failed_preview_again(previewing, orders):
    team = previewing()
    orders.is_broken = True
    _, call = team.propose(refund)
    assert ["The archive is offline" in detail(team, name, call) for name in ("finance-1", "support")] == [True, False]
    orders.is_broken = False
    url = f"/calls/{call['id']}/preview/"
    assert [team.browser(name).post(url, headers=HTMX).status_code for name in ("support", "finance-1")] == [403, 204]
    team.settle()
    assert Preview.objects.get().is_ready
    assert "Try again" not in detail(team, "finance-1", call)


@pytest.mark.parametrize("state", ["loading", "ready", "failed"])
def test_an_editor_who_has_not_seen_the_new_preview_is_told_what_comes_next(previewing, state):
    team = previewing()
    _, call = team.propose(refund)
    assert save_edit(team, call, 1, **{"Order ID": 1043}).status_code == 204
    Preview.objects.filter(revision=2).update(state=state)
    mine, theirs = (detail(team, name, call) for name in ("finance-1", "finance-2"))
    assert ("Your edit is saved" in mine, "Your edit is saved" in theirs) == (True, False)
    assert ("finance-1 edited the call" in theirs, "Not counted" in mine + theirs) == (True, False)
    assert ('aria-keyshortcuts="a" disabled' in mine) == (state == "loading")


def test_a_refused_edit_leaves_the_dialog_its_warning(previewing):
    too_much = {"name": "Cap", "server": "store", "tool": "refund_order", "when": "args.amount > 900", "effect": "deny"}
    team = previewing(rules=[READS, REFUNDS, too_much])
    _, call = team.propose(refund)
    browser, url = team.browser("finance-1"), f"/calls/{call['id']}/edit/"
    form = browser.get(url).context["form"]
    [amount] = [field.name for field in form if field.label.startswith("Amount")]
    dialog = browser.post(url, {amount: "1000", "revision": 1}).text
    assert ("The edit was not saved" in dialog, "the call loses its preview" in dialog) == (True, True)


def test_an_edit_that_missed_a_changed_preview_shows_it_and_keeps_what_was_typed(previewing, orders):
    team = previewing(rules=[READS, LARGE])
    _, call = team.propose(refund)
    for revision, status in ((1, "disputed"), (2, "closed")):
        orders.fields["status"] = status
        for person in (team.finance, team.finance_2):
            person.approve(call, revision=revision)
        team.settle()
    dialog = save_edit(team, call, 2, Amount=600)
    assert ("The preview changed meanwhile" in dialog.text, "<ins>closed</ins>" in dialog.text) == (True, True)
    assert ('value="600' in dialog.text, "edited this call" in dialog.text) == (True, False)
    assert (Call.objects.get().revision, Call.objects.get().arguments) == (3, REFUND)

    team.finance_2.approve(call, revision=3, arguments={**REFUND, "reason": "Late"})
    team.settle()
    assert "finance-2 edited this call meanwhile" in save_edit(team, call, 2, Amount=600).text
    assert save_edit(team, call, 4, Amount=600).status_code == 204
    assert Call.objects.get().arguments == {**REFUND, "amount": 600, "reason": "Late"}


def propose_sql(previewing, *statements):
    count = {"tool": "execute_sql", "arguments": {"sql": 'sql(args.sql, "sqlite").count_query'}}
    writes = {"name": "Writes", "server": "store", "tool": "execute_sql", "effect": "ask", "reviewers": "Finance"}
    team = previewing(rules=[writes], previews={"execute_sql": count})
    agent = new_agent()
    return team, [call_as(team, agent, "execute_sql", sql=statement) for statement in statements]


def test_try_again_is_offered_only_where_there_is_a_read_to_try(previewing):
    team, calls = propose_sql(previewing, "INSERT INTO orders VALUES (3, 'a')", "DELETE FROM absent WHERE id = 1")
    insert, failed = (detail(team, "finance-1", {"id": call.pk}) for call in calls)
    assert ("Sayso counts rows only" in insert, "preview failed" in insert, "Try again" in insert) == (
        True,
        False,
        False,
    )
    assert ("The preview failed." in failed, "Try again" in failed) == (True, True)


def test_the_table_of_alike_calls_shows_each_count(previewing):
    team, calls = propose_sql(previewing, "DELETE FROM orders WHERE id = 1", "DELETE FROM orders WHERE id > 0")
    table = team.browser("finance-1").get(f"/approvals/alike/{calls[0].server_id}/?tool=execute_sql").text
    assert re.findall(r"data-count>.*?<strong>(\d+)<", table) == ["1", "2"]


def test_a_file_that_is_not_there_yet_is_no_failure(previewing, orders):
    team = previewing()
    orders.is_broken = True
    _, call = team.propose(refund)
    Preview.objects.update(text="ENOENT: no such file or directory, open '/srv/new.md'")
    page = detail(team, "finance-1", call)
    assert ("does not exist yet" in page, "preview failed" in page) == (True, False)
