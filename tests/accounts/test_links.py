"""Invitations and password resets."""

import re
from datetime import timedelta

import pytest
from django.contrib.auth.models import Group
from django.test import Client

from chatapp.accounts.models import Invitation, User
from tests.accounts.acts import enrol, shown, sign_in, who
from tests.notifications.conftest import mail, smtp, use_mail  # noqa: F401 (fixtures)

NEW = "another-long-password"
JOIN = {"username": "finance-3", "password1": NEW, "password2": NEW}
RESET = {"new_password1": NEW, "new_password2": NEW}


@pytest.fixture
def links(mail, direct):  # noqa: F811
    """Gives the receiver and the link of each mail since the last time."""
    direct.declare(users=[{"username": "support", "email": "support@example.com"}])

    def take():
        direct.settle()
        mails, mail.mails = mail.mails, []
        return [(each["To"], re.search(r"http\S+", each.get_content())[0]) for each in mails]

    return take


def test_an_invitation_by_mail_makes_one_account_with_its_groups(direct, links, client):
    admin, form = direct.browser("admin"), {"email": "new@example.com", "groups": Group.objects.get().pk}
    for _ in range(2):
        admin.post("/people/", form)
    [(_, replaced), (to, link)] = links()
    assert (to, client.get(replaced).status_code) == ("new@example.com", 404)
    assert "already exists" in client.post(link, {**JOIN, "username": "Support"}).text
    client.post(link, {**JOIN, "is_superuser": "on", "email": "other@example.com"})
    user = who(client)
    assert (user.email, user.is_admin, user.groups.get().name) == ("new@example.com", False, "Finance")
    assert Client().post(link, {**JOIN, "username": "again"}).status_code == 404
    assert "already an account" in admin.post("/people/", {"email": "NEW@example.com"}).text


def test_a_name_taken_by_invitation_does_not_come_into_what_a_file_later_declares(direct, client):
    client.post(shown(direct.browser("admin").post("/people/")), JOIN)
    with pytest.raises(Exception, match="chose that name"):
        direct.declare(users=[{"username": "finance-3", "groups": ["Finance"]}])
    assert not who(client).groups.exists()


def test_when_the_mail_cannot_go_the_admin_gets_the_link(direct, smtp, client):  # noqa: F811
    page = direct.browser("admin").post("/people/", {"email": "new@example.com"}, follow=True)
    assert ("was not sent" in page.text, client.get(shown(page)).status_code) == (True, 200)


@pytest.mark.parametrize("end", ["revoked", "expired", "its admin demoted"])
def test_an_invitation_ends(direct, client, clock, end):
    admin = direct.browser("admin")
    link = shown(admin.post("/people/"))
    assert client.get(link).status_code == 200
    if end == "revoked":
        admin.post(f"/people/invitations/{Invitation.objects.get().pk}/revoke/")
    elif end == "expired":
        clock.shift(timedelta(days=7))
    else:
        direct.declare(users=[{"username": "admin", "admin": False}, {"username": "outsider", "admin": True}])
    assert client.post(link, JOIN).status_code == 404
    assert not User.objects.filter(username="finance-3").exists()


def test_a_reset_link_works_once_signs_out_every_browser_and_skips_no_code(direct, links, client, settings):
    settings.PUBLIC_URL = "https://sayso.example.com"
    enrol(before := direct.browser("support"))
    asked = [client.post("/accounts/reset/", {"email": f"{name}@example.com"}) for name in ("Support", "nobody")]
    assert {(reply.status_code, reply["Location"]) for reply in asked} == {(302, "/accounts/login/")}
    [(to, link)] = links()
    assert (to, link.startswith("https://sayso.example.com/")) == ("support@example.com", True)
    path = link.removeprefix(settings.PUBLIC_URL)
    for _ in range(10):
        sign_in("support", "forgotten")
    assert [client.post(path, RESET).status_code for _ in range(2)] == [302, 404]
    assert (who(client), who(before), sign_in("support", NEW)[1]["Location"]) == (None, None, "/accounts/login/code/")


def test_nobodys_mailbox_can_be_flooded(links, client):
    for _ in range(5):
        client.post("/accounts/reset/", {"email": "support@example.com"})
    assert links()
    assert "Too many links" in client.post("/accounts/reset/", {"email": "support@example.com"}).text
    assert links() == []


def test_without_mail_the_page_says_whom_to_ask(db, client):
    assert "Ask an admin" in client.post("/accounts/reset/", {"email": "support@example.com"}).text
