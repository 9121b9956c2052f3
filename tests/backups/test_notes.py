"""The note of the audit head, which is kept outside the database."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from chatapp.audit import chain
from chatapp.audit.actions import record
from chatapp.hold import notes
from chatapp.hold.models import Hold
from chatapp.operations.doctor import storage
from chatapp.servers.models import Controls
from tests.services import Redis


@pytest.fixture(autouse=True)
def _log(transactional_db, settings, tmp_path):
    settings.STATE_DIR = tmp_path / "state"
    append()


@pytest.fixture(params=["file", pytest.param("redis", marks=pytest.mark.slow)])
def place(request, settings, tmp_path):
    if request.param == "file":
        yield
        return
    (tmp_path / "state").write_text("With no folder here, only Redis has the note.")
    with Redis() as redis:
        settings.REDIS_URL = redis.url
        yield


def append():
    record("tools.resumed", Controls(pk=1))


def cut_to(row):
    with connection.cursor() as cursor:
        cursor.execute("DELETE FROM audit_entry WHERE id > %s", [row])


def send():
    append()
    notes.write()


def test_a_log_that_was_cut_is_noticed_also_after_it_has_grown_again(place):
    send()
    append()
    cut_to(2)
    assert notes.sign_of_a_restore() is None
    cut_to(1)
    assert notes.sign_of_a_restore().row == 2
    append()
    with pytest.raises(notes.Restored):
        send()
    assert notes.sign_of_a_restore().row == 2


def test_another_installation_of_the_same_user_is_not_taken_for_a_copy(place):
    send()
    cut_to(0)
    append()
    assert notes.sign_of_a_restore() is None


def test_a_hold_answers_earlier_notes_but_not_later_ones_even_if_the_clock_goes_back(place, clock):
    send()
    cut_to(1)
    Hold.objects.create(data_from=timezone.now(), began_at=timezone.now())
    assert notes.sign_of_a_restore() is None
    clock.shift(-timedelta(days=1))
    send()
    cut_to(1)
    assert notes.sign_of_a_restore().row == 2


def test_a_slow_sender_does_not_move_the_note_back(place, monkeypatch):
    earlier = chain.head()
    send()
    monkeypatch.setattr(chain, "head", lambda: earlier)
    notes.write()
    cut_to(1)
    assert notes.sign_of_a_restore().row == 2


def test_among_many_senders_the_last_head_stays(place):
    def work(_):
        try:
            send()
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(20)))
    cut_to(20)
    assert notes.sign_of_a_restore().row == 21


def test_while_redis_is_away_the_file_has_the_note(settings, tmp_path, caplog):
    settings.REDIS_URL = f"unix://{tmp_path}/no-redis"
    send()
    cut_to(1)
    assert (notes.sign_of_a_restore().row, "Redis cannot be used" in caplog.text) == (2, True)


def test_a_damaged_note_proves_nothing_and_is_replaced(settings):
    send()
    [file] = settings.STATE_DIR.glob("*.json")
    file.write_bytes(b"\xff{")
    assert notes.sign_of_a_restore() is None
    send()
    cut_to(2)
    assert notes.sign_of_a_restore().row == 3


def test_the_doctor_finds_a_state_folder_that_cannot_do_its_work(settings):
    assert [finding.level for finding in storage.restores()] == ["ok"]
    assert not settings.STATE_DIR.exists()
    settings.STATE_DIR.write_text("A file is in the way.")
    assert "cannot write in the state folder" in next(storage.restores()).text
    settings.STATE_DIR = settings.DATA_DIR / ".local/state"
    assert "inside the data folder" in next(storage.restores()).text
