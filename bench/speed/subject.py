"""What is measured: a server's processes, their CPU clocks and their memory."""

import asyncio
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress

import psutil

from bench.speed import tokens
from bench.speed.page import PATIENCE, Page

OPENING_AT_ONCE = 4
QUIET = 0.05  # of a core


class Subject:
    name: str

    @property
    def pids(self) -> dict[str, list[int]]:
        """By role."""
        raise NotImplementedError

    def restart(self) -> None:
        raise NotImplementedError

    async def open(self, person: int) -> Page:
        """A page with a new chat, connected and ready for a message."""
        raise NotImplementedError

    async def open_many(self, count: int) -> list[Page]:
        pages: list[Page] = []
        for first in range(0, count, OPENING_AT_ONCE):
            pages += await asyncio.gather(*map(self.open, range(count)[first : first + OPENING_AT_ONCE]))
        return pages

    async def warm_up(self) -> None:
        for page in await self.open_many(OPENING_AT_ONCE):
            await asyncio.wait_for(page.ask(tokens.prompt(130, rate=500)), PATIENCE)
            await page.close()
            if len(page.lags) != 130:
                raise RuntimeError(f"{self.name} delivered {len(page.lags)} of the 130 tokens of its warm-up")

    def cpu(self) -> dict[str, float]:
        """Seconds so far, by role."""
        return {role: sum(map(_cpu, _family(pids))) for role, pids in self.pids.items()}

    def rss_mb(self) -> float:
        return sum(_rss(process) for pids in self.pids.values() for process in _family(pids)) / 1e6

    async def settle(self) -> dict[str, float]:
        """Wait for the work that follows an answer, such as storing it. Returns `cpu()`."""
        after = self.cpu()
        for _ in range(400):
            await asyncio.sleep(0.15)
            before, after = after, self.cpu()
            if sum(after.values()) - sum(before.values()) < 0.15 * QUIET:
                break
        return after


def _family(pids: list[int]) -> Iterator[psutil.Process]:
    for process in map(psutil.Process, pids):
        yield process
        yield from process.children(recursive=True)


def _cpu(process: psutil.Process) -> float:
    """With its children that have ended. The clock is Linux's `clock_getcpuclockid`: /proc counts only in 10 ms."""
    with suppress(psutil.NoSuchProcess, OSError):
        times = process.cpu_times()
        return time.clock_gettime(~process.pid << 3 | 2) + times.children_user + times.children_system
    return 0


def _rss(process: psutil.Process) -> int:
    with suppress(psutil.NoSuchProcess):
        return process.memory_info().rss
    return 0


def without_settings(environment: Mapping[str, str]) -> dict[str, str]:
    """A developer's own provider, proxy or tuning must not reach a subject."""
    theirs = ("SAYSO_", "OPENAI_", "CHAINLIT_", "FASTMCP_", "LITERAL_", "OTEL_", "DATABASE_URL", "REDIS_URL")
    return {
        name: value
        for name, value in environment.items()
        if not name.startswith(theirs) and not name.lower().endswith("_proxy")
    }
