"""Declaring previews on a server's page."""

import pytest

from chatapp.policy.previews import save_preview
from chatapp.servers.models import DeclaredPreview, Server
from tests.previews.trying import run_trials_on_the_teams_loop

ORDER = DeclaredPreview("get_order", {"order_id": "args.order_id"})


class Editor:
    """Posts what its page holds, as a browser would."""

    def __init__(self, team, query=""):
        self.browser, self.query = team.browser("admin"), query
        self.path = f"/servers/{Server.objects.get().pk}/preview/"
        self.values = {}
        self._read(self.browser.get(self.path + query))

    def post(self, verb="", **typed):
        self.values |= typed
        sent = {name: value for name, value in self.values.items() if value not in (None, False)}
        reply = self.browser.post(f"{self.path}{verb}{self.query}", sent)
        if reply.status_code == 200 and verb != "try/":
            self._read(reply)
        return reply

    def _read(self, reply):
        self.values = {field.name: field.value() for name in ("picker", "form") for field in reply.context[name]}


@pytest.fixture
def team(direct):
    direct.admin.post(f"servers/{Server.objects.get().pk}/test")
    return direct


def stored():
    return Server.objects.get().preview_of("refund_order")


def test_arguments_of_the_same_name_are_suggested_and_only_typed_ones_outlast_a_change_of_tools(team):
    editor = Editor(team)
    editor.post("tools/", of="refund_order", tool="refund_order")
    assert editor.values["arguments.reason"] == "has(args.reason) ? args.reason : null"
    editor.post("tools/", of="echo", diff="args.text", **{"arguments.amount": "5"})
    assert [editor.values[name] for name in ("arguments.order_id", "arguments.amount", "diff")] == [
        None,
        "5",
        "args.text",
    ]


def test_a_refused_draft_is_kept_with_its_error_on_the_field(team):
    editor = Editor(team)
    editor.post(of="refund_order", tool="get_order")  # The fields of these tools have not been seen yet.
    assert stored() is None
    reply = editor.post(recheck=False, **{"arguments.order_id": "args.order"})
    assert "has no argument “order”" in reply.context["form"].errors["arguments.order_id"][0]
    assert (editor.values["arguments.order_id"], stored()) == ("args.order", None)
    assert editor.post(**{"arguments.order_id": " args.order_id\r\n"}).status_code == 302
    assert stored() == DeclaredPreview(ORDER.tool, ORDER.arguments, recheck=False)


def test_a_stale_editor_says_what_it_would_replace(team):
    save_preview(Server.objects.get(), "refund_order", ORDER, None)
    editor = Editor(team, "?of=refund_order")
    save_preview(Server.objects.get(), "refund_order", DeclaredPreview("get_order", {"order_id": "77"}), None)
    assert "changed after you opened the page" in editor.post().text
    assert stored().arguments == {"order_id": "77"}
    editor.post()
    assert stored() == ORDER


def test_only_admins_see_the_list_and_a_preview_of_lost_tools_can_be_opened_and_deleted(team):
    lost = {"tool": "<b>read", "arguments": {"items": "args.path"}}
    team.declare(servers=[{"label": "store", "url": team.ledger.url, "previews": {"a/b&c": lost}}])
    page = f"/servers/{Server.objects.get().pk}/"
    assert "Previews" not in team.browser("support").get(page).text
    shown = team.browser("admin").get(page).text
    assert [
        each for each in ("no tool “&lt;b&gt;read”", "items: args.path", "?of=a%2Fb%26c") if each not in shown
    ] == []
    editor = Editor(team, "?of=a%2Fb%26c")
    assert (editor.values["tool"], editor.values["arguments.items"]) == ("<b>read", "args.path")
    editor.post("delete/")
    assert Server.objects.get().previews == {}


def test_a_trial_reads_nothing_until_the_draft_and_the_sample_are_sound(team, monkeypatch):
    run_trials_on_the_teams_loop(team, monkeypatch)
    editor = Editor(team)
    fields = editor.post("tools/", of="refund_order", tool="get_order").context["sample"].fields
    order, amount, _reason = fields
    assert "Amount:" in editor.post("try/", **{order: "7", amount: "some"}).text
    assert "cannot be used" in editor.post("try/", **{amount: "5", "arguments.order_id": "7 +"}).text
    assert team.ledger.calls == []
    assert "Order 7 totals" in editor.post("try/", **{"arguments.order_id": "args.order_id"}).text
    assert ([name for name, _ in team.ledger.calls], stored()) == (["get_order", "get_order"], None)
