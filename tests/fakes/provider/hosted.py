"""The provider's side of an `mcp` tool: it connects to the server itself."""

import json
from contextlib import AsyncExitStack, asynccontextmanager
from urllib.parse import urlsplit

import anyio
import httpx2
from mcp import Client
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, RequestTimeoutError

from tests.fakes.provider.errors import listing_failed

TIMEOUT = 60
MASK = "<redacted>"


def masked(tool):
    """The tool as a response echoes it: credentials hidden, the URL in full."""
    if tool["type"] != "mcp":
        return tool
    headers = dict.fromkeys(tool.get("headers") or {}, MASK) or None
    return tool | {"headers": headers} | ({"authorization": MASK} if "authorization" in tool else {})


class HostedServer:
    def __init__(self, tool, context):
        self.label = tool["server_label"]
        self._tool = tool
        self._http_status = None
        self._waiting = None
        # None until listed. A list in the context is trusted, however stale.
        self.tools = None
        for item in context:
            if item.get("type") == "mcp_list_tools" and item["server_label"] == self.label:
                self.tools = item["tools"]

    async def list_tools(self):
        try:
            async with self._connect() as client:
                pages = [await client.list_tools()]
                while pages[-1].next_cursor is not None:
                    pages.append(await client.list_tools(cursor=pages[-1].next_cursor))
        except Exception as error:
            raise listing_failed(self.label) from error
        self.tools = [
            {
                "name": tool.name,
                "description": tool.description,
                "input_schema": tool.input_schema,
                "annotations": {"read_only": bool(tool.annotations and tool.annotations.read_only_hint)},
            }
            for page in pages
            for tool in page.tools
        ]
        self.tools = [tool for tool in self.tools if self._allows(tool["name"])]

    def needs_approval(self, name):
        rule = self._tool["require_approval"]
        if isinstance(rule, str):
            return rule == "always"
        return self._matches(rule.get("always"), name) or not self._matches(rule.get("never"), name)

    async def call(self, name, arguments_text):
        """The `output` and `error` of the mcp_call item."""
        if not self._allows(name):
            return None, _protocol_error(-32602, f"Unknown tool: {name}")
        try:
            arguments = json.loads(arguments_text)
        except ValueError:
            return None, _protocol_error(-32700, "The arguments are not valid JSON.")
        try:
            async with self._connect() as client:
                result = await self._call_once(client, name, arguments)
        except Exception as error:
            return None, _describe(error)
        if result.is_error:
            content = [part.model_dump(mode="json", by_alias=True, exclude_none=True) for part in result.content]
            return None, {"type": "mcp_tool_execution_error", "content": content}
        return "\n".join(part.text for part in result.content if part.type == "text"), None

    async def _call_once(self, client, name, arguments):
        try:
            with anyio.CancelScope() as self._waiting:
                return await client.session.call_tool(name, arguments)
        finally:
            self._waiting = None
        raise _Refused(self._http_status)

    def _allows(self, name):
        allowed = self._tool.get("allowed_tools")
        # What OpenAI makes of an empty list is not known; xAI allows everything.
        return not allowed or self._matches({"tool_names": allowed} if isinstance(allowed, list) else allowed, name)

    def _matches(self, wanted, name):
        if not wanted:
            return False
        read_only = any(
            tool["name"] == name and (tool.get("annotations") or {}).get("read_only") for tool in self.tools
        )
        return name in wanted.get("tool_names", [name]) and wanted.get("read_only", read_only) == read_only

    @asynccontextmanager
    async def _connect(self):
        url = self._tool["server_url"]
        if urlsplit(url).hostname not in ("127.0.0.1", "localhost"):
            raise ConnectionError("The fake provider connects only to loopback.")
        async with AsyncExitStack() as stack:
            if urlsplit(url).path.endswith("/sse"):
                transport = sse_client(url, httpx_client_factory=self._http_client)
            else:
                transport = streamable_http_client(
                    url, http_client=await stack.enter_async_context(self._http_client())
                )
            client = Client(transport, read_timeout_seconds=TIMEOUT, validate_tool_results=False, cache=None)
            yield await stack.enter_async_context(client)

    def _http_client(self, **_):
        headers = httpx2.Headers(self._tool.get("headers"))
        if token := self._tool.get("authorization"):
            headers["Authorization"] = f"Bearer {token}"
        hooks = {"response": [self._note_status]}
        # Its servers speak plain HTTP, and loading the certificates for each call would cost more than the call.
        return httpx2.AsyncClient(headers=headers, timeout=TIMEOUT, trust_env=False, verify=False, event_hooks=hooks)

    async def _note_status(self, response):
        # The SDK hides the status of a refused call, and over SSE it goes on waiting for an answer.
        if self._waiting and response.is_error and response.request.method == "POST":
            self._http_status = response.status_code
            self._waiting.cancel()


class _Refused(Exception):
    """The server answered a call with this HTTP status."""


def _describe(error):
    while isinstance(error, ExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, MCPError) and not isinstance(error, ConnectionClosedError | RequestTimeoutError):
        return _protocol_error(error.code, error.message)
    code = error.args[0] if isinstance(error, _Refused) else 500
    return {"type": "http_error", "code": code, "message": "An unknown error occurred while executing the tool."}


def _protocol_error(code, message):
    return {"type": "mcp_protocol_error", "code": code, "message": message}
