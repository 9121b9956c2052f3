"""Other people's MCP clients and agent loops, through the gateway. They share one Sayso and one restart."""

import re
import shutil
from contextlib import ExitStack
from dataclasses import dataclass

import pytest
from playwright.sync_api import sync_playwright

from tests.browser.browsers import Browsers
from tests.browser.conftest import QUIET, WHOLE_BROWSERS
from tests.browser.pages import button, sign_in
from tests.fakes.ledger import Ledger
from tests.fakes.provider import FakeProvider
from tests.interop import official
from tests.interop.agents import clients
from tests.people import LARGE, READS, Person, declaration
from tests.product import Product

# The first run installs the clients.
pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]

WITH_OAUTH, WITH_TASKS = "Python SDK", "pydantic-ai"
# Each one's command, and the revision that it should speak.
CLIENTS = {
    WITH_OAUTH: (lambda: clients.python("python_sdk.py"), "2026-07-28"),
    WITH_TASKS: (lambda: clients.python("pydantic_agent.py"), "2026-07-28"),
    "OpenAI Agents": (lambda: clients.python("openai_agents.py"), "2026-07-28"),
    "TypeScript SDK 2025-06": (lambda: clients.typescript("2025-06-18"), "2025-06-18"),
    "TypeScript SDK 2025-11": (lambda: clients.typescript("2025-11-25"), "2025-11-25"),
    "TypeScript SDK 2026-07": (lambda: clients.typescript("2026-07-28"), "2026-07-28"),
}
ORDERS = {name: order for order, name in enumerate(CLIENTS, 1001)}


@dataclass
class Company:
    product: Product
    ledger: Ledger
    agents: dict[str, clients.Client]
    finance: list[Person]

    def refunded(self, amount):
        """The orders on which the server has paid this amount, once for each time."""
        refunds = [arguments for tool, arguments in self.ledger.calls if tool == "refund_order"]
        return sorted(refund["order_id"] for refund in refunds if refund["amount"] == amount)


@pytest.fixture(scope="module")
def company(tmp_path_factory):
    clients.install()  # first, because another test process may be installing the others
    official.install()
    folder = tmp_path_factory.mktemp("agents")
    with (
        FakeProvider() as provider,
        Ledger(token="store-token-4f9a1c") as ledger,
        Product(folder) as product,
        ExitStack() as stack,
    ):
        product.apply(declaration(provider, ledger, rules=[READS, LARGE]))
        product.start()
        agents = {}
        for name, (command, _) in CLIENTS.items():
            token = None if name == WITH_OAUTH else clients.new_token(product, name)
            agents[name] = stack.enter_context(clients.running(name, command(), folder, f"{product.url}/mcp", token))
        consent(product, agents[WITH_OAUTH].read("open")["open"])
        for name, (_, revision) in CLIENTS.items():
            greeting = agents[name].read("tools")
            assert {"store__get_order", "store__refund_order", "sayso_wait"} <= set(greeting["tools"]), name
            assert greeting["revision"] == revision, name
        yield Company(product, ledger, agents, [product.person("finance-1"), product.person("finance-2")])


def consent(product, url):
    """The browser is closed at once, because Playwright's event loop would break later ORM tests."""
    path = next(filter(None, map(shutil.which, ["chromium-headless-shell", *WHOLE_BROWSERS])), None)
    if not path:
        pytest.skip("There is no Chromium on PATH")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path, args=QUIET) as chromium:
        browsers = Browsers(chromium)
        page = browsers.open(product.url)
        page.goto(url)
        sign_in(page, "support")
        button(page, "Allow").click()
        page.wait_for_url(lambda address: not address.startswith(product.url))
        assert browsers.problems == []


def refund(agent, amount):
    agent.send("store__refund_order", {"order_id": ORDERS[agent.name], "amount": amount})


def ask_for_refunds(company, amount):
    """Returns each agent's call, with the id that a model finds in the tool's words, or that its task has."""
    calls = {}
    for agent in company.agents.values():
        refund(agent, amount)
    for name, agent in company.agents.items():
        if name == WITH_TASKS:
            call_id = agent.read("polled")["polled"]
        else:
            words = read_words(agent, is_error=True)
            call_id = re.search(r'sayso_wait with \{"call": "(.+?)"\}', words)[1]
            assert "has not run" in words, name
            assert "2 people in Finance" in words, name
            assert re.search(rf"{company.product.url}/\S+{call_id}", words), name
        calls[name] = call = company.finance[0].get(f"calls/{call_id}")
        assert (call["state"], call["origin"], call["agent"]) == ("pending", "agent", name)
    return calls


def read_words(agent, *, is_error):
    """OpenAI Agents gives its model the words alone."""
    seen = agent.read("words")
    assert seen.get("is_error", is_error) == is_error, (agent, seen)
    return seen["words"]


def start_waiting(company, calls):
    for name, agent in company.agents.items():
        if name != WITH_TASKS:
            agent.send("sayso_wait", {"call": calls[name]["id"]})


def test_an_allowed_call_runs_once(company):
    for name, agent in company.agents.items():
        agent.send("store__get_order", {"order_id": ORDERS[name]})
    for name, agent in company.agents.items():
        assert f"Order {ORDERS[name]} totals 640.00" in read_words(agent, is_error=False)
    looked_up = [arguments["order_id"] for tool, arguments in company.ledger.calls if tool == "get_order"]
    assert sorted(looked_up) == list(ORDERS.values())


def test_a_call_that_two_people_approve_after_a_restart_runs_once(company):
    calls = ask_for_refunds(company, 640)
    follower = company.agents[WITH_TASKS]
    company.product.stop()
    read_words(follower, is_error=True)
    company.product.start()

    # That library gives up its task when a poll finds Sayso down, so the model of its next run makes the call again.
    follower.end_run()
    follower.read("tools")
    refund(follower, 640)
    assert follower.read("polled")["polled"] == calls[WITH_TASKS]["id"]
    start_waiting(company, calls)

    first, second = company.finance
    assert len(first.queue()) == len(CLIENTS)
    for call in calls.values():
        assert first.approve(call).json()["state"] == "pending"
    assert company.refunded(640) == []
    for call in calls.values():
        assert second.approve(call).status_code == 200
    for name, agent in company.agents.items():
        assert f"Refunded 640.00 on order {ORDERS[name]}" in read_words(agent, is_error=False)
    assert company.refunded(640) == list(ORDERS.values())


def test_a_denied_call_never_runs_and_the_model_reads_why(company):
    calls = ask_for_refunds(company, 900)
    start_waiting(company, calls)
    for name, call in calls.items():
        assert company.finance[0].deny(call, reason=f"Order {ORDERS[name]} was never paid").status_code == 200
    for name, agent in company.agents.items():
        assert f"Order {ORDERS[name]} was never paid" in read_words(agent, is_error=True)
    assert company.refunded(900) == []
