"""Restarting and restoring the product that runs in the test's process."""

from django.apps import apps
from django.db import connection, transaction

from chatapp import jobs
from chatapp.audit import chain
from chatapp.calls.evidence import receipts
from chatapp.calls.models import Call
from chatapp.engine import recovery
from chatapp.engine import restore as holds
from chatapp.hold.models import Hold
from tests.fakes.provider import Use
from tests.people import refund


def restart(team, meanwhile=holds.hold_if_restored):
    """The process ends wherever it is, and another starts on the same rows."""

    async def start():
        jobs.start()

    team.run(jobs.stop())
    meanwhile()
    recovery.after_restart()
    team.run(start())
    jobs.submit("review_open_calls")
    team.sweep()


def restore(team):
    """Gives what the operator is told."""
    asked, reports = [], []

    def begin():
        holds.begin_hold(Hold.Cause.BACKUP)
        asked.extend(team.provider.requests)
        reports.append(holds.report())

    restart(team, begin)
    assert len(team.provider.requests) == len(asked)
    return reports[0]


def snapshot():
    """Gives a function that puts every row back as it is now, without telling the product."""
    models = [model for model in apps.get_models(include_auto_created=True) if model._meta.managed]
    with connection.cursor() as cursor:
        tables = {}
        for name in {model._meta.db_table for model in models}:
            cursor.execute(f'SELECT * FROM "{name}"')
            tables[name] = cursor.fetchall()

    @transaction.atomic
    def put_back():
        with connection.cursor() as cursor:
            for name, rows in tables.items():
                cursor.execute(f'DELETE FROM "{name}"')
                for row in rows:
                    cursor.execute(f'INSERT INTO "{name}" VALUES ({", ".join(["%s"] * len(row))})', row)

    return put_back


def start_refund(team, *others):
    """Gives the chat and the hold on its refund, which has reached the server."""
    held = team.ledger.hold_next()
    team.provider.script(Use(refund, *others))
    chat = team.support.start()
    assert held.reached.wait(20)
    return chat, held


def restore_while_refunding(team):
    chat, held = start_refund(team)
    restore(team)
    held.release()
    (call,) = team.support.queue()
    return chat, call


def assert_evidence_holds():
    chain.verify()
    for call in Call.objects.all():
        receipts.issue(call.pk)
