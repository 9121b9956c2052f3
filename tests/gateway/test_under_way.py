"""Progress, a server's questions, sign-ins and sessions, for an agent's call."""

import json

import pytest
from mcp.server.mcpserver import Context

from chatapp.calls.models import Call
from tests.engine.test_questions import SENT, reply
from tests.fakes.asking import AskingLedger
from tests.fakes.oauth import GuardedLedger
from tests.gateway.wire import REVISIONS, Failed, facts, text_of
from tests.servers.test_sign_in import declare, sign_in

TOKEN = "store-token-4f9a1c"


def served_by(*kinds):
    return pytest.mark.parametrize("ledger", kinds, indirect=True)


@pytest.fixture
def ledger(request, settings):
    if request.param == "guarded":
        settings.PUBLIC_URL = "http://127.0.0.1:8000"  # only named
    with GuardedLedger() if request.param == "guarded" else AskingLedger(request.param, token=TOKEN) as server:
        yield server


@pytest.fixture
def direct(make_team):
    return make_team(rules=[{"name": "All", "server": "store", "effect": "allow"}])


@served_by("2026")
@pytest.mark.parametrize("revision", REVISIONS[1:])
def test_progress_is_passed_on_as_it_was_reported_but_never_backwards_or_with_a_secret(gateway, ledger, revision):
    async def count(context: Context) -> str:
        for done in (1, 2, 1, 3):
            await context.report_progress(done, 4, f"Using {TOKEN}")
        await ledger.working.wait()
        return "Counted"

    ledger.add_tool(count)
    agent, seen = gateway.agent(revision=revision), []
    headers, body = agent.message("tools/call", {"name": "store__count", "_meta": {"progressToken": "p"}})
    with gateway.http.stream("POST", f"{gateway.origin}/mcp", headers=headers, content=body) as stream:
        for line in stream.iter_lines():
            seen += [json.loads(line[5:])] if line.startswith("data:") else []
            if len(seen) == 3:
                ledger.working.release()
    reported = [{"progressToken": "p", "progress": done, "total": 4, "message": "Using [secret]"} for done in (1, 2, 3)]
    assert ([each["params"] for each in seen[:3]], text_of(seen[3]["result"])) == (reported, "Counted")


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
