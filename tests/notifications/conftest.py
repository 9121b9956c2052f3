import socket
from contextlib import ExitStack, closing

import pytest

from chatapp.lib.environment import mail_settings
from tests.fakes.receivers import HttpReceiver, MailServer
from tests.notifications.setting import ADDRESSES


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    """Apprise knows its services' public hosts. A mistake in a test's URL must not reach one."""
    resolve = socket.getaddrinfo

    def guarded(host, *args, **kwargs):
        assert host in ("127.0.0.1", b"127.0.0.1"), host
        return resolve(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)


@pytest.fixture
def receiver():
    """`receiver()` is an HTTP server that is still down."""
    with ExitStack() as stack:
        yield lambda: stack.enter_context(closing(HttpReceiver()))


@pytest.fixture
def use_mail(settings):
    def use(url):
        for name, value in mail_settings(url, "Sayso <sayso@example.com>").items():
            setattr(settings, name, value)

    return use


@pytest.fixture
def smtp(use_mail):
    """Sayso's mail server, still down."""
    with closing(MailServer()) as server:
        use_mail(f"smtp://127.0.0.1:{server.port}")
        yield server


@pytest.fixture
def mail(smtp):
    return smtp.up()


@pytest.fixture
def office(direct):
    """The team, with email addresses."""
    direct.declare(users=ADDRESSES)
    return direct
