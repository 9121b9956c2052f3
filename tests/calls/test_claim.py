"""The last step before the network, by itself. Earlier checks would hide its faults from a test of a whole turn."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from chatapp import jobs, live
from chatapp.audit.models import Entry
from chatapp.calls import gate
from chatapp.calls.models import Call
from chatapp.calls.states import move
from chatapp.live import topics
from tests.fakes.provider import Say
from tests.people import REFUND, REFUNDS, eventually, refund, states


def test_a_call_that_is_marked_approved_is_not_sent_without_its_votes(direct):
    chat, call = direct.propose(refund)
    # It looks freshly judged, so only the check after the listing of its server stands in its way.
    Call.objects.update(state=Call.State.APPROVED, approved_at=timezone.now() + timedelta(minutes=5))
    jobs.submit("send_call", call["id"])
    assert (states(direct.support.wait(chat)), direct.ledger.calls) == (["pending"], [])


def test_of_two_who_read_a_call_as_approved_only_one_claims_it(hosted):
    _, call = hosted.propose(refund)
    hosted.provider.fail_next(429)
    hosted.finance.approve(call)
    hosted.settle()
    first, second = Call.objects.get(), Call.objects.get()
    assert first.state == Call.State.APPROVED
    with transaction.atomic():
        assert [gate.claim([first]), gate.claim([second])] == [True, False]


def test_a_ruling_on_one_revision_does_not_move_the_next(make_team):
    team = make_team(rules=[{**REFUNDS, "approvals": 2}])
    _, call = team.propose(refund)
    stale = Call.objects.get()
    assert team.finance.approve(call, arguments={**REFUND, "amount": 9000}).status_code == 200
    with transaction.atomic():
        assert (move(stale, Call.State.APPROVED), Call.objects.get().state) == (False, "pending")


def test_a_batch_is_claimed_whole_or_not_at_all(hosted):
    calls = [hosted.propose(refund)[1] for _ in range(2)]
    for call in calls:
        hosted.provider.fail_next(429)
        hosted.finance.approve(call)
        hosted.settle()
    first, second = Call.objects.all()
    with transaction.atomic():
        assert gate.claim([Call.objects.get(pk=second.pk)])
        assert not gate.claim([first, second])
    assert list(Call.objects.values_list("state", flat=True)) == ["approved", "running"]
    assert Entry.objects.filter(subject_id=str(first.pk)).last().action != "call.running"


def test_a_live_event_of_an_unknown_kind_does_not_cancel_a_running_call(direct):
    chat, call = direct.propose(refund, Say("Refunded."))
    held = direct.ledger.hold_next()
    direct.finance.approve(call)
    eventually(lambda: direct.ledger.calls)

    async def send():
        live.send(topics.call(call["id"]), {"kind": "of a later release"})

    direct.run(send())
    held.release()
    assert states(direct.support.wait(chat)) == ["succeeded"]
