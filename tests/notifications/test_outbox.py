from datetime import timedelta

import pytest
from django.utils import timezone

from chatapp import jobs
from chatapp.calls import notices
from chatapp.notifications import delivery
from chatapp.notifications.models import Notice, NoticeEvent
from tests.fakes.provider import Use
from tests.notifications.setting import (
    ADDRESSES,
    IN_THE_URL,
    SECRET,
    events,
    is_signed,
    ntfy,
    skip_the_back_off,
    webhook,
)
from tests.people import declaration, eventually, refund, states


@pytest.mark.slow
def test_notices_outlast_a_killed_server_and_arrive_when_their_receivers_are_back(
    product, provider, ledger, smtp, receiver
):
    hook, phones = receiver(), receiver()
    product.env |= {"SAYSO_EMAIL_URL": f"smtp://127.0.0.1:{smtp.port}", "SAYSO_EMAIL_FROM": "sayso@example.com"}
    declared = declaration(provider, ledger)
    declared["users"] = [ADDRESSES[0], {**ADDRESSES[1], "groups": ["Finance"]}]
    applied = product.apply({**declared, "channels": [webhook(hook), ntfy(phones, reviewers="Finance")]})
    support = product.start().person("support")
    provider.script(Use(refund))
    [call] = support.ask()["calls"]
    eventually(lambda: product.output.count("not delivered") >= 3)
    product.kill()

    for server in (smtp, hook, phones):
        server.up()
    product.start()
    eventually(lambda: smtp.mails and hook.posts and phones.posts, seconds=60)
    link = f"{product.url}/calls/{call['id']}/"
    assert (smtp.mails[0].recipients, link in smtp.mails[0].get_content()) == (["finance-1@example.com"], True)
    assert (is_signed(hook.posts[0]), hook.posts[0].json["data"]["url"]) == (True, link)
    assert (phones.posts[0].json["topic"], link in phones.posts[0].json["message"]) == (IN_THE_URL, True)
    written = b"".join(file.read_bytes() for file in product.data.glob("sayso.sqlite3*")).decode("latin1")
    assert [secret for secret in (IN_THE_URL, SECRET) if secret in product.output + applied.stdout + written] == []


def test_a_webhook_is_tried_again_later_under_the_same_id_and_never_redirected(office, receiver):
    office.declare(channels=[webhook(hook := receiver())])
    office.propose(refund)
    first = Notice.objects.get()
    assert first.error == "The receiver could not be reached: Connection refused."
    hook.up().status = 307
    skip_the_back_off(office)
    office.sweep()
    second = Notice.objects.get()
    assert (second.attempts, "Redirects are not followed" in second.error) == (2, True)
    assert second.due_at - first.due_at >= timedelta(seconds=10)
    hook.status = 204
    skip_the_back_off(office)
    assert Notice.objects.get().state == "sent"
    assert [(post.path, post.headers["webhook-id"], is_signed(post)) for post in hook.posts] == [
        (f"/{IN_THE_URL}", f"msg_{first.pk.hex}", True)
    ] * 2


def test_more_hanging_receivers_than_database_threads_delay_no_chat_and_no_other_receiver(office, mail, receiver):
    stuck, sound = receiver().up(), receiver().up()
    stuck.answering.clear()
    hanging = [webhook(stuck, name=f"Stuck {number}") for number in range(9)]
    office.declare(channels=[*hanging, ntfy(sound)])
    office.provider.script(Use(refund))
    chat = office.support.start()
    eventually(lambda: len(stuck.posts) == 9 and sound.posts and len(mail.mails) == 2)
    office.finance.approve(office.finance.queue()[0])
    eventually(lambda: office.support.look(chat)["state"] == "idle" and len(sound.posts) == 2)
    assert states(office.support.look(chat)) == ["succeeded"]
    assert not Notice.objects.filter(channel__name__startswith="Stuck", attempts__gt=0).exists()
    stuck.answering.set()
    office.settle()
    assert events(stuck) == ["call.waiting"] * 9 + ["call.finished"] * 9


def test_an_attempt_that_never_ends_is_given_up_and_the_notice_kept(office, receiver, monkeypatch):
    monkeypatch.setattr(delivery, "LONGEST_ATTEMPT", 0.1)
    (stuck := receiver().up()).answering.clear()
    office.declare(channels=[webhook(stuck)])
    office.propose(refund)
    assert Notice.objects.values_list("state", "error").get() == (
        "queued",
        "The receiver had not finished after 0.1 seconds.",
    )


def test_the_sweep_makes_up_for_a_lost_job_and_prunes_what_is_old(office, mail, monkeypatch):
    _, call = office.propose(refund)
    mail.take()
    with monkeypatch.context() as patch:
        patch.setattr(jobs, "submit", lambda *_: None)
        office.finance.deny(call)
    office.sweep()
    assert (mail.take(), Notice.objects.count()) == ([("support", "Denied: Refund order")], 3)
    later = timezone.now() + timedelta(days=31)
    monkeypatch.setattr(timezone, "now", lambda: later)
    office.sweep()
    notices.look_again()
    office.settle()
    assert (Notice.objects.count(), NoticeEvent.objects.count(), mail.take()) == (0, 0, [])


def test_a_refused_address_fails_alone_and_an_admin_can_try_it_again(office, mail):
    mail.refusals["finance-1@example.com"] = "550 No such user"
    office.propose(refund)
    failed = Notice.objects.get(state="failed")
    assert (failed.error, len(mail.take())) == ("The mail server answered 550: No such user", 1)
    assert "has not gone out" in office.browser("finance-1").get("/notices/").text
    mail.refusals.clear()
    office.browser("admin").post("/admin/notifications/notice/", {"action": "retry", "_selected_action": failed.pk})
    office.settle()
    assert mail.take() == [("finance-1", "Needs approval: Refund order")]
