"""`URL waiting COUNT` seeds waiting calls. `URL pages CALLS` seeds a history, then loads the pages on its input."""

import json
import sys
import time

import django

django.setup()

from django.db import connection  # noqa: E402 (these need the apps loaded)
from django.test import Client  # noqa: E402

from bench.scale import cast, rows  # noqa: E402
from chatapp.accounts.models import User  # noqa: E402
from chatapp.chats.models import Conversation  # noqa: E402
from chatapp.operations.migrating import migrate  # noqa: E402


def seed_pages(seeder: rows.Seeder, calls: int) -> dict[str, str]:
    """Returns what the pages' addresses leave open."""
    seeder.history(calls)
    chat = seeder.chat(seeder.cast.clerks[1], seeder.now - 2 * rows.DAY, calls // 50)
    seeder.waiting(calls // 2000, "unknown")
    seeder.waiting(calls // 10)
    seeder.write()
    return {"chat": str(Conversation.objects.get(pk=chat).pk), "common": rows.COMMON, "rare": rows.RARE}


def load(browser: Client, path: str) -> dict[str, float]:
    queries = []
    connection.close()  # as the server does after each request
    with connection.execute_wrapper(lambda execute, *query: queries.append(1) or execute(*query)):
        wall, cpu = time.perf_counter(), time.process_time()
        reply = browser.get(path)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    assert reply.status_code == 200, (path, reply.status_code)
    return {"queries": len(queries), "ms": wall * 1000, "cpu_ms": cpu * 1000}


def main(url: str, task: str, count: str) -> None:
    migrate()
    seeder = rows.Seeder(cast.make(url))
    if task == "waiting":
        seeder.waiting(int(count))
        seeder.write()
        return
    blanks, browsers = seed_pages(seeder, int(count)), {}
    for line in sys.stdin:
        username, path = line.split()
        if username not in browsers:
            browsers[username] = Client(SERVER_NAME="127.0.0.1")
            browsers[username].force_login(User.objects.get(username=username))
        print(json.dumps(load(browsers[username], path.format(**blanks))), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
