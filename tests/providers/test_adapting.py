"""A provider refuses part of a request: the turn goes on without it, and Sayso remembers."""

from datetime import timedelta

import pytest

from chatapp.chats.models import Attachment
from chatapp.providers.models import ChatModel, Provider
from chatapp.usage.models import Charge
from tests.engine.test_attachments import send, upload
from tests.fakes.provider import PNG, Raw, Say, Use, habits
from tests.fakes.provider.errors import ApiError
from tests.people import answer, lookup, refund, states

NO_TEMPERATURE = ApiError("Unsupported parameter: 'temperature' is not supported with this model.", param="temperature")
NO_GRAMMAR = ApiError("Failed to initialize samplers: failed to parse grammar", code=400)
WARM = {"temperature": 1}


def refuse(team, words, error):
    """Every request that holds these words gets the error."""
    team.provider.objection = lambda body: error if words in str({**body, "instructions": ""}) else None


def count_requests(team, **settings):
    before = len(team.provider.requests)
    chat = team.support.ask("Hi", **settings)
    assert chat["error"] is None
    return len(team.provider.requests) - before


def offered(team):
    tools = team.provider.requests[-1].get("tools", [])
    return {name.removeprefix("store__") for tool in tools for name in tool.get("allowed_tools") or [tool["name"]]}


@pytest.mark.parametrize(
    ("options", "held", "error", "named"),
    [
        (WARM, "temperature", NO_TEMPERATURE, "Temperature"),
        ({"top_p": 0.5}, "top_p", ApiError("Argument not supported on this model: topP"), "Top P"),
        (
            {"reasoning_effort": "low"},
            "effort",
            ApiError("It does not support parameter reasoningEffort."),
            "Reasoning",
        ),
        ({"reasoning_effort": "low"}, "effort", ApiError('"gemma" does not support thinking'), "Reasoning effort"),
        ({"reasoning_effort": "low"}, "summary", ApiError("You must be verified.", param="reasoning.summary"), "summ"),
        ({"web_search": True}, "include", ApiError("Field `include` is not supported"), None),
        ({}, "'tools'", ApiError("registry.ollama.ai/library/gemma:latest does not support tools"), "tools"),
        ({}, "'tools'", ApiError("No endpoints found that support tool use.", status=404), "tools"),
        ({}, "'tools'", ApiError("tools param requires --jinja flag", status=500), "tools"),
    ],
)
def test_what_is_refused_by_name_is_left_out_at_once_and_remembered_when_it_recurs(direct, options, held, error, named):
    Provider.objects.update(kind="openai")
    refuse(direct, held, error)
    is_remembered = named != "tools"
    for requests in (2, 4, 5 if is_remembered else 6):
        chat = direct.support.ask("Hi", options=options)
        assert (chat["error"], answer(chat), len(direct.provider.requests)) == (None, "Done.", requests)
        assert [named in notice and "left out" in notice for notice in chat["notices"]] == [True] * bool(named)
        assert ("admin can make it forget" in str(chat["notices"])) is bool(named and requests == 5)
    assert Charge.objects.count() == 3


def test_a_lesson_holds_for_one_model_value_and_place_and_for_a_week(direct, redeclare, clock):
    refuse(direct, "temperature", NO_TEMPERATURE)
    ChatModel.objects.create(provider=Provider.objects.get(), name="other")
    assert [count_requests(direct, options=WARM) for _ in range(3)] == [2, 2, 1]
    assert count_requests(direct, options={"temperature": 0.5}) == 2
    assert count_requests(direct, options=WARM, model="main/other") == 2
    redeclare(direct, images=False)
    assert count_requests(direct, options=WARM) == 1
    for change in ({"kind": "openai"}, {"kind": "openai", "base_url": f"{direct.provider.origin}/v1/../v1"}):
        redeclare(direct, **change)
        assert [count_requests(direct, options=WARM) for _ in range(3)] == [2, 2, 1]
    clock.shift(timedelta(days=8))
    assert count_requests(direct, options=WARM) == 2


