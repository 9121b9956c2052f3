"""A local server, run as a program. It adds each call's name to the file that its argument names.

Its tools are named for what they do, and most of them write too much.
"""

import json
import sys
from pathlib import Path

HANDSHAKE = {
    "protocolVersion": "2025-06-18",
    "capabilities": {"tools": {}},
    "serverInfo": {"name": "local", "version": "1"},
}
NOTE = json.dumps(
    {"jsonrpc": "2.0", "method": "notifications/message", "params": {"level": "info", "data": "x" * 9000}}
)
ENDLESS = {"endless_line": "x" * 100_000, "endless_notifications": f"{NOTE}\n", "endless_noise": "y\n" * 1_000}


def run(tool, arguments):
    with Path(sys.argv[1]).open("a") as calls:
        print(tool, file=calls)
    while tool in ENDLESS:
        sys.stdout.write(ENDLESS[tool])
    while tool == "endless_complaints":
        sys.stderr.write("Something is wrong. " * 5_000)
    sys.stderr.write("x" * arguments.get("complaints", 0))
    return {"content": [{"type": "text", "text": "word " * arguments.get("words", 1)}]}


if __name__ == "__main__":
    for message in map(json.loads, sys.stdin):
        if "id" not in message:
            continue
        answer = {"error": {"code": -32601, "message": "Method not found"}}
        if message["method"] == "initialize":
            answer = {"result": HANDSHAKE}
        elif message["method"] == "tools/list":
            answer = {"result": {"tools": [{"name": "echo", "inputSchema": {"type": "object"}}]}}
        elif message["method"] == "tools/call":
            answer = {"result": run(message["params"]["name"], message["params"]["arguments"])}
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **answer}), flush=True)
