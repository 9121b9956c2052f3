import logging
from collections.abc import Awaitable, Callable
from contextvars import ContextVar

Job = Callable[[str], Awaitable[None]]

logger = logging.getLogger("chatapp.jobs")
_run_id: ContextVar[str] = ContextVar("job", default="")
_jobs: dict[str, Job] = {}


def register(name: str, job: Job) -> None:
    _jobs[name] = job


def current() -> str:
    """A name for this run of the job that calls it."""
    return _run_id.get()


async def run(name: str, subject: str, run_id: str) -> None:
    _run_id.set(run_id)
    try:
        await _jobs[name](subject)
    except Exception:
        logger.exception("job=%s subject=%s failed", name, subject)
