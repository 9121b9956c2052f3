"""The child process: the store's tools over Streamable HTTP, on loopback, behind a bearer token."""

import secrets
import socket
import sqlite3
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import uvicorn
from mcp.server.auth.provider import AccessToken
from mcp.server.auth.settings import AuthSettings
from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations

from chatapp.demo.store.shop import Shop
from chatapp.lib.child import attach

READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
OVERWRITES = ToolAnnotations(read_only_hint=False, destructive_hint=True, idempotent_hint=True, open_world_hint=False)
PAYS = ToolAnnotations(read_only_hint=False, destructive_hint=True, idempotent_hint=False, open_world_hint=False)
ADDS = ToolAnnotations(read_only_hint=False, destructive_hint=False, idempotent_hint=False, open_world_hint=False)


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
    tools: list[tuple[Callable[..., str], ToolAnnotations]] = [
        (shop.search_products, READS),
        (shop.get_stock, READS),
        (shop.get_order, READS),
        (shop.refund_order, PAYS),
        (shop.set_price, OVERWRITES),
        (shop.email_customer, ADDS),
    ]
    for tool, hints in tools:
        server.add_tool(tool, annotations=hints, structured_output=False)
    return server


def main() -> None:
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


if __name__ == "__main__":
    main()
