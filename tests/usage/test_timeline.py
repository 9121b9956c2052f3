"""What a turn shows of itself: its steps, its cost and its requests."""

import json
import os
import subprocess
from datetime import timedelta

from django.core.files.uploadedfile import SimpleUploadedFile

from chatapp.accounts.models import User
from chatapp.chats import attachments
from chatapp.chats.actions import send_message
from chatapp.chats.models import Conversation
from chatapp.chats.traces.models import Exchange, Piece
from chatapp.providers.models import Provider
from chatapp.servers.listings import refresh_tools
from chatapp.servers.models import Server
from chatapp.usage.models import Charge
from tests.fakes.gate import Gate
from tests.fakes.provider import Say
from tests.people import eventually, refund
from tests.samples import PDF, PNG, b64
from tests.usage.setting import answer_using, requests, set_model, set_prices, timeline


def stored():
    return json.dumps([*Piece.objects.values_list("text"), *Exchange.objects.values()], default=str)


def test_a_turn_shows_where_its_time_went(team, clock):
    chat, call = team.propose(refund, Say("It is refunded."))
    waiting = timeline(team.support, chat)["steps"][-1]
    assert (waiting["kind"], waiting["finished_at"]) == ("person", None)
    clock.shift(timedelta(hours=2))
    team.finance.approve(call)
    team.support.wait(chat)
    steps = timeline(team.support, chat)["steps"]
    [wait] = [step for step in steps if step["kind"] == "person"]
    [run] = [step for step in steps if step["kind"] == "call"]
    assert (wait["subject"], wait["outcome"], wait["seconds"] >= 7200) == ("store/refund_order", "approved", True)
    assert (run["outcome"], run["started_at"] >= wait["finished_at"]) == ("ran", True)
    kinds = list(dict.fromkeys(step["kind"] for step in steps))
    assert kinds == ["listing", "model", "reasoning", "proposing", "person", "call", "streaming"]
    assert [each["approvals"] for each in requests(team.support, chat)] == [0, team.mode == "hosted"]


def test_the_cost_is_at_the_prices_of_its_moment_and_unknown_is_not_zero(direct):
    set_model(name="house-model")
    direct.provider.script(answer_using(100, 10), answer_using(1000, 100, cached=400, reasoning=60), answer_using(None))
    chat = direct.support.ask()
    set_prices()
    for text in ("Second", "Third"):
        direct.support.say(chat, text)
    set_model(input_price=1)
    unpriced, priced, uncounted = (timeline(direct.support, chat, turn) for turn in range(3))
    figures = ("input_tokens", "cached_tokens", "output_tokens", "reasoning_tokens", "cost")
    assert [priced["total"][name] for name in figures] == [1000, 400, 100, 60, 1.04]
    assert [unpriced["total"][name] for name in figures] == [100, 0, 10, 0, None]
    assert [uncounted["total"][name] for name in figures] == [None] * 5
    for turn, why in ((unpriced, "main/house-model had no prices"), (uncounted, "reported no token counts")):
        page = direct.browser("support").get(f"/turns/{turn['id']}/timeline/").text
        assert ("<dd>unknown</dd>" in page, why in page, "$0.00<" in page) == (True, True, False)


def test_a_request_is_shown_as_sent_and_its_secrets_are_never_stored(hosted):
    hosted.run(refresh_tools(Server.objects.get()))
    headers = {"X-Region": "eu-9", "X-Key": "k!y"}
    Server.objects.update(headers=headers, url=f"{hosted.ledger.url}?key=ab1&team=purple-monkey")
    secrets = [hosted.ledger.token, hosted.provider.api_key, "eu-9", "k!y", "key=ab1"]
    chat = hosted.support.ask(f"My token is {hosted.ledger.token}")
    [shown], [sent] = requests(hosted.support, chat), hosted.provider.requests
    sent["input"][0]["content"] = "My token is [secret]"
    sent["tools"][0] |= {
        "server_url": f"{hosted.ledger.url}?[secret]",
        "authorization": "[secret]",
        "headers": dict.fromkeys(headers, "[secret]"),
    }
    assert (shown["body"], shown["headers"]["Authorization"]) == (sent, "Bearer [secret]")
    assert "purple-monkey" not in stored()

    [of_admin] = requests(hosted.admin, hosted.admin.ask())
    assert of_admin["body"]["tools"][0]["server_url"].endswith("/mcp?key=[secret]&team=purple-monkey")
    page = hosted.browser("support").get(f"/requests/{shown['id']}/").text
    assert [secret for secret in secrets if secret in stored() + page + shown["curl"]] == []


