"""A form whose answer was lost, with the cookies in it, says on its repeat that it was done, and signs nobody in."""

import copy
from datetime import timedelta

from django.test import Client

from chatapp.accounts import invitations, links
from chatapp.accounts.models import KeyedRequest, User
from tests.accounts.acts import code_for, shown, sign_in, who
from tests.accounts.test_links import JOIN, NEW, RESET
from tests.accounts.test_links import links as mailed  # noqa: F401
from tests.notifications.conftest import mail, smtp, use_mail  # noqa: F401
from tests.people import PASSWORD


def send_twice(client, path, values):
    client.get(path)
    cookies = copy.deepcopy(client.cookies)
    assert client.post(path, {**values, "form_key": "1"}).status_code == 302
    client.cookies = cookies
    page = client.post(path, {**values, "form_key": "1"}, follow=True)
    assert (page.status_code, page.request["PATH_INFO"], who(client)) == (200, "/accounts/login/", None)
    return page.text


def test_an_invitation(direct, client):
    link = f"/accounts/join/{invitations.invite('', [], User.objects.get(username='admin'))}/"
    assert "Your account was created" in send_twice(client, link, JOIN)
    stranger = Client()
    stranger.get("/accounts/login/")
    assert stranger.post(link, {**JOIN, "form_key": "1"}).status_code == 404


def test_the_first_admin(db, client):
    assert "Your account was created" in send_twice(client, f"/setup/{links.secret_for('setup')}/", JOIN)


def test_a_reset(mailed, client):  # noqa: F811
    assert "on its way" in send_twice(client, "/accounts/reset/", {"email": "support@example.com"})
    [(_, link)] = mailed()
    assert "Your password is changed" in send_twice(client, link, RESET)


def test_a_change_of_password(direct):
    values = {"old_password": PASSWORD, **RESET}
    assert "Your password is changed" in send_twice(direct.browser("support"), "/accounts/password/", values)
    assert who(sign_in("support", NEW)[0])


def test_recovery_codes_that_never_arrived_are_shown_at_the_next_sign_in_only(direct, clock):
    client = direct.browser("support")
    key = shown(client.get("/accounts/two-factor/"), "key")
    values = {"code": code_for(key), "password": PASSWORD}
    assert "Two-factor sign-in is on" in send_twice(client, "/accounts/two-factor/", values)

    clock.shift(timedelta(minutes=1))
    client = sign_in("support")[0]
    codes = shown(client.post("/accounts/login/code/", {"code": code_for(key)})).split()
    assert len(codes) == 10
    client = sign_in("support")[0]
    assert client.post("/accounts/login/code/", {"code": codes[0]}).url == "/"

    assert "new recovery codes" in send_twice(client, "/accounts/two-factor/codes/", {"code": codes[1]})
    clock.shift(timedelta(minutes=2))
    renewed = shown(sign_in("support")[0].post("/accounts/login/code/", {"code": code_for(key)})).split()
    assert len(set(renewed) - set(codes)) == 10


def test_being_sent_to_sign_in_does_not_pass_for_done(db, client):
    assert client.post("/accounts/tokens/new/", {"form_key": "1"}).status_code == 302
    assert not KeyedRequest.objects.exists()
