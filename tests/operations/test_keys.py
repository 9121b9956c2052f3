"""A wrong keys.json is refused, and rotation loses nothing."""

import io
import json
import subprocess
import sys
from contextlib import suppress

import pytest
from django.core.management import CommandError, call_command
from django.db.models import TextField, Value

from chatapp.accounts.models import SecondFactor, User
from chatapp.audit import chain
from chatapp.audit.models import Entry, KeyMarks
from chatapp.lib.keys import WrongKeys, new_keys, write_keys
from chatapp.operations.keys import keyring, rotation
from chatapp.providers.models import Provider
from chatapp.servers.models import Server
from tests.fakes.provider import Use
from tests.people import declaration, refund, states
from tests.product import MANAGE, Product
from tests.services import PostgreSQL


@pytest.fixture
def own_keys(settings, tmp_path):
    """A copy of the test process's keys, for a test to change."""
    keys = keyring.on_file()
    settings.KEYS_FILE, settings.ENCRYPTION_KEYS = tmp_path / "keys.json", list(keys.encryption)
    write_keys(settings.KEYS_FILE, keys)
    return keys


def keys(task):
    call_command("keys", task, stdout=(said := io.StringIO()))
    return said.getvalue()


def everything():
    return {str(each): list(each.model.objects.order_by("pk").values_list(each.name)) for each in keyring.columns()}


def refusal(product, *arguments):
    done = product.run(*arguments, check=False)
    assert done.returncode == 1 and "Traceback" not in done.stderr, done.stderr
    return done.stderr


@pytest.mark.parametrize(
    ("field", "words"),
    [("audit", "does not belong"), ("receipts", "does not belong"), ("encryption", "lacks"), ("signing", "replaced")],
)
def test_each_key_is_checked(own_keys, db, settings, field, words):
    keyring.adopt()
    write_keys(settings.KEYS_FILE, own_keys.model_copy(update={field: getattr(new_keys(), field)}))
    with pytest.raises(WrongKeys, match=words):
        keyring.check()


def test_a_database_that_lost_its_marks_does_not_adopt_other_keys(own_keys, direct, settings):
    write_keys(settings.KEYS_FILE, new_keys())
    with pytest.raises(WrongKeys, match="does not belong"):
        keyring.adopt()
    assert not KeyMarks.objects.exists()


@pytest.mark.slow
def test_commands_refuse_another_installations_keys(product, provider, ledger):
    product.apply(declaration(provider, ledger))
    head, file = product.run("audit", "verify").stdout, product.data / "keys.json"
    right = file.read_bytes()
    write_keys(file, new_keys())
    serve, apply = ["serve", "--port", str(product.port)], ["apply", product.folder / "sayso.yaml"]
    for command in (
        serve,
        apply,
        ["token", "admin"],
        ["changepassword", "admin"],
        ["audit", "key"],
        ["keys", "rotate"],
    ):
        assert "keys.json does not belong to this database" in refusal(product, *command)
    file.write_bytes(right)
    assert product.run("audit", "verify").stdout == head


@pytest.mark.slow
def test_a_second_machine_does_not_invent_keys(tmp_path):
    with PostgreSQL() as postgresql, Product(tmp_path / "first") as first, Product(tmp_path / "second") as second:
        for machine in (first, second):
            machine.env |= {"DATABASE_URL": postgresql.url(), "REDIS_URL": "redis://127.0.0.1:1"}
        (tmp_path / "first").mkdir(exist_ok=True)
        first.apply({"users": [{"username": "admin"}]})
        assert "First run `sayso keys add`" in refusal(first, "keys", "rotate")
        assert "keys.json is missing, and this database already has keys" in refusal(second, "worker")
        assert not (second.data / "keys.json").exists()