def test_the_admin_shows_what_was_found_out_and_can_forget_it(direct, admin):
    refuse(direct, "temperature", NO_TEMPERATURE)
    assert [count_requests(direct, options=WARM) for _ in range(3)] == [2, 2, 1]
    path = f"/admin/providers/provider/{Provider.objects.get().pk}/change/"
    page = admin.get(path)
    assert "gpt-4.1: refuses temperature" in page.text
    fields = {field.name: field.value() for field in page.context["adminform"].form if field.value() is not None}
    assert admin.post(path, {**fields, "api_key": "", "forget_lessons": "on"}).status_code == 302
    assert count_requests(direct, options=WARM) == 2


def test_nothing_is_remembered_if_leaving_it_out_did_not_help(direct):
    direct.provider.objection = lambda body: NO_TEMPERATURE
    chat = direct.support.ask("Hi", options=WARM)
    assert (bool(chat["error"]), chat["notices"], len(direct.provider.requests)) == (True, [], 2)
    direct.provider.objection = lambda body: None
    assert (answer(direct.support.retry(chat)), direct.provider.requests[-1]["temperature"]) == ("Done.", 1)


def test_a_refused_setting_and_a_chat_that_is_too_long_are_both_mended(direct):
    chat = direct.support.ask("A long question. " * 200)
    direct.support.request("PATCH", f"conversations/{chat['id']}", {"options": WARM})
    refuse(direct, "temperature", NO_TEMPERATURE)
    direct.provider.script(Raw([{"type": "error", "code": "context_length_exceeded"}]))
    assert (direct.support.say(chat, "Again")["error"], len(direct.provider.requests)) == (None, 4)


def test_strict_is_left_out_of_every_function(direct):
    def objection(body):
        if any("strict" in tool for tool in body["tools"]):
            return ApiError("property 'strict' is unsupported")
        body["tools"] = [tool | {"strict": False} for tool in body["tools"]]  # OpenAI's types require it
        return None

    direct.provider.objection = objection
    assert count_requests(direct) == 2


@pytest.mark.parametrize("options", [{"store": False}, {"max_output_tokens": 100}])
def test_what_guards_privacy_or_spending_is_never_left_out(direct, options):
    [name] = options
    direct.provider.objection = lambda body: name in body and ApiError(f"Unsupported parameter: '{name}'", param=name)
    assert (bool(direct.support.ask("Hi", options=options)["error"]), len(direct.provider.requests)) == (True, 1)


def test_store_is_left_out_where_nobody_asked_for_it(direct):
    Provider.objects.update(kind="groq", store=None)
    refuse(direct, "'store': False", ApiError("property 'store' is unsupported, did you mean 'stop'?"))
    assert count_requests(direct) == 2


def test_an_approval_whose_chain_is_refused_passes_the_gate_again_and_runs_once(hosted):
    chat, call = hosted.propose(refund, Say("Refunded."))
    hosted.provider.habits = habits.ZeroDataRetention()
    hosted.finance.approve(call)
    chat = hosted.support.wait(chat)
    assert (answer(chat), states(chat), len(hosted.ledger.calls)) == ("Refunded.", ["succeeded"], 1)


@pytest.mark.parametrize("how", ["in the stream", "with a 500", "without a cause"])
def test_an_approval_is_not_repeated_on_a_guess(hosted, how):
    hosted.provider.script(Use(refund))
    chat = hosted.support.ask(options=WARM)
    if how == "in the stream":
        hosted.provider.script(Raw([{"type": "error", **NO_TEMPERATURE.body}]))
    else:
        hosted.provider.fail_next(*((500, NO_TEMPERATURE.body) if how == "with a 500" else (400,)))
    hosted.finance.approve(chat["calls"][0])
    assert states(hosted.support.wait(chat)) == ["approved" if how == "without a cause" else "unknown"]
    assert sum(bool(item.get("approve")) for each in hosted.provider.requests for item in each["input"]) == 1


def test_a_history_that_is_refused_without_a_cause_is_sent_more_plainly_at_once(direct):
    chat, _ = direct.propose(lookup)
    error = ApiError("The encrypted content could not be verified.", code="invalid_encrypted_content")
    direct.provider.objection = lambda body: ("previous_response_id" in body or "encrypted" in str(body)) and error
    chat = direct.support.say(chat, "Again")
    assert (chat["error"], "Order 1042 totals" in direct.told(), len(direct.provider.requests)) == (None, True, 5)


