"""The client command that the suite starts for each scenario: `relay.py PORT URL`.

It hands the scenario to the test process, where Django is already running, and ends when that hangs up.
"""

import json
import os
import socket
import sys

port, url = sys.argv[1:]
context = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
with socket.create_connection(("127.0.0.1", int(port))) as test:
    test.sendall(json.dumps({"name": os.environ["MCP_CONFORMANCE_SCENARIO"], "url": url, "context": context}).encode())
    test.shutdown(socket.SHUT_WR)
    test.recv(1)
