"""The server that is written to. It notes each credit as it begins, and can keep back the answer."""

import asyncio
import itertools
from typing import Any

from mcp.server.mcpserver import Context

from bench.drill.orders import ALLOWED, LARGE, SMALL, STAGED, Book
from tests.fakes.ledger import Ledger


def _asking(amount: int, **whom: object) -> dict[str, object]:
    return {"name": f"Of {amount}", "tool": "credit_*", "when": f"args.amount == {amount}", "effect": "ask", **whom}


RULES = [
    {"name": "Tiny", "server": "depot", "tool": "credit_*", "when": f"args.amount == {ALLOWED}", "effect": "allow"},
    _asking(SMALL, reviewers="Finance"),
    _asking(LARGE, reviewers="Finance", approvals=2),
    _asking(STAGED, stages=[{"reviewers": "Leads"}, {"reviewers": "Finance"}]),
]


class Depot(Ledger):
    def __init__(self, book: Book, token: str) -> None:
        super().__init__(token=token)
        self._book = book
        self.add_tool(self.show_order)
        self.add_tool(self.credit_order)
        self.add_tool(self.credit_order, name="credit_previewed")

    def declaration(self, label: str, mode: str = "direct") -> dict[str, Any]:
        previews = {"credit_previewed": {"tool": "show_order", "arguments": {"order_id": "args.order_id"}}}
        return {"label": label, "url": self.url, "mode": mode, "token": self.token, "previews": previews}

    async def show_order(self, order_id: int) -> str:
        """Look up an order."""
        return f"Order {order_id} is at version {self._book.orders[order_id].version}"

    async def credit_order(self, order_id: int, amount: int, context: Context) -> str:
        """Credit an amount on an order."""
        order = self._book.orders[order_id]
        write = self._book.write(order)
        steps = itertools.count(1)
        while order.is_held:
            await context.report_progress(next(steps))
            await asyncio.sleep(0.25)
        return f"Credited {amount:.2f} with voucher {write.voucher}"
