"""A run's result, as data and as a table."""

import os
import platform
import re
import subprocess
from collections.abc import Iterator
from dataclasses import asdict
from datetime import date
from importlib import metadata
from pathlib import Path

import psutil

from bench.speed.environments import CHAINLIT_HOME, FASTMCP_HOME, ROOT
from bench.speed.load import Figures, rounded
from bench.speed.run import Run
from bench.speed.targets import TARGETS

OURS = ("django", "channels", "daphne", "httpx2", "aiohttp", "markdown-it-py", "mcp", "websockets")
THEIRS = {
    "chainlit": (CHAINLIT_HOME, ("chainlit", "openai", "python-socketio", "uvicorn")),
    "fastmcp": (FASTMCP_HOME, ("fastmcp", "mcp", "uvicorn")),
}


def result(run: Run, raw: Figures, seconds: float, load_before: float) -> Figures:
    targets = {target.name: verdict for target in TARGETS if (verdict := target.judge(raw))}
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    hardware = {
        "processor": processor[1] if processor else platform.machine(),
        "cores": len(os.sched_getaffinity(0)),
        "memory_gb": round(psutil.virtual_memory().total / 1e9),
        "system": f"{platform.system()} {platform.release()}",
        "load_before": load_before,
    }
    about = {"date": str(date.today()), "seconds": seconds, "plan": asdict(run.plan), "hardware": hardware}
    ratios = {name: verdict["value"] for name, verdict in targets.items()}
    return rounded({**ratios, "targets": targets, "raw": raw, **about, "versions": _versions(run)})


def _versions(run: Run) -> Figures:
    commit = subprocess.run(["git", "describe", "--always", "--dirty"], cwd=ROOT, capture_output=True, text=True)
    versions = {"sayso": commit.stdout.strip(), "python": platform.python_version()}
    versions |= {name: metadata.version(name) for name in OURS}
    for peer in THEIRS.keys() & run.names:
        home, packages = THEIRS[peer]
        found = metadata.distributions(path=[str(path) for path in home.glob("lib/*/site-packages")])
        versions[peer] = {each.name: each.version for each in found if each.name in packages}
    return versions


def table(result: Figures) -> str:
    rows = [("", "Sayso", "Against", "Ratio", "Limit", "")]
    for each in result["targets"].values():
        figures = (
            each["ours"],
            each["theirs"],
            each["value"] if each["theirs"] else None,
            each["least"] or each["most"],
        )
        rows.append((each["words"], *map(_number, figures), {True: "met", False: "MISSED", None: ""}[each["met"]]))
    width = max(len(row[0]) for row in rows)
    lines = [row[0].ljust(width) + "".join(cell.rjust(9) for cell in row[1:]).rstrip() for row in rows]
    about = "{cores} cores of {processor}, load {load_before} at the start".format(**result["hardware"])
    about = f"The {result['plan']['name']} plan took {result['seconds']:.0f} s on {about}."
    return "\n".join([*_figures(result["raw"]), "", *lines, "", about])


def _figures(raw: Figures, path: str = "") -> Iterator[str]:
    if plain := [f"{name} {_number(value)}" for name, value in raw.items() if isinstance(value, int | float)]:
        yield f"{path}: {', '.join(plain)}"
    for name, value in raw.items():
        if isinstance(value, dict):
            yield from _figures(value, f"{path} {name}".strip())


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"
