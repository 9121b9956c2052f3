"""What happens while a direct call runs: its server's questions, its progress, Cancel and its timeout."""

from datetime import timedelta

import pytest
from django.http import QueryDict

from chatapp import jobs
from chatapp.accounts.models import User
from chatapp.calls.models import Call, Question
from chatapp.servers.actions import delete_server
from chatapp.servers.models import Controls, Server
from chatapp.web.forms.questions import QuestionForm
from tests.fakes.asking import PAGE, AskingLedger
from tests.fakes.provider import Tool, Use
from tests.people import answer, eventually, states

ALLOWED = {"name": "All", "server": "store", "effect": "allow"}
SENT = {"street": "1 Dock Road", "parcels": 1, "speed": "standard", "insured": False}
new_era_only = pytest.mark.parametrize("ledger", ["2026"], indirect=True)
old_era_only = pytest.mark.parametrize("ledger", ["2025"], indirect=True)


@pytest.fixture(params=["2025", "2026"])
def ledger(request):
    with AskingLedger(request.param, token="store-token-4f9a1c") as server:
        yield server


@pytest.fixture
def team(make_team):
    return make_team(rules=[ALLOWED])


def until(team, chat, holds):
    """A 2025-era server's question keeps its job running, so the jobs cannot be waited for."""
    return eventually(lambda: next(filter(holds, team.support.look(chat)["calls"]), None))


def asked(team, tool="ship"):
    team.provider.script(Use(Tool("store", tool)))
    chat = team.support.start()
    call = until(team, chat, lambda call: call["state"] == "needs_input")
    return chat, call, team.support.get(f"calls/{call['id']}/question")


def reply(person, call, question, action="accept", **content):
    contents = {key: content for key in question["requests"] if content}
    return person.post(f"calls/{call['id']}/answer", question=question["id"], action=action, contents=contents)


def test_a_form_is_answered_once_and_its_defaults_are_filled_in(team):
    chat, call, question = asked(team)
    assert [request["message"] for request in question["requests"].values()] == ["Where should it go?"]
    assert team.support.look(chat)["state"] == "waiting"
    mistake = reply(team.support, call, question, street="1 Dock Road", parcels=12)
    assert (mistake.status_code, "parcels" in mistake.json()["detail"]) == (422, True)
    assert [reply(team.support, call, question, street="1 Dock Road").status_code for _ in range(2)] == [200, 409]
    chat = team.support.wait(chat)
    assert (states(chat), answer(chat), team.ledger.shipped) == (["succeeded"], "Done.", [SENT])


def test_a_call_that_is_kept_waiting_can_still_be_answered(team):
    chat, call, question = asked(team)
    team.support.post(f"conversations/{chat['id']}/messages", text="Meanwhile", keep_waiting=True)
    eventually(lambda: team.support.look(chat)["state"] == "idle")
    reply(team.support, call, question, street="1 Dock Road")
    chat = team.support.wait(chat)
    assert (states(chat), team.ledger.shipped, len(team.provider.contexts)) == (["succeeded"], [SENT], 2)


def test_a_misspelt_name_is_refused_so_that_no_default_is_sent_in_its_place(team):
    chat, call, question = asked(team)
    mistake = reply(team.support, call, question, street="1 Dock Road", parcel=3)
    assert (mistake.status_code, mistake.json()["detail"]) == (422, "The server did not ask for “parcel”.")
    reply(team.support, call, question, street="1 Dock Road", parcels=3)
    assert (states(team.support.wait(chat)), team.ledger.shipped) == (["succeeded"], [{**SENT, "parcels": 3}])


def test_the_page_sends_what_was_typed_as_the_schemas_types(team):
    chat, call, question = asked(team)
    typed = {f"q{question['id']}-0-{number}": text for number, text in enumerate([" 1 Dock Road ", " 3 ", "1", "0"])}
    browser = team.browser("support")
    assert "Where should it go?" in browser.get(f"/chats/{chat['id']}/").text
    sent = browser.post(f"/calls/{call['id']}/answer/", {"question": question["id"], "action": "accept", **typed})
    assert (sent.status_code, states(team.support.wait(chat))) == (204, ["succeeded"])
    assert team.ledger.shipped == [{**SENT, "parcels": 3, "speed": "express", "insured": True}]
    assert "Parcels: 3" in browser.get(f"/calls/{call['id']}/").text


