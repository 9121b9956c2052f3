"""Who may use a model, and what an admin says about it."""

from decimal import Decimal

import pytest
from django.contrib.auth.models import Group

from chatapp.lib.errors import Refused
from chatapp.providers.models import ChatModel
from tests.people import answer, refund, states

LIMITED = [{"name": "gpt-4.1", "groups": ["Finance"]}, "gpt-5"]
LOST = "“gpt-4.1” is no longer offered to you"


def test_a_limited_model_can_be_chosen_only_by_its_groups(direct, redeclare):
    redeclare(direct, models=LIMITED)
    limited = ChatModel.objects.get(name="gpt-4.1").pk
    offers = [[model["name"] for model in who.get("models")["items"]] for who in (direct.finance, direct.admin)]
    assert offers == [["main/gpt-4.1", "main/gpt-5"], ["main/gpt-5"]]
    assert direct.finance.ask("Hello")["model"] == "main/gpt-4.1"

    chat, page = direct.support.ask("Hello"), direct.browser("support")
    assert (chat["model"], "gpt-4.1" in page.get("/").text) == ("main/gpt-5", False)
    replies = [
        direct.support.post("conversations", model="main/gpt-4.1"),
        direct.support.request("PATCH", f"conversations/{chat['id']}", {"model": "main/gpt-4.1"}),
        page.post("/chats/start/", {"text": "Hello", "model": limited}),
        page.post(f"/chats/{chat['id']}/settings/", {"model": limited}),
    ]
    assert [reply.status_code for reply in replies] == [422] * 4
    assert [each["model"] for each in direct.provider.requests] == ["gpt-4.1", "gpt-5"]


def test_a_model_lost_in_the_middle_of_a_turn_fails_it_and_nothing_takes_its_place(team, redeclare):
    chat, call = team.propose(refund)
    redeclare(team, models=LIMITED)
    team.finance.approve(call)
    chat = team.support.wait(chat)
    assert (chat["error"]["layer"], LOST in chat["error"]["message"]) == ("model", True)
    # A direct call needs no model, so it may be sent before the turn fails.
    ran = team.mode == "direct" and states(chat) == ["succeeded"]
    assert ran or states(chat) == ["cancelled"]

    path = f"conversations/{chat['id']}"
    for reply in (team.support.post(f"{path}/retry"), team.support.post(f"{path}/messages", text="Go on")):
        assert (reply.status_code, LOST in reply.json()["detail"]) == (422, True)
    page = team.browser("support").get(f"/chats/{chat['id']}/").text
    assert ("is no longer offered to you.</strong>" in page, "selected>Choose a model" in page) == (True, True)
    assert len(team.provider.requests) == 1

    team.support.request("PATCH", path, {"model": "main/gpt-5"})
    assert answer(team.support.retry(chat)) == "Done."
    assert team.ledger.count("refund_order") == ran


def test_the_file_sets_what_it_mentions_and_a_plain_name_lifts_no_limit(direct, redeclare):
    priced = {**LIMITED[0], "context-window": "128k", "input_price": "$1.875", "cached_input_price": 0, "default": True}
    outcomes = [redeclare(direct, models=models) for models in ([priced], [priced], "gpt-4.1")]
    assert outcomes == [["provider main: updated (models)"], ["provider main: unchanged"], ["provider main: unchanged"]]
    model = ChatModel.objects.get()
    assert (model.context_window, model.is_default, model.groups.count()) == (128000, True, 1)
    assert (model.input_price, model.cached_input_price, model.output_price) == (Decimal("1.875"), 0, None)
    redeclare(direct, models=[{"name": "gpt-4.1", "groups": []}])
    assert model.groups.count() == 0

    for models, cause in [
        ([{"name": "a", "group": "Finance"}], "models, entry 1, group: Sayso does not know this key"),
        ([{"name": "a", "output_price": "-1"}], "greater than or equal to 0"),
        ([{"name": "a", "context_window": "big"}], "Enter a number of tokens"),
        (["a", {"name": "a", "groups": "Finance"}], "declared twice"),
        ([{"name": name, "default": True} for name in "ab"], "only one model"),
    ]:
        with pytest.raises(Refused, match=cause):
            redeclare(direct, models=models)
    assert ChatModel.objects.get() == model


def test_the_admin_limits_and_prices_a_model_and_its_group_then_stays(admin):
    group, path = Group.objects.create(name="Legal"), f"/admin/providers/chatmodel/{ChatModel.objects.get().pk}/change/"
    form = {"name": "gpt-4.1", "groups": group.pk, "context_window": "1,047,576", "output_price": "10,00 €"}
    assert "Enter a number" in admin.post(path, {**form, "input_price": "free"}).text
    admin.post(path, form)
    model = ChatModel.objects.get(groups=group)
    assert (model.context_window, model.input_price, model.output_price) == (1047576, None, 10)
    assert 'name="output_price" value="10"' in admin.get(path).text
    assert "Model: main/gpt-4.1" in admin.post(f"/admin/auth/group/{group.pk}/delete/", {"post": "yes"}).text
