"""The agents' server. It notes each credit as it begins, and can keep back the answer."""

import asyncio
import itertools
import secrets
from collections import Counter, defaultdict
from dataclasses import dataclass

from mcp.server.mcpserver import Context

from tests.fakes.ledger import Ledger

SMALL, LARGE, APPROVALS = 1, 640, 2
_CREDITS = {"server": "depot", "tool": "credit_order"}
RULES = [
    {**_CREDITS, "name": "Credits", "effect": "allow"},
    {
        **_CREDITS,
        "name": "Large credits",
        "when": "args.amount > 500",
        "effect": "ask",
        "reviewers": "Finance",
        "approvals": APPROVALS,
    },
]


@dataclass(frozen=True)
class Credit:
    voucher: str  # which nobody can know but from the answer
    approvals: int  # that reviewers had sent by then


class Depot(Ledger):
    def __init__(self) -> None:
        super().__init__(token="drill-token-2")
        self.credits: defaultdict[int, list[Credit]] = defaultdict(list)  # each of these is by order
        self.approvals: Counter[int] = Counter()
        self.held: set[int] = set()
        self.add_tool(self.credit_order)

    @property
    def declaration(self) -> dict[str, str]:
        return {"label": "depot", "url": self.url, "mode": "direct", "token": self.token}

    async def credit_order(self, order_id: int, amount: float, context: Context) -> str:
        """Credit an amount on an order."""
        credit = Credit(secrets.token_hex(8), self.approvals[order_id])
        self.credits[order_id].append(credit)
        steps = itertools.count(1)
        while order_id in self.held:
            await context.report_progress(next(steps))
            await asyncio.sleep(0.25)
        return f"Credited {amount:.2f} with voucher {credit.voucher}"
