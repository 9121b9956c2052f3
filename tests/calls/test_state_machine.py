"""Any run of votes, edits, expiry, rule changes and restarts sends no call without its rules met, and none twice.

The test keeps its own account of the rules, groups and votes, and judges each call at the moment that it arrives at
the server. Each call has an order number of its own.
"""

import random
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import timedelta

import pytest

from chatapp import jobs
from chatapp.accounts.models import User
from chatapp.calls.models import Call
from chatapp.calls.review import queue
from chatapp.engine import recovery
from tests.fakes.provider import Tool

AMOUNTS = [40, 640, 5000]
FINANCE = ["finance-1", "finance-2", "support"]


@dataclass
class Asked:
    id: str
    proposed: int
    amount: int
    revision: int = 1
    votes: dict = field(default_factory=dict)  # by name: whether they were in Finance at the time
    is_over: bool = False
    is_overdue: bool = False


class Run:
    def __init__(self, team, clock, seed):
        self.clock = clock
        self.team, self.random = team, random.Random(seed)
        self.people = {"support": team.support, "finance-1": team.finance, "finance-2": team.finance_2}
        self.people["admin"] = team.admin
        self.finance = {"finance-1", "finance-2"}
        self.asked, self.judged = {}, 0
        self.seen = Counter()
        self.change_rules()

    def change_rules(self):
        choose = self.random.choice
        self.allow_below, self.ask_above, self.deny_above = (
            choose([0, 100, 9999]),
            choose([0, 500]),
            choose([900, 9999]),
        )
        self.approvals, self.self_approval = choose([1, 2, 2]), choose([False, True])
        tool = {"server": "store", "tool": "refund_order"}
        ask = {"reviewers": "Finance", "approvals": self.approvals, "self_approval": self.self_approval}
        self.team.declare(
            rules=[
                {**tool, "name": "Allow", "effect": "allow", "when": f"args.amount < {self.allow_below}"},
                {**tool, "name": "Ask", "effect": "ask", "when": f"args.amount > {self.ask_above}", **ask},
                {**tool, "name": "Deny", "effect": "deny", "when": f"args.amount > {self.deny_above}"},
            ]
        )

    def change_group(self):
        name = self.random.choice(FINANCE)
        self.finance = self.finance ^ {name} if len(self.finance) > 1 else self.finance | {name}
        self.team.declare(users=[{"username": name, "groups": ["Finance"] * (name in self.finance)}])

    def propose(self):
        order, amount = len(self.asked), self.random.choice([*AMOUNTS, 40, 640])
        self.team.provider.steps.clear()
        _, call = self.team.propose(Tool("store", "refund_order", {"order_id": order, "amount": amount}))
        self.asked[order] = Asked(call["id"], amount, amount)

    def vote(self, decision="approve", edit=False):
        waiting = [call.arguments["order_id"] for call in Call.objects.filter(state="pending")]
        # Mostly someone who is asked, on a call that waits; sometimes anyone, on any call.
        is_wild = self.random.random() < 0.25
        order = self.random.choice(list(self.asked) if is_wild else waiting[-2:])
        asked = [
            name
            for name in self.people
            if queue.to_decide(User.objects.get(username=name)).filter(pk=self.asked[order].id)
        ]
        name = self.random.choice(asked if asked and not is_wild else list(self.people))
        call = self.asked[order]
        amount = self.random.choice(AMOUNTS) if edit else call.amount
        revision = call.revision - (self.random.random() < 0.1)
        arguments = {"order_id": order, "amount": amount}
        path = f"calls/{call.id}/decision"
        if self.people[name].post(path, decision=decision, revision=revision, arguments=arguments).status_code != 200:
            return
        assert revision == call.revision
        if amount != call.amount:
            call.amount, call.revision, call.votes = amount, revision + 1, {}
            self.seen["edits"] += 1
        call.votes[name] = name in self.finance
        call.is_over = decision == "deny"

    def edit(self):
        self.vote(edit=True)

    def deny(self):
        self.vote("deny")

    def let_a_day_pass(self):
        """The sweep may or may not come round before the next vote."""
        self.clock.shift(timedelta(hours=25))
        for call in self.asked.values():
            call.is_overdue = True
        if self.random.random() < 0.5:
            self.team.sweep()

    def lose_an_answer(self):
        self.team.ledger.drop_next()

    def restart(self):
        """With a vote under way: its jobs are cut off wherever they have got to, or are lost before they start."""
        held = self.team.ledger.hold_next()
        if self.random.random() < 0.4:
            self.team.run(jobs.stop())
            self.vote()
        else:
            self.vote()
            if Call.objects.filter(state__in=["approved", "running"]).exists():
                self.seen["cut off"] += held.reached.wait(2)
            self.team.run(jobs.stop())
        held.release()
        self.team.ledger.calm()
        recovery.after_restart()
        self.team.loop.call_soon_threadsafe(jobs.start)
        self.team.settle()
        self.team.sweep()

    def check(self):
        for _, arguments in self.team.ledger.calls[self.judged :]:
            call = self.asked[arguments["order_id"]]
            largest = max(call.proposed, call.amount)
            assert arguments["amount"] == call.amount
            assert not (call.is_over or call.is_overdue or largest > self.deny_above)
            if largest > self.ask_above:
                voters = {name for name, was_member in call.votes.items() if was_member and name in self.finance}
                assert len(voters if self.self_approval else voters - {"support"}) >= self.approvals
                self.seen["reviewed"] += 1
            elif largest >= self.allow_below:
                assert "support" in call.votes
        self.judged = len(self.team.ledger.calls)
        assert max(Counter(arguments["order_id"] for _, arguments in self.team.ledger.calls).values(), default=1) == 1
        assert not Call.objects.filter(state__in=["approved", "running"]).exists()

    def go(self, steps):
        weights = defaultdict(lambda: 1, propose=2, vote=10, edit=5, restart=6, change_rules=2, change_group=2)
        names = [*weights, "deny", "let_a_day_pass", "lose_an_answer"]
        for name in self.random.choices(names, [weights[name] for name in names], k=steps):
            step = name if Call.objects.filter(state="pending").exists() else "propose"
            print(step)  # shown when the test fails
            getattr(self, step)()
            self.team.settle()
            self.check()


@pytest.mark.parametrize(
    ("mode", "steps"),
    [("direct", 45), *(pytest.param(mode, 120, marks=pytest.mark.slow) for mode in ("direct", "hosted"))],
)
def test_no_call_is_sent_without_its_rules_met_and_none_twice(make_team, clock, mode, steps):
    run = Run(make_team(mode, rules=[]), clock, seed=f"{mode} {steps}")
    run.go(steps)
    for call in Call.objects.all():
        assert run.team.admin.request("GET", f"calls/{call.pk}/receipt", None).status_code == 200
    print(run.seen, Counter(Call.objects.values_list("state", flat=True)))
    assert run.seen["reviewed"] and run.seen["cut off"], "The run was too tame to show anything"
    assert bool(run.seen["edits"]) == (mode == "direct")