def test_rotation_moves_every_secret_and_leaves_a_waiting_call_as_it_was(own_keys, team, settings):
    SecondFactor.objects.create(user=User.objects.get(username="outsider"), secret="JBSWY3DP", recovery_codes=["a"])
    chat, call = team.propose(refund)
    before, destination = everything(), Server.objects.get().destination
    keys("rotate")
    assert "Old keys removed: 1" in keys("retire")
    keys("replace-signing")

    new = keyring.on_file()
    settings.SECRET_KEY, settings.ENCRYPTION_KEYS = new.signing, new.encryption  # as after a restart
    assert new.signing != own_keys.signing and not {*new.encryption} & {*own_keys.encryption}
    assert (everything(), Server.objects.get().destination) == (before, destination)
    assert before["accounts_secondfactor.secret"] == [("JBSWY3DP",)]
    team.person("finance-1").approve(call)
    assert (states(team.person("support").wait(chat)), len(team.ledger.calls)) == (["succeeded"], 1)
    rows = Entry.objects.filter(action__startswith="keys.").values_list("action", flat=True)
    assert list(rows) == ["keys.rotated", "keys.retired", "keys.signing_replaced"]
    chain.verify()


def test_a_new_signing_key_voids_links_and_sessions_but_no_digest(own_keys, direct, settings):
    from chatapp.accounts import links
    from chatapp.calls.models import Call

    direct.propose(refund)
    browser, link, call = direct.browser("support"), links.secret_for("setup"), Call.objects.get()
    keys("replace-signing")
    assert browser.get("/").status_code == 302
    settings.SECRET_KEY = keyring.on_file().signing
    assert not links.is_valid("setup", link)
    assert call.fingerprint_of(call.arguments) == call.fingerprint


def test_a_machine_that_missed_the_new_key_stores_nothing_until_it_has_it(own_keys, direct, settings):
    keys("rotate")
    current = keyring.on_file()
    write_keys(settings.KEYS_FILE, own_keys)
    settings.ENCRYPTION_KEYS = own_keys.encryption
    with pytest.raises(WrongKeys, match="lacks"):
        Provider.objects.update(api_key="sk-new-one")
    write_keys(settings.KEYS_FILE, current)
    Provider.objects.update(api_key="sk-new-one")
    assert list(keyring.census(current.encryption)[0]) == current.encryption[:1]


def test_old_keys_stay_while_a_secret_is_unreadable(own_keys, direct):
    keyring.adopt()
    Provider.objects.update(api_key=Value("damaged", TextField()))
    for task in ("rotate", "retire"):
        with pytest.raises(CommandError, match=r"providers_provider\.api_key of row"):
            keys(task)
    assert own_keys.encryption[0] in keyring.on_file().encryption


class Killed(BaseException):
    pass


@pytest.mark.slow
@pytest.mark.parametrize("task", ["rotate", "retire", "replace_signing"])
def test_a_stop_before_any_write_loses_nothing(own_keys, direct, settings, monkeypatch, task):
    from django.db import connection

    keyring.adopt()
    before, left = everything(), 0

    def step(do, *arguments):
        nonlocal left
        if (left := left - 1) < 0:
            raise Killed
        return do(*arguments)

    def statement(execute, sql, *rest):
        return execute(sql, *rest) if sql.startswith("SELECT") else step(execute, sql, *rest)

    for steps in range(100):
        if task == "retire":
            rotation._switch(rotation.add())
        left = steps
        with suppress(Killed), monkeypatch.context() as patch, connection.execute_wrapper(statement):
            patch.setattr(rotation, "write_keys", lambda *arguments: step(write_keys, *arguments))
            getattr(rotation, task)()
        keyring.adopt()  # as the next start would
        settings.ENCRYPTION_KEYS = keyring.on_file().encryption
        assert everything() == before
        if left >= 0:
            break
        getattr(rotation, task)()
        assert len(keyring.census(keyring.on_file().encryption)[0]) == 1
    assert 2 < steps < 99
    chain.verify()


@pytest.mark.slow
def test_a_running_server_follows_a_rotation_that_is_killed_and_run_again(product, provider, ledger):
    product.apply(declaration(provider, ledger))
    support, finance = product.start().person("support"), product.person("finance-1")
    provider.script(Use(refund))
    chat = support.wait(support.start())
    file = product.data / "keys.json"
    with subprocess.Popen([sys.executable, MANAGE, "keys", "rotate"], env=product.env) as rotating:
        while len(json.loads(file.read_text())["encryption"]) == 1:
            assert rotating.poll() is None
        rotating.kill()
    product.run("keys", "rotate")
    product.run("keys", "retire")
    finance.approve(chat["calls"][0])
    assert (states(support.wait(chat)), len(ledger.calls)) == (["succeeded"], 1)
    assert product.run("keys", "status").stdout.count("Encryption key") == 1
