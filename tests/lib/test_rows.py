"""Our own statements store and read what Django's would."""

import pytest
from django.apps import apps
from django.core.exceptions import ObjectDoesNotExist
from django.db import connection
from django.db.models import AutoField
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from chatapp.accounts.models import Use
from chatapp.chats.models import Conversation, Turn
from chatapp.lib import locks, rows
from chatapp.lib.related import prefetch, related
from tests.people import refund


@pytest.fixture
def used(direct):
    """A chat with two turns and a call."""
    chat, call = direct.propose(refund)
    direct.finance.approve(call)
    direct.settle()
    direct.support.say(chat, "Thanks")


def stored(model):
    return list(model._base_manager.order_by("pk").values())


def test_every_row_can_be_written_again_as_it_is(used):
    models = [model for model in apps.get_models() if model.__module__.startswith("chatapp.") and stored(model)]
    assert len(models) > 20
    for model in (model for model in models if not model._meta.parents):
        before, found = stored(model), list(model._base_manager.all())
        with locks.policy():
            for row in found:
                rows.store(row, *(field.name for field in model._meta.concrete_fields if not field.primary_key))
            if not isinstance(model._meta.pk, AutoField):
                for row in found:
                    rows.delete(model, pk=row.pk)
                rows.insert_all(found)
        assert stored(model) == before, model


def test_new_rows_get_their_own_ids_however_many_they_are(db):
    uses = [Use(key=str(number), expires_at=timezone.now()) for number in range(2 * rows.AT_ONCE + 1)]
    rows.insert_all(uses)
    assert {use.pk: use.key for use in uses} == dict(Use.objects.values_list("pk", "key"))


def test_an_update_meets_all_its_conditions_and_a_row_that_is_gone_is_an_error(db):
    use = rows.insert(Use(key="first", expires_at=timezone.now()))
    assert [rows.update(Use, {"pk": use.pk, "key": key}, key="second") for key in ("other", "first")] == [0, 1]
    Use.objects.all().delete()
    with pytest.raises(ObjectDoesNotExist):
        rows.change(use, key="third")


def test_prefetched_rows_are_those_that_django_gives_and_cost_no_more_queries(used):
    def parts(turn):
        return [(each, each.turn, list(each.items.all()), each.calls) for each in turn.responses.all()]

    turns = list(Conversation.objects.get().turns.order_by("depth"))
    expected = list(map(parts, turns))
    assert [related(turn, "responses") for turn in turns] == [[row[0] for row in each] for each in expected]
    prefetch(turns, *Turn.PARTS)

    with CaptureQueriesContext(connection) as queries:
        assert list(map(parts, turns)) == expected
    assert len(queries) == 0
    assert list(turns[0].responses.filter(text="")) == [expected[0][0][0]]  # A further filter keeps to the turn.
