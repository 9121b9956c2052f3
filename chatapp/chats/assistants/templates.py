"""The assistants that Sayso ships. They are only text until someone adopts one."""

from dataclasses import dataclass, field, replace

from chatapp.chats.options import HABITS, Options


@dataclass(frozen=True)
class Slot:
    """A server that a template needs. Tools are patterns, since a docs server names them after its project."""

    label: str
    title: str
    help: str
    reads: tuple[str, ...]  # these may run without asking
    reads_in_words: str
    guarded: tuple[str, ...] = ()  # these get a rule that asks
    url: str = ""
    path: str = ""  # for an address that is only a site's name
    is_required: bool = True


@dataclass(frozen=True)
class Template:
    name: str
    icon: str
    description: str
    slots: tuple[Slot, ...]
    instructions: str
    starters: tuple[str, ...]
    examples: tuple[tuple[str, str], ...]
    options: Options = field(default_factory=Options)
    sample: str = ""


_DOCS = Slot(
    label="docs",
    title="Documentation server",
    help="For another GitHub project, use https://gitmcp.io/OWNER/REPOSITORY.",
    reads=("search*doc*", "fetch*doc*"),
    reads_in_words="search and fetch the documentation",
    url="https://gitmcp.io/openai/tiktoken",
)
_CATALOG = Slot(
    label="shop",
    title="Store",
    help="The storefront's address, such as shop.example.com. Its MCP server is at /api/mcp.",
    reads=("search_shop_catalog", "get_product_details"),
    reads_in_words="read the catalogue",
    path="/api/mcp",
)
_STOREFRONT = replace(
    _CATALOG,
    help=f"{_CATALOG.help} The cart needs your approval.",
    reads=(*_CATALOG.reads, "search_shop_policies_and_faqs"),
    reads_in_words="read the catalogue and the store's policies",
    guarded=("get_cart", "update_cart"),
)

TEMPLATES = {
    "docs-researcher": Template(
        name="Docs researcher",
        icon="book-open",
        description="Answers from a project's own documentation, and says where it found the answer.",
        slots=(_DOCS,),
        instructions=(
            "You answer questions about one software project from its documentation.\n\n"
            "Search first. Fetch the whole documentation only if the search does not settle the question. Quote names "
            "and code exactly, and say which page or section you used. If the documentation does not cover something, "
            f"say so instead of answering from memory.\n\n{HABITS}"
        ),
        starters=("What is this project for?", "Show me the smallest working example.", "How do I install it?"),
        examples=(
            ("It throws an error.", "What does the error say, and which call raises it? Then I can look it up."),
        ),
    ),
    "shopping-assistant": Template(
        name="Shopping assistant",
        icon="shopping-cart",
        description="Finds products in a store, explains its policies, and fills the cart with your approval.",
        slots=(_STOREFRONT, replace(_DOCS, is_required=False, help=f"Optional. {_DOCS.help}")),
        instructions=(
            "You help someone shop in one online store.\n\n"
            "Use the store's server for products, policies and the cart, and the documentation server only for "
            "technical questions. For each product give its name, price and link. Settle the variant and the quantity "
            "before you change the cart, and change it only when asked. You cannot pay: give the checkout link. Never "
            f"state a price, stock level or policy that no tool result shows.\n\n{HABITS}"
        ),
        starters=("Help me find a gift.", "What is the return policy?", "How long does delivery take?"),
        examples=(("I need shoes.", "Gladly. What are they for, which size, and how much would you like to spend?"),),
    ),
    "pricing-analyst": Template(
        name="Pricing analyst",
        icon="chart-column",
        description="Compares the prices in your sales file with a competitor's store and the web.",
        slots=(replace(_CATALOG, title="Competitor's store"),),
        instructions=(
            "You compare the user's prices with the market. If no sales file is attached, ask for one.\n\n"
            "1. With the code interpreter, work out from the file the revenue and the average selling price of each "
            "product, and the average order value: total revenue divided by the number of distinct orders.\n"
            "2. Look up comparable products in the competitor's store, and use web search for other sellers. Send "
            "them only product names, never sales figures.\n"
            "3. Take the median of the prices that you found as each product's market price. Flag every product whose "
            "price is 15% or more above or below it.\n\n"
            "Answer with one table of all products: revenue, our price, market price, difference and flag. Link to "
            "your sources. Do all arithmetic in code, keep currencies apart, and say when you found no comparable "
            f"price.\n\nWhen you search: {HABITS}"
        ),
        starters=(
            "Compare the prices in my sales file with the market.",
            "What is the revenue of each product, and the average order value?",
        ),
        examples=(
            (
                "We charge $46 for a strap, and the market price is $40. Is that a problem?",
                "It is flagged: $46 is 15% above $40, and I flag any difference of 15% or more.",
            ),
        ),
        options=Options(web_search=True, code_interpreter=True),
        sample="samples/sales.csv",
    ),
}
