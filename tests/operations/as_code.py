"""A small `apply` file with tests, and the saved listing of its server."""

import json

from chatapp.operations.config import declaration

ORDER = {"order_id": {"type": "integer"}}
STORE_TOOLS = {
    "tools": [
        {"name": "get_order", "inputSchema": {"properties": ORDER, "required": ["order_id"]}},
        {
            "name": "refund_order",
            "inputSchema": {"properties": {**ORDER, "amount": {"type": "number"}}, "required": ["order_id", "amount"]},
        },
    ]
}
USERS = [{"username": "support"}, {"username": "finance-1", "groups": ["Finance"]}]
STORE = {"label": "store", "url": "https://store.example.com/mcp", "listing": "store.json"}
READS = {"name": "Reads", "server": "store", "tool": "get_*", "effect": "allow"}
CAP = {"name": "Cap", "server": "store", "tool": "refund_order", "when": "total.amount > 500", "effect": "deny"}


def refund(amount, expect, **more):
    call = {"user": "support", "server": "store", "tool": "refund_order"}
    return {**call, "arguments": {"order_id": 1, "amount": amount}, "expect": expect, **more}


def write(folder, **sections):
    if not (listing := folder / "store.json").exists():
        listing.write_text(json.dumps(STORE_TOOLS))
    file = folder / "sayso.yaml"
    file.write_text(json.dumps({"users": USERS, "servers": [STORE], "rules": [READS, CAP], **sections}))
    return file


def declared(folder, *, without_secrets=False, **sections):
    return declaration.read(write(folder, **sections).read_bytes(), {}, folder, without_secrets=without_secrets)
