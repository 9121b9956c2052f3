import json
from datetime import timedelta

import pytest
from django.utils import timezone
from markdown_it import MarkdownIt

from chatapp.accounts.models import User
from chatapp.calls.models import Call, Question, ResultFile, UnavailableServer
from chatapp.chats.actions import edit_message
from chatapp.chats.attachments import add_drafts
from chatapp.chats.history import transcripts
from chatapp.chats.models import Attachment, Turn
from chatapp.chats.traces.models import Exchange
from chatapp.lib.files import File
from chatapp.servers.models import Server
from tests.audit.test_activity import pieces
from tests.fakes.provider import Say, Use
from tests.people import lookup, refund


@pytest.fixture
def chat(direct):
    """It has a call that ran and one that waits for Finance."""
    direct.provider.script(Use(lookup), Use(refund, say="It came to 640."))
    return direct.support.ask("Refund <b>1042</b>", instructions="private-instructions")


def share(team, chat, **reader):
    return team.support.post(f"conversations/{chat['id']}/shares", **reader)


def test_a_reader_gets_the_chat_and_its_files_until_it_is_revoked(direct, chat):
    support, reader = User.objects.get(username="support"), direct.browser("outsider")
    sent, draft = add_drafts(support, [File.of_text(name, "", "text") for name in "ac"])
    Attachment.objects.filter(pk=sent.pk).update(conversation=chat["id"], turn=Turn.objects.get())
    result = ResultFile(call_id=chat["calls"][0]["id"]).store(File.of_text("b", "", "text"))

    def reach():
        pages = [f"/shared/{chat['id']}/", *(file.get_absolute_url() for file in (sent, result, draft))]
        api = direct.outsider.request("GET", f"shared/{chat['id']}", None)
        return [api.status_code, *(reader.get(page).status_code for page in pages)], direct.outsider.get("shared")[
            "count"
        ]

    assert reach() == ([404] * 5, 0)
    made = share(direct, chat, user=" Outsider ").json()
    assert share(direct, chat, user="outsider").json() == made
    assert reach() == ([200, 200, 200, 200, 404], 1)
    assert direct.outsider.request("DELETE", f"shares/{made['id']}", None).status_code == 404
    direct.support.request("DELETE", f"shares/{made['id']}", None)
    assert reach() == ([404] * 5, 0)


def test_a_reader_can_do_nothing_and_sees_no_request_secret_or_sign_in_address(direct, chat):
    ran, waiting = (call["id"] for call in chat["calls"])
    Call.objects.filter(pk=ran).update(state=Call.State.NEEDS_INPUT)
    asked = '{"a": {"message": "Sign in", "url": "https://sign-in.example/"}}'
    Question.objects.create(call_id=ran, requests=asked, expires_at=timezone.now() + timedelta(hours=1))
    UnavailableServer.objects.create(run=Turn.objects.get().run, server=Server.objects.get(), is_waiting=True)
    share(direct, chat, user="outsider")
    share(direct, chat, group="finance")
    for name in ("outsider", "finance-1"):
        page = direct.browser(name).get(f"/shared/{chat['id']}/").text.partition('id="shared-thread"')[2]
        page = page.partition("</main>")[0]
        assert all(text in page for text in ("Refund &lt;b&gt;1042", "totals 640.00", "Waiting for Finance"))
        shown = page + str(direct.person(name).get(f"shared/{chat['id']}"))
        hidden = ["<button", "<form", "hx-", "sign-in", "private-", direct.ledger.token, direct.provider.api_key]
        assert [text for text in hidden if text in shown] == []
    reader = direct.browser("outsider")
    posts = [f"/chats/{chat['id']}/{verb}/" for verb in ("messages", "stop", "retry", "rename", "shares", "pin")]
    posts += [f"/calls/{waiting}/decision/", f"/calls/{waiting}/withdraw/", f"/calls/{ran}/answer/"]
    body = {"text": "Hi", "decision": "approve", "revision": 1, "question": 1, "action": "decline"}
    assert {reader.post(path, body).status_code for path in posts} == {404}
    gets = [
        f"/requests/{Exchange.objects.first().pk}/",
        f"/turns/{Turn.objects.get().pk}/timeline/",
    ]
    assert {reader.get(path).status_code for path in gets} == {404}
    assert reader.get(f"/chats/{chat['id']}/")["Location"] == f"/shared/{chat['id']}/"


