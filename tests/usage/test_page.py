"""The usage page, and the same figures in the API."""

from datetime import timedelta

from django.db import connection
from django.test.utils import CaptureQueriesContext

from chatapp.accounts.actions import delete_user
from chatapp.accounts.models import User
from chatapp.usage.months import Month
from tests.people import refund
from tests.usage.setting import answer_using, set_model, set_prices


def costs(rows, key):
    return {row[key]: row["cost"] for row in rows}


def test_people_see_their_own_spend_and_admins_everyones(direct):
    set_prices()
    direct.provider.script(answer_using(1000), answer_using(2500), answer_using(4000))
    direct.support.ask()
    direct.outsider.ask()
    set_model(input_price=None, name="house-model")
    direct.support.ask()

    own = direct.support.get("usage")
    assert (costs(own["users"], "user"), own["total"]["without_cost"]) == ({"support": 1}, 1)
    page = direct.browser("support").get("/usage/").text
    assert ("at least $1.00" in page, "outsider" in page) == (True, False)
    assert direct.support.request("GET", "usage?user=outsider", None).status_code == 403

    delete_user(User.objects.get(username="outsider"), User.objects.get(username="admin"))
    everyone = direct.admin.get("usage")
    assert costs(everyone["users"], "user") == {"outsider": 2.5, "support": 1}
    assert (costs(everyone["models"], "model"), sum(costs(everyone["days"], "day").values())) == (
        {"main/gpt-4.1": 3.5, "main/house-model": None},
        3.5,
    )
    assert direct.admin.get("usage?user=Outsider")["total"]["cost"] == 2.5
    assert direct.admin.get(f"usage?month={Month.current().previous}")["total"]["requests"] == 0
    for month in ("2026-13", "0000-01", "May"):
        assert "year-month" in direct.browser("admin").get(f"/usage/?month={month}").text


def test_waits_and_failures_are_counted_by_server_in_a_fixed_number_of_queries(direct, clock):
    def queries():
        with CaptureQueriesContext(connection) as made:
            assert admin.get("/usage/").status_code == 200
        return len(made)

    def decide(minutes, verdict):
        chat, call = direct.propose(refund)
        clock.shift(timedelta(minutes=minutes))
        verdict(call)
        direct.support.wait(chat)

    clock.shift(Month.current().end - clock.now().astimezone() + timedelta(days=1))
    admin = direct.browser("admin")
    direct.declare(budgets=[{"user": "support", "monthly": 5}])
    decide(1, direct.finance.approve)
    before = queries()
    decide(3, direct.finance.deny)
    direct.ledger.drop_next()
    decide(50, direct.finance.approve)
    direct.propose(refund)
    direct.outsider.ask()
    direct.declare(budgets=[{"user": "outsider", "monthly": 5}, {"group": "Finance", "monthly": 5}])
    assert queries() == before

    [store] = direct.admin.get("usage")["servers"]
    minutes = [store.pop(name) // 60 for name in ("median_wait", "longest_wait")]
    counts = {"server": "store", "sent": 2, "failed": 0, "unknown": 1, "waiting": 1, "expired": 0, "decided": 3}
    assert (minutes, store, direct.outsider.get("usage")["servers"]) == ([3, 50], counts, [])
