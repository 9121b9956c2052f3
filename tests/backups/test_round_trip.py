"""The real commands, in processes of their own."""

import json
import re
import sqlite3
import stat
from contextlib import closing

import httpx
import pytest

from tests.fakes.provider import Say, Use
from tests.people import answer, declaration, refund, states

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]

# One row, with awkward values, in each table that has none. A model added later is covered without a word here.
FILL = """
import datetime, decimal, uuid
from django.apps import apps
from django.utils import timezone
from chatapp.accounts.models import User
from chatapp.chats.history import indexing
SAMPLES = {
    "BooleanField": True, "DateTimeField": timezone.now(), "DateField": datetime.date(2024, 2, 29),
    "DecimalField": decimal.Decimal("12.34"), "DurationField": datetime.timedelta(days=2, microseconds=7),
    "UUIDField": uuid.uuid4(), "JSONField": {"a": [1.5, None, "\\u00e9\\n"]}, "BinaryField": b"\\0\\xff",
    "CharField": "\\u00e9\\t\\\\N", "TextField": "\\U0001f600\\r\\n\\\\.\\n'",
}
def row(model):
    if not model._base_manager.exists():
        fields = [f for f in model._meta.local_fields if f.is_relation or not (f.auto_created or f.has_default())]
        fields = [f for f in fields if not f.null or f.name in ("user", "owner") or not f.is_relation]
        model(**{
            f.name: row(f.related_model) if f.is_relation else SAMPLES.get(f.get_internal_type(), 1) for f in fields
        }).save_base(raw=True)
    return model._base_manager.first()
for model in apps.get_models(include_auto_created=True):
    row(model)
User.objects.create(username="gone").delete()
apps.get_model("notifications.Notice").objects.update(state="sent", due_at=None)
apps.get_model("servers.KeptSession").objects.update(terms="")  # as a restore leaves them
indexing.rebuild()
"""
MADE_ANEW = ("activity_index", "history_index", "history_passage", "django_migrations", "sqlite_")
COPIES = "conversations_remotecopy"
PLANNER_KNOWS_USERS = """
from django.db import connection
print(connection.cursor().execute("SELECT count(*) > 0 FROM pg_stats WHERE tablename = 'accounts_user'").fetchone()[0])
"""
NEXT_ID = "from chatapp.accounts.models import User; print(User.objects.create(username='next').pk)"


def shell(product, code):
    return product.run("shell", "--no-imports", "-c", code).stdout


def tables(product):
    found = {}
    with closing(sqlite3.connect(product.data / "sayso.sqlite3")) as database:
        for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            if not name.startswith(MADE_ANEW):
                rows = database.execute(f'SELECT * FROM "{name}"')
                found[name] = [[_parsed(value) for value in row] for row in rows]
                found[name].sort(key=lambda row: str(row[0]).zfill(40) + json.dumps(row, sort_keys=True, default=str))
    return found


def _parsed(value):
    """PostgreSQL orders a JSON object's keys its own way. The audit chain's seals cover the text that must not move."""
    try:
        return json.loads(value) if isinstance(value, str) and value[:1] in "[{" else value
    except ValueError:
        return value


def move(source, target, file):
    source.run("backup", file)
    return target.run("restore", file).stdout


