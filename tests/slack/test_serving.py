"""The real commands, in processes of their own."""

import subprocess
import sys

import httpx
import pytest

from tests.cluster import cluster
from tests.fakes.provider import Say, Use
from tests.fakes.slack import APP_TOKEN, BOT_TOKEN, FakeSlack
from tests.people import PASSWORD, declaration, eventually, refund
from tests.slack.office import LINK, command_on

pytestmark = pytest.mark.slow


def link(product, slack, username, member):
    with httpx.Client(base_url=product.url, trust_env=False, follow_redirects=True) as browser:

        def post(path, **fields):
            return browser.post(path, data={**fields, "csrfmiddlewaretoken": browser.cookies["sayso_csrf"]}).text

        browser.get("/accounts/login/")
        post("/accounts/login/?next=/notices/", username=username, password=PASSWORD)
        slack.command(member, command_on(post("/notices/slack/link/")))
        assert "Your Slack account is linked." in post("/notices/slack/confirm/", member=member)


def approve_on_each_socket(product, slack, provider, ledger):
    link(product, slack, "finance-1", "U1")
    provider.script(Use(refund), Say("Done."))
    product.person("support").ask()
    [message] = eventually(lambda: slack.to("U1"))
    for socket in range(len(slack.sockets)):
        slack.click(message, "Approve", socket=socket)
    eventually(lambda: ledger.calls and list(slack.to("U1")[0].buttons) == LINK)
    assert "already decided" in slack.click(message, "Approve").result(30)
    assert ledger.count("refund_order") == 1


def test_sayso_starts_without_slack_and_decides_there_once_it_is_up(product, provider, ledger):
    slack = FakeSlack()
    product.env |= slack.env
    product.apply(declaration(provider, ledger))
    product.start()
    eventually(lambda: "Slack could not be reached" in product.output)
    with slack:
        approve_on_each_socket(product, slack, provider, ledger)
        report = product.run("doctor", check=False).stdout
        product.stop()
    assert "The workspace Store takes both tokens" in report
    assert [word for word in (BOT_TOKEN, APP_TOKEN, "ticket-", "Traceback") if word in product.output + report] == []


def test_on_several_machines_a_click_can_reach_any_socket(tmp_path, provider, ledger):
    with FakeSlack() as slack, cluster(tmp_path, **slack.env) as machines:
        machines.webs[0].apply(declaration(provider, ledger))
        del machines.workers[1]
        machines.start()
        eventually(lambda: len(slack.sockets) == 2)
        approve_on_each_socket(machines.webs[0], slack, provider, ledger)


def test_the_sdk_is_not_imported_unless_slack_is_set_up(product):
    script = (
        "import sys, chatapp.asgi, chatapp.urls, chatapp.slack.jobs, chatapp.operations.server.serving\n"
        "import chatapp.management.commands.doctor\n"
        "sys.exit('slack_sdk' in sys.modules)"
    )
    env = {**product.env, "DJANGO_SETTINGS_MODULE": "chatapp.settings"}
    assert subprocess.run([sys.executable, "-c", script], env=env, check=False).returncode == 0
