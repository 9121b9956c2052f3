"""For generated requests: ids that resolve, bodies that would be accepted, and addresses that are our own."""

from functools import cached_property
from itertools import count

from chatapp.chats.assistants.templates import TEMPLATES
from tests.fakes.provider import Tool, Use
from tests.people import REFUND, eventually, refund, refund_of

RULE = {
    "server": "own",
    "tool": "refund_order",
    "when": "args.amount > 500",
    "effect": "ask",
    "approvals": 1,
    "expires": "2h",
    "per": "requester",
    "window": "24h",
    "fallback": False,
}
RECIPE = {"folder": "/srv/public", "recipe": "filesystem", "reviewers": "Finance"}
OPTIONS = {"temperature": 1, "max_output_tokens": 100, "search_city": "Leeds", "search_timezone": "UTC"}
SETTINGS = {"model": "main/gpt-4.1", "servers": ["store"], "instructions": "Be brief.", "options": OPTIONS}
ASSISTANT = {
    **SETTINGS,
    "name": "Desk",
    "description": "Orders",
    "servers": {"store": ["echo"]},
    "starters": ["Hello"],
    "examples": [{"user": "Hello", "assistant": "Hello"}],
}
SEARCH = {"q": "1042", "server": "store", "tool": "refund_order", "requester": "support", "decided_by": "support"}
SEARCH |= {"since": "2020-01-01", "until": "2999-01-01"}
QUERIES = {
    "conversations": {"q": "refund", "limit": 5, "offset": 0},
    "conversations/{id}/export": {"format": "md"},
    "approvals": {"server": "store", "tool": "refund_order", "requester": "support", "state": "pending"},
    "activity": SEARCH,
    "audit/export": {"format": "csv"},
    "activity/export": SEARCH | {"format": "csv"},
    "activity/rules": SEARCH,
    "usage/export": {"month": "2026-01", "user": "support", "by": "group"},
    "usage": {"month": "2026-01", "user": "support"},
}


