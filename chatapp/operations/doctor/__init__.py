"""Checking an installation without changing it. Each check stands alone, so one fault does not hide another."""

import threading
import time
from collections.abc import Iterator
from functools import partial

from django.conf import settings
from django.db import connection

from chatapp.lib.logs import harmless
from chatapp.lib.scrub import Scrubber
from chatapp.operations.doctor import configuration, peers, storage
from chatapp.operations.doctor.findings import SECONDS, Check, Finding, fault, note

PATIENCE = 3 * SECONDS


def examine() -> Iterator[tuple[str, Finding]]:
    first = _start(
        {
            "Settings": configuration.address,
            "Deployment": configuration.django_checks,
            "Network": configuration.network,
            "Mail": configuration.mail,
            "Sign-on": configuration.sign_on,
            "Data folder": storage.folder,
            "Files": storage.files,
            "Redis": storage.redis,
        }
    )
    database = list(_start({"Database": storage.database}))
    is_usable = database[0][1].level == "ok"
    keys = list(_start({"Keys": partial(storage.keys, is_usable)}))
    second: dict[str, Check] = {}
    if is_usable and all(finding.level == "ok" for _, finding in database):
        second |= {"Workers": storage.workers, "Integrity": storage.integrity, "Restores": storage.restores}
    if second and all(finding.level != "FAULT" for _, finding in keys):
        second |= peers.checks()
    else:
        second["Providers and servers"] = lambda: [note("Not checked, since that needs the database and its keys.")]
    rest = _start(second)
    yield from (*first, *database, *keys, *rest)


def _start(checks: dict[str, Check]) -> Iterator[tuple[str, Finding]]:
    """All at once, on threads that cannot keep the command from ending."""
    found: dict[str, list[Finding]] = {}

    def run(name: str) -> None:
        try:
            found[name] = list(checks[name]())
        except Exception as error:
            found[name] = [
                fault(f"The check failed: {type(error).__name__}: {error}", "Put that right, and run this again.")
            ]
        finally:
            connection.close()

    threads = {name: threading.Thread(target=run, args=[name], daemon=True) for name in checks}
    for thread in threads.values():
        thread.start()
    deadline = time.monotonic() + PATIENCE
    silence = fault(f"No answer in {PATIENCE} seconds.", "See that it runs, and that this machine can reach it.")

    def results() -> Iterator[tuple[str, Finding]]:
        for name, thread in threads.items():
            thread.join(max(0, deadline - time.monotonic()))
            yield from ((name, finding) for finding in found.get(name, [silence]))

    return results()


def in_words(name: str, finding: Finding) -> str:
    """What other programs said can hold secrets, and codes that a terminal would obey."""
    scrubber = Scrubber(settings.SECRETS)
    lines = [f"{name}: {finding.text}", *([f"Fix: {finding.fix}"] if finding.fix else [])]
    clean = ("".join(filter(str.isprintable, " ".join(harmless(line, scrubber).split()))) for line in lines)
    return f"{finding.level:<7}" + "\n       ".join(clean)
