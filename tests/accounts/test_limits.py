from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client, RequestFactory

from chatapp.accounts.models import Use, User
from chatapp.accounts.tokens import create_token
from chatapp.chats.models import Attachment, Turn
from chatapp.web.sessions import address_of
from tests.accounts.acts import sign_in
from tests.fakes.provider import Say
from tests.people import PASSWORD


def test_wrong_passwords_shut_out_that_address_for_a_while_but_not_the_owner_elsewhere(db, clock):
    User.objects.create_user("support", password=PASSWORD)
    assert {sign_in("support")[1].status_code for _ in range(11)} == {302}
    assert {sign_in(name, "wrong")[1].status_code for name in [" SUPPORT", "ｓupport"] * 5} == {200}
    _, reply = sign_in("support", headers={"X-Forwarded-For": "192.0.2.9"})
    assert (reply.status_code, "Try again in 15 minutes" in reply.text) == (429, True)
    assert sign_in("support", REMOTE_ADDR="192.0.2.1")[1].status_code == 302
    clock.shift(timedelta(seconds=int(reply["Retry-After"])))
    assert sign_in("support")[1].status_code == 302


def test_many_addresses_together_cannot_go_on_guessing_whether_or_not_the_name_exists(db):
    answers = [sign_in("nobody", "wrong", REMOTE_ADDR=f"192.0.2.{number}")[1].status_code for number in range(51)]
    assert answers == [200] * 50 + [429]


@pytest.mark.parametrize(
    ("proxies", "forwarded", "address"),
    [
        (0, "192.0.2.1", "127.0.0.1"),
        (1, "made-up, 192.0.2.1", "192.0.2.1"),
        (2, "made-up, 192.0.2.1, 10.0.0.1", "192.0.2.1"),
        (1, "2001:db8::1:2", "2001:db8::/64"),
        (1, "", ""),
        (1, "unknown", ""),
    ],
)
def test_only_what_our_own_proxies_say_of_an_address_is_believed(settings, proxies, forwarded, address):
    settings.PROXIES = proxies
    assert address_of(RequestFactory().get("/", headers={"X-Forwarded-For": forwarded})) == address


def test_messages_are_limited_for_each_person_until_the_time_that_the_refusal_names(direct, settings, clock):
    settings.MESSAGES_PER_MINUTE = 2
    direct.provider.script(*[Say("Hello.")] * 4)
    chat = direct.support.ask()
    path = f"conversations/{chat['id']}/messages"
    assert direct.support.post(path, text="").status_code == 422  # which does not count
    direct.support.say(chat, "Again")
    reply = direct.support.post(path, text="Once more")
    assert (reply.status_code, "2 messages a minute" in reply.json()["detail"]) == (429, True)
    assert reply.json()["layer"] == "policy"
    assert direct.browser("support").post("/chats/start/", {"text": "Elsewhere"}).status_code == 429
    assert Turn.objects.count() == 2
    direct.outsider.ask()
    clock.shift(timedelta(seconds=int(reply["Retry-After"])))
    direct.support.say(chat, "Once more")


def test_uploads_are_limited(db, settings):
    settings.UPLOADS_PER_HOUR = 2
    client = Client(headers={"Authorization": f"Bearer {create_token(User.objects.create_user('support'))}"})
    replies = [client.post("/api/v1/attachments", {"file": SimpleUploadedFile("a.txt", b"notes")}) for _ in range(3)]
    assert [reply.status_code for reply in replies] == [201, 201, 429]
    assert (0 < int(replies[2]["Retry-After"]) <= 3600, Attachment.objects.count()) == (True, 2)


def test_the_sweep_forgets_uses_that_no_longer_count(direct, clock):
    direct.support.ask("Hello")
    direct.sweep()
    assert Use.objects.count() == 1
    clock.shift(timedelta(minutes=3))
    direct.sweep()
    assert not Use.objects.exists()
