"""Approve and deny writes while everything around them fails, then compare Sayso's record with the server's."""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from bench.drill.run import drill

parser = argparse.ArgumentParser(prog="python -m bench.drill", description=__doc__)
parser.add_argument("deployment", choices=["one", "several"], help="the number of machines")
parser.add_argument("--writes", type=int, default=1000, help="how many to approve, and how many to deny")
parser.add_argument("--agents", type=int, default=480, help="how many, besides one for each fault; each makes a write")
parser.add_argument("--rounds", type=int, default=4, help="how often each kind of fault strikes")
parser.add_argument("--seed", type=int, default=1)
options = parser.parse_args()

folder = Path(tempfile.mkdtemp(prefix="sayso-drill-"))
print(f"The logs are in {folder}", file=sys.stderr)
report = drill(folder, **vars(options))
print(json.dumps(report, indent=2))
sys.exit(bool(report["violations"]))
