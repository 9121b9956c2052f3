"""The same pages on two databases, one with ten times the data: `python -m bench.scale.pages [--quick]`.

Each database is filled in a process of its own. Each page is loaded from them in turn, signed in, through all the
middleware and on a new connection. The figures are the queries and the median time and CPU time of eleven loads, or of
five with `--quick`.

The small database has 10,000 finished calls and as many messages over three months, and 1,000 calls that all wait for
one group. The chat that is opened has 200 turns. The large database has ten times each of these.

The same 40 people ask and the same three review, so each has ten times as much. Words follow Zipf's law. The common
word is the most frequent one, and the rare word is in one chat of each person at both sizes. Each call has one audit
row, without seals.
"""

import json
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from typing import Any

from bench.scale.seed import helper
from tests.product import Product

SIZES = {"small": 10_000, "large": 100_000}  # calls and messages; a tenth as many wait, a fiftieth are one chat's turns
PAGES = {
    "chat": "clerk-1 /chats/{chat}/",
    "new_chat": "clerk-0 /",
    "queue": "assessor-0 /approvals/",
    "queue_decided": "assessor-0 /approvals/?tab=decided",
    "queue_of_requester": "clerk-0 /approvals/",
    "search_common": "clerk-0 /chats/?q={common}",
    "search_rare": "clerk-0 /chats/?q={rare}",
    "activity_of_admin": "auditor /activity/",
    "activity_of_reviewer": "assessor-0 /activity/",
    "activity_of_requester": "clerk-0 /activity/",
    "activity_by_state_and_tool": "auditor /activity/?state=denied&tool=pay_claim",
    "activity_by_requester": "auditor /activity/?requester=clerk-7",
    "activity_by_decider": "auditor /activity/?decided_by=assessor-1",
    "activity_by_unused_tool": "auditor /activity/?tool=sell_ship",
    "activity_search_common": "auditor /activity/?q={common}",
    "activity_search_rare": "auditor /activity/?q={rare}",
}


def measure(folder: Path, quick: bool) -> dict[str, Any]:
    """By page: `queries`, and the median `ms` and `cpu_ms`, at each size; `ratio` and `cpu_ratio`, large to small."""
    with ExitStack() as stack:
        sites = {}
        for size, calls in SIZES.items():
            (folder / size).mkdir(parents=True)
            sites[size] = stack.enter_context(helper(stack.enter_context(Product(folder / size)), "pages", calls))
        return {name: _compare(sites, page, 5 if quick else 11) for name, page in PAGES.items()}


def _compare(sites: dict[str, subprocess.Popen[str]], page: str, repeats: int) -> dict[str, Any]:
    rounds = [{size: _load(site, page) for size, site in sites.items()} for _ in range(1 + repeats)][1:]  # one warms up
    found = {
        figure: {size: round(median(each[size][figure] for each in rounds), 1) for size in sites}
        for figure in ("queries", "ms", "cpu_ms")
    }
    ratios = {"ratio": found["ms"], "cpu_ratio": found["cpu_ms"]}
    return found | {name: round(times["large"] / times["small"], 2) for name, times in ratios.items()}


def _load(site: subprocess.Popen[str], page: str) -> dict[str, float]:
    print(page, file=site.stdin, flush=True)
    if not (line := site.stdout.readline()):
        raise RuntimeError(f"The page could not be loaded: {page}")
    return json.loads(line)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="sayso-scale-") as scratch:
        for name, figures in measure(Path(scratch), "--quick" in sys.argv).items():
            print(name, json.dumps(figures))
