"""Writing a job's row from another thread, whose connection is outside the caller's transaction."""

import logging
from concurrent.futures import ThreadPoolExecutor

from django.db import connection

from chatapp.jobs import shared

logger = logging.getLogger("chatapp.jobs")
_thread = ThreadPoolExecutor(1, "enqueue")


def enqueue(name: str, subject: str) -> None:
    _thread.submit(_write, name, subject)


def _write(name: str, subject: str) -> None:
    try:
        shared.enqueue(name, subject)
    except Exception:
        logger.exception("job=%s subject=%s was not enqueued", name, subject)
    finally:
        connection.close()
