"""A form's key, and the secret that waits to be shown."""

from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.test import Client

from chatapp.accounts import keyed_requests
from chatapp.accounts.models import KeyedRequest, Token, User
from chatapp.chats.models import Assistant
from tests.accounts.acts import shown

TOKEN = {"name": "Bot", "scopes": "read", "life": 0}


def test_a_key_is_done_once_for_its_sender_and_a_refusal_does_not_use_it_up(admin_client):
    other = Client()
    other.force_login(User.objects.create(username="desk"))
    assert admin_client.post("/assistants/new/", {"form_key": "1"}).status_code == 200
    sendings = [(admin_client, "1"), (admin_client, "1"), (admin_client, "2"), (other, "1")]
    pages = [
        client.post("/assistants/new/", {"name": f"Helper {key}", "form_key": key}).url for client, key in sendings
    ]
    assert (pages[0] == pages[1], len(set(pages)), Assistant.objects.count()) == (True, 3, 3)


def test_a_form_that_was_interrupted_is_not_done_again(admin_client, clock):
    admin_client.post("/accounts/tokens/new/", {**TOKEN, "form_key": "1"})
    KeyedRequest.objects.update(outcome=None)
    clock.shift(keyed_requests.LONGEST_REQUEST + timedelta(minutes=1))
    again = admin_client.post("/accounts/tokens/new/", {**TOKEN, "form_key": "1"})
    assert (again.status_code, "may have been done" in again.text, Token.objects.count()) == (409, True, 1)


def test_a_secret_waits_encrypted_for_one_look_from_its_own_browser(admin_client, admin_user):
    made = admin_client.post("/accounts/tokens/new/", {**TOKEN, "form_key": "1"})
    stored = [[each.get_decoded() for each in Session.objects.all()], list(KeyedRequest.objects.values())]
    other = Client()
    other.force_login(admin_user)
    assert "shown only once" in other.get(made.url).text
    assert admin_client.head(made.url).status_code == 200
    secret = shown(made)
    assert secret not in f"{stored} {made.headers} {made.cookies}"
    assert secret not in admin_client.get(made.url).text


@pytest.mark.parametrize("referer", ["http://testserver//example.com/", "javascript:alert(1)", "/\\example.com", ""])
def test_the_way_back_from_an_error_stays_on_this_site(admin_client, referer):
    assert "Back to Sayso" in admin_client.post("/accounts/tokens/0/revoke/", headers={"Referer": referer}).text
