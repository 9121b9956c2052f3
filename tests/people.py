"""The team that tests declare, and a person's view of it through the API."""

import time

from tests.fakes.provider import Tool

PASSWORD = "correct-horse-battery"
REFUND = {"order_id": 1042, "amount": 640}
READS = {"name": "Reads", "server": "store", "tool": "get_*", "effect": "allow"}
REFUNDS = {"name": "Refunds", "server": "store", "tool": "refund_order", "effect": "ask", "reviewers": "Finance"}
SMALL = {"name": "Small refunds", "server": "store", "tool": "refund_order", "effect": "allow"}
LARGE = {**REFUNDS, "name": "Refunds over 500", "when": "args.amount > 500", "approvals": 2}
refund = Tool("store", "refund_order", REFUND)
lookup = Tool("store", "get_order", {"order_id": 1042})


def refund_of(amount):
    return Tool("store", "refund_order", {**REFUND, "amount": amount})


def declaration(provider, ledger, mode="direct", *, rules=(READS, REFUNDS), store=True, servers=(), model="gpt-4.1"):
    """`support` asks, Finance reviews refunds, and `outsider` and `admin` have no part in either."""
    return {
        "users": [
            {"username": "support", "password": PASSWORD},
            {"username": "finance-1", "password": PASSWORD, "groups": ["Finance"]},
            {"username": "finance-2", "password": PASSWORD, "groups": ["Finance"]},
            {"username": "outsider", "password": PASSWORD},
            {"username": "admin", "password": PASSWORD, "admin": True},
        ],
        "providers": [
            {
                "name": "main",
                "kind": "compatible",
                "base_url": provider.base_url,
                "api_key": getattr(provider, "api_key", ""),
                "honours_approvals": True,
                "store": store,
                "models": [model],
            }
        ],
        "servers": [
            {"label": "store", "url": ledger.url, "mode": mode, "token": ledger.token or "", "description": "Orders"},
            *servers,
        ],
        "rules": list(rules),
    }


def eventually(check, seconds=20):
    """For what another process does. Returns the first value of `check` that is true."""
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, "It did not happen in time"
        time.sleep(0.03)
    return value


class Person:
    """`request(method, path, body)` reaches the API. `wait(person, chat)` returns when Sayso has no more to do."""

    def __init__(self, request, wait):
        self.request, self._wait = request, wait

    def get(self, path):
        reply = self.request("GET", path, None)
        assert reply.status_code == 200, reply.content
        return reply.json()

    def post(self, path, **body):
        return self.request("POST", path, body)

    def start(self, text="Refund order 1042", **settings):
        """A new chat with a first message. It does not wait for the answer."""
        reply = self.post("conversations", **settings)
        assert reply.status_code == 201, reply.content
        self.send(reply.json(), text)
        return reply.json()

    def send(self, chat, text):
        reply = self.post(f"conversations/{chat['id']}/messages", text=text)
        assert reply.status_code == 202, reply.content

    def look(self, chat):
        return self.get(f"conversations/{chat['id']}")

    def wait(self, chat):
        self._wait(self, chat)
        return self.look(chat)

    def ask(self, text="Refund order 1042", **settings):
        return self.wait(self.start(text, **settings))

    def say(self, chat, text):
        self.send(chat, text)
        return self.wait(chat)

    def retry(self, chat):
        reply = self.post(f"conversations/{chat['id']}/retry")
        assert reply.status_code == 202, reply.content
        return self.wait(chat)

    def queue(self):
        return self.get("approvals")["items"]

    def approve(self, call, **body):
        return self.post(f"calls/{call['id']}/decision", decision="approve", **body)

    def deny(self, call, **body):
        return self.post(f"calls/{call['id']}/decision", decision="deny", **body)


def states(chat):
    return [call["state"] for call in chat["calls"]]


def answer(chat):
    assert chat["messages"][-1]["role"] == "assistant", chat
    return chat["messages"][-1]["text"]
