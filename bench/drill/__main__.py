"""Approve and deny writes while everything around them fails, then compare Sayso's record with the servers'."""

import argparse
import json
import os
import sys
import tempfile
import time
from pathlib import Path

from bench.drill.run import drill

parser = argparse.ArgumentParser(prog="python -m bench.drill", description=__doc__)
parser.add_argument("deployment", choices=["one", "several"], help="the number of machines")
parser.add_argument("--writes", type=int, default=1000, help="how many approved ones must reach their server")
parser.add_argument("--agents", type=int, help="how many, each with one write (default: a fifth of the writes)")
parser.add_argument("--rounds", type=int, default=4, help="how often each kind of fault strikes")
parser.add_argument("--fault", dest="faults", action="append", default=[], help="only this kind, as a report names it")
parser.add_argument("--seed", type=int, default=1)
options = parser.parse_args()
if options.agents is None:
    options.agents = options.writes // 5

folder, began = Path(tempfile.mkdtemp(prefix="sayso-drill-")), time.monotonic()
print(f"The logs are in {folder}", file=sys.stderr)
report = drill(folder, **vars(options))
used = os.times()
report["minutes"] = round((time.monotonic() - began) / 60, 1)
report["cpu_seconds"] = {
    "drill": round(used.user + used.system),
    "sayso": round(used.children_user + used.children_system),
}
print(json.dumps(report, indent=2, ensure_ascii=False))
sys.exit(bool(report["violations"]))
