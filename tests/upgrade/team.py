"""The team whose data a release keeps, and the ways in which its people and agents reach Sayso."""

import json
from contextlib import contextmanager

import httpx

from tests.gateway.oauth_client import CALLBACK
from tests.people import LARGE, PASSWORD, READS, REFUNDS, SMALL, declaration, eventually
from tests.upgrade import elsewhere

LEDGER_TOKEN = "store-token-4f9a1c"
SERVERS = {"direct": "store", "hosted": "billing"}
HOST = "localhost:8000"  # An OAuth client's secrets work only at the address that they were given for.
CAPPED_ORDER, CAP = 3000, 53  # Sayso keeps a running total only of more than 50 calls.

DESK = {"server": "desk"}
DESK_RULES = [
    {**READS, **DESK, "name": "Reads at the desk"},
    {**SMALL, **DESK, "when": "args.amount < 5"},
    {**REFUNDS, **DESK, "when": "args.amount >= 5 && args.amount <= 500"},
    {
        **SMALL,
        **DESK,
        "name": "Large refunds",
        "effect": "ask",
        "when": "args.amount > 500",
        "stages": [
            {"manager": True, "escalate_after": "4h", "escalate_to": "Leads"},
            {"reviewers": "Finance", "approvals": 2},
        ],
    },
    {
        **SMALL,
        **DESK,
        "name": "Cap on one order",
        "effect": "deny",
        "when": f"args.order_id == {CAPPED_ORDER} && total.amount > {CAP}",
        "per": "args.order_id",
        "window": "24h",
    },
]


def declare(product, provider, ledger):
    rules = [READS, *({**LARGE, "name": f"Refunds at {label}", "server": label} for label in SERVERS.values())]
    team = declaration(provider, ledger, rules=rules + DESK_RULES)
    team["providers"][0]["base_url"] = f"http://127.0.0.1:{elsewhere.PROVIDER_PORT}/v1"
    team["users"][0]["manager"] = "support-lead"
    team["users"] += [
        {"username": "support-lead", "password": PASSWORD},
        {"username": "other-lead", "password": PASSWORD, "groups": ["Leads"]},
        {"username": "auditor", "password": PASSWORD, "auditor": True},
        {"username": "nightly", "service": True, "owners": "Leads"},
    ]
    store = team["servers"][0] | {"url": f"http://127.0.0.1:{elsewhere.LEDGER_PORT}/mcp"}
    team["servers"] = [store | {"label": label, "mode": mode} for mode, label in SERVERS.items()]
    preview = {"tool": "get_order", "arguments": {"order_id": "args.order_id"}}
    # It has an address of its own, because a rule holds for every server at one address.
    desk = {"label": "desk", "url": f"http://127.0.0.1:{elsewhere.DESK_PORT}/mcp"}
    team["servers"].append(store | desk | {"previews": {"refund_order": preview}})
    product.apply(team)


@contextmanager
def signed_in(product, username):
    with httpx.Client(base_url=product.url, headers={"Host": HOST}, trust_env=False, timeout=60) as browser:
        browser.get("/accounts/login/")
        form = {"username": username, "password": PASSWORD, "csrfmiddlewaretoken": browser.cookies["sayso_csrf"]}
        assert browser.post("/accounts/login/", data=form).status_code == 302
        yield browser


def call_tool(http, secret, name, arguments, key=None):
    """As an agent. Returns the text of the result, and what Sayso says of the call."""
    params = {"name": name, "arguments": arguments, "_meta": {"sayso/key": key}}
    headers = {
        "Authorization": f"Bearer {secret}",
        "Accept": "application/json, text/event-stream",
        "MCP-Protocol-Version": "2025-11-25",
    }
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    reply = http.post("/mcp", json=message, headers=headers).raise_for_status()
    *_, last = (json.loads(line[5:]) for line in reply.text.split("\n") if line.startswith("data:"))
    assert "result" in last, last
    return {"text": last["result"]["content"][-1]["text"], **last["result"]["_meta"]["sayso/call"]}


def oauth_secrets(http, client_id, **form):
    form |= {"client_id": client_id, "redirect_uri": CALLBACK}
    return http.post("/oauth/token", data=form).raise_for_status().json()


def small_refund(http, secret, number):
    return call_tool(http, secret, "desk__refund_order", {"order_id": CAPPED_ORDER, "amount": 1}, f"part {number}")


def with_preview(person, call_id):
    """The call, once its preview has been read. Nobody can approve it before."""

    def look():
        call = person.get(f"calls/{call_id}")
        return (call["preview"] or {}).get("text") and call

    return eventually(look)
