from datetime import timedelta

import pytest
from django.core.exceptions import ImproperlyConfigured

from chatapp.calls.models import Call
from chatapp.engine.restore import begin_hold, end_hold
from chatapp.hold.models import Hold
from chatapp.lib import environment
from chatapp.notifications.models import Notice, NoticeEvent, SlackMessage
from chatapp.operations.doctor import slack as doctor
from chatapp.slack import client, socket_mode, troubles
from tests.fakes.provider import Say
from tests.fakes.slack import APP_TOKEN, BOT_TOKEN
from tests.people import LARGE, eventually, refund, refund_of
from tests.slack.office import ALL, LINK, NO_APPROVE


def later(office, clock, seconds):
    office.team.settle()
    clock.shift(timedelta(seconds=seconds))
    office.team.sweep()


@pytest.fixture
def restless(monkeypatch):
    """The socket looks for a hold, and for a cut, more often."""
    monkeypatch.setattr(socket_mode, "LOOK_SECONDS", 0.05)


def test_nothing_is_posted_until_a_rate_limit_has_passed_and_then_only_what_is_still_true(office, clock):
    office.slack.refuse_next("chat.postMessage", "ratelimited", 429, {"Retry-After": "600"})
    _, first = office.team.propose(refund, Say("No."))
    office.team.finance.deny(first)
    office.team.settle()
    office.team.propose(refund_of(700))
    later(office, clock, 300)
    assert (office.slack.requests.count("chat.postMessage"), troubles.current()) == (1, [])
    later(office, clock, 301)
    assert ["amount: 700" in message.words for message in office.slack.messages] == [True, True]


def test_a_failure_is_shown_to_admins_and_tried_again_unless_it_is_final(office, clock):
    office.slack.refuse_next("chat.postMessage", "user_disabled")
    office.slack.refuse_next("chat.postMessage", "<html>", 503)
    office.team.propose(refund)
    deliveries = office.team.browser("admin").get("/admin/notifications/notice/").text
    assert "Slack message to finance-1" in deliveries and "Slack refused a message: user_disabled." in deliveries
    assert "Slack refused a message: HTTP 503." in office.team.browser("admin").get("/notices/").text
    later(office, clock, 6)
    assert (sorted(Notice.objects.values_list("state", flat=True)), troubles.current()) == (["failed", "sent"], [])


@pytest.mark.parametrize("code", ["invalid_blocks", "msg_too_long"])
def test_admins_hear_of_refused_content_though_the_next_message_gets_through(office, clock, code):
    office.slack.refuse_next("chat.postMessage", code)
    office.team.propose(refund)
    later(office, clock, 6)
    assert sorted(Notice.objects.values_list("state", flat=True)) == ["failed", "sent"]
    page = office.team.browser("admin").get("/notices/").text
    assert f"Slack refused a message: {code}." in page
    assert "keeps trying" not in page
    later(office, clock, 20 * 60)
    assert troubles.current() == []


def test_an_update_outlasts_a_rate_limit_and_a_fault(office, clock):
    _, call = office.team.propose(refund, Say("No."))
    office.slack.refuse_next("chat.update", "ratelimited", 429, {"Retry-After": "600"})
    office.slack.refuse_next("chat.update", "internal_error")
    office.team.finance.deny(call)
    later(office, clock, 300)
    assert office.slack.requests.count("chat.update") == 1
    later(office, clock, 301)
    later(office, clock, 20)
    assert [list(message.buttons) for message in office.slack.messages] == [LINK, LINK]
    later(office, clock, 31 * 24 * 3600)
    assert not SlackMessage.objects.exists()


def then_composed(action):
    def work():
        action({"id": Call.objects.get().pk})
        eventually(NoticeEvent.objects.filter(about="call", due_at=None).exists)

    return work


def test_a_decision_that_overtakes_the_first_post_leaves_no_buttons(office):
    office.slack.during_next("chat.postMessage", then_composed(office.team.finance.deny))
    office.team.propose(refund, Say("No."))
    [message] = office.slack.messages
    assert (list(message.buttons), message.words.startswith("Denied")) == (LINK, True)


