"""The fault drill, in short."""

import re
from pathlib import Path

import pytest

from bench.drill.crew import HABITS
from bench.drill.run import drill

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]


@pytest.mark.parametrize("deployment", ["one", "several"])
def test_no_fault_repeats_a_write_loses_a_decision_or_strands_a_turn(tmp_path, deployment):
    report = drill(tmp_path, deployment, writes=24, agents=len(HABITS), rounds=1, seed=1)
    assert report["violations"] == []
    assert min(report["decisions"].values()) >= 24
    assert len(report["faults"]) == {"one": 4, "several": 9}[deployment]
    assert {"direct succeeded", "hosted succeeded"} <= set(report["calls"])
    assert sum(report["agents"].values()) == len(HABITS) + len(report["faults"])
    assert {"succeeded", "denied"} <= set(report["agents"])


def test_without_the_guard_the_drill_fails(tmp_path):
    # Direct calls alone: it is their guard that is removed, and a fault could otherwise hit only hosted ones.
    unguarded = Path(__file__).with_name("unguarded.py")
    report = drill(tmp_path, "one", writes=24, agents=0, rounds=1, seed=1, entry=unguarded, servers=("store",))
    assert any(re.search(r"was refunded [2-9] times", violation) for violation in report["violations"]), report
