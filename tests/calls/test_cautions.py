"""Whatever a card warns of keeps its call from being approved by a shortcut."""

import re
from datetime import timedelta
from pathlib import Path

import pytest
from django.utils import timezone

from chatapp.calls.gate import twins
from chatapp.calls.models import Call, Preview
from chatapp.calls.review import cautions
from tests.fakes.provider import Tool
from tests.people import REFUND, REFUNDS, refund, refund_of

TEMPLATES = Path(__file__).parents[2] / "templates"


def cautions_of(call):
    """For one call and for a list, which must agree."""
    alone = cautions.of(Call.objects.get(pk=call["id"]))
    assert list(cautions.of_each([Call.objects.get(pk=call["id"])]).values()) == [alone]
    return alone


def test_every_kind_of_warning_on_a_card_is_known():
    files = [*TEMPLATES.glob("calls/*.html"), TEMPLATES / "queue/detail.html"]
    tags = re.findall(r'<div class="callout caution[^>]*>', (TEMPLATES / "calls/cautions.html").read_text())
    assert tags and all("data-caution=" in tag for tag in tags)
    kinds = {kind for file in files for kind in re.findall(r'data-caution="(\w+)"', file.read_text())}
    assert kinds - set(cautions.WORDS) == {"kept"}  # Such a call always has a note too.


def test_what_is_stored_with_a_call(direct):
    _, call = direct.propose(refund)
    stored = Call.objects.filter(pk=call["id"])
    for kind, fields in {
        "restored": {"restored_at": timezone.now()},
        "session": {"session_was_lost": True},
        "delay": {"retry_at": timezone.now()},
        "undeclared": {"arguments_json": '{"order_id": 1, "amount": 1, "dry_run": true}'},
        "hidden": {"arguments_json": '{"order_id": 1, "amount": 1, "reason": "a\\u0007"}'},
    }.items():
        before = stored.values(*fields).get()
        stored.update(**fields)
        assert cautions_of(call) == [kind]
        stored.update(**before)
    assert cautions_of(call) == []


def test_an_edit_a_question_and_a_rules_doubt(direct):
    doubtful = {**REFUNDS, "name": "Doubt", "when": "args.amount == 3 && args.missing > 1"}
    direct.declare(rules=[{**REFUNDS, "approvals": 2}, doubtful])
    edited, questioned, doubted = (direct.propose(refund_of(amount))[1] for amount in (1, 2, 3))
    direct.finance.approve(edited, arguments=REFUND)
    direct.finance.post(f"calls/{questioned['id']}/comments", text="Why?")
    assert list(map(cautions_of, (edited, questioned, doubted))) == [["edited"], ["question", "comment"], ["note"]]


@pytest.mark.parametrize("only_reads", [False, True])
def test_an_identical_call_counts_when_the_card_shows_it(direct, only_reads):
    direct.declare(rules=[{**REFUNDS, "name": name, "tool": "*"} for name in ("Reads", "Refunds")])
    tool = Tool("store", "get_order", {"order_id": 1}) if only_reads else refund
    (_, call), (_, twin) = direct.propose(tool), direct.propose(tool)
    warned = set()
    for state in Call.State.values:
        for hours in (1, 25) if state == "succeeded" else (1,):
            Call.objects.filter(pk=twin["id"]).update(state=state, finished_at=timezone.now() - timedelta(hours=hours))
            if is_shown := bool(twins.of(Call.objects.get(pk=call["id"]))):
                warned.add(state)
            assert cautions_of(call) == ["twin"] * is_shown, (state, hours)
    assert warned == ({"unknown"} if only_reads else {"unknown", "succeeded", *Call.OPEN})


def test_a_preview_warns_unless_it_is_whole_and_has_never_changed(direct):
    _, call = direct.propose(refund)
    Call.objects.update(has_previews=True)
    for fields, expected in [
        ({}, []),
        ({"after": "b"}, []),
        ({"state": "loading"}, ["preview_loading"]),
        ({"state": "failed"}, ["preview_failed"]),
        ({"is_change": True}, ["preview"]),
        ({"is_whole": False}, ["preview_partial"]),
        ({"text": "a\r\n", "after": "b"}, ["preview_partial"]),
    ]:
        preview = Preview.objects.create(call_id=call["id"], revision=1, **{"state": "ready", "text": "a"} | fields)
        assert cautions_of(call) == expected
        preview.delete()