def test_so_does_one_that_overtakes_an_update(office):
    office.team.declare(rules=[LARGE])
    _, call = office.team.propose(refund, Say("No."))
    office.slack.during_next("chat.update", then_composed(office.team.finance_2.deny))
    office.team.finance.approve(call)
    assert [office.last(member).words[:6] for member in ("U1", "U2")] == ["Denied"] * 2


def test_the_socket_comes_back_and_its_failure_is_shown_meanwhile(restless, office):
    office.team.propose(refund, Say("Done."))
    slack, admin = office.slack, office.team.browser("admin")
    first = slack.sockets[0]
    slack.recycle()
    eventually(lambda: slack.sockets and first not in slack.sockets)
    slack.app_token = "xapp-another"
    slack.cut()
    words = "Slack refused SAYSO_SLACK_APP_TOKEN: invalid_auth."
    eventually(lambda: troubles.current() == [words])
    assert words in admin.get("/notices/").text
    assert words not in office.team.browser("support").get("/notices/").text
    assert [(each.level, each.text) for each in (*doctor.tokens(), *doctor.recent_failures())] == [("FAULT", words)] * 2
    slack.app_token = APP_TOKEN
    eventually(lambda: not troubles.current())
    assert [each.level for each in doctor.tokens()] == ["ok"]
    assert (office.click(office.last("U1"), "Approve"), office.refunds) == ("", 1)


def test_a_hold_closes_the_socket_and_sends_nothing_until_it_ends(restless, office):
    office.team.propose(refund)
    stale = office.last("U1")
    begin_hold(Hold.Cause.IN_PLACE)
    eventually(lambda: not office.slack.sockets)
    office.team.sweep()
    assert [list(message.buttons) for message in office.slack.to("U1")] == [ALL]
    end_hold(Hold.current().pk, None)
    office.team.sweep()
    first, *new = (list(message.buttons) for message in office.slack.to("U1"))
    assert (first, new in ([], [NO_APPROVE])) == (LINK, True)  # The restore drops what it finds queued.
    assert (bool(office.click(stale, "Approve")), office.refunds) == (True, 0)


def test_what_was_queued_is_dropped_once_slack_is_no_longer_set_up(office, clock, settings):
    for _ in range(2):
        office.slack.refuse_next("chat.postMessage", "internal_error")
    office.team.propose(refund)
    settings.SLACK = None
    later(office, clock, 6)
    assert set(Notice.objects.values_list("state", flat=True)) == {"dropped"}


def test_proxies_are_read_as_for_all_else(monkeypatch):
    for name in ("https_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HTTPS_PROXY", "proxy.test:3128")
    monkeypatch.setenv("NO_PROXY", "inside.test")
    assert [client.proxy_url(f"wss://{host}/") for host in ("slack.test", "inside.test")] == [
        "http://proxy.test:3128",
        None,
    ]
    monkeypatch.setenv("HTTPS_PROXY", "socks5://proxy.test")
    with pytest.raises(client.Undelivered, match="SOCKS"):
        client.proxy_url("https://slack.test/api/")


@pytest.mark.parametrize("url", ["https://slack.test", "https://slack.test/api", " 'https://slack.test/api/' "])
def test_the_settings_are_read_as_people_write_them(url):
    found = environment.slack_settings(f'"{BOT_TOKEN}"', f"{APP_TOKEN}\r", url)
    assert found == environment.Slack(BOT_TOKEN, APP_TOKEN, "https://slack.test/api/")
    assert BOT_TOKEN not in repr(found)


@pytest.mark.parametrize(
    ("given", "named"),
    [
        ((BOT_TOKEN, "", "https://slack.test"), "SAYSO_SLACK_APP_TOKEN must"),
        ((APP_TOKEN, BOT_TOKEN, "https://slack.test"), "SAYSO_SLACK_BOT_TOKEN must"),
        ((BOT_TOKEN, APP_TOKEN, "http://slack.test/api/"), "SAYSO_SLACK_API_URL must"),
        ((BOT_TOKEN, APP_TOKEN, "https://slack.test"), "slack-sdk is missing"),
    ],
)
def test_a_setting_at_fault_is_named_and_not_quoted(monkeypatch, given, named):
    monkeypatch.setattr(environment, "find_spec", lambda name: None)
    with pytest.raises(ImproperlyConfigured, match=named) as caught:
        environment.slack_settings(*given)
    assert "stand-in" not in str(caught.value)
