import pytest

from chatapp import jobs
from chatapp.accounts.models import User
from chatapp.providers.models import Provider
from chatapp.usage.models import Budget, Charge
from tests.fakes.provider import Cut, Gate, Say, Use
from tests.people import eventually, refund
from tests.usage.setting import set_prices

MESSAGE = "Order 1042 arrived soaked, so please refund it"


def test_the_model_is_asked_once_without_tools_or_storage_and_it_counts_as_spend(team):
    set_prices()
    team.provider.titles.append(Say('"Soaked order 1042."'))
    team.provider.script(Use(refund))
    chat = team.support.ask(MESSAGE, model_title=True)
    assert (chat["title"], chat["state"]) == ("Soaked order 1042", "waiting")
    team.finance.approve(chat["calls"][0])
    team.settle()
    jobs.submit("make_title", chat["id"])
    team.settle()
    [asked] = team.provider.title_requests
    assert asked["store"] is False and not {"tools", "previous_response_id"} & set(asked)
    assert Charge.objects.get(response_id=None, user__username="support").cost > 0
    assert team.support.get("conversations?q=soaked")["items"][0]["title"] == "Soaked order 1042"


def test_a_title_given_while_the_model_writes_one_stays(direct):
    direct.provider.titles.append(Say("From the model", hold=(gate := Gate(0))))
    chat = direct.support.start(MESSAGE, model_title=True)
    eventually(lambda: direct.provider.title_requests)
    direct.support.request("PATCH", f"conversations/{chat['id']}", {"title": "Mine"})
    gate.release()
    assert direct.support.wait(chat)["title"] == "Mine"


def test_a_failure_leaves_the_opening_and_shows_nothing(direct):
    for reply in ([], [Cut("Half")], [Say("Sure!\nHere is a refund.")], [Say("word " * 30)], [Say("")]):
        direct.provider.titles.extend(reply)
        chat = direct.support.ask(MESSAGE, model_title=True)
        assert (chat["title"], chat["error"], chat["notices"]) == (MESSAGE, None, [])
    assert (len(direct.provider.title_requests), Charge.objects.filter(response_id=None).count()) == (5, 4)


@pytest.mark.parametrize("reason", ["budget", "built-in", "setting", "short", "not wanted"])
def test_the_model_is_not_asked(direct, settings, monkeypatch, reason):
    settings.MODEL_TITLES = reason != "setting"
    direct.provider.script(Say("Done.", hold=(gate := Gate(0))))
    chat = direct.support.start("Hello" if reason == "short" else MESSAGE, model_title=reason != "not wanted")
    eventually(lambda: direct.provider.requests)
    if reason == "budget":
        set_prices()
        Budget.objects.create(user=User.objects.get(username="support"), monthly=0)
    monkeypatch.setattr(Provider, "is_builtin", reason == "built-in")
    gate.release()
    assert direct.support.wait(chat)["messages"][-1]["text"] == "Done."
    assert direct.provider.title_requests == []


def test_a_program_can_have_an_assistants_chat_named(direct):
    assistant = direct.support.post("assistants", name="Order desk").json()
    direct.provider.titles.append(Say("Soaked order"))
    chat = direct.support.post(f"assistants/{assistant['id']}/conversations", model_title=True).json()
    assert direct.support.say(chat, MESSAGE)["title"] == "Soaked order"
