"""No form tells a visitor, at will, which addresses have an account."""

import pytest

from chatapp.accounts import invitations
from chatapp.accounts.models import User
from tests.accounts.acts import sign_in
from tests.accounts.test_own_email import give, person

INFO = "info@example.com"


@pytest.fixture(autouse=True)
def holder(direct):
    User.objects.filter(username="finance-1").update(email=INFO)


@pytest.mark.parametrize("name", ["info", "nobody-in"])
def test_all_spellings_of_an_address_share_a_limit_whether_or_not_it_has_an_account(name):
    for _ in range(10):
        sign_in(f"{name}@example.com", "wrong")
    dotless = name.replace("i", "\u0131")
    spellings = [f"{name}@example\u3002com", f"{name}@exam\u00adple.com", f"{dotless}@example.com"]
    assert [sign_in(typed, "wrong")[1].status_code for typed in spellings] == [429] * 3


def test_an_invitation_answers_for_few_addresses(client):
    link = f"/accounts/join/{invitations.invite('', [], person('admin'))}/"
    pages = [client.post(link, {"username": INFO}).text for _ in range(11)]
    assert ["another account" in page for page in pages] == [True] * 10 + [False]
    assert "too many addresses" in client.post(link, {"username": "nobody@example.com"}).text
    assert "too many addresses" not in client.post(link, {"username": "desk"}).text


def test_an_own_address_that_is_refused_counts_too(direct):
    support = direct.browser("support")
    assert ["already an account" in give(support, INFO).text for _ in range(6)] == [True] * 5 + [False]
