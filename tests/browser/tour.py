"""Every page of the URL table, filled with something to show. `test_permissions` keeps that table complete."""

import re

from playwright.sync_api import expect

from tests.browser.pages import reload, until_live
from tests.fakes.provider import Say, Tool, Use
from tests.people import lookup, refund
from tests.web.routes import OWNER, ROUTES, VISITORS

ANSWER = """## Order 1042

It came to **$640.00**, as [the terms](https://example.com/terms) say. Half is $\\frac{1}{2}$.

| Item | Price |
|---|--:|
| Yoga mat | 640.00 |

```python
def refund(order):  # in full
    return order.total * 1.0 or "nothing"
```
"""
ROWS_WITHOUT_AN_API = """
from chatapp.accounts import invitations
from chatapp.accounts.models import User
from chatapp.notifications.models import Channel, Notice
from chatapp.servers.models import Server
from chatapp.chats.traces.models import Exchange
from chatapp.usage.models import Budget

support, shared = User.objects.get(username="support"), Server.objects.get()
own = Server.objects.create(owner=support, label="notes", url=shared.url)
Server.objects.create(pk=9, label="wiki", url=shared.url, per_user=True)
Budget.objects.create(user=support, monthly=100)
Channel.objects.create(name="Hook", kind="webhook", enabled=False)
notice = Notice.objects.create(way="email", event="test", state="sent", due_at=None)
tool = own.tools.create(name="get_order", input_schema=shared.tools.get(name="get_order").input_schema)
request = Exchange.objects.last()
invitation = invitations.invite("", [], User.objects.get(username="admin"))
print(own.pk, tool.pk, request.turn_id, request.pk, notice.pk, invitation)
"""
# A download and two dialogs, which need a file and a server that offers prompts and resources.
NOT_FILLED = {"attachments/<pk>/", "servers/<pk>/prompt/", "servers/<pk>/resource/"}
NOT_FILLED.add("accounts/email/<secret>/")  # It needs a mailed link, and is visited among the errors.
NOT_FILLED.add("demo/")  # Only the demo has this page.
# The buttons that open the chat's menus and dialogs.
LAYERS = [["support"], ["Chat options", "Share"], ["Timeline"], ["Chat settings"], ["Stop asking"], ["Deny"], ["Edit"]]


def addresses(site):
    """Pairs of a visitor and a path. A subject that is not named here is the first row of its table."""
    support = site.person("support")
    refused = Tool("store", "whoami", {})
    echo = Tool("store", "echo", {"text": "We are sorry about your parcel."})
    site.provider.script(Use(lookup), Use(refused), Say(ANSWER), Use(refund, echo, say="I will ask for the refund."))
    chat = support.say(support.ask("What did order 1042 come to?"), "Refund it and tell the customer.")
    done, _, waiting, _ = (call["id"] for call in chat["calls"])
    support.post(f"conversations/{chat['id']}/shares", user="finance-1")
    assistant = support.post("assistants", name="Refund desk", description="Answers questions on orders.").json()
    printed = site.product.run("shell", "--no-imports", "--command", ROWS_WITHOUT_AN_API).stdout
    server, tool, turn, request, notice, invitation = printed.split()
    subjects = {
        "chat": [chat["id"]],
        "call": [waiting],
        "turn": [turn],
        "request": [request],
        "assistant": [assistant["id"]],
        "template": ["pricing-analyst"],
        "personal server": [server],
        "personal tool": [server, tool],
        "servers/server": [9],
        "notice": [notice],
        "app": ["accounts"],
        "guessed ticket": ["token", "guessed"],
    }
    for pattern, route in ROUTES.items():
        if not pattern.startswith("api/") and pattern not in NOT_FILLED and (visitor := _visitor(route)):
            yield visitor, "/" + re.sub(r"<\w+>", "{}", pattern).format(*subjects.get(route.subject, [1]))
    yield from [
        *(("admin", path) for path in ("/servers/1/", "/rules/", "/usage/", "/notices/")),
        ("finance-1", f"/shared/{chat['id']}/"),
        ("support", "/approvals/?tab=mine"),
        ("support", "/chats/?q=order"),
        ("support", f"/activity/{done}/"),
        ("anonymous", f"/accounts/join/{invitation}/"),
    ]


def _visitor(route):
    if route.GET == OWNER or (route.subject == "assistant" and route.GET):
        return "support"
    allowed = [visitor for visitor, status in zip(VISITORS, route.GET, strict=False) if status == 200]
    if allowed[:1] == ["outsider"]:
        return "admin" if route.subject == "template" else "support"
    return next(iter(allowed), None)


def tour(site, browsers):
    """Gives each whole page, loaded. Downloads and the parts that htmx fetches are passed over."""
    browsers.expect_error("status of 40[34]")
    pages = {name: browsers.signed_in(site, name) for name in ("support", "finance-1", "admin")}
    pages["anonymous"] = browsers.open(site.url)
    seen = set()
    errors = {"/nowhere/": 404, "/people/": 403, "/accounts/join/spent/": 404, "/accounts/email/spent/": 404}
    for visitor, path, status in [
        *((visitor, path, 200) for visitor, path in addresses(site)),
        *(("support", path, status) for path, status in errors.items()),
    ]:
        page = pages[visitor]
        reply = page.request.get(path)
        assert reply.status == status, path
        assert path == "/admin/" or not reply.url.endswith("/admin/"), f"The admin has no row for {path}"
        if (visitor, reply.url) not in seen and reply.body().lstrip().lower().startswith(b"<!doctype html>"):
            seen.add((visitor, reply.url))
            page.goto(path)
            yield path, until_live(page) if page.locator("#live").count() else page
            if re.search("/chats/[0-9a-f-]{36}/$", page.url):
                yield from _layers(page)


def _layers(page):
    for steps in LAYERS:
        for name in steps:
            page.get_by_role("button", name=re.compile(rf"^{name}( ?\d+)?$")).last.click()
        expect(page.locator("dialog[open], .menu:popover-open").last).to_be_visible()
        yield f"chat > {steps[-1]}", page
        reload(page)
    page.keyboard.press("Control+k")
    expect(page.locator("#hits .row").first).to_be_visible()
    yield "chat > Search", page
