from datetime import timedelta

import pytest
from django.contrib.auth.models import Group

from chatapp.accounts.actions import save_user
from chatapp.accounts.models import SecondFactor, User
from chatapp.audit.models import Entry
from chatapp.notifications.models import SlackAccount
from tests.fakes.slack import TEAM
from tests.people import refund
from tests.slack.office import LINK

WRONG = "not right, has expired or was used"


def audited():
    return list(Entry.objects.filter(action__startswith="slack.").values_list("action", flat=True))


def test_a_code_links_nothing_until_its_owner_confirms_the_account(unlinked):
    browser = unlinked.team.browser("finance-1")
    code = unlinked.code("finance-1")
    assert browser.get("/notices/slack/watch/").status_code == 204
    assert "Get a new one" in unlinked.confirm("finance-1", "")
    assert "belongs to finance-1" in unlinked.slack.command("U1", code, name="<b>desk</b>")
    assert browser.get("/notices/slack/watch/").headers["HX-Refresh"] == "true"
    assert "Is <bdi>@&lt;b&gt;desk&lt;/b&gt;</bdi> your Slack account?" in browser.get("/notices/").text
    assert "Get a new one" in unlinked.confirm("finance-1", "U7")
    assert "Get a new one" in unlinked.confirm("finance-2", "U1")
    assert not SlackAccount.objects.exists()

    assert f"Member ID U1, in the workspace {TEAM}" in unlinked.confirm("finance-1", "U1")
    assert WRONG in unlinked.slack.command("U2", code)
    assert "Link a Slack account" in browser.post("/notices/slack/unlink/", follow=True).text
    assert (SlackAccount.objects.exists(), audited()) == (False, ["slack.linked", "slack.unlinked"])


def test_a_code_is_taken_as_people_paste_it(unlinked):
    code = unlinked.code("finance-1")
    bare = code.removeprefix("link ")
    for typed in (code.lower(), f" `{bare}` ", f"Link\u00a0*{bare.replace('-', ' ')}*.", f"/sayso {code}"):
        assert "belongs to finance-1" in unlinked.slack.command("U1", typed)
    for typed in ("", "help", "link"):
        assert "/notices/" in unlinked.slack.command("U1", typed)


def test_a_code_that_two_accounts_give_is_void(unlinked):
    code = unlinked.code("finance-1")
    unlinked.slack.command("U666", code)
    assert WRONG in unlinked.slack.command("U1", code)
    assert ("Get a new one" in unlinked.confirm("finance-1", "U666"), SlackAccount.objects.exists()) == (True, False)


def test_a_code_ends_with_time_a_new_code_or_a_refusal_and_is_for_one_workspace(unlinked, clock):
    first, second = unlinked.code("finance-1"), unlinked.code("finance-1")
    assert WRONG in unlinked.slack.command("U1", first)
    assert "another Slack workspace" in unlinked.slack.command("U1", second, team="T0OTHER")
    unlinked.slack.command("U1", second)
    unlinked.team.browser("finance-1").post("/notices/slack/cancel/")
    assert "Get a new one" in unlinked.confirm("finance-1", "U1")
    third = unlinked.code("finance-1")
    clock.shift(timedelta(minutes=11))
    assert WRONG in unlinked.slack.command("U1", third)


def test_guesses_and_codes_are_limited(unlinked):
    codes = [unlinked.code("finance-1") for _ in range(10)]
    assert "too many codes" in unlinked.team.browser("finance-1").post("/notices/slack/link/", follow=True).text
    for _ in range(10):
        assert WRONG in unlinked.slack.command("U1", "link AAAAA-AAAAA")
    assert "too many wrong codes" in unlinked.slack.command("U1", codes[-1])


def test_a_slack_account_has_one_person_and_can_unlink_itself(unlinked):
    for username in ("outsider", "finance-1"):
        unlinked.slack.command("U1", unlinked.code(username))
    unlinked.confirm("outsider", "U1")
    assert "linked to someone else" in unlinked.confirm("finance-1", "U1")
    assert "linked to outsider already" in unlinked.slack.command("U1", unlinked.code("finance-1"))
    assert "no longer linked to outsider" in unlinked.slack.command("U1", "unlink")
    assert "not linked" in unlinked.slack.command("U1", "unlink")
    unlinked.link("finance-1", "U1")


def test_a_browser_that_gave_no_second_factor_cannot_link(unlinked):
    SecondFactor.objects.create(user=User.objects.get(username="finance-1"), secret="A" * 32)
    assert "without a code" in unlinked.team.browser("finance-1").post("/notices/slack/link/", follow=True).text


@pytest.mark.parametrize(("name", "lost"), [("is_active", False), ("is_auditor", True), ("is_service", True)])
def test_losing_the_right_to_decide_unlinks_for_good(office, name, lost):
    office.team.propose(refund)
    stale, user = office.last("U1"), User.objects.get(username="finance-1")
    user.owners = Group.objects.get()
    for value in (lost, not lost):
        setattr(user, name, value)
        save_user(user, [] if user.is_auditor or user.is_service else Group.objects.all(), None)
    assert (audited()[-1], list(office.last("U1").buttons)) == ("slack.unlinked", LINK)
    assert ("not linked" in office.click(stale, "Approve"), office.refunds) == (True, 0)


def test_a_link_is_void_also_if_its_person_was_shut_out_in_the_database(office):
    office.team.propose(refund)
    for is_active in (False, True):
        User.objects.filter(username="finance-1").update(is_active=is_active)
    assert ("not linked" in office.click(office.last("U1"), "Approve"), office.refunds) == (True, 0)
    office.link("outsider", "U1")


def test_without_slack_the_page_offers_no_link(direct):
    page = direct.browser("finance-1").post("/notices/slack/link/", follow=True).text
    assert ("not connected to Slack" in page, "Link a Slack account" in page) == (True, False)