def test_a_branch_out_of_view_is_left_out_but_for_the_count_of_its_writes(direct, chat):
    direct.finance.approve(chat["calls"][1])
    direct.settle()
    [file] = add_drafts(User.objects.get(username="support"), [File.of_text("notes", "", "text")])
    Attachment.objects.update(conversation=chat["id"], turn=(turn := Turn.objects.get()))
    edit_message(turn, "Hello", [])
    direct.settle()
    share(direct, chat, user="outsider")
    read, reader = direct.outsider.get(f"shared/{chat['id']}"), direct.browser("outsider")
    assert ([turn["text"] for turn in read["turns"]], read["hidden_writes"]) == (["Hello"], 1)
    assert "1 call ran" in reader.get(f"/shared/{chat['id']}/").text
    assert reader.get(file.get_absolute_url()).status_code == 404


def test_leaving_the_group_ends_the_share_and_a_wrong_name_is_explained(direct, chat):
    share(direct, chat, group="Finance")
    direct.declare(users=[{"username": "finance-1", "groups": []}])
    assert [person.get("shared")["count"] for person in (direct.finance, direct.finance_2)] == [0, 1]
    for reader, words in [({"user": "nobody"}, "no person"), ({"user": "support"}, "yours"), ({}, "either")]:
        assert words in share(direct, chat, **reader).json()["detail"]


def test_a_group_is_found_however_its_name_was_spaced(direct, chat):
    direct.declare(users=[{"username": "finance-1", "groups": ["Accounts payable"]}])
    pasted = "accounts\u00a0 payable"
    assert share(direct, chat, group=pasted).json()["group"] == "Accounts payable"
    rule = direct.admin.post("rules", name="Payments", effect="ask", reviewers=pasted)
    assert rule.json()["reviewers"] == "Accounts payable"


def saved(reply):
    return b"".join(pieces(reply)).decode()


def test_exports_hold_the_branch_in_order_and_text_stays_text(direct, chat, monkeypatch):
    monkeypatch.setattr(transcripts, "TURNS_AT_A_TIME", 2)
    direct.finance.approve(chat["calls"][1])
    direct.settle()
    direct.provider.script(Say("```python\nprint("), Say("Bye."))
    direct.support.say(direct.support.say(chat, "Code\n```\n<script>"), "Last")
    path = f"conversations/{chat['id']}/export"
    first, *rest = json.loads(saved(direct.support.request("GET", path, None)))["turns"]
    assert [part.get("tool") or part["text"] for part in first["answer"]] == [
        "get_order",
        "It came to 640.",
        "refund_order",
        "Done.",
    ]
    assert (first["answer"][2]["approved_by"], len(rest)) == (["finance-1"], 2)
    reply = direct.browser("support").get(f"/chats/{chat['id']}/export/")
    assert reply["Content-Disposition"] == 'attachment; filename="refund-b1042b.md"'
    html = MarkdownIt().render(saved(reply))
    assert "<b>" not in html and "<script>" not in html and html.count("<h2>") == 6 and html.endswith("<p>Bye.</p>\n")
    assert "Approved by finance-1." in html and "private-instructions" not in html
    assert direct.support.request("GET", f"{path}?format=pdf", None).status_code == 422


def test_no_answer_becomes_active_in_a_markdown_export(direct, chat):
    direct.finance.approve(chat["calls"][1])
    direct.settle()
    answers = [
        "![a](https://elsewhere.example/a.png)",
        "Before <img src=x> and ![b][1]",
        "[1]: https://elsewhere.example/b.png",
        "<script>\nalert(1)",
        "- A list\n  ```\n  that breaks off",
        "```html\n<img src=x>\n```\n**Bold** and `<script>`",
    ]
    direct.provider.script(*map(Say, answers))
    for _ in answers:
        direct.support.say(chat, "Two\n<img src=x>")
    html = MarkdownIt().render(saved(direct.browser("support").get(f"/chats/{chat['id']}/export/")))
    assert "<img" not in html and "<script" not in html
    assert "<strong>Bold</strong>" in html and "a.png" in html and html.count("<h2>") == 2 + 2 * len(answers)


def test_a_reader_gets_a_long_chat_in_pages(direct, monkeypatch):
    monkeypatch.setattr("chatapp.web.presenters.screens.TURNS_ON_A_SHARED_PAGE", 2)
    chat = direct.support.ask("Hello")
    for text in ("second-message", "third-message"):
        direct.support.say(chat, text)
    share(direct, chat, user="outsider")
    pages = [direct.browser("outsider").get(f"/shared/{chat['id']}/?page={page}").text for page in ("x", 2)]
    assert [("second-message" in page, "third-message" in page) for page in pages] == [(True, False), (False, True)]
