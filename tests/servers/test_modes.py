import pytest

from chatapp.accounts.models import User
from chatapp.providers.models import Provider
from chatapp.servers.models import Server
from chatapp.servers.modes import is_hosted, ways_to

PRIVATE = {"is_public": False}


@pytest.mark.parametrize(
    ("server", "provider", "hosted"),
    [
        ({}, {}, True),
        ({}, {"kind": "compatible"}, False),
        ({"mode": "hosted"}, {"honours_approvals": False}, False),
        ({"mode": "direct"}, {}, False),
        ({"url": "http://tools.example/mcp"}, {}, False),
        ({"previews": {"refund_order": {"tool": "get_order"}}}, {}, False),
        ({"previews": {"refund_order": {"tool": "get_order"}}, "mode": "hosted"}, {}, True),
        ({"keeps_session": True}, {}, False),
        ({"keeps_session": True, "mode": "hosted"}, {}, True),
        (PRIVATE, {}, False),
        ({**PRIVATE, "mode": "hosted"}, {}, True),
        ({**PRIVATE, "mode": "hosted", "owner": User()}, {}, False),
        ({**PRIVATE, "mode": "hosted", "owner": User(private_addresses=True)}, {}, True),
        ({"transport": "sse"}, {}, True),
        ({"transport": "sse"}, {"kind": "oci", "honours_approvals": True}, False),
    ],
)
def test_a_provider_connects_only_if_it_honours_approvals_and_may_reach_the_server(server, provider, hosted):
    fields = {"url": "https://tools.example/mcp", "is_public": True, **server}
    assert is_hosted(Server(**fields), Provider(**provider)) is hosted


def test_providers_are_told_apart_only_where_their_way_differs():
    providers = [Provider(name="a"), Provider(name="b", kind="groq"), Provider(name="c", kind="azure")]
    server = Server(url="https://tools.example/mcp", is_public=True)
    assert [(way.mode, names) for way, names in ways_to(server, providers).items()] == [
        ("hosted", ["a", "c"]),
        ("direct", ["b"]),
    ]
    server.masked_fields = ["email"]
    [(way, names)] = ways_to(server, providers).items()
    assert ("masked" in way.why, names) == (True, ["a", "b", "c"])
