"""Progress, a server's questions, sign-ins and sessions, for an agent's call."""

import pytest

from chatapp.calls.models import Call
from chatapp.gateway.exchanges import Exchange
from tests.engine.test_questions import SENT, reply
from tests.fakes.asking import AskingLedger
from tests.fakes.oauth import GuardedLedger
from tests.gateway.wire import REVISIONS, Failed, facts, text_of
from tests.people import eventually
from tests.servers.test_sign_in import declare, sign_in


def served_by(*kinds):
    return pytest.mark.parametrize("ledger", kinds, indirect=True)


@pytest.fixture
def ledger(request, settings):
    if request.param == "guarded":
        settings.PUBLIC_URL = "http://127.0.0.1:8000"  # only named
    with GuardedLedger() if request.param == "guarded" else AskingLedger(request.param) as server:
        yield server


@pytest.fixture
def direct(make_team):
    return make_team(rules=[{"name": "All", "server": "store", "effect": "allow"}])


@served_by("2026")
@pytest.mark.parametrize("revision", REVISIONS[1:])
def test_progress_is_passed_on(gateway, ledger, revision, monkeypatch):
    chunks, note_sent = [], Exchange.note_sent
    monkeypatch.setattr(Exchange, "note_sent", lambda self, chunk: [chunks.append(chunk), note_sent(self, chunk)])
    agent = gateway.agent(revision=revision)
    asked = agent.begin(agent.call, "store__export", progressToken="p")
    eventually(lambda: any(b"progress" in chunk for chunk in chunks))
    ledger.working.release()
    assert text_of(asked.result(20)) == "Exported"
    reported = {"progressToken": "p", "progress": 25, "total": 100, "message": "Reading orders"}
    assert [each["params"] for each in agent.notifications] == [reported]


@served_by("2025", "2026")
def test_a_servers_question_goes_to_the_requester(gateway, agent, ledger):
    waiting, person = agent.call("store__ship"), gateway.team.support
    call = facts(waiting)
    assert (call["state"], "question, which support must answer" in text_of(waiting)) == ("needs_input", True)
    assert "Where should it go?" in gateway.team.browser("support").get(f"/calls/{call['id']}/").text
    reply(person, call, person.get(f"calls/{call['id']}/question"), street="1 Dock Road")
    assert (text_of(agent.wait(waiting)), ledger.shipped) == ("Shipped", [SENT])


@served_by("guarded")
def test_a_call_waits_for_its_requesters_sign_in_and_runs_as_them(gateway, agent, ledger):
    declare(gateway.team, per_user=True)
    with pytest.raises(Failed, match="needs a sign-in"):
        agent.refund()
    sign_in(gateway.team, "support", "requester")
    ledger.revoke()
    waiting = agent.refund()
    assert "support must first sign in to “store”" in text_of(waiting)
    sign_in(gateway.team, "support", "requester")
    assert (agent.wait(waiting)["isError"], ledger.callers, Call.objects.count()) == (False, ["requester"], 1)


@served_by("2025")
def test_a_servers_session_belongs_to_one_agent(gateway, agent):
    other = gateway.agent()
    visits = [each.call("store__count_visits")["content"][-1]["text"] for each in (agent, agent, other)]
    assert visits == ["1", "2", "1"]
