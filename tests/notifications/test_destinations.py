"""A notice goes to no other host than the one that the admin wrote. Nothing here connects."""

import pytest
from apprise import Apprise
from django.core.exceptions import ValidationError

from chatapp.notifications.ways import Undelivered, services


@pytest.mark.parametrize(
    "url",
    [
        "ntfys://ntfy.example.com",
        "NTFYS://ntfy.example.com/?to=approvals",
        "ntfy://ntfy.shop.example?to=approvals",
        "ntfy://notices:8080?to=approvals",
        "ntfy://notices",
        "ntfys://ntfy.example.com/approvals?mode=cloud",
        "noticas://notica.example.com",
    ],
)
def test_a_url_that_apprise_would_take_to_a_public_service_is_neither_saved_nor_used(url, monkeypatch):
    monkeypatch.setattr(Apprise, "notify", lambda *_, **__: pytest.fail("It was sent."))
    with pytest.raises(ValidationError, match="public"):
        services.check(url, "")
    with pytest.raises(Undelivered, match="public"):
        services.send(None, url)


@pytest.mark.parametrize(
    ("url", "host"),
    [
        ("ntfys://ntfy.example.com/approvals", "ntfy.example.com"),
        ("ntfy://notices?to=approvals&mode=private", "notices"),
        ("ntfys://ntfy.sh/approvals", "ntfy.sh"),
        ("https://ntfy.sh/approvals", ""),
        ("ntfys://approvals?mode=cloud", ""),
        ("notica://abc123", ""),
    ],
)
def test_a_url_that_says_where_it_leads_is_taken(url, host):
    services.check(url, "")
    assert Apprise(url)[0].host == host
