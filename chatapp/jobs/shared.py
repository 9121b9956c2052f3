"""Jobs as Procrastinate's rows, which are committed with the change that asks for them."""

import asyncio
import logging
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from typing import cast

from django.db import connection
from django.db.models import Q
from django.db.models.functions import Now
from procrastinate import App, JobContext
from procrastinate.contrib import django
from procrastinate.contrib.django.django_connector import DjangoConnector
from procrastinate.contrib.django.models import ProcrastinateJob, ProcrastinateWorker
from procrastinate.exceptions import AlreadyEnqueued, ConnectorException

from chatapp.jobs import registry, sweep
from chatapp.lib.postgresql.pooling import database_is_pooled
from chatapp.lib.threads import in_thread

MOST_AT_ONCE = 1000  # for each worker; a job is mostly a wait for a model or a server
HEARTBEAT_SECONDS = 2
DRAIN_SECONDS = 25
# A worker that drains sends no heartbeat, and must not be taken for dead meanwhile.
LOST_AFTER_SECONDS = 30
# The sweep does not wait that long to enqueue a quiet worker's job anew, since a job bears being run twice.
QUIET_AFTER = timedelta(seconds=3 * HEARTBEAT_SECONDS)
# A row stays `doing` if the connection broke just as its job ended, and must not keep that job away for good.
STUCK_AFTER = timedelta(minutes=15)

logger = logging.getLogger("chatapp.jobs")
_running: set[asyncio.Task[None]] = set()
_other_thread = ThreadPoolExecutor(1, "enqueue")


def enqueue(name: str, subject: str) -> None:
    """With no queueing lock: a twin that is queued could run before our commit, and a conflict would abort that."""
    django.app.configure_task("run").defer(name=name, subject=subject)


def enqueue_now(name: str, subject: str) -> None:
    """The row is written from another thread, whose connection is outside the caller's transaction."""

    def write() -> None:
        try:
            enqueue(name, subject)
        except Exception:
            logger.exception("job=%s subject=%s was not enqueued", name, subject)
        finally:
            connection.close()

    _other_thread.submit(write)


def enqueue_missing(name: str, subjects: list[str]) -> None:
    """For the sweep, outside any transaction."""
    is_at_work = Q(
        status="doing",
        worker__last_heartbeat__gt=Now() - QUIET_AFTER,
        procrastinateevent__at__gt=Now() - STUCK_AFTER,
    )
    jobs = ProcrastinateJob.objects.filter(Q(status="todo") | is_at_work, args__name=name)
    present = {arguments["subject"] for arguments in jobs.values_list("args", flat=True)}
    for subject in subjects:
        if subject not in present:
            with suppress(AlreadyEnqueued):  # Another worker is sweeping too.
                django.app.configure_task("run", queueing_lock=f"{name} {subject}").defer(name=name, subject=subject)


def still_running(runs: Iterable[str]) -> set[str]:
    if not (runs := set(runs)) or _has_just_started():
        return runs
    jobs = ProcrastinateJob.objects.filter(id__in=[run for run in runs if run.isdecimal()], status="doing")
    alive = jobs.filter(worker__last_heartbeat__gt=Now() - timedelta(seconds=LOST_AFTER_SECONDS))
    return set(map(str, alive.values_list("id", flat=True)))


def _has_just_started() -> bool:
    """No worker could send a heartbeat while the database was away, and each needs a moment to store what it holds."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT now() - pg_postmaster_start_time()")
        return bool(cursor.fetchone()[0] < timedelta(seconds=LOST_AFTER_SECONDS))


def count_workers() -> int:
    return ProcrastinateWorker.objects.filter(last_heartbeat__gt=Now() - timedelta(seconds=LOST_AFTER_SECONDS)).count()


def count_queued() -> int:
    return ProcrastinateJob.objects.filter(status="todo").count()


async def work() -> None:
    """Take jobs until cancelled, and then give those under way some time to end."""
    while True:
        try:
            # NOTIFY does not come through a pooler, so the worker must look for jobs more often.
            can_listen = not await in_thread(database_is_pooled)
            async with _app().open_async() as app:
                await app.run_worker_async(
                    concurrency=MOST_AT_ONCE,
                    delete_jobs="always",
                    fetch_job_polling_interval=1 if can_listen else 0.1,
                    listen_notify=can_listen,
                    install_signal_handlers=False,
                    shutdown_graceful_timeout=DRAIN_SECONDS,
                    stalled_worker_timeout=LOST_AFTER_SECONDS,
                    update_heartbeat_interval=HEARTBEAT_SECONDS,
                )
        except Exception as error:
            logger.warning("The worker lost the database, and will connect again: %s", error.__cause__ or error)
        if (task := asyncio.current_task()) and task.cancelling():
            for job in _running:
                job.cancel()
            await asyncio.gather(*_running, return_exceptions=True)
            return
        await asyncio.sleep(1)


def _app() -> App:
    app = App(connector=cast(DjangoConnector, django.app.connector).get_worker_connector())

    @app.task(name="run", pass_context=True)
    async def run(context: JobContext, name: str, subject: str) -> None:
        # Procrastinate cancels its jobs when it loses the database, and one may hold the only copy of a result.
        job = asyncio.create_task(registry.run(name, subject, str(context.job.id)))
        _running.add(job)
        job.add_done_callback(_running.discard)
        await asyncio.shield(job)

    @app.periodic(cron=f"* * * * * */{sweep.SECONDS}")
    @app.task(name="sweep", queueing_lock="sweep")
    async def run_sweep(timestamp: int) -> None:
        for job in await app.job_manager.get_stalled_jobs(seconds_since_heartbeat=LOST_AFTER_SECONDS):
            with suppress(ConnectorException):  # Another sweep was first, or the same job is queued already.
                await app.job_manager.retry_job(job)
        await registry.run("sweep", "", "")

    return app
