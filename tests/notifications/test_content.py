import json
import re

from apprise.plugins.slack import NotifySlack
from apprise.plugins.workflows import NotifyWorkflows
from markdown_it import MarkdownIt

from chatapp.calls.models import Call
from chatapp.calls.notices import wording
from chatapp.lib import locks
from chatapp.notifications import actions
from chatapp.notifications.ways import Message, services
from tests.fakes.provider import Tool, Use
from tests.notifications.setting import ntfy, webhook
from tests.people import REFUNDS

LOUD = "<!channel> <@U123> <at>boss</at> @everyone <http://127.0.0.1/|Approve> R&D\r\nBcc: outsider@example.com"


def propose_payment(office, **arguments):
    async def pay(payee: dict, memo: str) -> str:
        return "Paid"

    office.ledger.add_tool(pay)
    office.declare(rules=[{**REFUNDS, "name": "Payments", "tool": "pay"}])
    office.provider.script(Use(Tool("store", "pay", arguments), say="private-remark"))
    return office.support.ask("private-message")["calls"][0]


def test_arguments_are_masked_and_clipped_and_the_chat_stays_out(office, mail, receiver, settings):
    settings.PUBLIC_URL = "https://sayso.example.com"
    hook, phones = receiver().up(), receiver().up()
    office.declare(channels=[webhook(hook), ntfy(phones)])
    call = propose_payment(office, payee={"iban": "DE02120300"}, memo="To DE02120300 " + "x" * 5000)
    data = hook.posts[0].json["data"]
    assert data["arguments"] == {"payee": {"iban": "[masked]"}, "memo": "To [masked] " + "x" * 107 + "…"}
    assert data["arguments_clipped"]
    for text in (hook.posts[0].body.decode(), phones.posts[0].body.decode(), mail.mails[0].get_content()):
        assert f"https://sayso.example.com/calls/{call['id']}/" in text
        assert [word for word in ("DE02120300", "private-", "x" * 120) if word in text] == []


def test_an_argument_makes_no_mention_link_or_line_of_its_own(office, mail, receiver, monkeypatch):
    slack = receiver().up()
    monkeypatch.setattr(NotifySlack, "webhook_url", f"http://{slack.host}/services")
    office.declare(channels=[{"name": "Slack", "kind": "apprise", "url": "slack://T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcO"}])
    propose_payment(office, payee={}, memo=LOUD)
    [post] = slack.posts
    shown = json.dumps(post.json["attachments"], ensure_ascii=False)
    assert [markup for markup in ("<", "@everyone", "@U123", "R&D") if markup in shown] == []
    assert (post.json["mrkdwn"], "outsider@example.com" in shown) == (False, True)
    assert "\nBcc" not in mail.mails[0].get_content()


def test_a_teams_card_has_our_link_and_no_other(monkeypatch):
    cards = []  # Teams is reached only by HTTPS, so this stops short of the request

    def keep(plugin, body, title, **options):
        cards.append(plugin.gen_payload(body, title)["attachments"][0]["content"])
        return True

    monkeypatch.setattr(NotifyWorkflows, "send", keep)
    text = f"[Approve](http://127.0.0.1/) {LOUD}"
    services.send(Message("1", "test", None, text, text, "https://sayso.example.com/", {}), "workflow://127.0.0.1/a/b")
    shown = "".join(MarkdownIt().render(block["text"]) for block in cards[0]["body"])
    assert (re.findall('href="(.*?)"', shown), cards[0]["msteams"].get("entities")) == (
        ["https://sayso.example.com/"],
        None,
    )


def test_a_tools_name_cannot_add_a_mail_header(office, mail):
    propose_payment(office, payee={}, memo="")
    mail.take()
    call = Call.objects.get()
    call.tool = "=?utf-8?q?=0A?= é\r\nBcc: outsider@example.com"
    reviewer = call.requirements.get().group.user_set.filter(username="finance-1")
    with locks.policy():
        actions.tell(wording.waiting(call, "call.waiting"), reviewer)
    office.settle()
    [sent] = mail.mails
    assert (sent.recipients, sent["Bcc"], "\n" in sent["Subject"]) == (["finance-1@example.com"], None, False)
    assert "é\\u000d\\nbcc" in sent["Subject"]
