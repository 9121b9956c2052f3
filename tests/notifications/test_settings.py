from contextlib import closing

import pytest
from aiosmtpd.smtp import AuthResult
from django.core.exceptions import ImproperlyConfigured

from chatapp.accounts.models import User
from chatapp.audit.models import Entry
from chatapp.lib.environment import mail_settings
from chatapp.lib.errors import Refused
from chatapp.notifications.models import Channel, Notice
from tests.fakes.receivers import MailServer
from tests.notifications.setting import IN_THE_URL, SECRET, events, is_signed, ntfy, webhook
from tests.people import refund

CHANNELS, DELIVERIES = "/admin/notifications/channel/", "/admin/notifications/notice/"


@pytest.mark.parametrize(
    "url",
    [
        "mail.example.com",
        "smtps://me:hunter2@mail.example.com",
        "smtp://me:hunter2@mail.example.com?starttls=1",
        "smtp://me:hunter2@mail.example.com:port",
        "smtp://me:hunter2/x@mail.example.com",
    ],
)
def test_a_bad_mail_url_is_refused_without_quoting_it(url):
    with pytest.raises(ImproperlyConfigured, match="SAYSO_EMAIL_URL must look like") as refusal:
        mail_settings(url, "sayso@example.com")
    assert "hunter2" not in str(refusal.value)


def test_mail_needs_a_sender():
    with pytest.raises(ImproperlyConfigured, match="SAYSO_EMAIL_FROM"):
        mail_settings("submission://mail.example.com", "Sayso")


@pytest.mark.parametrize(
    ("url", "port", "starts_tls", "uses_ssl"),
    [
        ("smtp://mail.example.com", 25, False, False),
        ("smtp://mail.example.com:2525?tls=true", 2525, True, False),
        ("smtp://mail.example.com:465?ssl=true", 465, False, True),
        ("submission://mail.example.com", 587, True, False),
        ("submission://mail.example.com?tls=true", 587, True, False),
        ("submission://mail.example.com:465/?ssl=true", 465, False, True),
    ],
)
def test_the_mail_url_chooses_the_port_and_the_encryption(url, port, starts_tls, uses_ssl):
    found = mail_settings(url, "sayso@example.com")
    assert (found["EMAIL_PORT"], found["EMAIL_USE_TLS"], found["EMAIL_USE_SSL"]) == (port, starts_tls, uses_ssl)


@pytest.mark.filterwarnings("ignore:Requiring AUTH", "ignore:Session.login_data")
def test_a_person_tests_their_mail_through_a_server_that_wants_a_password(office, use_mail):
    def check(server, session, envelope, mechanism, given):
        return AuthResult(success=(given.login, given.password) == (b"sayso", b"p/w@rd"), handled=False)

    browser = office.browser("support")
    assert "Sayso has no mail server" in browser.post("/notices/test/", follow=True).text
    with closing(MailServer(authenticator=check, auth_required=True, auth_require_tls=False).up()) as server:
        use_mail(f"smtp://sayso:p%2Fw%40rd@127.0.0.1:{server.port}")
        browser.post("/notices/test/")
        assert "less than a minute ago" in browser.post("/notices/test/", follow=True).text
        office.settle()
        assert server.take() == [("support", "Test notice")]


def test_a_person_turns_email_off(office, mail):
    assert office.browser("finance-1").post("/notices/choose/", {"browser": "on"}).status_code == 204
    office.propose(refund)
    assert [name for name, _ in mail.take()] == ["finance-2"]
    assert Entry.objects.get(action="notices.chosen").facts == {"browser": True, "email": False}


def test_an_admin_adds_and_tests_a_channel_and_never_sees_its_secrets_again(office, receiver):
    hook, phones, admin = receiver().up(), receiver().up(), office.browser("admin")
    phones.status = 403
    for channel in (webhook(hook), ntfy(phones)):
        assert admin.post(f"{CHANNELS}add/", {**channel, "enabled": "on"}).status_code == 302
    pk = Channel.objects.get(name="Hook").pk
    assert admin.post(f"{CHANNELS}{pk}/change/", {"name": "Renamed", "enabled": "on"}).status_code == 302
    admin.post(CHANNELS, {"action": "send_test", "_selected_action": [each.pk for each in Channel.objects.all()]})
    office.settle()
    assert (events(hook), is_signed(hook.posts[0])) == (["test"], True)
    assert "The service answered with error 403." in admin.get(DELIVERIES).text

    paths = [CHANNELS, f"{CHANNELS}{pk}/change/", f"{CHANNELS}{pk}/history/", DELIVERIES]
    paths += [f"{DELIVERIES}{notice.pk}/change/" for notice in Notice.objects.all()]
    shown = "".join(admin.get(path).text for path in paths) + str(list(Entry.objects.values()))
    assert [secret for secret in (IN_THE_URL, SECRET) if secret in shown] == []
    assert office.browser("support").post(f"{CHANNELS}add/", webhook(hook))["Location"].startswith("/admin/login/")


def test_removing_a_channel_or_a_person_ends_their_notices(office, smtp, receiver):
    office.declare(channels=[webhook(receiver())])
    office.propose(refund)
    admin, reviewer = office.browser("admin"), User.objects.get(username="finance-1")
    for path in (f"{CHANNELS}{Channel.objects.get().pk}/", f"/admin/accounts/user/{reviewer.pk}/"):
        assert admin.post(f"{path}delete/", {"post": "yes"}).status_code == 302
    smtp.up()
    admin.post(DELIVERIES, {"action": "retry", "_selected_action": [each.pk for each in Notice.objects.all()]})
    office.settle()
    assert [name for name, _ in smtp.take()] == ["finance-2"]
    assert sorted(Notice.objects.values_list("state", flat=True)) == ["dropped", "dropped", "sent"]


def test_apply_names_what_is_wrong_with_a_channel_and_changes_nothing(office, receiver):
    hook = receiver()
    for channel, problem in [
        (webhook(hook, secret=None), "secret: A webhook needs a secret"),
        (webhook(hook, secret="whsec_c2hvcnQ="), "secret: A webhook needs a secret"),
        (webhook(hook, url=f"ftp://{hook.host}/{IN_THE_URL}"), "url: Enter a full address"),
        (webhook(hook, kind="pigeon"), "kind: "),
        (ntfy(hook, url=f"nothing://{IN_THE_URL}"), "url: Apprise cannot use this"),
        (ntfy(hook, secret=SECRET), "secret: Only a webhook has a secret"),
    ]:
        with pytest.raises(Refused, match=problem) as refusal:
            office.declare(channels=[webhook(hook, name="Sound"), channel])
        assert IN_THE_URL not in str(refusal.value)
    assert not Channel.objects.exists()
    reports = [office.declare(channels=[webhook(hook, enabled=False)]) for _ in range(2)]
    assert reports == [["channel Hook: created"], ["channel Hook: unchanged"]]
    office.propose(refund)
    assert not Notice.objects.exists()
