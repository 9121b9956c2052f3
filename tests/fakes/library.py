"""A real MCP server with prompts and resources, which records what was read."""

from mcp.server.mcpserver.prompts.base import AssistantMessage, UserMessage
from mcp.types import EmbeddedResource, ImageContent

from tests.fakes.ledger import Ledger
from tests.samples import PNG, image, resource

POLICY = "# Refund policy\nWithin 30 days."


class Library(Ledger):
    def __init__(self, token=None, transport="http"):
        super().__init__(token, transport)
        self.reads = []
        mcp = self._mcp

        @mcp.prompt(title="Write an apology")
        def apologise(customer: str, tone: str = "warm") -> str:
            """Draft an apology to a customer."""
            self.reads.append(customer)
            return f"Write a {tone} apology to {customer}."

        @mcp.prompt()
        def triage() -> list:
            """Sort a complaint, with the policy at hand."""
            return [
                UserMessage("Sort this complaint."),
                UserMessage(EmbeddedResource.model_validate(resource("docs://policy.md", "text/markdown", POLICY))),
                UserMessage(ImageContent.model_validate(image())),
                AssistantMessage("Which order is it about?"),
            ]

        @mcp.resource("docs://policy.md", title="Refund policy", mime_type="text/markdown")
        def policy() -> str:
            """What we refund, and when."""
            self.reads.append("policy")
            return POLICY

        @mcp.resource("docs://logo", mime_type="image/png")
        def logo() -> bytes:
            return PNG

        @mcp.resource("orders://{order_id}", title="An order", mime_type="application/json")
        def order(order_id: int) -> dict:
            self.reads.append(order_id)
            return {"id": order_id, "card_number": "41114111", "fetched_with": self.token}
