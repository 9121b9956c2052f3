"""A provider that runs a tool without approval."""

from contextlib import closing

import pytest

from chatapp.accounts.models import User
from chatapp.audit.models import Entry
from chatapp.notifications.actions import save_preference
from chatapp.notifications.models import Notice
from chatapp.providers.models import Provider
from tests.fakes.provider import Use
from tests.fakes.receivers import HttpReceiver
from tests.notifications.setting import events, webhook
from tests.people import lookup, refund

ALERT = "“main” ran a tool without approval.</strong>"


@pytest.fixture
def misbehave(hosted):
    def run():
        hosted.provider.ignore_approvals = True
        hosted.provider.script(Use(refund, lookup))
        return hosted.support.ask()["calls"][0]

    return run


def offered(team):
    team.support.ask("Hello")
    return {tool["type"] for tool in team.provider.requests[-1]["tools"]}


def test_the_admins_are_told_once_and_see_it_until_one_acknowledges_it(hosted, misbehave):
    for user in User.objects.all():
        save_preference(user, browser=True, email=False)
    with closing(HttpReceiver()) as hook:
        hosted.declare(channels=[webhook(hook.up())])
        call = misbehave()
        assert events(hook) == ["provider.unasked"]
    notice, admin = Notice.objects.get(way="browser"), hosted.browser("admin")
    assert (notice.user.username, "Refund order" in admin.get(notice.path).text) == ("admin", True)
    assert [ALERT in page.get("/rules/").text for page in (admin, hosted.browser("support"))] == [True, False]

    assert [admin.post(f"/calls/{call['id']}/acknowledge/").status_code for _ in range(2)] == [204, 204]
    assert (ALERT in admin.get("/rules/").text, offered(hosted)) == (False, {"function"})
    assert Entry.objects.get(action="provider.acknowledged").actor_id == notice.user_id


def test_only_an_admins_explicit_word_gives_it_hosted_servers_again(hosted, misbehave, redeclare):
    misbehave()
    unchanged, warning = redeclare(hosted)
    assert (unchanged, "ran a tool without approval" in warning) == ("provider main: unchanged", True)
    redeclare(hosted, store=False)
    admin, path = hosted.browser("admin"), f"/admin/providers/provider/{Provider.objects.get().pk}/change/"
    form = {"name": "main", "kind": "openai", "base_url": hosted.provider.base_url, "models": "gpt-4.1"}
    assert (admin.post(path, form).status_code, offered(hosted)) == (302, {"function"})

    admin.post(path, {**form, "resume_hosting": "on"})
    assert (offered(hosted), ALERT in admin.get("/").text) == ({"mcp"}, False)
    misbehave()
    assert ALERT in admin.get("/").text
