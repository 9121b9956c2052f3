import queue
import re

from chatapp.slack import handlers

ALL, NO_APPROVE, LINK = ["Approve", "Deny", "Open in Sayso"], ["Deny", "Open in Sayso"], ["Open in Sayso"]


def command_on(page):
    return re.search(r"<code>/sayso (link [A-Z0-9-]+)</code>", page)[1]


class Office:
    """A team and its Slack."""

    def __init__(self, team, slack, monkeypatch):
        self.team, self.slack, self.handled = team, slack, queue.Queue()
        handle = handlers.handle

        def watched(kind, *arguments):
            words = handle(kind, *arguments)
            if kind == "interactive":
                self.handled.put(words)
            return words

        monkeypatch.setattr(handlers, "handle", watched)

    def code(self, username):
        return command_on(self.team.browser(username).post("/notices/slack/link/", follow=True).text)

    def confirm(self, username, member):
        return self.team.browser(username).post("/notices/slack/confirm/", {"member": member}, follow=True).text

    def link(self, username, member):
        self.slack.command(member, self.code(username))
        assert "Your Slack account is linked." in self.confirm(username, member)

    def click(self, message, label, **options):
        return self.outcome(self.slack.click(message, label, **options))

    def outcome(self, reply):
        """The reply in Slack, or "" for a click that got none, once all that follows from it is done."""
        words = reply.result(30) if self.handled.get(timeout=30) else ""
        self.team.settle()
        return words

    def last(self, member):
        self.team.settle()
        return self.slack.to(member)[-1]

    @property
    def refunds(self):
        self.team.settle()
        return self.team.ledger.count("refund_order")
