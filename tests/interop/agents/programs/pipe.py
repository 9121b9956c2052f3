"""The programs in this folder take their model's place through a pipe, one JSON object to a line.

A program reports what the model would read, and the test replies with the model's next tool call.
"""

import asyncio
import json
import os
import sys

URL = os.environ["MCP_URL"]
HEADERS = {"Authorization": f"Bearer {os.environ.get('MCP_TOKEN')}"}


def report(**event):
    print(json.dumps(event), flush=True)


async def next_call():
    """The tool's name and its arguments, or None to end the run."""
    line = await asyncio.to_thread(sys.stdin.readline)
    return json.loads(line) if line else None
