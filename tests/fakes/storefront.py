"""Servers with the tools that the assistants' templates expect. Each also has the ledger's, which no template wants."""

from tests.fakes.ledger import Ledger


async def search_shop_catalog(query: str) -> str:
    """Search the store's products."""
    return "Cork yoga mat, 64.00 USD, variant 11"


async def get_product_details(product_id: str) -> str:
    """Describe one product."""
    return "Cork yoga mat, 183 cm"


async def get_cart(cart_id: str) -> str:
    """Show a cart."""
    return "The cart is empty"


async def update_cart(variant_id: int, quantity: int) -> str:
    """Change a cart."""
    return f"The cart has {quantity} of variant {variant_id}"


async def search_shop_policies_and_faqs(query: str) -> str:
    """Search the store's policies."""
    return "Returns are free for 30 days"


async def documentation(query: str = "") -> str:
    """Read the project's documentation."""
    return "Call get_encoding, then encode"


class Storefront(Ledger):
    def __init__(self):
        super().__init__()
        for tool in (search_shop_catalog, get_product_details, get_cart, update_cart, search_shop_policies_and_faqs):
            self.add_tool(tool)
        self._mcp_app = self._mcp.streamable_http_app(streamable_http_path="/api/mcp")

    @property
    def url(self):
        return f"{self.origin}/api/mcp"


class Docs(Ledger):
    def __init__(self):
        super().__init__()
        for name in ("search_tiktoken_documentation", "fetch_tiktoken_documentation", "fetch_generic_url_content"):
            self.add_tool(documentation, name)
