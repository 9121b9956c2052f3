"""The look at a listing that spares each call the policy lock."""

import pytest
from django.db import transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from chatapp.servers import pins
from chatapp.servers.models import Server

entries = st.fixed_dictionaries(
    {
        "name": st.sampled_from(["read", "write"]),
        "description": st.sampled_from(["Old", "New"]),
        "inputSchema": st.just({"type": "object"}),
        "annotations": st.just({}),
    },
    optional={"title": st.just("Title")},
)
listings = st.lists(entries, max_size=2, unique_by=lambda entry: entry["name"])


@pytest.mark.django_db
@settings(max_examples=40)
@given(st.lists(listings, min_size=2, max_size=4), st.booleans())
def test_a_listing_is_current_exactly_if_comparing_it_would_change_nothing(in_turn, per_user):
    with transaction.atomic():
        server = Server.objects.create(label="store", url="https://store.example/mcp", per_user=per_user)
        for listed in [*in_turn, in_turn[-1]]:
            before, is_current = list(server.tools.values()), pins.are_current(server, listed)
            pins.compare(server, listed)
            assert is_current == (list(server.tools.values()) == before)
            server.is_pinned = True
        transaction.set_rollback(True)