@pytest.mark.parametrize(
    ("mode", "before", "after"),
    [
        ("direct", "sqlite", "sqlite"),
        ("hosted", "sqlite", "postgresql"),
        ("direct", "postgresql", "postgresql"),
        ("hosted", "postgresql", "sqlite"),
    ],
)
def test_a_call_that_ran_after_the_backup_waits_for_a_person(empty, tmp_path, provider, ledger, mode, before, after):
    old, new, file = empty(before), empty(after), tmp_path / "sayso.backup"
    old.env["SAYSO_BACKUP_PASSPHRASE"] = new.env["SAYSO_BACKUP_PASSPHRASE"] = "seven purple geese"
    old.apply(declaration(provider, ledger, mode))
    support, finance = old.start().person("support"), old.person("finance-1")
    provider.script(Use(refund), Say("Refunded."), Say("Finished."))
    chat = support.ask()
    assert old.run("backup", file).stderr == ""
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert "Stop it first" in old.run("restore", file, check=False).stderr
    finance.approve(chat["calls"][0])
    assert (answer(support.wait(chat)), ledger.count("refund_order")) == ("Refunded.", 1)
    old.stop()
    assert "is not empty" in old.run("restore", file, check=False).stderr

    asked = len(provider.requests)
    assert "wait for a person: 1." in new.run("restore", file).stdout
    support, finance = new.start().person("support"), new.person("finance-1")
    assert "The chain is whole" in new.run("audit", "verify").stdout
    (call,) = finance.queue()
    assert (call["state"], "may have run" in call["note"], support.look(chat)["state"]) == ("pending", True, "waiting")
    assert (ledger.count("refund_order"), len(provider.requests)) == (1, asked)
    assert [found["id"] for found in support.get("conversations?q=refund")["items"]] == [chat["id"]]

    is_approved = before != after or before == "sqlite"
    assert (finance.approve if is_approved else finance.deny)(call).status_code == 200
    chat = support.wait(chat)
    assert (states(chat), answer(chat)) == (["succeeded" if is_approved else "denied"], "Finished.")
    assert ledger.count("refund_order") == 1 + is_approved
    assert finance.request("GET", f"calls/{call['id']}/receipt", None).status_code == 200
    assert "Traceback" not in new.output


def test_every_table_and_file_comes_through_postgresql_and_another_storage(empty, tmp_path, provider, ledger):
    first, middle, last, file = empty("sqlite"), empty("postgresql"), empty("sqlite"), tmp_path / "sayso.backup"
    storage = {"BACKEND": "tests.backups.storage.Bucket", "OPTIONS": {"location": str(tmp_path / "bucket")}}
    middle.env["SAYSO_FILE_STORAGE"] = json.dumps(storage)
    middle.env["REDIS_URL"] = f"unix://{tmp_path}/no-redis"  # for Procrastinate's tables; nothing connects to it
    first.apply(declaration(provider, ledger))
    support, finance = first.start().person("support"), first.person("finance-1")
    provider.script(Use(refund), Say("Refunded."))
    chat = support.ask()
    finance.approve(chat["calls"][0])
    support.wait(chat)
    headers = first.authorization("support")
    files = {"file": ("notes.txt", b"Dock 4")}
    httpx.post(f"{first.url}/api/v1/attachments", files=files, headers=headers, trust_env=False).raise_for_status()
    first.stop()
    shell(first, FILL)

    move(first, middle, file)
    assert shell(middle, PLANNER_KNOWS_USERS).strip() == "True"
    assert "The audit chain is whole" in move(middle, last, file)
    expected, found = tables(first), tables(last)
    assert [name for name, rows in expected.items() if not rows] == []
    assert [row[2] for row in found["audit_entry"][-2:]] == ["backup.restored"] * 2
    del found["audit_entry"][-2:]
    assert found["django_session"] == []
    del expected["django_session"], expected["hold_hold"]  # Each restore begins a new hold.
    for side in (expected, found):  # a restore puts off their `due_at`
        side[COPIES] = [[value for value in row if not re.match(r"\d{4}-\d\d-", str(value))] for row in side[COPIES]]
    for name in expected:
        assert found[name] == expected[name], name
    assert [path.read_bytes() for path in (last.data / "files").glob("*/*")] == [b"Dock 4"]
    assert (last.data / "keys.json").read_bytes() == (first.data / "keys.json").read_bytes()
    assert shell(first, NEXT_ID) == shell(middle, NEXT_ID) == shell(last, NEXT_ID)


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_a_backup_from_before_a_migration_is_brought_forward(empty, tmp_path, database):
    old, new = empty(database), empty("postgresql")
    old.apply({"users": [{"username": "support"}]})
    old.run("migrate", "socialaccount", "0004")
    move(old, new, tmp_path / "sayso.backup")
    new.run("migrate", "--check")
    assert new.run("token", "support").stdout.strip()
    assert old.run("migrate", "--check", check=False).returncode == 1
