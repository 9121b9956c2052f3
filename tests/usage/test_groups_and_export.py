"""Usage by group, and its tables as CSV."""

from django.contrib.auth.models import Group

from chatapp.usage.months import Month
from tests.audit.test_activity import table
from tests.people import refund
from tests.usage.setting import answer_using, set_model, set_prices


def by_group(person, query=""):
    return {row["group"]: row["cost"] for row in person.get(f"usage?{query}")["groups"]}


def test_a_request_counts_in_each_group_of_its_time_as_it_does_for_budgets(direct):
    direct.declare(
        users=[{"username": "finance-1", "groups": ["Finance", "Leads"]}, {"username": "auditor", "auditor": True}],
        budgets=[{"group": "Finance", "monthly": 50}, {"group": "Leads", "monthly": 50}],
    )
    set_prices()
    direct.provider.script(answer_using(1000), answer_using(2000), answer_using(1000))
    for person in (direct.finance, direct.finance_2, direct.support):
        person.ask()
    direct.declare(users=[{"username": "finance-1", "groups": []}, {"username": "support", "groups": ["Leads"]}])

    for name in ("admin", "auditor"):
        reader = direct.person(name)
        assert (by_group(reader), reader.get("usage")["total"]["cost"]) == ({"Finance": 3, "Leads": 1, None: 1}, 4)
        assert {each["group"]: each["spent"] for each in reader.get("budgets")["items"]} == {"Finance": 3, "Leads": 1}
        assert by_group(reader, "user=finance-1") == {"Finance": 1, "Leads": 1}
        page = direct.browser(name).get("/usage/").text
        assert ("No group" in page, "in every group" in page, "/admin/" in page) == (True, True, name == "admin")
    assert by_group(direct.finance_2) == {"Finance": 2}
    assert "By group" not in direct.browser("finance-2").get("/usage/").text
    direct.provider.script(answer_using(4000))
    direct.support.ask()
    Group.objects.filter(name="Leads").delete()
    assert by_group(direct.admin) == {"Finance": 3, None: 5}


def test_each_table_downloads_with_the_pages_filters_and_text_stays_text(direct):
    Group.objects.filter(name="Finance").update(name="=Büro, north")
    set_prices()
    direct.provider.script(answer_using(1234))
    direct.finance.ask()
    set_model(input_price=None, name="house-model")
    direct.finance.deny(direct.propose(refund)[1])
    direct.settle()
    admin, month = direct.browser("admin"), Month.current()

    def cells(by, query="", column="cost", browser=admin):
        return {row[by]: row[column] for row in table(browser.get(f"/usage/export/?by={by}&{query}"))}

    assert cells("group") == {"'=Büro, north": "1.234", "": ""}
    assert cells("user") == {"finance-1": "1.234", "support": ""}
    assert cells("model") == {"main/gpt-4.1": "1.234", "main/house-model": ""}
    assert [day[:7] for day, cost in cells("day").items() if cost == "1.234"] == [str(month)]
    assert cells("server", column="decided") == {"store": "1"}
    assert float(cells("server", column="median_wait")["store"]) > 0
    assert cells("user", "user=Finance-1", "input_tokens") == {"finance-1": "1234"}
    assert cells("user", f"month={month.previous}") == {}
    assert cells("user", browser=direct.browser("support")) == {"support": ""}

    reply = direct.admin.request("GET", "usage/export?by=group", None)
    assert f"usage-{month}-by-group.csv" in reply["Content-Disposition"]
    assert table(reply) == table(admin.get("/usage/export/?by=group"))
    for query, status in {"user=finance-1": 403, "by=cost": 422, "month=May": 422}.items():
        assert direct.support.request("GET", f"usage/export?{query}", None).status_code == status
        assert direct.browser("support").get(f"/usage/export/?{query}").status_code == status
