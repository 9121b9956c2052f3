"""What only the real server shows: a client that does not read, and a process that stops."""

from types import SimpleNamespace

import httpx
import pytest

from tests.gateway.wire import REVISIONS, Agent, facts, text_of
from tests.people import READS, REFUNDS, declaration

pytestmark = pytest.mark.slow
EXPORTS = {"name": "Exports", "server": "store", "tool": "export", "effect": "allow"}


@pytest.fixture
def agent(product, provider, ledger):
    product.apply(declaration(provider, ledger, rules=[READS, REFUNDS, EXPORTS]))
    secret = product.run("token", "support", "--scope", "tools", "--name", "Script").stdout.strip()
    product.start()
    with httpx.Client(timeout=60, trust_env=False) as http:
        yield Agent(SimpleNamespace(origin=product.url, port=httpx.URL(product.url).port, http=http), secret)


def test_a_long_answer_that_was_cut_off_is_owed_to_the_retry(agent, product, ledger):
    async def export() -> str:
        return "a b " * 1_900_000

    ledger.add_tool(export)
    with agent.unread("store__export", {}) as connection:
        assert connection.recv(12) == b"HTTP/1.1 200"
    result = agent.call("store__export")
    assert (facts(result)["repeat"], ledger.count("export")) == ("replayed", 1)


def test_a_wait_is_answered_when_sayso_stops(agent, product):
    waiting = agent.refund()
    agent.revision = REVISIONS[1]  # whose response begins at once
    headers, body = agent.message("tools/call", {"name": "sayso_wait", "arguments": {"call": facts(waiting)["id"]}})
    with agent.gateway.http.stream("POST", f"{product.url}/mcp", headers=headers, content=body) as reply:
        product.stop()
        reply.read()
    assert text_of(agent.result_of(reply)) == text_of(waiting)
