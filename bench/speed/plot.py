"""Draw the plot of docs/performance.md from the output of `bin/bench --json`."""

import argparse
import json
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

SUBJECTS = {"sayso": ("Sayso", "#4250b8"), "chainlit": ("Chainlit", "#d9822b"), "relay": ("Bare relay", "#9a9da6")}
STYLE = {"font.size": 9, "axes.spines.top": False, "axes.spines.right": False, "svg.hashsalt": "sayso"}


def draw(raw: dict[str, Any]) -> Figure:
    loads = [figures for name, figures in raw.items() if name.startswith("streams_")]
    figure = Figure(figsize=(10, 3.3), layout="constrained")
    cpu, lag, *others = figure.subplots(1, 3 if "soak" in raw else 2)
    _bars(cpu, loads, "cpu_ms_per_1000_tokens", "Server CPU, ms per 1,000 tokens")
    _bars(lag, loads, "lag_p95_ms", "Token lag p95, ms (log scale)")
    lag.set(yscale="log", ylim=(0.3, lag.get_ylim()[1] * 2))
    for axes in others:
        seconds, sizes = ([each[name] for each in raw["soak"]["samples"]] for name in ("seconds", "rss_mb"))
        axes.plot([second / 60 for second in seconds], sizes, color=SUBJECTS["sayso"][1])
        axes.set(xlabel="Minutes", ylim=(0, max(sizes) * 1.2))
        axes.set_title("Sayso's memory in the soak, MB", loc="left")
    figure.legend(*cpu.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    return figure


def _bars(axes: Axes, loads: list[dict[str, Any]], figure: str, title: str) -> None:
    names = [name for name in SUBJECTS if name in loads[0]]
    for place, name in enumerate(names):
        positions = [number + (place - (len(names) - 1) / 2) * 0.3 for number in range(len(loads))]
        heights = [each[name][figure] or 0 for each in loads]
        bars = axes.bar(positions, heights, 0.28, label=SUBJECTS[name][0], color=SUBJECTS[name][1])
        axes.bar_label(bars, fmt="{:,.0f}", fontsize=7, padding=2)
    axes.set_xticks(range(len(loads)), [f"{each['streams']} streams" for each in loads])
    axes.set_title(title, loc="left")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m bench.speed.plot", description=__doc__)
    parser.add_argument("result", type=Path)
    parser.add_argument("picture", type=Path, help="ending in .svg or .png")
    options = parser.parse_args()
    raw = json.loads(options.result.read_text())["raw"]
    if not any(name.startswith("streams_") for name in raw):
        parser.error(f"{options.result} has none of the measures streams_20, streams_50 and streams_200")
    with rc_context(STYLE):
        draw(raw).savefig(options.picture, dpi=160)
