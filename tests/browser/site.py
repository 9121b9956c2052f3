"""A running product with its fake provider and its ledger, which many tests use in turn."""

from contextlib import contextmanager
from functools import cache

from chatapp.providers.kinds import ABILITIES
from tests.fakes.ledger import Ledger
from tests.fakes.provider import FakeProvider, Gate
from tests.people import READS, REFUNDS, declaration
from tests.product import MANAGE, Product

RULES = [
    READS,
    REFUNDS,
    {"name": "Payouts", "server": "store", "tool": "pay_out", "effect": "ask", "reviewers": "Finance", "approvals": 2},
    {"name": "No snooping", "server": "store", "tool": "whoami", "effect": "deny"},
]


async def pay_out(amount: float) -> str:
    """Pay a supplier."""
    return f"Paid {amount:.2f}"


class Site:
    def __init__(self, product, provider, ledger):
        self.product, self.provider, self.ledger = product, provider, ledger
        self.url = product.url
        self.person = cache(product.person)
        self.cookies = {}
        self._gates = []

    def gate(self, after=0):
        """A gate that opens by the end of the test, at the latest."""
        self._gates.append(Gate(after))
        return self._gates[-1]

    def told(self):
        """All that the model saw when it was last asked."""
        return str(self.provider.contexts[-1])

    def tidy(self):
        support, finance = self.person("support"), self.person("finance-1")
        for chat in support.get("conversations")["items"]:
            if chat["state"] != "idle":
                support.post(f"conversations/{chat['id']}/stop")
        for gate in self._gates:
            gate.release()
        for person in (support, finance):
            for call in person.queue():
                person.post(f"calls/{call['id']}/settle", ran=True)
        refusals = self.provider.refusals[:]
        for record in (self.provider.steps, self.provider.requests, self.provider.refusals, self.ledger.calls):
            record.clear()
        assert refusals == [], "Sayso sent a request that OpenAI would refuse"


@contextmanager
def running_site(folder, mode, entry=MANAGE):
    with FakeProvider() as provider, Ledger(token="store-token-4f9a1c") as ledger, Product(folder) as product:
        ledger.add_tool(pay_out)
        declared = declaration(provider, ledger, mode, rules=RULES)
        declared["providers"][0] |= {"models": provider.models, **dict.fromkeys(ABILITIES, True)}
        product.apply(declared)
        product.entry = entry
        yield Site(product.start(), provider, ledger)
