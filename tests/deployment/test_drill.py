"""The fault drill, in short."""

from pathlib import Path

import pytest

from bench.drill.agents import HABITS
from bench.drill.orders import ALLOWED, LARGE, STAGED, Kind, Order
from bench.drill.run import drill

HURRIED, UNGUARDED = (Path(__file__).with_name(name) for name in ("hurried.py", "unguarded.py"))
# Each kind strikes on one of the deployments.
FAULTS = {
    "one": ["web killed", "web frozen", "provider connections dropped", "server down", "backup restored"],
    "several": [
        "worker killed",
        "worker stopped",
        "worker frozen",
        "PostgreSQL crashed",
        "Redis killed",
        "database put back",
    ],
}


@pytest.mark.slow
@pytest.mark.timeout(600)
@pytest.mark.parametrize(("deployment", "agents"), [("one", len(HABITS)), ("several", 6)])
def test_no_fault_repeats_a_write_loses_an_approval_or_strands_a_call(tmp_path, deployment, agents):
    report = drill(tmp_path, deployment, 6, agents, rounds=1, seed=1, faults=FAULTS[deployment], entry=HURRIED)
    assert report["violations"] == []
    assert set(report["faults"]) == set(FAULTS[deployment])
    assert len(report["approved_writes_by_kind"]) == 8, report
    assert {"did not run, denied", "ran, and denied after a restore for that reason"} <= set(report["orders"])


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_without_the_guards_the_drill_fails(tmp_path):
    faults = ["server connections dropped", "server down"]
    report = drill(tmp_path, "one", 6, agents=0, rounds=1, seed=1, faults=faults, entry=UNGUARDED)
    for words in ("was credited 2 times", "was credited without its approvals", "lost its approval"):
        assert any(words in violation for violation in report["violations"]), report


@pytest.mark.parametrize(
    ("amount", "voters", "is_approved"),
    [
        (ALLOWED, [], True),
        (LARGE, ["finance-1", "finance-1"], False),
        (LARGE, ["finance-1", "finance-2"], True),
        (STAGED, ["finance-1", "lead", "lead"], False),
        (STAGED, ["lead", "finance-1"], True),
    ],
)
def test_the_server_counts_different_people_in_order_and_none_from_before_a_restore(amount, voters, is_approved):
    order = Order(1, Kind(amount), "agent")
    for voter in voters:
        order.note_vote(voter, version=0)
    assert order.is_approved == is_approved
    order.note_restore()
    assert order.is_approved == (amount == ALLOWED)
