import inspect
import sys
from datetime import datetime, timedelta
from itertools import product
from typing import get_type_hints
from uuid import UUID

import pytest
from django.apps import apps
from django.db.models import Model, QuerySet
from django.test import Client
from django.utils import timezone

import chatapp.asgi  # noqa: F401 (imports the socket's queries)
from chatapp.accounts.models import User
from chatapp.calls.models import Call
from chatapp.chats.models import Conversation, Turn
from chatapp.lib.prepared import Prepared
from tests.fakes.provider import Say, Use
from tests.people import refund


def held(row):
    """Its values, and those of the rows that came with it."""
    if not isinstance(row, Model):
        return row
    values = {name: value for name, value in vars(row).items() if not name.startswith("_")}
    return values, {name: other and other.pk for name, other in row._state.fields_cache.items()}


def test_every_prepared_query_gives_what_django_gives_for_the_same_arguments(direct):
    direct.provider.script(Use(refund), Say("Refunded."), Say("Again."), Use(refund))
    chat = direct.support.ask()
    direct.finance.approve(chat["calls"][0])
    direct.support.wait(chat)
    direct.support.post(f"turns/{Turn.objects.get().pk}/regenerate")
    direct.support.wait(chat)
    direct.support.ask()
    direct.settle()  # No job may change a row between the two readings.
    (browser := Client()).force_login(User.objects.get(username="support"))
    samples = {
        int: {0, 1, *_keys("accounts.User"), *_keys("conversations.Response"), *_keys("servers.Server")},
        UUID: [row.pk for model in (Conversation, Turn, Call) for row in model.objects.all()],
        str: {
            "",
            "refund_order",
            browser.session.session_key,
            *map(str, _keys("approvals.Call")),
            *Call.objects.values_list("fingerprint", flat=True),
        },
        datetime: [timezone.now() + timedelta(days=days) for days in (-1, 0, 999)],
    }
    modules = [module for name, module in sys.modules.items() if name.startswith("chatapp.")]
    queries = {each for module in modules for each in vars(module).values() if type(each) is Prepared}
    with_rows = set()
    for query in queries:
        kinds = [get_type_hints(query.build)[name] for name in inspect.signature(query.build).parameters]
        # Every combination is tried, since which of them find rows depends on the keys that the database handed out.
        for arguments in product(*(samples.get(kind) or kind.objects.all() for kind in kinds)):
            rows = query(*arguments)
            assert list(map(held, rows)) == list(map(held, query.build(*arguments))), query.build
            with_rows |= {query} if rows else set()
    assert len(with_rows) > len(queries) / 2 > 10


def _keys(model):
    return apps.get_model(model).objects.values_list("pk", flat=True)


def test_none_is_refused_since_no_row_would_equal_it(db):
    @Prepared
    def named(name: str) -> QuerySet[User]:
        return User.objects.filter(username=name)

    with pytest.raises(ValueError, match="None"):
        named(None)
