"""What to paste into each common client so that it reaches the gateway."""

import json
from typing import TypedDict

from django.utils.translation import gettext as _

from chatapp.lib.data import Data

_OPENAI_AGENTS = """\
import os

from agents.mcp import MCPServerStreamableHttp

sayso = MCPServerStreamableHttp(
    params={
        "url": "ADDRESS",
        "headers": {"Authorization": f"Bearer {os.environ['SAYSO_TOKEN']}"},
    },
    client_session_timeout_seconds=330,
)"""

_PYTHON = """\
import asyncio
import os

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client


async def main():
    headers = {"Authorization": f"Bearer {os.environ['SAYSO_TOKEN']}"}
    async with httpx2.AsyncClient(headers=headers, timeout=330) as http:
        transport = streamable_http_client("ADDRESS", http_client=http)
        async with Client(transport) as sayso:
            print(await sayso.list_tools())


asyncio.run(main())"""

_TYPESCRIPT = """\
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

const sayso = new Client({ name: "my-agent", version: "1.0.0" });
await sayso.connect(new StreamableHTTPClientTransport(new URL("ADDRESS"), {
  requestInit: { headers: { Authorization: `Bearer ${process.env.SAYSO_TOKEN}` } },
}));
console.log(await sayso.listTools());"""


class Snippet(TypedDict):
    client: str
    advice: str
    text: str


def by_sign_in(address: str) -> list[Snippet]:
    return [
        Snippet(
            client="Claude Code",
            advice=_("Run this, then type /mcp in Claude Code to sign in."),
            text=f'claude mcp add --transport http sayso "{address}"',
        ),
        Snippet(
            client="Cursor", advice=_add_to("~/.cursor/mcp.json"), text=_json(mcpServers={"sayso": {"url": address}})
        ),
        Snippet(
            client="Codex",
            advice=_("Run this in a terminal."),
            text=f'codex mcp add sayso --url "{address}"\ncodex mcp login sayso',
        ),
        Snippet(
            client="VS Code",
            advice=_add_to(".vscode/mcp.json"),
            text=_json(servers={"sayso": {"type": "http", "url": address}}),
        ),
    ]


def by_token(address: str, *, has_oauth: bool) -> list[Snippet]:
    """None holds the token itself, so each can be shared or committed."""
    for_cursor = _add_to("~/.cursor/mcp.json")
    if has_oauth:
        for_cursor += " " + _("Cursor may ignore the token and ask you to sign in.")
    prompt = {"type": "promptString", "id": "sayso-token", "description": "Sayso token", "password": True}
    return [
        Snippet(
            client="Claude Code",
            advice=_("Run this in a terminal."),
            text=f'claude mcp add --transport http sayso "{address}" --header "Authorization: Bearer $SAYSO_TOKEN"',
        ),
        Snippet(
            client="Cursor", advice=for_cursor, text=_json(mcpServers={"sayso": _server(address, "${env:SAYSO_TOKEN}")})
        ),
        Snippet(
            client="Codex",
            advice=_add_to("~/.codex/config.toml"),
            text=f'[mcp_servers.sayso]\nurl = "{address}"\nbearer_token_env_var = "SAYSO_TOKEN"',
        ),
        Snippet(
            client="VS Code",
            advice=_add_to(".vscode/mcp.json") + " " + _("VS Code asks for the token once."),
            text=_json(
                inputs=[prompt], servers={"sayso": {"type": "http", **_server(address, "${input:sayso-token}")}}
            ),
        ),
        Snippet(
            client="OpenAI Agents",
            advice=_("Its usual limit of 5 seconds is too short to wait for a reviewer, so this raises it."),
            text=_OPENAI_AGENTS.replace("ADDRESS", address),
        ),
        Snippet(client="Python SDK", advice=_needs("mcp>=2"), text=_PYTHON.replace("ADDRESS", address)),
        Snippet(
            client="TypeScript SDK",
            advice=_needs("@modelcontextprotocol/client"),
            text=_TYPESCRIPT.replace("ADDRESS", address),
        ),
    ]


def _add_to(file: str) -> str:
    return _("Add this to %(file)s.") % {"file": file}


def _needs(package: str) -> str:
    return _("It needs the package %(package)s.") % {"package": package}


def _server(address: str, token: str) -> Data:
    return {"url": address, "headers": {"Authorization": f"Bearer {token}"}}


def _json(**members: object) -> str:
    return json.dumps(members, indent=2)