class Seeds:
    def __init__(self, name, person, colleague, upload, fakes):
        self.name, self.person, self.colleague, self.upload, self.fakes = name, person, colleague, upload, fakes
        self._numbers = count()

    def pin(self, name, body):
        """The last step before sending. No generated text is left where Sayso reads an address or a command."""
        if not isinstance(body, dict):
            return body
        url = self.fakes.library.url
        if name == "POST servers/import":
            return body | {"text": url, "values": {}}
        if name == "POST assistants/from-template":  # a template has public addresses of its own
            template = TEMPLATES.get(str(body.get("template")))
            return body | {"addresses": {slot.label: url for slot in template.slots} if template else {}}
        return body | {"url": url} if "url" in body else body

    def body(self, name, pk):
        number = next(self._numbers)
        if name == "POST calls/{id}/answer":
            question = self.person.get(f"calls/{pk}/question")
            contents = {key: {"street": "High Street", "parcels": 2} for key in question["requests"]}
            return {"question": question["id"], "action": "accept", "contents": contents}
        if name == "POST decisions":
            call = self._call(refund_of(2000 + number))
            return {"decision": "approve", "reason": "Fine", "calls": [{"id": call["id"], "revision": 1}]}
        if name == "POST calls/{id}/story":
            return {"turns": [turn["id"] for turn in self.person.get(f"calls/{pk}/story")["turns"]]}
        if name == "POST servers/{id}/recipes":
            return RECIPE | {"hash": self.person.post(f"servers/{pk}/recipes/preview", **RECIPE).json().get("hash", "")}
        return {
            "POST conversations": SETTINGS,
            "PATCH conversations/{id}": SETTINGS | {"title": "Refunds", "pinned": True},
            "POST conversations/{id}/messages": {"text": "Hello"},
            "POST conversations/{id}/shares": {"user": "finance-1"} if number % 2 else {"group": "Finance"},
            "PATCH attachments/{id}": {"encoding": "cp1250"},
            "POST turns/{id}/edit": {"text": "Hello"},
            "POST calls/{id}/decision": {
                "decision": "approve",
                "reason": "Fine",
                "revision": 1,
                "arguments": REFUND | {"reason": "Late"},
            },
            "POST calls/{id}/comments": {"text": "Why?"},
            "POST calls/{id}/settle": {"ran": True, "reason": "Seen"},
            "POST rules": RULE | {"name": f"{self.name} {number}"},
            "POST rules/try": RULE | {"id": 0, "reviewers": ""},
            "POST rules/try-call": {
                "server": "own",
                "tool": "refund_order",
                "arguments": REFUND,
                "earlier": [{"arguments": REFUND}],
            },
            "PATCH rules/{id}": RULE | {"name": f"{self.name} {number}"},
            "POST assistants": ASSISTANT,
            "PATCH assistants/{id}": ASSISTANT,
            "POST assistants/from-template": {"template": list(TEMPLATES)[number % len(TEMPLATES)]},
            "POST assistants/{id}/sharing": {"users": ["finance-1"], "groups": []},
            "POST servers/import": {"text": "", "dry_run": False},
            "PATCH servers/{id}": {"label": "own", "description": "Mine", "token": "", "headers": {"X-Team": "a"}},
            "POST servers/{id}/tools": {"tools": {"echo": True}},
            "POST servers/{id}/calls": {"tool": "refund_order", "arguments": REFUND | {"reason": "Late"}},
            "POST servers/{id}/recipes/preview": RECIPE,
            "POST servers/{id}/previews/try": {
                "tool": "refund_order",
                "arguments": REFUND,
                "preview": {"tool": "get_order", "arguments": {"order_id": "args.order_id"}, "diff": "tool"},
            },
            "POST servers/{id}/accept": {"tools": {"echo": "0"}},
            "POST servers/{id}/prompts": {"name": "apologise", "arguments": {"customer": "The buyer"}},
            "POST servers/{id}/resources": {"name": "docs://policy.md", "arguments": {}},
            "POST servers/{id}/sign-in": {"token": "a-token-of-my-own"},
            "POST kill-switch": {"stopped": False, "server": "store"},
        }.get(name)

    def subject(self, path):
        """A new id for this path, where a request can use one up."""
        match path.split("/"):
            case ["calls", _, "settle"]:
                call = self._call(refund_of(1000 + next(self._numbers)))
                self.fakes.ledger.drop_next()
                return self._approved(call, "unknown")
            case ["calls", _, "question" | "answer"]:
                return self._approved(self._call(Tool("store", "ship")), "needs_input")
            case ["calls", _, "receipt"]:
                return self._approved(self._call(refund), "succeeded")
            case ["calls", _, "story"]:
                return self._call(refund, say="I will refund it.")["id"]
            case ["calls", *_]:
                return self._call(refund)["id"]
            case ["conversations", *_]:
                return self.person.ask()["id"]
            case ["turns", *_]:
                return self.person.ask()["turns"][-1]["id"]
            case ["requests", _]:
                return self.person.get(f"turns/{self.subject('turns')}/timeline")["requests"][0]["id"]
            case ["servers", _, "sign-in" | "sign-out"]:
                return next(each["id"] for each in self.person.get("servers")["items"] if each["label"] == "wiki")
            case ["servers", _, "recipes", *_]:
                pk = next(each["id"] for each in self.person.get("servers")["items"] if each["label"] == "files")
                self.person.post(f"servers/{pk}/test")
                return pk
            case ["servers", _, "previews", "try"]:
                return next(each["id"] for each in self.person.get("servers")["items"] if each["label"] == "store")
            case ["servers", *_]:
                return self.own_server
            case ["rules", _]:
                return self._made("rules", **self.body("POST rules", None))
            case ["assistants", *_]:
                return self._made("assistants", name="Desk")
            case ["attachments", _]:
                return self.upload()
            case ["shares", _]:
                return self._made(f"conversations/{self.subject('conversations')}/shares", user="finance-1")
            case ["shared", _]:
                chat = self.colleague.ask()
                self.colleague.post(f"conversations/{chat['id']}/shares", user=self.name)
                return chat["id"]
            case ["grants", _]:
                self._approved(self._call(Tool("store", "whoami")), "succeeded", grant="chat")
                return self.person.get("grants")["items"][0]["id"]
            case ["hold", *_]:
                return "00000000-0000-4000-8000-000000000000"  # A hold would stop the other seeds' calls.
            case ["tokens", _]:
                return min(token["id"] for token in self.person.get("tokens")["items"])
        raise AssertionError(f"Nothing is seeded for {path}")

    @cached_property
    def own_server(self):
        text = f'{{"mcpServers": {{"own": {{"url": "{self.fakes.library.url}"}}}}}}'
        return self.person.post("servers/import", text=text).json()["servers"][0]["id"]

    def _made(self, path, **body):
        reply = self.person.post(path, **body)
        assert reply.status_code == 201, reply.text
        return reply.json()["id"]

    def _call(self, tool, **step):
        # A turn that goes on after an earlier request would take this step.
        eventually(lambda: all(chat["state"] != "running" for chat in self.person.get("conversations")["items"]))
        for grant in self.person.get("grants")["items"]:  # a generated decision may have left one
            self.person.request("DELETE", f"grants/{grant['id']}", None)
        self.fakes.provider.script(Use(tool, **step))
        return self.person.ask(servers=["store"])["calls"][0]

    def _approved(self, call, state, **body):
        self.person.approve(call, **body)
        eventually(lambda: self.person.get(f"calls/{call['id']}")["state"] == state)
        return call["id"]
