import sys
from datetime import datetime, timedelta
from itertools import product
from random import Random
from types import UnionType
from typing import get_args, get_origin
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
from chatapp.lib import locks
from chatapp.lib.prepared import Prepared, Remembered
from tests.fakes.provider import Say, Use
from tests.people import SMALL, refund

MOST = 300


def held(row, within=()):
    """Its values, and those of the rows that came with it."""
    if not isinstance(row, Model):
        return row
    values = {name: value for name, value in vars(row).items() if not name.startswith("_")}
    joined = {name: other for name, other in row._state.fields_cache.items() if other not in within}
    return values, vars(row._state)["adding"], {name: held(other, [*within, row]) for name, other in joined.items()}


def test_every_prepared_query_gives_what_django_gives_for_the_same_arguments(direct):
    when = 'total.amount > 1e9 && sql(args.reason, "postgres").all_rows'
    direct.declare(rules=[{**SMALL, "when": when, "per": "everyone"}])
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
            *Call.objects.values_list("endpoint", flat=True),
        },
        datetime: [timezone.now() + timedelta(days=days) for days in (-1, 0, 999)],
    }
    modules = [module for name, module in sys.modules.items() if name.startswith("chatapp.")]
    queries = {each for module in modules for each in vars(module).values() if type(each) in (Prepared, Remembered)}

    def values_of(kind):
        if get_origin(kind) is list:
            values = list(values_of(get_args(kind)[0]))
            return [values[:length] for length in (0, 1, 3, 99)]
        if get_origin(kind) is UnionType:
            return [None, *values_of(get_args(kind)[0])]
        return samples.get(kind) or kind.objects.all()

    with_rows = set()
    for query in queries:
        # Nearly every query is tried with each combination, since which find rows depends on the database's keys.
        combinations = list(product(*map(values_of, query.kinds)))
        for arguments in combinations if len(combinations) < MOST else Random(0).sample(combinations, MOST):
            with locks.transaction():  # One of them locks its rows.
                rows = query(*arguments)
                assert list(map(held, rows)) == list(map(held, query.build(*arguments))), query.build
            with_rows |= {query} if rows else set()
    assert len(with_rows) > len(queries) * 0.4 > 10


def _keys(model):
    return apps.get_model(model).objects.values_list("pk", flat=True)


def test_none_is_refused_since_no_row_would_equal_it(db):
    @Prepared
    def named(name: str) -> QuerySet[User]:
        return User.objects.filter(username=name)

    with pytest.raises(ValueError, match="None"):
        named(None)