def test_the_contents_of_files_are_not_stored_again(direct):
    Provider.objects.update(images=True, pdfs=True)
    files = {"photo.png": PNG, "invoice.pdf": PDF, "notes.txt": b"the-words-of-the-file"}
    uploads = [SimpleUploadedFile(name, data) for name, data in files.items()]
    attached = [file.pk for file in attachments.receive(User.objects.get(username="support"), uploads)]
    chat = direct.support.post("conversations").json()
    send_message(Conversation.objects.get(), "Read these", attached)
    direct.settle()
    contents = [b64(PNG), b64(PDF), "the-words-of-the-file"]
    assert [(each in direct.told(), each in stored()) for each in contents] == [(True, False)] * 3
    assert json.dumps(requests(direct.support, chat)[0]["body"]).count("[file contents]") == 3


def test_the_curl_command_sends_the_same_request_and_runs_nothing_else(direct, tmp_path):
    text = 'It\'s $(touch a) `touch b` "$HOME" \\ !!\nJSON\ntouch c\n\x1b[2J\u202e é 😀 ' + "long " * 30_000
    [shown] = requests(direct.support, direct.support.ask(text))
    environment = {"PATH": os.environ["PATH"], "API_KEY": direct.provider.api_key}
    ran = subprocess.run("sh", input=shown["curl"].encode("ascii"), cwd=tmp_path, env=environment, capture_output=True)
    first, again = direct.provider.requests
    assert (again == first, b"response.completed" in ran.stdout, list(tmp_path.iterdir())) == (True, True, [])


def test_a_refused_request_can_be_read_and_costs_nothing(direct):
    direct.provider.fail_next(429)
    chat = direct.support.retry(direct.support.ask("Hello"))
    refused, answered = requests(direct.support, chat)
    assert (refused["usage"], "rate limit" in refused["error"], refused["body"]) == (None, True, answered["body"])
    assert Charge.objects.count() == 1


def test_a_replayed_chat_stores_each_message_once_and_all_of_it_goes_with_the_chat(make_team):
    team = make_team(store=False)
    chat = team.support.ask("the-opening-words")
    for number in range(3):
        team.support.say(chat, f"Message {number}")
    assert requests(team.support, chat)[0]["body"] == team.provider.requests[-1]
    assert (stored().count("the-opening-words"), stored().count("store__refund_order")) == (1, 1)
    team.support.request("DELETE", f"conversations/{chat['id']}", None)
    assert (stored(), team.support.get("usage")["total"]["requests"]) == ("[]", 4)


def test_a_stopped_answer_is_not_blamed_on_the_provider_and_counts_towards_a_budget(direct):
    set_prices()
    direct.declare(budgets=[{"user": "support", "monthly": 100}])
    direct.provider.script(Say("A long answer", hold=(gate := Gate(after=1))))
    chat = direct.support.start()
    eventually(lambda: direct.provider.contexts)
    direct.support.post(f"conversations/{chat['id']}/stop")
    direct.settle()
    gate.release()
    found, [budget] = timeline(direct.support, chat), direct.support.get("budgets")["items"]
    assert (found["steps"][-1]["outcome"], found["steps"][-1]["failed"]) == ("stopped", False)
    assert (found["total"]["cost"], budget["spent"] == found["total"]["estimate"] > 0) == (None, True)


def test_an_answer_whose_chat_is_deleted_under_it_is_still_counted(direct):
    set_prices()
    direct.provider.script(Say("A long answer", hold=(gate := Gate(after=1))))
    chat = direct.support.start()
    eventually(lambda: direct.provider.contexts)
    direct.support.request("DELETE", f"conversations/{chat['id']}", None)
    direct.settle()
    gate.release()
    total = direct.support.get("usage")["total"]
    assert (total["requests"], total["cost"], total["estimate"] > 0) == (1, None, True)
