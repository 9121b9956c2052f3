"""A chat that outgrows its model's context goes on, and says what was left out."""

import json

import pytest

from chatapp.providers.errors import explain
from chatapp.usage.models import Charge
from tests.fakes.provider import Raw, Say, Tool, Use
from tests.people import answer, refund, states
from tests.usage.setting import answer_using, set_model

TOO_LONG = {"error": {"code": "context_length_exceeded", "message": "Your input exceeds the context window."}}
chained_and_replayed = pytest.mark.parametrize("store", [True, False])


def words(number):
    """About 500 tokens."""
    return f"message-{number} " + "word " * 400


def seen(team):
    return [number for number in range(20) if f"message-{number} " in team.told()]


def long_chat(team, turns, **settings):
    chat = team.support.ask(words(0), **settings)
    for number in range(1, turns):
        chat = team.support.say(chat, words(number))
    return chat


@chained_and_replayed
def test_a_known_window_is_never_passed(make_team, store):
    team = make_team(store=store)
    set_model(context_window=4000)
    chat = long_chat(team, 8, servers=[])
    assert max(len(json.dumps(context)) for context in team.provider.contexts) // 4 < 4000
    first = seen(team)[0]
    assert (first > 1, seen(team)) == (True, list(range(first, 8)))
    assert chat["notices"] == [
        f"To fit the model's context, your first {first} messages and their answers were left out."
    ]
    last = team.provider.requests[-1]
    assert ("previous_response_id" in last, "left out" in last["instructions"]) == (store, True)

    set_model(context_window=100_000)
    assert (team.support.say(chat, words(8))["notices"], seen(team)) == ([], list(range(9)))


def test_the_providers_own_count_corrects_our_guess(direct):
    set_model(context_window=4000)
    direct.provider.script(answer_using(1500), answer_using(3000))
    assert "context" in long_chat(direct, 3, servers=[])["notices"][0]


@chained_and_replayed
@pytest.mark.parametrize("in_the_stream", [False, True])
def test_after_a_refusal_the_turn_goes_on_with_less(make_team, store, in_the_stream):
    team = make_team(store=store)
    chat = long_chat(team, 5)
    for _ in range(2):
        if in_the_stream:
            created = {"type": "response.created", "response": {"id": "resp_refused"}}
            team.provider.script(Raw([created, {"type": "error", **TOO_LONG}]))
        else:
            team.provider.fail_next(400, TOO_LONG)
    chat = team.support.say(chat, words(5))
    assert (answer(chat), chat["error"], len(chat["notices"]), Charge.objects.count()) == ("Done.", None, 1, 6)
    assert (kept := seen(team)) in ([4, 5], [5])
    assert (team.support.say(chat, words(6))["notices"] != [], seen(team)) == (True, [*kept, 6])


@chained_and_replayed
def test_a_trim_carries_an_approval_once_and_runs_no_earlier_call_again(make_team, mode, store):
    team = make_team(mode, store=store)
    chat = long_chat(team, 4)
    for round_ in range(2):
        team.provider.script(Use(refund), Say("Refunded."))
        chat = team.support.say(chat, "Refund it")
        team.provider.fail_next(400, TOO_LONG)
        team.finance.approve(chat["calls"][-1])
        chat = team.support.wait(chat)
        assert (answer(chat), len(team.ledger.calls)) == ("Refunded.", round_ + 1)
    assert (states(chat), 0 in seen(team)) == (["succeeded"] * 2, False)


def test_a_result_too_large_for_the_window_is_shortened_for_the_model_only(direct):
    async def get_catalogue() -> str:
        return "product " * 4000

    direct.ledger.add_tool(get_catalogue)
    set_model(context_window=4000)
    chat, call = direct.propose(Tool("store", "get_catalogue"))
    assert (answer(chat), len(call["result"]) > 30_000, len(direct.told()) < 14_000) == ("Done.", True, True)
    assert chat["notices"] == ["To fit the model's context, a long message or result was shortened."]


def test_a_hosted_result_that_overflows_is_shortened_and_not_fetched_again(hosted):
    async def get_catalogue() -> str:
        return "product " * 4000

    hosted.ledger.add_tool(get_catalogue)
    failed = {"type": "response.failed", "response": TOO_LONG}
    hosted.provider.script(Use(Tool("store", "get_catalogue")), Use(), Raw([failed]), Say("Here it is."))
    chat = hosted.support.ask()
    assert (answer(chat), states(chat), len(hosted.ledger.calls)) == ("Here it is.", ["succeeded"], 1)
    assert "more characters were left out" in hosted.told()


def test_a_message_that_is_too_long_alone_fails_and_does_not_spoil_the_chat(direct):
    chat = long_chat(direct, 2)
    for _ in range(2):
        direct.provider.fail_next(400, TOO_LONG)
    chat = direct.support.say(chat, "huge " * 20_000)
    assert (chat["error"]["layer"], "too long for this model" in chat["error"]["message"]) == ("model", True)
    direct.provider.fail_next(400, TOO_LONG)
    assert (answer(direct.support.say(chat, words(2))), seen(direct)) == ("Done.", [0, 1, 2])


@pytest.mark.parametrize(
    ("status", "error", "too_long"),
    [
        (400, {"type": "exceed_context_size_error"}, True),
        (400, {"message": "This model's maximum context length is 4096 tokens. However, you requested 5000."}, True),
        (400, {"message": "This model's maximum prompt length is 131072 but the request contains 200000."}, True),
        (400, {"message": "prompt is too long: 210000 tokens > 200000 maximum"}, True),
        (413, {}, True),
        (400, {"message": "Invalid value for 'search_context_size'."}, False),
        (429, {"message": "Rate limit for requests with a long context window exceeded."}, False),
    ],
)
def test_a_refusal_for_length_is_known_in_other_words(status, error, too_long):
    assert explain("The provider", error, status).too_long == too_long
