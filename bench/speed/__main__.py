"""Measure Sayso beside Chainlit, a bare relay and FastMCP's proxy. --list has the method of each measure."""

import argparse
import asyncio
import json
import os
import shutil
import sys
import tempfile
import time
import traceback
from dataclasses import asdict, replace
from pathlib import Path

from bench.speed import report
from bench.speed.load import Figures
from bench.speed.measures import MEASURES, SLOW, describe
from bench.speed.run import QUICK, SUBJECTS, TINY, Plan, Run
from tests.product import MANAGE

SIZES = [name for name in asdict(Plan()) if name != "name"]


def size(text: str) -> tuple[str, int]:
    name, _, number = text.partition("=")
    if name not in SIZES or not number.isdecimal() or not int(number):
        raise argparse.ArgumentTypeError(f"{text!r} must be one of {', '.join(SIZES)}, then = and a number above 0")
    return name, int(number)


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bin/bench", description=__doc__)
    add, several = parser.add_argument, {"nargs": "+", "metavar": "NAME"}
    add("--list", action="store_true", help="print each measure's name and method, and measure nothing")
    add("--json", action="store_true", help="print the ratios, raw figures, hardware and versions as JSON")
    add(
        "--quick", action="store_const", dest="plan", const=QUICK, default=Plan(), help="one round of the main measures"
    )
    add("--tiny", action="store_const", dest="plan", const=TINY, help="loads that only show that the bench works")
    add("--only", choices=MEASURES, **several, help=f"of {', '.join(MEASURES)}")
    add("--soak", action="store_true", help="add ten minutes of 200 streams")
    add("--subjects", choices=SUBJECTS, default=SUBJECTS, **several, help=f"of {', '.join(SUBJECTS)}")
    add("--set", type=size, nargs="+", default=[], metavar="SIZE=N", help=f"change any of {', '.join(SIZES)}")
    add("--entry", type=Path, default=MANAGE, help="a script to run in place of manage.py, such as one that profiles")
    return parser.parse_args()


async def measure(options: argparse.Namespace, folder: Path) -> Figures:
    usual = MEASURES.keys() - {"soak"} - (SLOW if options.plan is QUICK else set())
    chosen = {*(options.only or usual), *(["soak"] if options.soak else [])}
    plan, raw, failed = replace(options.plan, **dict(options.set)), {}, []
    began, load_before = time.monotonic(), os.getloadavg()[0]
    async with Run(folder, plan, tuple(options.subjects), options.entry.resolve()) as run:
        for name in filter(chosen.__contains__, MEASURES):
            print(f"{name}, at {time.monotonic() - began:.0f} s", file=sys.stderr)
            try:
                raw[name] = await MEASURES[name](run)
            except Exception:  # the minutes that the others took are not thrown away
                traceback.print_exc()
                failed.append(name)
        return report.result(run, raw, time.monotonic() - began, load_before) | {"failed": failed}


options = read_options()
if options.list:
    print(describe())
    sys.exit()
folder = Path(tempfile.mkdtemp(prefix="sayso-bench-"))
print(f"Sayso's data and logs are in {folder}, and stay there if the run fails", file=sys.stderr)
result = asyncio.run(measure(options, folder))
print(json.dumps(result, indent=2) if options.json else report.table(result))
if result["failed"]:
    sys.exit(f"These measures failed: {', '.join(result['failed'])}")
shutil.rmtree(folder)
