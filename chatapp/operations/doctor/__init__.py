"""Checking an installation without changing it. Each check stands alone, so one fault does not hide another."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal

from django.conf import settings
from django.db import connection

from chatapp.lib.logs import harmless
from chatapp.lib.scrub import Scrubber

SECONDS = 8  # for one connection
PATIENCE = 3 * SECONDS


@dataclass(frozen=True)
class Finding:
    level: Literal["ok", "note", "FAULT"]
    text: str
    fix: str = ""


Check = Callable[[], Iterable[Finding]]

ok = partial(Finding, "ok")
note = partial(Finding, "note")
fault = partial(Finding, "FAULT")


def start(checks: dict[str, Check]) -> Iterator[tuple[str, Finding]]:
    """All at once, on threads that cannot keep the command from ending."""
    found: dict[str, list[Finding]] = {}

    def run(name: str) -> None:
        try:
            found[name] = list(checks[name]())
        except Exception as error:
            words = f"The check failed: {type(error).__name__}: {error}"
            found[name] = [fault(words, "Put that right, and run this again.")]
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
