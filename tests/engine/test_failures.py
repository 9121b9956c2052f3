"""When the model fails, the user learns the cause and can go on."""

import pytest

from chatapp.chats.models import Item
from chatapp.providers.models import ChatModel, Provider
from tests.fakes.gate import Gate
from tests.fakes.provider import Cut, Raw, Say, Tool, Use
from tests.people import answer, lookup, refund, states
from tests.ports import free_port

PAGE = "<html><body>Bad gateway</body></html>"


@pytest.mark.parametrize(
    ("status", "body", "layer", "cause"),
    [
        (401, None, "model", "did not accept the API key (401)"),
        (429, None, "model", "over its rate limit (429)"),
        (429, {"error": {"code": "insufficient_quota"}}, "model", "quota is used up"),
        (400, {"error": {"code": "context_length_exceeded"}}, "model", "too long for this model"),
        (500, None, "model", "failed while answering (500)"),
        (200, PAGE, "model", "sent an HTML page (200)"),
        (502, PAGE, "model", "sent an HTML page (502)"),
        (200, {"id": "resp_1"}, "model", "did not stream"),
    ],
)
def test_an_http_failure_names_its_cause_and_can_be_tried_again(hosted, status, body, layer, cause):
    hosted.provider.fail_next(status, body)
    chat = hosted.support.ask("Hello")
    assert (chat["state"], chat["error"]["layer"], len(hosted.provider.requests)) == ("idle", layer, 1)
    assert cause in chat["error"]["message"]
    chat = hosted.support.retry(chat)
    assert ([message["text"] for message in chat["messages"]], chat["error"]) == (["Hello", "Done."], None)


def test_a_server_that_the_provider_cannot_reach_is_named_and_left_out_for_one_turn(hosted):
    hosted.provider.fail_next(424)
    chat = hosted.support.ask("Hello")
    assert (answer(chat), chat["notices"]) == (
        "Done.",
        ["“store” was left out. The provider “main” could not reach it."],
    )
    assert hosted.support.say(chat, "Again")["notices"] == []
    assert [len(request.get("tools", [])) for request in hosted.provider.requests] == [1, 0, 1]


def test_a_stream_that_ends_early_keeps_its_text_until_it_is_tried_again(direct):
    direct.provider.script(Cut("Half an"), Say("A whole answer."))
    chat = direct.support.ask("Hello")
    assert answer(chat) == "Half an"
    assert "ended the stream before the answer was complete" in chat["error"]["message"]
    assert [message["text"] for message in direct.support.retry(chat)["messages"]] == ["Hello", "A whole answer."]


def test_a_new_message_works_after_a_failure(team):
    team.provider.script(Cut("Half an"))
    chat = team.support.say(team.support.ask("Hello"), "Go on")
    assert (answer(chat), chat["error"]) == ("Done.", None)
    assert "Half an" in team.told()


def test_trying_again_does_not_repeat_a_call_that_ran(team):
    team.provider.script(Use(lookup), Cut("It is"), Say("It is 640."))
    chat = team.support.retry(team.support.ask())
    assert (states(chat), answer(chat), team.ledger.count("get_order")) == (["succeeded"], "It is 640.", 1)
    assert "Order 1042 totals" in team.told()


def test_a_provider_that_is_down_is_named(direct):
    Provider.objects.update(base_url=f"http://127.0.0.1:{free_port()}/v1")
    assert "“main” cannot be reached" in direct.support.ask()["error"]["message"]


def test_a_stream_of_something_else_than_json_is_named(direct):
    direct.provider.script(Raw(b"data: <oops>\n\n"))
    assert "not JSON" in direct.support.ask()["error"]["message"]


def test_the_providers_own_words_are_a_detail_without_our_key(direct):
    direct.provider.fail_next(401, {"error": {"message": f"Incorrect key: {direct.provider.api_key}"}})
    error = direct.support.ask()["error"]
    assert (error["detail"], "Incorrect" in error["message"]) == ("Incorrect key: [secret]", False)


def test_unknown_events_and_items_are_kept_and_harm_nothing(direct):
    odd = {"type": "hologram", "id": "holo_1", "content": 7}
    said = {"type": "message", "id": "msg_1", "role": "assistant", "content": [{"type": "output_text", "text": "Hi"}]}
    end = {"type": "response.completed", "response": {"id": "resp_1", "status": "completed", "output": [odd, said]}}
    direct.provider.script(Raw([{"type": "keepalive"}, b"data: 3\n\n", b": comment\n\n", {"no": "type"}, end]))
    chat = direct.support.ask("Hello")
    assert (answer(chat), Item.objects.first().data) == ("Hi", odd)
    assert answer(direct.support.say(chat, "Again")) == "Done."


def test_a_chat_whose_model_was_removed_asks_for_another(direct):
    chat = direct.support.ask("Hello")
    ChatModel.objects.all().delete()
    reply = direct.support.post(f"conversations/{chat['id']}/messages", text="Still there?")
    assert (reply.status_code, "Choose another" in reply.json()["detail"]) == (422, True)


def test_stop_hangs_up_and_keeps_the_text_so_far(direct):
    gate = Gate(after=2)
    direct.provider.script(Say(chunks=["One ", "two ", "three"], hold=gate))
    chat = direct.support.start("Count")
    assert gate.reached.wait(10)
    assert direct.support.post(f"conversations/{chat['id']}/messages", text="Faster").status_code == 409
    assert direct.support.post(f"conversations/{chat['id']}/stop").status_code == 202
    chat = direct.support.wait(chat)
    assert direct.provider.hung_up.wait(10)
    assert (chat["state"], chat["error"], "three" in str(chat["messages"])) == ("idle", None, False)
    assert answer(direct.support.say(chat, "Go on")) == "Done."


def test_stop_withdraws_a_waiting_call(team):
    team.provider.script(Use(refund))
    chat = team.support.ask()
    team.support.post(f"conversations/{chat['id']}/stop")
    assert (states(team.support.wait(chat)), team.finance.queue()) == (["cancelled"], [])
    assert (team.support.say(chat, "Hello")["error"], team.ledger.calls) == (None, [])


def test_stop_lets_a_sent_call_finish_and_records_its_outcome(team):
    held = team.ledger.hold_next()
    team.provider.script(Use(lookup))
    chat = team.support.start()
    assert held.reached.wait(10)
    team.support.post(f"conversations/{chat['id']}/stop")
    held.release()
    assert states(team.support.wait(chat)) == ["succeeded"]
    team.support.say(chat, "What was it?")
    assert "Order 1042 totals" in team.told()
    assert team.ledger.count("get_order") == 1


def test_malformed_arguments_are_not_sent_back_as_history(make_team):
    team = make_team(store=False)
    team.propose(Tool("store", "get_order", '{"order_id": 10'))
    assert [item["arguments"] for item in team.provider.requests[-1]["input"] if "arguments" in item] == ["{}"]


def test_a_call_that_ran_in_a_broken_response_stays_in_the_history(hosted):
    hosted.provider.ignore_approvals = True
    hosted.provider.script(Use(refund), Cut("Half an"))
    hosted.support.retry(hosted.support.ask())
    assert ("Refunded 640.00" in hosted.told(), "Half an" in hosted.told()) == (True, False)


def test_a_model_that_asks_for_far_too_many_calls_at_once_gets_rows_only_up_to_the_limit(team, settings):
    settings.MAX_CALLS_PER_TURN = 2
    team.provider.script(Use(*[lookup] * 50))
    assert states(team.support.ask()) == ["succeeded", "succeeded", "blocked"]
