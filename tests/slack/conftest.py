import asyncio
from contextlib import suppress

import pytest

from chatapp.lib.environment import slack_settings
from chatapp.slack import socket_mode
from tests.fakes.slack import FakeSlack
from tests.slack.office import Office


@pytest.fixture
def slack(settings, monkeypatch):
    """The stand-in, which Sayso is set up for."""
    monkeypatch.setattr(socket_mode, "PAUSES", (0.02,))
    with FakeSlack() as fake:
        settings.SLACK = slack_settings(*fake.env.values())
        yield fake
    assert fake.faults == []


@pytest.fixture
def unlinked(slack, direct, monkeypatch):
    """The team, with a socket to Slack."""
    office = Office(direct, slack, monkeypatch)

    async def listen():
        return asyncio.create_task(socket_mode.run())

    async def stop():
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task

    task = direct.run(listen())
    yield office
    direct.run(stop())


@pytest.fixture
def office(unlinked):
    """Both people in Finance have linked their accounts."""
    unlinked.link("finance-1", "U1")
    unlinked.link("finance-2", "U2")
    return unlinked
