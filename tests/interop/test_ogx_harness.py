import httpx
import pytest

from tests.fakes import sse
from tests.fakes.ledger import Ledger
from tests.interop.ogx import Ogx

# The first run installs OGX.
pytestmark = [pytest.mark.heavy, pytest.mark.timeout(600)]


def respond(ogx, **body):
    reply = httpx.post(f"{ogx.base_url}/responses", json={"model": ogx.model, "stream": True, **body}, timeout=60)
    return sse.parse(reply.raise_for_status().text)[-1]["response"]


def test_ogx_asks_first_and_runs_the_call_once_it_is_approved():
    with Ogx() as ogx, Ledger() as ledger:
        tools = [{"type": "mcp", "server_label": "store", "server_url": ledger.url, "require_approval": "always"}]
        ogx.backend.wants("refund_order", {"order_id": 7, "amount": 40})

        asked = respond(ogx, tools=tools, input="Refund order 7")
        [request] = [item for item in asked["output"] if item["type"] == "mcp_approval_request"]
        assert ledger.count("refund_order") == 0

        approval = {"type": "mcp_approval_response", "approval_request_id": request["id"], "approve": True}
        resumed = respond(ogx, tools=tools, input=[approval], previous_response_id=asked["id"])
        assert ledger.count("refund_order") == 1
        assert resumed["output"][-1]["content"][0]["text"] == "Result: Refunded 40.00 on order 7"

        ogx.backend.wants(None)
        assert respond(ogx, input="Hi")["output"][-1]["content"][0]["text"] == "Hello."