def test_the_server_is_told_of_a_decline(team):
    chat, call, question = asked(team)
    reply(team.support, call, question, "decline")
    assert (team.support.wait(chat)["calls"][0]["result"], team.ledger.shipped) == ("Not shipped: decline", [])


@pytest.mark.parametrize("just_judged", [timedelta(0), timedelta(hours=1)], ids=["later", "at once"])
def test_an_answer_passes_the_gate_again(team, monkeypatch, just_judged):
    monkeypatch.setattr("chatapp.calls.sending.direct.JUST_JUDGED", just_judged)
    chat, call, question = asked(team)
    Controls.objects.update(all_stopped=True)  # with no review to find it first
    reply(team.support, call, question, street="1 Dock Road")
    assert (team.support.wait(chat)["state"], team.ledger.shipped) == ("idle", [])


@pytest.mark.parametrize("change", ["server removed", "other token", "requester closed"])
def test_a_question_is_withdrawn_as_soon_as_its_call_could_not_go_on(team, change):
    _, call, _ = asked(team)
    if change == "server removed":
        delete_server(Server.objects.get(), None)
    elif change == "other token":
        team.declare(servers=[{"label": "store", "url": team.ledger.url, "token": "another-token"}])
    else:
        User.objects.filter(username="support").update(is_active=False)
    jobs.submit("review_open_calls")
    eventually(Call.objects.filter(pk=call["id"]).exclude(state__in=Call.OPEN).exists, seconds=5)
    assert team.ledger.shipped == []


def test_a_field_whose_default_is_null_can_be_left_out():
    optional = {kind: {"anyOf": [{"type": kind}, {"type": "null"}], "default": None} for kind in ("integer", "string")}
    form = QuestionForm({"properties": optional}, QueryDict(), "q")
    assert (form.is_valid(), form.content) == (True, {})


@new_era_only
def test_a_call_that_was_first_turned_away_can_still_ask(team, clock):
    team.ledger.refuse_next(429)
    chat, call = team.propose(Tool("store", "ship"))
    clock.shift(timedelta(seconds=2))
    team.sweep()
    assert states(team.support.look(chat)) == ["needs_input"]
    reply(team.support, call, team.support.get(f"calls/{call['id']}/question"), street="1 Dock Road")
    assert (states(team.support.wait(chat)), team.ledger.shipped) == (["succeeded"], [SENT])


def test_stop_ends_a_question(team):
    chat, call, question = asked(team)
    team.support.post(f"conversations/{chat['id']}/stop")
    assert (team.support.wait(chat)["state"], team.ledger.shipped) == ("idle", [])
    assert reply(team.support, call, question, street="1 Dock Road").status_code == 409


def test_withdrawing_a_call_with_a_question_frees_its_server_for_the_next(team):
    team.provider.script(Use(Tool("store", "ship")), Use(Tool("store", "get_order", {"order_id": 1})))
    chat = team.support.start()
    call = until(team, chat, lambda call: call["state"] == "needs_input")
    assert team.support.post(f"calls/{call['id']}/withdraw").status_code == 200
    until(team, chat, lambda call: (call["tool"], call["state"]) == ("get_order", "succeeded"))
    assert (answer(team.support.wait(chat)), team.ledger.shipped) == ("Done.", [])


def test_a_question_expires_and_the_model_goes_on(team, clock):
    chat, _, _ = asked(team)
    clock.shift(timedelta(hours=25))
    team.sweep()
    assert (answer(team.support.wait(chat)), team.ledger.shipped) == ("Done.", [])


