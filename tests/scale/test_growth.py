"""The database's work for a page, a message or a sweep does not grow with the data."""

from copy import copy
from functools import partial
from uuid import uuid4

import pytest
from django.db import connection, transaction
from django.utils import timezone

from bench.scale import cast, pages, rows
from bench.scale.repeats import repeat
from chatapp import jobs
from chatapp.accounts.models import User
from chatapp.calls import gate, notices, rechecks, states
from chatapp.calls.models import Call, Requirement, Run, Subtotal
from chatapp.calls.models.queries import FEW
from chatapp.calls.review import actions, queue
from chatapp.chats import actions as chats
from chatapp.chats.models import Conversation
from chatapp.gateway import actions as gateway
from chatapp.gateway.models import AgentCall
from chatapp.jobs import sweep
from chatapp.lib import locks
from chatapp.notifications.models import NoticeEvent
from tests.gateway.agents import call_as, new_agent
from tests.people import REFUNDS, SMALL, refund
from tests.work import work

# PostgreSQL plans by size, and for some pages reads the whole of a table as small as these.
FIXED_PLANS = connection.vendor == "sqlite"
SLACK = 60  # PostgreSQL's planner also reads a few rows, at the ends of an index, for each join


@pytest.fixture
def seeder(direct):
    return rows.Seeder(cast.make(direct.provider.base_url))


def grow(seeder, past, waiting):
    seeder = rows.Seeder(seeder.cast, seed=past + waiting)
    seeder.history(past)
    seeder.waiting(waiting)
    seeder.write()


def grown(steps, seeder, past, waiting):
    """The work that grows by more than half with these calls, before and after, by step and table."""

    def measure():
        tables = [table.name for table in seeder.tables]
        return {(name, part): done for name, step in steps.items() for part, done in work(step, tables).items()}

    for step in steps.values():
        step()  # the first request of a session does more
    before = measure()
    grow(seeder, past, waiting)
    after = measure()
    return {key: (before[key], after[key]) for key in before if after[key] > before[key] * 1.5 + SLACK}


def test_other_peoples_calls_add_nothing_to_a_message_a_vote_a_sweep_or_a_page(direct, seeder):
    chat, call = direct.propose(refund)
    finance, support = User.objects.get(username="finance-1"), direct.browser("support")
    reviewer = direct.browser("finance-1")

    def undone(action):
        def step():
            with transaction.atomic():
                action()
                transaction.set_rollback(True)

        return step

    steps = {
        "message": undone(lambda: chats.send_message(Conversation.objects.get(pk=chat["id"]), "Hello")),
        "vote": undone(lambda: actions.decide(Call.objects.get(pk=call["id"]), finance, approve=True)),
        "change": undone(lambda: states.announce(Call.objects.get(pk=call["id"]))),
        "review": undone(lambda: rechecks.review_calls_of(Call.objects.get(pk=call["id"]).requester_id)),
        "sweep": sweep.sweep,
    }
    loads = {
        "chat": lambda: support.get(f"/chats/{chat['id']}/"),
        "activity": lambda: support.get("/activity/"),
        "queue": lambda: reviewer.get("/approvals/"),
        "decided": lambda: reviewer.get("/approvals/?tab=decided"),
        "reviewed": lambda: reviewer.get("/activity/"),
    }
    direct.sweep()
    assert grown(steps | (loads if FIXED_PLANS else {}), seeder, 2000, 1000) == {}


def test_an_agents_call_takes_no_more_work_after_a_thousand_identical_ones(direct):
    direct.declare(rules=[{"name": "Echo", "server": "store", "tool": "echo", "effect": "allow"}])
    agent = new_agent()
    call = call_as(direct, agent, "echo", text="again")
    gateway.owe(call.pk, None)
    tables = [Call._meta.db_table, AgentCall._meta.db_table] if FIXED_PLANS else []

    def once_more():
        with transaction.atomic():
            assert gateway.submit(agent, call.find_tool(), call.arguments).repeat is None
            transaction.set_rollback(True)

    before = work(once_more, tables)
    copies = [copy(call) for _ in range(1000)]
    for each in copies:
        each.pk = uuid4()
        each.run = Run(pk=each.pk, kind=Run.Kind.AGENT, is_open=False)
    Run.objects.bulk_create(each.run for each in copies)
    Call.objects.bulk_create(copies)
    AgentCall.objects.bulk_create(AgentCall(call=each, proposed=call.fingerprint) for each in copies)
    after = work(once_more, tables)
    assert {part: after[part] for part in before if after[part] > before[part] * 1.5 + SLACK} == {}


