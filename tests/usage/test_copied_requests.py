"""A request that is copied from its page or from the API runs no hosted tool."""

import html
import json
import os
import re
import subprocess

import pytest

from tests.fakes.provider import Say, Use
from tests.people import refund
from tests.usage.setting import requests


def send_each_copy(team, shown):
    """Sends the command and the body, from the page and from the API, with the secret filled in as the page asks."""
    page = team.browser("support").get(f"/requests/{shown['id']}/").text
    on_page = html.unescape(re.search(r"\n\n(\{.*\})</pre>", page, re.DOTALL)[1])
    opening = shown["curl"].partition("<<'JSON'")[0]
    commands = [shown["curl"], html.unescape(re.search('data-copy-text="([^"]*)"', page)[1])]
    commands += [f"{opening}<<'JSON'\n{body}\nJSON\n" for body in (on_page, json.dumps(shown["body"]))]
    environment = {"PATH": os.environ["PATH"], "API_KEY": team.provider.api_key}
    for command in commands:
        filled = command.replace('"authorization": "[secret]"', f'"authorization": "{team.ledger.token}"')
        ran = subprocess.run("sh", input=filled, env=environment, capture_output=True, text=True)
        assert "response.completed" in ran.stdout
    return page


@pytest.mark.parametrize("store", [True, False], ids=["chained", "replayed"])
def test_a_copy_of_a_request_that_approved_a_call_does_not_run_it_again(make_team, store):
    team = make_team("hosted", store=store)
    chat, call = team.propose(refund, Say("It is refunded."))
    team.finance.approve(call)
    team.support.wait(chat)
    asking, approving = requests(team.support, chat)
    page = send_each_copy(team, approving)
    assert (len(team.ledger.calls), approving["approvals"], "they are refusals" in page) == (1, 1, True)
    assert "they are refusals" not in team.browser("support").get(f"/requests/{asking['id']}/").text

    team.support.say(chat, "Thanks")
    assert '"approve": true' not in requests(team.support, chat)[0]["curl"]


def test_a_copy_names_no_server_to_a_provider_that_does_not_wait_for_approval(hosted):
    hosted.provider.ignore_approvals = True
    hosted.provider.script(Use(refund))
    [shown] = requests(hosted.support, hosted.support.ask())
    page = send_each_copy(hosted, shown)
    assert [request["tools"] for request in hosted.provider.requests[-4:]] == [[]] * 4
    assert (len(hosted.ledger.calls), "servers are left out" in page) == (1, True)