def test_a_refusal_that_nothing_mends_ends_the_turn_and_costs_no_image(direct):
    chat = send(direct, upload("photo.png", PNG))
    direct.provider.objection = lambda body: ApiError("Upstream error: 400")
    assert "refused the request" in direct.support.say(chat, "Again")["error"]["message"]
    assert (len(direct.provider.requests), Attachment.objects.get().is_withheld) == (4, False)


def by_position(body):
    for index, tool in enumerate(body["tools"]):
        if tool["name"] == "store__echo":
            return ApiError("Invalid schema.", param=f"tools[{index}].parameters", code="invalid_function_parameters")
    return None


@pytest.mark.parametrize(
    ("mode", "error"),
    [
        ("direct", by_position),
        ("direct", ApiError("Invalid schema for function 'store__echo': no.", code="invalid_function_parameters")),
        ("direct", ApiError("Invalid JSON schema: no. Found at $.properties.text.type.", code="invalid_json_schema")),
        ("hosted", ApiError("Invalid schema for function 'echo': no.", code="invalid_function_parameters")),
    ],
)
def test_a_tool_that_is_refused_is_named_and_the_turn_goes_on_without_it(make_team, mode, error):
    team = make_team(mode)
    refuse(team, "echo'", error)
    if callable(error):
        team.provider.objection = error
    team.provider.script(Use(lookup))
    for chat in (team.support.ask(), team.support.ask("Hello")):
        assert (chat["error"], answer(chat)) == (None, "Done.")
        assert chat["notices"] == ["“echo” of “store” was left out. The provider “main” refused its definition."]
    assert (offered(team), team.ledger.count("get_order")) == ({"get_order", "refund_order", "whoami"}, 1)
    assert (len(team.provider.requests), team.provider.trials, count_requests(team)) == (5, [], 1)


def test_tools_that_are_refused_without_a_name_are_found_by_trial(team):
    team.provider.objection = lambda body: any(n in str(body["tools"]) for n in ("echo'", "get_order'")) and NO_GRAMMAR
    chat = team.support.ask("Hello")
    assert (answer(chat), offered(team)) == ("Done.", {"refund_order", "whoami"})
    assert sorted(notice.split()[0] for notice in chat["notices"]) == ["“echo”", "“get_order”"]
    assert {tool["type"] for trial in team.provider.trials for tool in trial["tools"]} == {"function"}
    assert count_requests(team) == 1


def test_a_tool_that_is_refused_inside_the_stream_is_left_out_too(direct):
    error = {"code": "invalid_function_parameters", "message": "Invalid schema for function 'store__echo'"}
    direct.provider.script(Raw([{"type": "response.failed", "response": {"id": "resp_1", "error": error}}]))
    assert (answer(direct.support.ask("Hello")), "echo" in offered(direct)) == ("Done.", False)


def test_the_tool_of_an_approved_call_is_not_left_out_from_under_it(hosted):
    chat, call = hosted.propose(refund)
    hosted.provider.fail_next(400, ApiError("Invalid schema for function 'refund_order': no.").body)
    hosted.finance.approve(call)
    assert (states(hosted.support.wait(chat)), len(hosted.provider.requests)) == (["approved"], 2)
    assert (states(hosted.support.retry(chat)), len(hosted.ledger.calls)) == (["succeeded"], 1)


@pytest.mark.parametrize("in_the_stream", [False, True])
def test_an_item_that_the_provider_cannot_use_does_not_end_the_chat(make_team, in_the_stream):
    team = make_team(store=False)
    chat, _ = team.propose(lookup)
    if in_the_stream:
        team.provider.script(Raw([{"type": "error", "code": "invalid_encrypted_content"}]))
    else:
        refuse(team, "'rs_", ApiError("Item with id 'rs_1' not found.", status=404, param="input"))
    chat = team.support.say(chat, "Again")
    assert (chat["error"], "Order 1042 totals" in team.told(), "encrypted" in team.told()) == (None, True, False)
