"""No run of votes, edits, escalations and changes to people or stages sends a call that lacks its distinct people.

The test keeps its own account. When a call arrives at the server, it searches the votes for a way to fill the stages.
"""

import random
from collections import Counter
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import combinations

import pytest

from chatapp.audit.models import Entry
from chatapp.calls.models import Call
from chatapp.calls.review import queue
from tests.calls.stages import MANAGER, PEOPLE, TWO_FROM_FINANCE, staged, user
from tests.fakes.provider import Tool

NAMES = ["support", "support-lead", "other-lead", "finance-1", "finance-2", "outsider"]
PATHS = [
    [MANAGER, TWO_FROM_FINANCE],
    [MANAGER, {"reviewers": "Finance"}],
    [{"reviewers": "Leads"}, MANAGER, {"reviewers": "Finance"}],
    [{"reviewers": "Finance"}, {"reviewers": "Finance", "escalate_after": "4h", "escalate_to": "Leads"}],
]


@dataclass
class Vote:
    name: str
    roles: set  # "manager" and the groups, as far as the voter has held them ever since
    after_escalation: bool


@dataclass
class Asked:
    id: str
    amount: int = 100
    revision: int = 1
    votes: list = field(default_factory=list)
    may_have_escalated: bool = False


def can_fill(stages, votes):
    """In order, and with nobody twice."""
    if not stages:
        return True
    stage, *later = stages

    def fits(vote):
        stands_in = vote.after_escalation and stage.get("escalate_to") in vote.roles
        return stage.get("reviewers", "manager") in vote.roles or stands_in

    needed = stage.get("approvals", 1)
    for places in combinations([at for at, vote in enumerate(votes) if fits(vote)], needed):
        names = {votes[at].name for at in places}
        if len(names) == needed and can_fill(later, [v for v in votes[places[-1] + 1 :] if v.name not in names]):
            return True
    return False


class Run:
    def __init__(self, team, clock, seed):
        self.team, self.clock, self.random = team, clock, random.Random(seed)
        self.groups = {name: set() for name in NAMES}
        self.groups |= {"other-lead": {"Leads"}, "finance-1": {"Finance"}, "finance-2": {"Finance"}}
        self.manager, self.shut_out = "support-lead", set()
        self.asked, self.judged, self.seen = {}, 0, Counter()
        team.declare(users=PEOPLE)
        self.people = {name: team.person(name) for name in NAMES}
        self.change_rule()

    def roles(self, name):
        if name in self.shut_out:
            return set()
        return self.groups[name] | ({"manager"} if name == self.manager else set())

    def change_rule(self):
        self.stages, self.self_approval = self.random.choice(PATHS), self.random.random() < 0.3
        self.team.declare(rules=[staged(*self.stages, self_approval=self.self_approval, expires="30d")])

    def change_group(self):
        name, group = self.random.choice(NAMES), self.random.choice(["Finance", "Leads"])
        self.groups[name] ^= {group}
        self.team.declare(users=[{"username": name, "groups": sorted(self.groups[name])}])

    def move_a_voter_out_and_back(self):
        voters = [vote for call in list(self.asked.values())[-2:] for vote in call.votes if self.groups[vote.name]]
        for vote in voters[-1:]:
            for groups in (set(), self.groups[vote.name]):
                self.groups[vote.name] = groups
                self.team.declare(users=[{"username": vote.name, "groups": sorted(self.groups[vote.name])}])
                self.team.settle()
                self.check()

    def change_manager(self):
        self.manager = self.random.choice(["", *NAMES[1:]])
        self.team.declare(users=[{"username": "support", "manager": self.manager}])

    def shut_out_or_let_in(self):
        name = min(self.shut_out, default=self.random.choice(NAMES[1:]))
        self.shut_out ^= {name}
        self.team.declare(users=[{"username": name, "active": name not in self.shut_out}])
        if name not in self.shut_out:
            self.people[name] = self.team.person(name)

    def let_five_hours_pass(self):
        """The sweep may or may not come round before the next vote."""
        self.clock.shift(timedelta(hours=5))
        for call in self.asked.values():
            call.may_have_escalated = True
        if self.random.random() < 0.7:
            self.team.sweep()

    def propose(self):
        order = len(self.asked)
        self.team.provider.steps.clear()
        _, call = self.team.propose(Tool("store", "refund_order", {"order_id": order, "amount": 100}))
        self.asked[order] = Asked(call["id"])

    def vote(self, is_edit=False):
        order = self.random.choice([call.arguments["order_id"] for call in Call.objects.filter(state="pending")][-2:])
        call = self.asked[order]
        listed = [name for name in NAMES if queue.to_decide(user(name)).filter(pk=call.id)]
        name = self.random.choice(listed if listed and self.random.random() < 0.75 else NAMES)
        amount = call.amount + is_edit
        reply = self.people[name].approve(
            {"id": call.id}, revision=call.revision, arguments={"order_id": order, "amount": amount}
        )
        assert reply.status_code == 200 or name not in listed, "It is in their queue, and they cannot approve it"
        if reply.status_code != 200:
            return
        if is_edit:
            call.amount, call.revision, call.votes, call.may_have_escalated = amount, call.revision + 1, [], False
            self.note_shortages()
            self.seen["edits"] += 1
        else:
            assert reply.json()["decisions"][-1]["counted"]
        call.votes.append(Vote(name, self.roles(name), call.may_have_escalated))

    def edit(self):
        self.vote(is_edit=True)

    def note_shortages(self):
        """A stage escalates at once if those who approved an earlier one leave it too few people."""
        for call in self.asked.values():
            for at, stage in enumerate(self.stages):
                spent = {vote.name for vote in call.votes if at} | (set() if self.self_approval else {"support"})
                people = [name for name in NAMES if stage.get("reviewers", "manager") in self.roles(name)]
                call.may_have_escalated |= "escalate_to" in stage and not set(people) - spent

    def check(self):
        self.note_shortages()
        for call in self.asked.values():
            for vote in call.votes:
                vote.roles &= self.roles(vote.name)
        for _, arguments in self.team.ledger.calls[self.judged :]:
            call = self.asked[arguments["order_id"]]
            votes = [vote for vote in call.votes if self.self_approval or vote.name != "support"]
            assert arguments["amount"] == call.amount and can_fill(self.stages, votes), (self.stages, call)
            self.seen["sent"] += 1
        self.judged = len(self.team.ledger.calls)
        assert len({arguments["order_id"] for _, arguments in self.team.ledger.calls}) == self.judged

    def go(self, steps):
        weights = {"vote": 16, "edit": 2, "change_group": 4, "change_manager": 2, "let_five_hours_pass": 2}
        weights |= {"propose": 1, "change_rule": 1, "shut_out_or_let_in": 1, "move_a_voter_out_and_back": 2}
        for name in self.random.choices(list(weights), list(weights.values()), k=steps):
            step = name if Call.objects.filter(state="pending").exists() else "propose"
            print(step)  # shown when the test fails
            getattr(self, step)()
            self.team.settle()
            self.check()


@pytest.mark.parametrize("seed", [1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (2, 3))])
def test_no_call_is_sent_without_its_distinct_people(make_team, clock, seed):
    run = Run(make_team(rules=[]), clock, seed)
    run.go(100)
    for call in Call.objects.all():
        assert run.team.admin.request("GET", f"calls/{call.pk}/receipt", None).status_code == 200
    escalations = Entry.objects.filter(action="call.escalated").count()
    print(run.seen, escalations)
    assert run.seen["sent"] and run.seen["edits"] and escalations, "The run was too tame to show anything"
