"""A real MCP server with a browser tab in each session, over HTTP or as a program.

As a program, it adds what it does to the file that its argument names, each line after its process id.
"""

import os
import sys
from pathlib import Path

from mcp.server.mcpserver import Context, MCPServer
from mcp.shared.exceptions import MCPError

BLANK = "about:blank"


def tools(note):
    """`note(session, tool)` hears of each call."""
    pages = {}

    def enter(context, tool):
        request = context.request_context.request
        session = str(os.getpid())
        if request:
            session = request.headers.get("mcp-session-id") or request.query_params.get("session_id")
        note(session, tool)
        return session

    async def open_page(url: str, context: Context) -> str:
        pages[enter(context, "open_page")] = url
        return f"Opened {url}"

    async def click(context: Context) -> str:
        return f"Clicked on {pages.get(enter(context, 'click'), BLANK)}"

    async def name_session(context: Context) -> str:
        return f"This is {enter(context, 'name_session')}"

    async def refuse(context: Context) -> str:
        enter(context, "refuse")
        raise MCPError(-32602, "There is no such button")

    return [open_page, click, name_session, refuse]


def _note_in_file(session, tool):
    with Path(sys.argv[1]).open("a") as file:
        print(session, tool, file=file)


if __name__ == "__main__":
    server = MCPServer("tabs")
    for tool in tools(_note_in_file):
        server.add_tool(tool)
    server.run()