def test_a_step_that_reads_every_call_is_found_out(seeder):
    steps = {"all": lambda: list(Call.objects.values_list("result")), "people": lambda: list(User.objects.all())}
    assert {name for name, _ in grown(steps, seeder, 500, 0)} == {"all"}


def test_an_approval_does_not_review_its_requesters_other_calls_when_no_rule_counts_them(direct, monkeypatch):
    (_, first), _ = direct.propose(refund), direct.propose(refund)
    reviewed = []
    monkeypatch.setattr(rechecks, "review_one", reviewed.append)
    direct.finance.approve(first)
    direct.sweep()
    assert reviewed == []


@pytest.mark.slow
def test_a_full_page_of_calls_takes_no_more_work_with_five_times_the_calls(direct, seeder):
    grow(seeder, 1500, 500)
    names = ["queue", "queue_decided", "activity_of_admin", "activity_of_reviewer"]
    paths = {name: pages.PAGES[name].split() for name in ["activity_by_unused_tool", *names * FIXED_PLANS]}
    if FIXED_PLANS:
        paths["search"] = ["auditor", "/activity/?q=quixotic"]
    steps = {name: partial(direct.browser(who).get, path) for name, (who, path) in paths.items()}
    assert grown(steps, seeder, 6000, 2000) == {}


def test_a_long_queue_is_in_order_on_every_page_and_its_badge_stops_counting(direct, seeder):
    seeder.waiting(3, "unknown")
    seeder.waiting(FEW + 20)
    seeder.write()
    assessor, browser = seeder.cast.assessors[0], direct.browser("assessor-0")
    shown = [browser.get(f"/approvals/?page={number}") for number in (1, 2, 3, 4, 99)]
    listed = [card.call for page in shown for card in page.context["rows"]]
    assert set(listed) == set(queue.waiting_for(assessor)) and len(listed) == FEW + 23
    assert listed == sorted(listed, key=lambda call: call.created_at)
    assert "For me 99+" in shown[0].text and "Page 5<" in shown[-1].text

    actions.decide(call := listed[-1], assessor, approve=False)
    assert not Requirement.objects.get(call=call).is_open
    assert [card.call for card in browser.get("/approvals/?tab=decided").context["rows"]] == [call]


def test_a_restart_looks_again_only_at_the_calls_that_wait_for_someone_new(direct, seeder):
    def due():
        with transaction.atomic():
            notices.look_again()
            count = NoticeEvent.objects.filter(due_at__lte=timezone.now()).count()
            transaction.set_rollback(True)
        return count

    grow(seeder, 0, 5)
    direct.propose(refund)
    assert due() == 0
    seeder.cast.group.user_set.add(User.objects.get(username="outsider"))
    assert due() == 5


def test_the_activity_search_follows_changes_to_a_call(direct):
    _, call = direct.propose(refund)
    direct.finance.approve(call, reason='Said "ZEPPELIN"', arguments={"order_id": 777123, "amount": 5})
    direct.settle()
    found = {q: direct.support.get(f"activity?q={q}")["count"] for q in ('"zeppelin"', "7712", "1042", "77", "pel")}
    assert found == {'"zeppelin"': 1, "7712": 1, "1042": 0, "77": 1, "pel": 1}


@pytest.mark.parametrize("per", ["requester", "everyone", "args.order_id"])
def test_recent_calls_add_nothing_to_a_call_under_a_total(direct, per):
    cap = {**SMALL, "name": "Cap", "when": "total.amount > 1e9", "effect": "deny", "per": per}
    direct.declare(rules=[{**REFUNDS, "enabled": False}, SMALL, cap])
    agent = new_agent()
    first = call_as(direct, agent, "refund_order", order_id=1, amount=1)
    direct.run(jobs.stop())
    tool, amounts = first.find_tool(), iter(range(2, 99))

    def propose_and_claim():
        call = gateway.submit(agent, tool, {"order_id": 10**6, "amount": next(amounts)}).call
        with locks.transaction():
            assert gate.claim([gate.load(call.pk)])

    def measure(count):
        repeat(first, count)
        propose_and_claim()  # This makes the meter.
        return sum(work(propose_and_claim, [Call._meta.db_table, Subtotal._meta.db_table]).values())

    before = measure(100)
    assert measure(2000) <= before * 1.5 + SLACK
