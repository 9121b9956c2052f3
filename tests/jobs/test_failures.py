"""A job that fails backs off and is given up in the end. An outage does not count."""

import asyncio
import errno
import threading

import pytest
from django.db import OperationalError

from chatapp import jobs
from chatapp.jobs import registry, sweep
from tests.people import eventually
from tests.team import running_jobs


@pytest.fixture
def run(transactional_db, monkeypatch):
    """Runs a coroutine on a loop with no jobs but the sweep and those that the test registers."""
    with running_jobs() as loop:
        monkeypatch.setattr(registry, "JOBS", {"sweep": registry.JOBS["sweep"]})
        yield lambda coroutine: asyncio.run_coroutine_threadsafe(coroutine, loop).result(30)


@pytest.fixture
def pauses(monkeypatch):
    seen = []

    async def pause(seconds):
        seen.append(seconds)

    monkeypatch.setattr(registry, "_pause", pause)
    return seen


def raising(errors, done):
    def work(subject):
        if errors:
            raise errors.pop(0)
        done.append(subject)

    return work


def test_a_job_that_keeps_failing_backs_off_and_is_given_up_once(run, pauses):
    given_up = []
    jobs.register("send", lambda subject: 1 / 0, give_up=given_up.append)
    jobs.submit("send", 7)
    run(jobs.idle())
    assert (pauses, given_up) == ([1, 4, 15, 40], ["7"])


def test_a_job_outlasts_a_passing_fault(run, pauses):
    done, given_up = [], []
    jobs.register("send", raising([KeyError()] * 4, done), give_up=given_up.append)
    jobs.submit("send", 7)
    run(jobs.idle())
    assert (done, given_up) == (["7"], [])


@pytest.mark.parametrize("error", [OperationalError("database is locked"), OSError(errno.ENOSPC, "No space left")])
def test_an_outage_or_a_full_disk_is_waited_out(run, pauses, error):
    done, given_up = [], []
    jobs.register("send", raising([error] * 50, done), give_up=given_up.append)
    jobs.submit("send", 7)
    run(jobs.idle())
    assert (done, given_up, set(pauses)) == (["7"], [], {registry.OUTAGE_PAUSE})


def test_stopping_does_not_wait_for_a_job_that_backs_off(run, monkeypatch):
    monkeypatch.setattr(registry, "BACK_OFF", [600])
    given_up = []
    jobs.register("send", lambda subject: 1 / 0, give_up=given_up.append)
    jobs.submit("send", 7)
    eventually(lambda: registry._pauses)
    run(jobs.stop(after=600))
    assert given_up == []


def test_the_sweep_goes_on_past_a_step_that_fails(run, caplog, monkeypatch):
    done = []
    monkeypatch.setattr(sweep, "_first_steps", [lambda: 1 / 0, lambda: done.append("0")])
    jobs.register("broken", print, when=lambda: 1 / 0)
    jobs.register("not_due", lambda: done.append("not due"), when=lambda: False)
    jobs.register("tidy", lambda: done.append("tidy"), when=lambda: True)
    jobs.register("send", done.append, for_each=lambda: [1, 2])
    jobs.submit("sweep")
    run(jobs.idle())
    assert sorted(done) == ["0", "1", "2", "tidy"] and done[0] == "0"
    assert "job=broken could not be swept for" in caplog.text


@pytest.mark.parametrize(("asked_again", "runs"), [(False, 1), (True, 2)])
def test_the_sweep_leaves_a_running_job_alone_but_a_change_runs_it_again(run, asked_again, runs):
    started, release = [], threading.Event()
    jobs.register("send", lambda subject: started.append(subject) or release.wait(30), for_each=lambda: [7])
    for _ in range(3):
        run(registry.run("sweep", "", ""))
    if asked_again:
        jobs.submit("send", 7)
    run(asyncio.sleep(0))
    release.set()
    run(jobs.idle())
    assert started == ["7"] * runs
