"""Slack, if it is set up."""

import asyncio
from collections.abc import Iterator

from django.conf import settings

from chatapp.notifications.ways import Undelivered
from chatapp.operations.doctor import Finding, fault, ok
from chatapp.slack import troubles


def tokens() -> Iterator[Finding]:
    """It opens no socket, which would take clicks that are meant for the server."""
    if not settings.SLACK:
        return
    from chatapp.slack import client

    try:
        workspace = asyncio.run(client.workspace())
        asyncio.run(client.socket_url())
    except Undelivered as problem:
        yield fault(str(problem), "Check the two tokens, that the app has Socket Mode on, and the network.")
    else:
        yield ok(f"The workspace {workspace.name} takes both tokens. No message was sent.")


def recent_failures() -> Iterator[Finding]:
    for text in troubles.current():
        yield fault(text, "Look at Sayso's log, and at the network of the machine that it runs on.")
