"""A preview runs when its call starts to wait, as the requester, and only those whom the call asks see it."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from chatapp.accounts.models import User
from chatapp.audit.models import Entry
from chatapp.calls.models import Call, Preview
from chatapp.calls.previews import reading, running, trials
from chatapp.calls.review.actions import decide
from chatapp.servers.models import DeclaredPreview, Server
from tests.audit.conftest import receipt
from tests.fakes.provider import Use
from tests.fakes.raw_mcp import RawServer
from tests.gateway.agents import call_as, new_agent
from tests.people import LARGE, READS, REFUND, REFUNDS, SMALL, eventually, refund, refund_of, states
from tests.previews.conftest import ORDER, seen_by

SHOW = {"name": "Orders", "server": "store", "tool": "show_order"}


def test_reviewers_see_the_preview_and_nobody_else_does(previewing, orders, mode):
    team = previewing(mode)
    chat, call = team.propose(refund)
    preview = seen_by(team.finance, call)["preview"]
    assert (preview["state"], json.loads(preview["text"])["status"], orders.reads) == ("ready", "paid", [1042])
    assert (call["preview"], seen_by(team.support, call)["preview"]) == (None, None)

    team.finance.approve(call)
    assert (states(team.support.wait(chat)), orders.reads, orders.refunds) == (["succeeded"], [1042, 1042], 1)
    admin, support = team.browser("admin"), team.browser("support")
    elsewhere = [
        team.told(),
        json.dumps(list(Entry.objects.values_list("facts"))),
        json.dumps([team.admin.get("activity"), receipt(team.finance, call), team.support.look(chat)]),
        admin.get(f"/activity/{call['id']}/", follow=True).text,
        support.get(f"/chats/{chat['id']}/").text,
        support.get(Call.objects.get().get_absolute_url()).text,
    ]
    assert [text for text in elsewhere if orders.fields["iban"] in text] == []


def test_a_requester_who_is_asked_sees_it(previewing):
    _, call = previewing(rules=[]).propose(refund)
    assert call["preview"]["state"] == "ready"


def test_a_requester_is_not_shown_what_they_would_need_reviewers_to_read(previewing):
    team = previewing(rules=[{**REFUNDS, "tool": "*"}, {**SMALL, "effect": "ask"}])
    _, call = team.propose(refund)
    assert (len(team.support.queue()), call["preview"]) == (1, None)
    assert seen_by(team.finance, call)["preview"]["state"] == "ready"


def test_a_call_that_never_waits_has_none(previewing, orders):
    _, call = previewing(rules=[SMALL]).propose(refund)
    assert (call["state"], call["preview"], orders.reads) == ("succeeded", None, [])


def test_a_personal_server_at_the_same_address_has_none(previewing, orders):
    team = previewing(rules=[])
    own = team.own_server("support", "mine", previews={"refund_order": ORDER})
    call = team.support.post(f"servers/{own.pk}/calls", tool="refund_order", arguments=REFUND).json()
    team.settle()
    assert (call["state"], seen_by(team.support, call)["preview"], orders.reads) == ("pending", None, [])


def test_an_agents_call_has_one(previewing):
    team = previewing()
    call = call_as(team, new_agent(), "refund_order", **REFUND)
    assert seen_by(team.finance, {"id": call.pk})["preview"]["state"] == "ready"


def test_it_is_masked_and_so_is_the_text_that_it_is_compared_with(previewing, orders):
    team = previewing(previews={"refund_order": {**ORDER, "diff": "args.reason"}}, masked_fields=["iban"])
    call = call_as(team, new_agent(), "refund_order", **REFUND, reason='{"iban": "NL91ABNA0417164300"}')
    assert (call.preview.is_ready, "DE89" in call.preview.text, "NL91" in call.preview.after) == (True, False, False)


@pytest.mark.parametrize(
    ("rules", "fields", "cause"),
    [
        ([{**SHOW, "effect": "deny", "when": "args.order_id == 1042"}], {}, "A rule denies"),
        ([{**SHOW, "effect": "deny", "when": "args.missing == 1"}], {}, "A rule denies"),
        ([{**SHOW, "effect": "deny", "when": 'requester.name == "support"'}], {}, "A rule denies"),
        ([{**SHOW, "effect": "ask", "reviewers": "Finance"}], {}, "does not match the call itself"),
        ([], {"allowed_tools": ["refund_order"]}, "switched off"),
    ],
)
def test_it_is_judged_as_the_requesters_call_and_the_call_can_still_be_decided(
    previewing, orders, rules, fields, cause
):
    team = previewing(rules=[REFUNDS, *rules], **fields)
    chat, call = team.propose(refund)
    preview = seen_by(team.finance, call)["preview"]
    assert (preview["state"], cause in preview["text"]) == ("failed", True)
    team.finance.approve(call)
    assert (states(team.support.wait(chat)), orders.reads) == (["succeeded"], [])


@pytest.mark.parametrize("rules", [[{**REFUNDS, "tool": "*"}], [REFUNDS, {**SHOW, "effect": "ask"}]])
def test_it_needs_no_click(previewing, rules):
    team = previewing(rules=rules)
    assert seen_by(team.finance, team.propose(refund)[1])["preview"]["state"] == "ready"


def test_a_reading_tool_that_has_changed_is_not_called(previewing, ledger, orders):
    team = previewing()

    async def show_order(order_id: int) -> str:
        """Now it also deletes."""
        return "Gone"

    ledger.remove_tool("show_order")
    ledger.add_tool(show_order)
    preview = seen_by(team.finance, team.propose(refund)[1])["preview"]
    assert (preview["state"], "held" in preview["text"], orders.reads) == ("failed", True, [])


def test_previews_count_in_no_total(previewing):
    team = previewing(rules=[REFUNDS, {**SHOW, "effect": "deny", "when": "count > 1"}])
    calls = [call_as(team, new_agent(), "refund_order", order_id=1, amount=amount) for amount in (1, 2)]
    assert [call.preview.state for call in calls] == ["ready", "ready"]


def test_a_failed_preview_says_why_and_can_be_tried_again(previewing, orders):
    team = previewing()
    orders.is_broken = True
    _, call = team.propose(refund)
    preview = seen_by(team.finance, call)["preview"]
    assert (preview["state"], "The archive is offline" in preview["text"]) == ("failed", True)
    orders.is_broken = False
    again = f"calls/{call['id']}/preview"
    assert [person.post(again).status_code for person in (team.support, team.finance)] == [403, 200]
    team.settle()
    assert (seen_by(team.finance, call)["preview"]["state"], team.finance.post(again).status_code) == ("ready", 409)


def test_a_slow_preview_fails_in_time(previewing, ledger, monkeypatch):
    team = previewing()
    monkeypatch.setattr(reading, "SECONDS", 0.3)
    held = ledger.hold_next()
    _, call = team.propose(refund)
    held.release()
    assert seen_by(team.finance, call)["preview"]["state"] == "failed"


def loading(team, ledger):
    held = ledger.hold_next()
    team.provider.script(Use(refund))
    chat = team.support.start()
    assert held.reached.wait(20)
    return held, chat, team.finance.queue()[0]


def test_nobody_approves_before_it_has_arrived_and_the_api_waits_for_it(previewing, ledger, orders, monkeypatch):
    team = previewing()
    held, chat, call = loading(team, ledger)
    assert call["preview"] == {"state": "loading", "text": ""}
    team.browser("finance-1").post(f"/calls/{call['id']}/decision/", {"decision": "approve", "revision": 1})
    assert not Call.objects.get().decisions.exists()

    pauses = []
    monkeypatch.setattr("chatapp.calls.previews.waiting.LOOK_SECONDS", 0.01)
    monkeypatch.setattr("chatapp.calls.rechecks.review_one", pauses.append)  # It follows each refusal.
    with ThreadPoolExecutor() as threads:
        reply = threads.submit(team.finance.approve, call)
        eventually(lambda: pauses)
        assert not Call.objects.get().decisions.exists()
        held.release()
        assert (reply.result().status_code, reply.result().json()["preview"]["state"]) == (200, "ready")
    assert (states(team.support.wait(chat)), orders.refunds) == (["succeeded"], 1)


def test_a_denial_does_not_wait(previewing, ledger):
    team = previewing()
    held, _, call = loading(team, ledger)
    assert team.finance.deny(call).json()["state"] == "denied"
    held.release()
    team.settle()
    assert not running.calls_with_loading_previews()


def test_a_lost_job_is_found_by_the_sweep_and_one_that_keeps_failing_fails_the_preview(previewing):
    team = previewing()
    _, call = team.propose(refund)
    Preview.objects.update(state="loading")
    team.sweep()
    assert Preview.objects.get().is_ready
    Preview.objects.update(state="loading")
    running.give_up(call["id"])
    assert "a fault of its own" in seen_by(team.finance, call)["preview"]["text"]


def test_a_call_that_already_waits_gets_a_preview_that_is_declared_later(previewing):
    team = previewing(previews={"echo": {"tool": "whoami"}})
    _, call = team.propose(refund)
    team.change({"refund_order": ORDER})
    assert seen_by(team.finance, call)["preview"]["state"] == "ready"


def test_an_undeclared_argument_sways_no_preview_and_neither_does_an_answers_envelope(make_team):
    takes_more = {"type": "object", "properties": {"id": {"type": "integer"}}, "additionalProperties": True}
    tools = [{"name": name, "inputSchema": takes_more} for name in ("show", "close")]
    with RawServer({None: {"tools": tools}}, {"content": [], "_meta": {"request": 1}}) as raw:
        show = {"tool": "show", "arguments": {"id": "has(args.other) ? args.other : args.id"}}
        team = make_team(servers=[{"label": "raw", "url": raw.url, "previews": {"close": show}}])
        call = call_as(team, new_agent(), "close", "raw", id=1, other=7)
        raw.result = {"content": [], "_meta": {"request": 2}}
        team.support.approve({"id": call.pk})
        team.settle()
    assert raw.calls == [("show", {"id": 1}), ("show", {"id": 1}), ("close", {"id": 1, "other": 7})]


def test_an_edit_that_leaves_the_read_as_it_was_counts_as_an_approval(previewing, orders):
    team = previewing()
    chat, call = team.propose(refund)
    assert team.finance.approve(call, arguments={**REFUND, "amount": 100}).json()["state"] != "pending"
    assert (states(team.support.wait(chat)), orders.reads) == (["succeeded"], [1042] * 3)
    assert len(receipt(team.finance, call)["decisions"]) == 1


def test_an_edit_approves_nothing_if_the_same_read_now_has_another_answer(previewing, orders):
    team = previewing()
    _, call = team.propose(refund)
    orders.fields["status"] = "refunded"
    edited = team.finance.approve(call, arguments={**REFUND, "amount": 100}).json()
    team.settle()
    assert (edited["state"], "refunded" in edited["preview"]["text"], orders.refunds) == ("pending", True, 0)
    assert receipt(team.finance, call)["decisions"][0]["not_counted_because"] == "before_preview"


def test_nor_does_it_if_the_same_read_now_fails(previewing, orders):
    team = previewing()
    chat, call = team.propose(refund)
    orders.is_broken = True
    team.finance.approve(call, arguments={**REFUND, "amount": 100})
    assert (states(team.support.wait(chat)), orders.refunds) == (["pending"], 0)


@pytest.mark.parametrize("previews", [{"refund_order": ORDER}, {"echo": {"tool": "whoami"}}])
def test_an_edit_that_counts_goes_on_counting_when_a_preview_comes_later(previewing, orders, previews):
    team = previewing(rules=[LARGE], previews=previews)
    orders.is_broken = True
    _, call = team.propose(refund)
    team.finance.approve(call, arguments={**REFUND, "amount": 700})
    orders.is_broken = False
    team.change({"refund_order": ORDER})
    team.finance_2.post(f"calls/{call['id']}/preview")
    team.settle()
    shown = seen_by(team.finance, call)
    assert (shown["preview"]["state"], [vote["counted"] for vote in shown["decisions"]]) == ("ready", [True])


def test_a_reviewer_cannot_read_as_the_requester_by_editing(previewing, orders):
    team = previewing(rules=[LARGE])
    _, call = team.propose(refund)
    for revision, arguments in enumerate([{**REFUND, "order_id": 7}, {"order_id": 7, "amount": 900}], 1):
        edited = team.finance.approve(call, arguments=arguments, revision=revision).json()
        assert (edited["preview"]["state"], "A reviewer's edit" in edited["preview"]["text"]) == ("failed", True)
    assert orders.reads == [1042]
    back = team.finance.approve(call, arguments={**REFUND, "amount": 900}, revision=3).json()
    assert (back["preview"]["state"], orders.reads) == ("ready", [1042, 1042])


@pytest.mark.parametrize(("order", "refunds"), [(1042, 1), (7, 0)])
def test_after_the_tools_error_an_edit_approves_only_if_it_leaves_the_read(previewing, orders, order, refunds):
    team = previewing()
    orders.is_broken = True
    _, call = team.propose(refund)
    reviewer = User.objects.get(username="finance-1")
    decide(Call.objects.get(), reviewer, approve=True, arguments={"order_id": order, "amount": 100})
    team.settle()
    assert (orders.refunds, len(team.finance.queue())) == (refunds, 1 - refunds)
    if not refunds:
        team.finance.approve(call, revision=2)
        team.settle()
        assert orders.refunds == 1


def test_an_edit_by_the_api_approves_nothing_if_the_read_that_gave_an_error_now_works(previewing, orders):
    team = previewing()
    orders.is_broken = True
    _, call = team.propose(refund)
    orders.is_broken = False
    team.finance.approve(call, arguments={**REFUND, "amount": 100})
    team.settle()
    assert (seen_by(team.finance, call)["state"], orders.refunds) == ("pending", 0)


def test_a_requesters_edit_is_previewed_before_their_approval_counts(previewing, orders):
    team = previewing(rules=[READS])
    chat, call = team.propose(refund_of(40))
    support = User.objects.get(username="support")
    decide(Call.objects.get(), support, approve=True, arguments={"order_id": 7, "amount": 40})
    assert (states(team.support.wait(chat)), orders.reads, len(team.support.queue())) == (["pending"], [1042, 7], 1)
    edited = team.support.approve(call, revision=2, arguments={"order_id": 8, "amount": 40}).json()
    assert json.loads(edited["preview"]["text"])["order"] == 8
    assert (states(team.support.wait(chat)), orders.reads) == (["succeeded"], [1042, 7, 8, 8])
    assert [vote["counted"] for vote in receipt(team.support, call)["decisions"]] == [False, False, True]


def test_a_trial_finds_a_preview_that_always_differs(previewing, ledger, orders, monkeypatch):
    team = previewing()
    monkeypatch.setattr(trials, "PAUSE", 0)
    server, admin = Server.objects.get(label="store"), User.objects.get(username="admin")

    def trial():
        return team.run(trials.try_preview(server, admin, "refund_order", DeclaredPreview(**ORDER), REFUND))

    assert (trial().preview.is_ready, trial().differs) == (True, False)
    orders.fields["calls so far"] = ledger.calls
    assert (trial().differs, orders.refunds, Call.objects.count()) == (True, 0, 0)
