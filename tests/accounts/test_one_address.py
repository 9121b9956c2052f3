"""Two accounts with one address would give one person two votes."""

import pytest
from django.core.management import CommandError, call_command

from chatapp.accounts.models import User
from chatapp.lib.errors import Refused
from tests.accounts.acts import who
from tests.accounts.test_shutting_out import page_of
from tests.accounts.test_sso import sign_on  # noqa: F401 (a fixture)

REFUSAL = "already an account with the address"
SPELLINGS = [
    ("desk@example.com", "desk@example.com"),
    ("desk@example.com", "Desk@EXAMPLE.com"),
    ("desk@bücher.example", "DESK@BÜCHER.example"),
    ("desk@bücher.example", "desk@xn--bcher-kva.example"),
]


@pytest.mark.parametrize(("stored", "typed"), SPELLINGS)
def test_no_way_gives_a_second_account_the_address(direct, sign_on, stored, typed):  # noqa: F811
    direct.declare(users=[{"username": "support", "email": stored, "active": False}])
    admin = direct.browser("admin")
    assert REFUSAL in admin.post(f"{page_of('outsider')}change/", {"username": "outsider", "email": typed}).text
    assert REFUSAL in admin.post("/people/", {"email": typed}).text
    for username in ("outsider", "newcomer"):
        with pytest.raises(Refused, match=REFUSAL):
            direct.declare(users=[{"username": username, "email": typed}])
    with pytest.raises(CommandError, match=REFUSAL):
        call_command("createsuperuser", "--noinput", username="second-admin", email=typed)
    sign_on("known")
    assert who(sign_on("known", email=typed, email_verified=True)[0]).email == ""
    assert who(sign_on("new", email=typed, email_verified=True)[0]) is None
    assert [user.username for user in User.objects.exclude(email="")] == ["support"]


def test_two_accounts_that_already_share_one_can_be_changed_and_parted(direct):
    User.objects.filter(username__startswith="finance").update(email="desk@example.com")
    admin, path = direct.browser("admin"), f"{page_of('finance-1')}change/"
    direct.declare(users=[{"username": "finance-2", "email": "desk@example.com", "active": False}])
    statuses = [
        admin.post(path, {"username": "finance-1", "email": email}).status_code
        for email in ("desk@example.com", "Desk@example.com", "own@example.com", "desk@example.com")
    ]
    assert (statuses, User.objects.get(username="finance-1").email) == ([302, 302, 302, 200], "own@example.com")
