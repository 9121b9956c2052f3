"""A connection to a server that keeps no session is used again, by the same person and on the same terms."""

from chatapp.servers.mcp import spares
from tests.fakes.provider import Use
from tests.people import lookup, states


def peer_of_a_call(team, person):
    """The client's address, as the server saw it."""
    peers = []

    async def note(request):
        peers.append(request.client)

    team.ledger._after_commit.append(note)
    listings = team.ledger.listings
    team.provider.script(Use(lookup))
    assert states(person.ask()) == ["succeeded"]
    assert team.ledger.listings > listings  # Each call lists its server first, on any connection.
    return peers[0]


def test_the_next_call_of_the_same_person_needs_no_new_connection_and_another_person_gets_their_own(direct):
    first, second, others = (peer_of_a_call(direct, each) for each in (direct.support, direct.support, direct.finance))
    assert first == second != others


def test_one_that_its_server_has_closed_costs_no_call(direct):
    first = peer_of_a_call(direct, direct.support)
    direct.ledger.stop()
    direct.ledger.start_again()
    assert peer_of_a_call(direct, direct.support) != first
    assert direct.ledger.count("get_order") == 2


def test_a_changed_token_is_used_at_once(direct):
    peer_of_a_call(direct, direct.support)
    direct.ledger.token = "another-token-0123456789"
    direct.declare(servers=[{"label": "store", "url": direct.ledger.url, "token": direct.ledger.token}])
    direct.settle()
    peer_of_a_call(direct, direct.support)
    assert direct.ledger.headers["authorization"] == f"Bearer {direct.ledger.token}"


def test_only_so_many_are_kept(direct, monkeypatch):
    monkeypatch.setattr(spares, "MOST_SPARE", 1)
    first, _, third = (peer_of_a_call(direct, each) for each in (direct.support, direct.finance, direct.support))
    assert first != third
