"""Run by `test_workers`, in a process whose settings are those of several machines."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import django

django.setup()

from django.db import connection, transaction  # noqa: E402
from django.db.migrations.executor import MigrationExecutor  # noqa: E402
from procrastinate.contrib.django.models import ProcrastinateJob  # noqa: E402

from chatapp import jobs  # noqa: E402
from chatapp.jobs import registry, shared, sweep  # noqa: E402
from tests.people import eventually  # noqa: E402

executor = MigrationExecutor(connection)
executor.migrate(executor.loader.graph.leaf_nodes("procrastinate"))
registry.BACK_OFF = (0, 0)
due, started, given_up, release = [7], [], [], threading.Event()
jobs.register("send", lambda subject: started.append(subject) or release.wait(60), for_each=lambda: list(due))
jobs.register("broken", lambda subject: started.append(subject) or 1 / 0, give_up=given_up.append)
# Only this script sweeps. The worker's own sweep could find a job due just before it ends, and rightly run it again.
jobs.register("sweep", lambda: None)


def rows():
    return sorted(ProcrastinateJob.objects.filter(task_name="run").values_list("status", flat=True))


def sql(statement):
    connection.cursor().execute(statement)


with ThreadPoolExecutor(4) as sweepers:
    for sweeping in [sweepers.submit(sweep.sweep) for _ in range(8)]:
        sweeping.result()
assert rows() == ["todo"], "sweeps that race enqueue a job once"

with transaction.atomic():
    jobs.enqueue("send", 7)
    assert rows() == ["todo", "todo"], "a change gets its own job, and its transaction goes on"
sql("DELETE FROM procrastinate_jobs WHERE queueing_lock IS NOT NULL")
sweep.sweep()
assert rows() == ["todo"], "the job that a change asked for serves the sweep too"

sql("INSERT INTO procrastinate_workers DEFAULT VALUES")
TAKE = "UPDATE procrastinate_jobs SET status = 'doing', worker_id = 1"
sql(TAKE)
sweep.sweep()
assert rows() == ["doing"], "a running job is left alone"
sql("UPDATE procrastinate_events SET at = now() - interval '1 hour'")
sweep.sweep()
assert rows() == ["doing", "todo"], "a row that is stuck does not keep its job away"
sql(TAKE)
sql("UPDATE procrastinate_workers SET last_heartbeat = now() - interval '10 seconds'")
sweep.sweep()
assert rows() == ["doing", "doing", "todo"], "nor does a worker that has gone quiet"
sql("DELETE FROM procrastinate_jobs")

threading.Thread(target=asyncio.run, args=[shared.work()], daemon=True).start()
sweep.sweep()
eventually(lambda: started)
sweep.sweep()
assert (rows(), started) == (["doing"], ["7"]), "nor is one that a real worker runs enqueued again"
due.clear()
release.set()
jobs.enqueue("broken", 8)
eventually(lambda: not rows())
assert (started, given_up) == (["7", "8", "8", "8"], ["8"]), "a job that keeps failing is given up, and its row goes"
print("done")