@new_era_only
def test_a_waiting_question_is_only_rows_and_its_state_is_encrypted(team):
    chat, call, question = asked(team)
    team.settle()
    state = Question.objects.get().state["value"]
    assert state not in next(iter(Question.objects.raw("SELECT id, state AS raw FROM conversations_question"))).raw
    reply(team.support, call, question, street="1 Dock Road")
    assert (states(team.support.wait(chat)), team.ledger.shipped) == (["succeeded"], [SENT])


@old_era_only
def test_a_page_to_visit_is_shown_to_the_requester_alone_and_the_call_is_then_sent(make_team):
    team = make_team(rules=[{**ALLOWED, "effect": "ask", "reviewers": "Finance"}])
    chat, call = team.propose(Tool("store", "pay"))
    team.finance.approve(call)
    assert states(team.support.wait(chat)) == ["needs_input"]
    question = team.support.get(f"calls/{call['id']}/question")
    pages = [team.browser(name).get(f"/calls/{call['id']}/").text for name in ("support", "finance-1")]
    assert [PAGE in page for page in pages] == [True, False]
    assert team.finance.request("GET", f"calls/{call['id']}/question", None).status_code == 403
    assert reply(team.finance, call, question).status_code == 403
    team.ledger.has_paid = True
    reply(team.support, call, question)
    assert (team.support.wait(chat)["calls"][0]["result"], team.ledger.count("pay")) == ("Paid", 1)


def test_progress_is_shown_and_cancel_reaches_the_server(team):
    team.provider.script(Use(Tool("store", "export")))
    chat = team.support.start()
    call = until(team, chat, lambda call: call["progress"])
    assert call["progress"] == {"percent": 25, "message": "Reading orders"}
    assert team.support.post(f"calls/{call['id']}/cancel").status_code == 202
    assert team.ledger.cancelled.wait(10)
    assert (states(team.support.wait(chat)), team.ledger.count("export")) == (["unknown"], 0)
    assert team.support.post(f"calls/{call['id']}/cancel").status_code == 409


def test_a_server_has_its_own_timeout(team):
    team.declare(servers=[{"label": "store", "url": team.ledger.url, "token": team.ledger.token, "timeout": "1s"}])
    _, call = team.propose(Tool("store", "export"))
    assert (call["state"], "in time" in call["note"], team.ledger.cancelled.wait(10)) == ("unknown", True, True)


@old_era_only
def test_calls_of_one_turn_share_a_session_and_another_chat_has_its_own(team):
    visit = Tool("store", "count_visits")
    chat, _ = team.propose(visit, Use(visit))
    assert [call["result"] for call in [*chat["calls"], team.propose(visit)[1]]] == ["1", "2", "1"]


def test_a_new_message_does_not_claim_to_stop_a_call_that_was_already_sent(team):
    chat, _, _ = asked(team)
    reply = team.browser("support").post(f"/chats/{chat['id']}/messages/", {"text": "Never mind"})
    assert ("already sent" in reply.text, "will not run" in reply.text) == (True, False)
    team.support.post(f"conversations/{chat['id']}/stop")


@old_era_only
def test_a_call_whose_server_holds_it_open_is_not_said_to_wait_for_a_settling(team):
    bank = {"label": "bank", "mode": "direct", "url": team.ledger.url, "token": team.ledger.token}
    team.declare(servers=[bank], rules=[ALLOWED])
    team.provider.script(Use(Tool("store", "ship"), Tool("bank", "export")))
    chat = team.support.start()
    call = until(team, chat, lambda call: call["state"] == "needs_input")
    other = until(team, chat, lambda call: call["state"] == "pending")
    team.support.approve(other)
    assert team.ledger.working.reached.wait(20)
    team.support.post(f"calls/{other['id']}/cancel")
    until(team, chat, lambda call: call["state"] == "unknown")
    note = team.support.get(f"calls/{call['id']}")["note"]
    reply(team.support, call, team.support.get(f"calls/{call['id']}/question"), street="1 Dock Road")
    assert (states(team.support.wait(chat)), team.ledger.shipped) == (["succeeded", "unknown"], [SENT])
    assert "not sent" not in note
