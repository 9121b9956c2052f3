"""A budget can be reached by changing it, as well as by spending."""

from chatapp.accounts.models import User
from chatapp.notifications.actions import save_preference
from chatapp.notifications.models import Notice
from tests.usage.setting import set_prices
from tests.usage.test_budgets import limit, spend


def test_a_change_is_announced_when_it_makes_the_standing_worse(direct):
    set_prices()
    save_preference(User.objects.get(username="support"), browser=True, email=False)
    spend(direct, direct.support, 9)
    told = []
    for monthly in (100, 10, 5, 4, 10, 100, 9):
        limit(direct, monthly)
        told.append([notice.data["state"] for notice in Notice.objects.all()])
        Notice.objects.all().delete()
    assert told == [[], ["warning"], ["stopped"], [], [], [], ["stopped"]]
