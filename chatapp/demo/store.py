"""The sample store: a real MCP server with data of its own, in a child process, on loopback, behind a bearer token."""

import secrets
import socket
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import uvicorn
from mcp.server.auth.provider import AccessToken
from mcp.server.auth.settings import AuthSettings
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from chatapp.lib.child import attach

MOST_DOLLARS = 1_000_000
READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
OVERWRITES = ToolAnnotations(read_only_hint=False, destructive_hint=True, idempotent_hint=True, open_world_hint=False)
PAYS = ToolAnnotations(read_only_hint=False, destructive_hint=True, idempotent_hint=False, open_world_hint=False)
ADDS = ToolAnnotations(read_only_hint=False, destructive_hint=False, idempotent_hint=False, open_world_hint=False)


class Shop:
    """The docstrings of its tools are what the model reads, and a small model reads slowly: keep them short."""

    def __init__(self, data_file: Path) -> None:
        self._data_file = data_file
        with closing(sqlite3.connect(data_file)) as db:
            db.executescript(Path(__file__).with_name("sample.sql").read_text(encoding="utf-8"))

    def search_products(self, query: str) -> str:
        """Find products by name."""
        words = [word.removesuffix("s") for word in query.lower().split()]  # So that "mats" finds "mat".
        with self._transaction() as db:
            products = db.execute("SELECT * FROM products").fetchall()
        found = [
            f"{product['name']} (SKU {product['sku']}) costs {_dollars(product['price_cents'])}."
            for product in products
            if all(word in f"{product['sku']} {product['name']}".lower() for word in words)
        ]
        return "\n".join(found) or f'No product matches "{query}".'

    def get_stock(self, sku: str) -> str:
        """Get the number of units in stock for a SKU."""
        with self._transaction() as db:
            product = _product(db, sku)
        return f"{product['name']} (SKU {product['sku']}): {product['stock']} in stock."

    def get_order(self, order_id: int) -> str:
        """Look up an order's status, items and total."""
        with self._transaction() as db:
            order = _order(db, order_id)
            lines = db.execute("SELECT * FROM order_lines JOIN products USING (sku) WHERE order_id = ?", [order_id])
            items = ", ".join(f"{line['quantity']} x {line['name']}" for line in lines)
        refunded = f" Refunded so far: {_dollars(order['refunded'])}." if order["refunded"] else ""
        return (
            f"Order {order_id} of {order['customer']} is {order['status']}. "
            f"Items: {items}. Total: {_dollars(order['total'])}.{refunded}"
        )

    def refund_order(self, order_id: int, amount: float, reason: str) -> str:
        """Refund an amount in dollars on an order."""
        cents = _cents(amount, "amount")
        with self._transaction() as db:
            order = _order(db, order_id)
            left = order["total"] - order["refunded"]
            if cents > left:
                raise ToolError(f"Cannot refund {_dollars(cents)}: order {order_id} has {_dollars(left)} left.")
            db.execute("INSERT INTO refunds VALUES (NULL, ?, ?, ?)", [order_id, cents, reason])
        return f"Refunded {_dollars(cents)} on order {order_id}."

    def set_price(self, sku: str, price: float) -> str:
        """Change the price of a SKU, in dollars."""
        cents = _cents(price, "price")
        with self._transaction() as db:
            product = _product(db, sku)
            db.execute("UPDATE products SET price_cents = ? WHERE sku = ?", [cents, product["sku"]])
        return f"Changed the price of {product['sku']} from {_dollars(product['price_cents'])} to {_dollars(cents)}."

    def email_customer(self, order_id: int, message: str) -> str:
        """Email a message to the customer of an order."""
        if not message.strip():
            raise ToolError("The message is empty.")
        with self._transaction() as db:
            customer = _order(db, order_id)["customer"]
            db.execute("INSERT INTO outbox VALUES (NULL, ?, ?, ?)", [order_id, customer, message])
        return f"The email to {customer} is in the outbox."

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(self._data_file, timeout=30)) as db, db:
            db.row_factory = sqlite3.Row
            db.execute("BEGIN IMMEDIATE")  # Two refunds at once must not both see the whole amount left.
            yield db


def _product(db: sqlite3.Connection, sku: str) -> sqlite3.Row:
    product: sqlite3.Row | None = db.execute("SELECT * FROM products WHERE sku = ?", [sku]).fetchone()
    if product is None:
        raise ToolError(f"There is no product with SKU {sku}.")
    return product


def _order(db: sqlite3.Connection, order_id: int) -> sqlite3.Row:
    order: sqlite3.Row | None = db.execute(
        """SELECT *,
            (SELECT sum(quantity * price_cents) FROM order_lines WHERE order_id = orders.id) AS total,
            (SELECT coalesce(sum(amount_cents), 0) FROM refunds WHERE order_id = orders.id) AS refunded
        FROM orders WHERE id = ?""",
        [str(order_id)],  # As text, since an integer beyond 64 bits cannot be bound.
    ).fetchone()
    if order is None:
        raise ToolError(f"There is no order {order_id}.")
    return order


def _cents(dollars: float, what: str) -> int:
    if not 0 < dollars <= MOST_DOLLARS:
        raise ToolError(f"The {what} must be above zero and at most ${MOST_DOLLARS:,}.")
    cents = Decimal(str(dollars)) * 100
    if cents != int(cents):
        raise ToolError(f"The {what} must be in whole cents.")
    return int(cents)


def _dollars(cents: int) -> str:
    return f"${cents // 100}.{cents % 100:02}"


@dataclass(frozen=True)
class OneToken:
    token: str

    async def verify_token(self, token: str) -> AccessToken | None:
        if secrets.compare_digest(token.encode(), self.token.encode()):
            return AccessToken(token=token, client_id="sayso", scopes=[])
        return None


def build(shop: Shop, port: int, token: str) -> MCPServer:
    # The SDK wants an issuer even for a fixed token; with no resource URL it advertises none.
    auth = AuthSettings.model_validate({"issuer_url": f"http://127.0.0.1:{port}", "resource_server_url": None})
    server = MCPServer("Sample store", token_verifier=OneToken(token), auth=auth, log_level="WARNING")
    server.add_tool(shop.search_products, annotations=READS, structured_output=False)
    server.add_tool(shop.get_stock, annotations=READS, structured_output=False)
    server.add_tool(shop.get_order, annotations=READS, structured_output=False)
    server.add_tool(shop.refund_order, annotations=PAYS, structured_output=False)
    server.add_tool(shop.set_price, annotations=OVERWRITES, structured_output=False)
    server.add_tool(shop.email_customer, annotations=ADDS, structured_output=False)
    return server


if __name__ == "__main__":
    settings, send = attach()
    port, data_file = settings["port"], Path(settings["data_file"])
    try:
        app = build(Shop(data_file), port, settings["token"]).streamable_http_app(stateless_http=True)
        listener = socket.create_server(("127.0.0.1", port))
    except sqlite3.Error as error:
        send({"error": f"its data in {data_file} cannot be used ({error})"})
    except OSError as error:
        send({"error": f"it cannot listen on port {port} ({error.strerror})"})
    else:
        send({"error": None})
        uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
