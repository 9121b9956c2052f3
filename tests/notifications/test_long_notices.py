"""Apprise's own plugins, each against an HTTP server on loopback."""

import pytest

from chatapp.notifications.ways import Message, services

LINK = "https://sayso.example.com/calls/3f162814-e1f3-43c0-a274-192f28289d27/"
TEXT = "support asked for refund_order on store.\n" + "".join(f"memo_{n}: {'a*b_c ' * 20}\n" for n in range(10))
SERVICES = {
    "misskey://token@{}": (512, lambda sent: sent["text"]),
    "misskey://token@{}?overflow=truncate": (512, lambda sent: sent["text"]),
    "rocket://a/bbbbbbbbbbbb@{}/?mode=webhook": (1000, lambda sent: sent["text"]),
    "kodi://{}": (32768, lambda sent: sent["params"]["message"]),  # which shows two lines
}


def shown(receiver, url, title, text):
    server = receiver().up()
    services.send(Message("1", "test", None, title, text, LINK, {}), url.format(server.host))
    [post] = server.posts
    return SERVICES[url][1](post.json)


@pytest.mark.parametrize("title", ["Needs approval: Refund order", "Needs approval: " + "Refund " * 150])
@pytest.mark.parametrize("url", SERVICES)
def test_a_long_notice_loses_text_and_keeps_its_link(receiver, url, title):
    body = shown(receiver, url, title, TEXT)
    assert (len(body) <= SERVICES[url][0], LINK in body, "support asked" in body) == (True, True, True)
    assert "…" in body or body.count("memo") == 10


def test_a_notice_that_fits_is_whole(receiver):
    assert shown(receiver, "misskey://token@{}", "A test", "It works.") == f"A test\r\nIt works.\n\n{LINK}"
