from contextlib import closing

import pytest
from aiosmtpd.smtp import AuthResult
from django.utils import timezone

from chatapp.lib.environment import mail_settings
from chatapp.notifications.ways import Message, Undelivered, mail, services, webhook
from chatapp.operations.doctor import configuration
from tests.fakes.receivers import HttpReceiver, MailServer
from tests.network.conftest import behind, serving
from tests.notifications.setting import SECRET

MESSAGE = Message("1", "test", timezone.now(), "A test", "It works.", "https://sayso.test/notices/", {})


@pytest.fixture
def receiver(stack):
    receiver = stack.enter_context(closing(HttpReceiver())).up()
    receiver.port = int(receiver.host.partition(":")[2])
    return receiver


def by_webhook(host, is_secure):
    webhook.send(MESSAGE, f"{'https' if is_secure else 'http'}://{host}/hook", SECRET)


def by_apprise(host, is_secure):
    services.send(MESSAGE, f"{'jsons' if is_secure else 'json'}://{host}/hook")


@behind("http", "https", "socks")
@pytest.mark.parametrize("send", [by_webhook, by_apprise])
def test_a_notice_goes_through_the_proxy_unless_it_is_for_loopback(company, receiver, send):
    company.publish("hooks.test", receiver.port)
    send("hooks.test", True)
    send("hooks.test", False)
    send(receiver.host, False)
    assert (len(receiver.posts), company.proxy.asked) == (3, ["hooks.test:443", "hooks.test:80"])
    assert not any("proxy-authorization" in post.headers for post in receiver.posts)
    with pytest.raises(Undelivered, match="proxy"):
        send("elsewhere.test", True)


@pytest.mark.parametrize("variable", [None, "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"])
@pytest.mark.parametrize("send", [by_webhook, by_apprise])
def test_a_receiver_under_a_private_ca_is_reached_once_that_is_trusted(receiver, secure, trust, send, variable):
    host = f"127.0.0.1:{secure(receiver.port)}"
    with pytest.raises(Undelivered, match=r"(?i)certificate"):
        send(host, True)
    trust(variable)
    send(host, True)
    assert len(receiver.posts) == 1


def test_a_channel_that_turns_verification_off_does_so_for_itself_alone(receiver, secure, trust):
    host = f"127.0.0.1:{secure(receiver.port)}"
    services.send(MESSAGE, f"jsons://{host}/hook?verify=no")
    for send in (by_webhook, by_apprise):
        with pytest.raises(Undelivered):
            send(host, True)
    assert len(receiver.posts) == 1


@pytest.fixture(params=["STARTTLS", "TLS"])
def post_office(request, stack, settings):
    """`post_office(name)` starts a mail server that takes only encrypted mail with a password, and makes it Sayso's."""

    def check(server, session, envelope, mechanism, login):
        return AuthResult(success=tuple(login) == (b"sayso", b"mail/word"), handled=False)

    def start(name):
        if request.param == "TLS":  # aiosmtpd counts only STARTTLS as encryption
            options = {"ssl_context": serving(name), "auth_require_tls": False}
            url = "smtp://sayso:mail%2Fword@{}:{}?ssl=true"
        else:
            options = {"tls_context": serving(name), "require_starttls": True, "auth_required": True}
            url = "submission://sayso:mail%2Fword@{}:{}"
        server = stack.enter_context(closing(MailServer(authenticator=check, **options))).up()
        for setting, value in mail_settings(url.format(name, server.port), "sayso@example.com").items():
            setattr(settings, setting, value)
        return server

    return start


def send_mail():
    mail.send("desk@example.com", "A test", "It works.", "1")


def test_encrypted_mail_is_sent_once_the_private_ca_is_trusted(post_office, trust):
    server = post_office("127.0.0.1")
    with pytest.raises(Undelivered, match="certificate"):
        send_mail()
    assert [finding.level for finding in configuration.mail()] == ["FAULT"]
    trust(None)
    send_mail()
    assert (server.take(), [finding.level for finding in configuration.mail()]) == ([("desk", "A test")], ["ok"])


def test_mail_follows_all_proxy(company, post_office, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", company.proxy_url)
    server = post_office("mail.test")
    with pytest.raises(Undelivered, match="The proxy at"):
        send_mail()
    company.proxy.routes[f"mail.test:{server.port}"] = server.port
    send_mail()
    assert server.take() == [("desk", "A test")]


@behind("http")
def test_mail_takes_no_proxy_that_is_meant_for_the_web(company, post_office, names):
    names["mail.test"] = "127.0.0.1"
    server = post_office("mail.test")
    send_mail()
    assert (len(server.mails), company.proxy.asked) == (1, [])
