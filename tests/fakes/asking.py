"""A ledger whose tools ask questions, report progress and keep state, in either era of the protocol."""

import asyncio
import threading
from typing import Annotated, Literal

from mcp.server.mcpserver import Context, Elicit, ElicitationResult, Resolve
from mcp.shared.exceptions import UrlElicitationRequiredError
from mcp.types import ElicitRequestURLParams
from pydantic import BaseModel, Field
from starlette.responses import JSONResponse

from tests.fakes.gate import Gate
from tests.fakes.ledger import Ledger

PAGE = "https://pay.example.com/confirm?ticket=only-for-the-requester"


class Delivery(BaseModel):
    street: str = Field(title="Street")
    parcels: int = Field(1, title="Parcels", le=9)
    speed: Literal["standard", "express"] = "standard"
    insured: bool = False


def ask_for_delivery() -> Elicit[Delivery]:
    return Elicit("Where should it go?", Delivery)


class AskingLedger(Ledger):
    def __init__(self, era="2026", **options):
        super().__init__(**options)
        self.era = era
        self.shipped, self.has_paid = [], False
        self.working, self.cancelled = Gate(), threading.Event()
        visits = {}

        async def ship(delivery: Annotated[ElicitationResult[Delivery], Resolve(ask_for_delivery)]) -> str:
            if delivery.action != "accept":
                return f"Not shipped: {delivery.action}"
            self.shipped.append(delivery.data.model_dump())
            return "Shipped"

        async def pay() -> str:
            if not self.has_paid:
                page = ElicitRequestURLParams(message="Confirm the payment", url=PAGE, elicitation_id="1")
                raise UrlElicitationRequiredError([page])
            return "Paid"

        async def export(context: Context) -> str:
            await context.report_progress(1, 4, "Reading orders")
            try:
                await self.working.wait()
            except asyncio.CancelledError:
                self.cancelled.set()
                raise
            return "Exported"

        async def count_visits(context: Context) -> int:
            session = context.request_context.request.headers.get("mcp-session-id")
            visits[session] = visits.get(session, 0) + 1
            return visits[session]

        for tool in (ship, pay, export, count_visits):
            self.add_tool(tool)

    def _screen(self, request, body):
        if self.era == "2025" and request.headers.get("mcp-method") == "server/discover":
            return JSONResponse({"jsonrpc": "2.0", "id": None, "error": {"code": -32000, "message": "No session"}}, 400)
        return super()._screen(request, body)
