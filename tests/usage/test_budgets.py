"""A budget warns, then stops, and leaves no call without its answer."""

from datetime import timedelta

import pytest

from chatapp.accounts.models import User
from chatapp.chats.models import Conversation
from chatapp.lib.errors import Refused
from chatapp.notifications.actions import save_preference
from chatapp.notifications.models import Notice
from chatapp.usage.models import Budget
from tests.fakes.provider import Say, Use
from tests.people import answer, lookup, refund, states
from tests.usage.setting import answer_using, set_model, set_prices


def spend(team, person, dollars):
    team.provider.script(answer_using(int(dollars * 1000)))
    return person.ask("Hello")


def limit(team, monthly):
    team.declare(budgets=[{"user": "support", "monthly": monthly}])


def test_a_budget_warns_then_stops_until_the_next_month(direct, clock):
    set_prices()
    limit(direct, 10)
    for username in ("support", "admin", "outsider"):
        save_preference(User.objects.get(username=username), browser=True, email=False)
    browser = direct.browser("support")
    spend(direct, direct.support, 7.9)
    assert "monthly budget" not in browser.get("/").text
    for _ in range(2):
        spend(direct, direct.support, 0.1)
    assert "Your monthly budget is 81% used" in browser.get("/").text
    chat = spend(direct, direct.support, 1.9)

    refusal = direct.support.post(f"conversations/{chat['id']}/messages", text="More")
    assert (refusal.status_code, refusal.json()["layer"]) == (402, "policy")
    assert "Your monthly budget is used up. $10.00 of $10.00 is spent." in refusal.json()["detail"]
    assert (browser.post("/chats/start/", {"text": "More"}).status_code, Conversation.objects.count()) == (402, 4)
    assert len(direct.provider.requests) == 4
    told = sorted((notice.user.username, notice.data["state"]) for notice in Notice.objects.all())
    assert told == [(name, state) for name in ("admin", "support") for state in ("stopped", "warning")]
    assert answer(direct.outsider.ask()) == "Done."
    clock.shift(timedelta(days=31))
    assert answer(direct.support.say(chat, "More")) == "Done."


def test_a_group_shares_its_budget_and_leaving_gives_nothing_back(direct):
    set_prices()
    direct.declare(budgets=[{"group": "finance", "monthly": 5}, {"user": "finance-2", "monthly": 100}])
    chat = spend(direct, direct.finance_2, 2)
    spend(direct, direct.finance, 3)
    direct.declare(users=[{"username": "finance-1", "groups": []}])
    refusal = direct.finance_2.post(f"conversations/{chat['id']}/messages", text="More")
    assert "The monthly budget of group Finance is used up" in refusal.json()["detail"]
    assert [(each["spent"], each["state"]) for each in direct.finance_2.get("budgets")["items"]] == [
        (5, "stopped"),
        (2, "ok"),
    ]
    assert (direct.support.get("budgets")["count"], direct.admin.get("budgets")["count"]) == (0, 2)
    set_model(input_price=0, output_price=0)
    assert answer(direct.finance_2.say(chat, "A free model goes on")) == "Done."


@pytest.mark.parametrize("verdict", ["approve", "deny"])
def test_a_call_that_waits_when_the_budget_runs_out_still_gets_its_one_answer(team, verdict):
    chat, call = team.propose(refund, Say("That is settled."))
    limit(team, 0)
    assert team.support.post(f"conversations/{chat['id']}/messages", text="More").status_code == 402
    getattr(team.finance, verdict)(call)
    chat = team.support.wait(chat)
    ran = verdict == "approve"
    assert (states(chat), len(team.ledger.calls)) == (["succeeded" if ran else "denied"], ran)
    assert (answer(chat), len(team.provider.requests)) == ("That is settled.", 2)
    assert team.provider.requests[-1].get("tool_choice") == (None if ran and team.mode == "hosted" else "none")


def test_a_turn_that_uses_the_budget_up_starts_no_more_calls_and_can_go_on_later(team):
    set_prices()
    limit(team, 0.01)
    chat, _ = team.propose(lookup)
    assert (chat["error"]["layer"], states(chat), team.ledger.calls) == ("policy", ["cancelled"], [])
    assert (team.support.retry(chat)["error"]["layer"], len(team.provider.requests)) == ("policy", 1)
    limit(team, 100)
    team.provider.script(Use(lookup))
    assert states(team.support.retry(chat)) == ["cancelled", "succeeded"]
    assert team.told().count("Not run") == 1


def test_an_approved_call_that_the_provider_refused_can_be_tried_again_over_budget(hosted):
    chat, call = hosted.propose(refund)
    limit(hosted, 0)
    hosted.provider.fail_next(429)
    hosted.finance.approve(call)
    assert states(hosted.support.wait(chat)) == ["approved"]
    assert (states(hosted.support.retry(chat)), len(hosted.ledger.calls)) == (["succeeded"], 1)


def test_budgets_are_declared_as_people_write_them(direct):
    entry = {"User": "Support", "monthly": "$1,250.50", "warn-at": "90 %"}
    assert direct.declare(budgets=[entry]) == ["budget of Support: created"]
    set_model(name="house-model")
    unchanged, warning = direct.declare(budgets=[entry])
    assert (unchanged, "main/house-model: It has no prices" in warning) == ("budget of Support: unchanged", True)
    for entries, cause in [
        ([{"user": "nobody", "monthly": 1}], "no user “nobody”"),
        ([{"group": "Finanse", "monthly": 1}], "no group “Finanse”"),
        ([{"user": "support", "group": "Finance", "monthly": 1}], "either a user or a group"),
        ([{"user": "support", "monthly": "1.500"}], "could mean"),
        ([{"user": "support", "monthly": -1}], "greater than or equal to 0"),
        ([entry, {"user": "support", "monthly": 1}], "declared twice"),
    ]:
        with pytest.raises(Refused, match=cause):
            direct.declare(budgets=entries)
    assert [(float(budget.monthly), budget.warn_at) for budget in Budget.objects.all()] == [(1250.5, 90)]


def test_the_admin_takes_one_budget_for_each_holder(direct):
    admin, support = direct.browser("admin"), User.objects.get(username="support").pk

    def add(**fields):
        return admin.post("/admin/usage/budget/add/", {"monthly": "€ 99,50", "warn_at": 80, **fields})

    assert "either a person or a group" in add().text
    assert "required" in add(user=support, monthly="").text
    assert add(user=support).status_code == 302
    assert "already exists" in add(user=support).text
    assert "$99.50" in admin.get("/admin/usage/budget/").text
