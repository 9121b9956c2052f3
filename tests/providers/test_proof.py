"""What one request seems to show about a provider is not held against everybody's chats."""

import pytest
from starlette.responses import JSONResponse

from chatapp.engine.response import store
from chatapp.providers import blame
from chatapp.providers.errors import explain
from chatapp.providers.models import Provider
from tests.fakes.provider import Raw, Use, habits
from tests.fakes.provider.errors import ApiError
from tests.fakes.raw_mcp import RawServer
from tests.people import lookup, refund, states
from tests.providers.test_adapting import NO_TEMPERATURE, WARM, count_requests, offered, refuse
from tests.providers.test_habits import become, talk_at_length
from tests.usage.setting import answer_using

BOTH = {"temperature": 0, "top_p": 0.5}
FIGURES = "1042,640.00,2026-01-05\n"
LISTING = {"type": "mcp_list_tools", "id": "mcpl_1", "server_label": "store", "tools": []}
FAILURES = [
    {"code": "invalid_function_parameters", "message": "Invalid schema for function 'echo'"},
    {"code": "rate_limit_exceeded", "message": "Try again in 10ms"},
]


@pytest.mark.parametrize("name", ["store", "temperature", "include", "strict"])
def test_a_parameter_is_blamed_only_where_it_is_called_unsupported(name):
    def is_blamed(words):
        return bool(blame.named_parameters(explain("It", words.replace("NAME", name), 400), [name]))

    for words in (
        "parameters for tool stock did not match schema: errors: [missing properties: 'NAME']",
        "tool call validation failed: additionalProperties 'NAME' not allowed",
        "Missing required argument 'NAME'",
        "top_p is not supported with this model. Use 'NAME' instead.",
        "The function 'NAME' is not allowed",
    ):
        assert not is_blamed(words), words
    for words in (
        "Unrecognized request argument supplied: NAME",
        'Unknown name "NAME": Cannot find field.',
        "This model does not support parameters: ['seed', 'NAME']",
        "The `NAME` parameter is not supported",
        "NAME: Extra inputs are not permitted",
        "[{'type': 'extra_forbidden', 'loc': ('body', 'NAME'), 'msg': 'Extra inputs are not permitted'}]",
    ):
        assert is_blamed(words), words


@pytest.mark.parametrize(
    ("name", "status", "words"),
    [("tools", 404, "No endpoints found that support tool use."), ("store", 400, "Unknown parameter: 'store'")],
)
def test_tools_and_store_are_left_out_for_one_turn_only(direct, name, status, words):
    Provider.objects.update(kind="oci", store=None)
    for _ in range(2):
        direct.provider.fail_next(status, {"message": words})
        assert (count_requests(direct), name in direct.provider.requests[-1]) == (2, False)
    assert (count_requests(direct), name in direct.provider.requests[-1]) == (1, True)


def test_a_refusal_that_does_not_recur_is_forgotten(direct):
    for _ in range(2):
        direct.provider.fail_next(400, NO_TEMPERATURE.body)
        assert [count_requests(direct, options=WARM) for _ in range(2)] == [2, 1]
        assert "temperature" in direct.provider.requests[-1]


def test_what_was_refused_stays_out_for_the_rest_of_its_turn(direct):
    refuse(direct, "temperature", NO_TEMPERATURE)
    direct.provider.script(Use(lookup))
    assert count_requests(direct, options=WARM) == 3


@pytest.mark.parametrize(
    "words", ["`temperature` and `top_p` cannot both be specified.", "top_p is not supported. Use temperature instead."]
)
def test_a_refusal_of_two_settings_says_nothing_about_either_alone(direct, words):
    direct.provider.objection = lambda body: BOTH.keys() <= body.keys() and ApiError(words)
    assert [count_requests(direct, options=BOTH) for _ in range(3)] == [2, 2, 1]
    for name, value in BOTH.items():
        direct.finance.ask("Hi", options={name: value})
        assert direct.provider.requests[-1][name] == value


@pytest.mark.parametrize("words", ["Invalid schema for function 'store__whoami'.", "Invalid schema."])
def test_a_wrong_position_does_not_cost_a_good_tool(direct, words):
    def objection(body):
        names = [tool["name"] for tool in body.get("tools", [])]
        if "store__whoami" in names:
            return ApiError(words, param=f"tools[{max(names.index('store__whoami') - 1, 0)}].parameters")
        return None

    direct.provider.objection = objection
    count_requests(direct)
    assert "whoami" not in words or len(offered(direct)) == 3
    count_requests(direct)
    assert (count_requests(direct), offered(direct)) == (1, {"echo", "get_order", "refund_order"})


def fail_after_listing(error):
    return Raw(
        [
            {"type": "response.created", "response": {"id": "resp_1"}},
            {"type": "response.output_item.added", "item": LISTING},
            {"type": "response.mcp_list_tools.completed"},
            {"type": "response.output_item.done", "item": LISTING},
            {"type": "response.failed", "response": {"id": "resp_1", "error": error}},
        ]
    )


@pytest.mark.parametrize("error", FAILURES)
def test_a_failure_after_a_listing_is_tried_again_unless_it_holds_an_approval(hosted, error):
    hosted.provider.script(fail_after_listing(error))
    assert count_requests(hosted) == 2
    chat, call = hosted.propose(refund, fail_after_listing(error))
    hosted.finance.approve(call)
    assert states(hosted.support.wait(chat)) == ["unknown"]
    assert sum(bool(item.get("approve")) for each in hosted.provider.requests for item in each["input"]) == 1


@pytest.mark.parametrize("status", [401, 403, 500])
def test_a_probe_that_fails_does_not_rule_ollama_out(direct, status):
    class Failing(habits.OpenAI):
        def route(self, method, path, models):
            return JSONResponse({"error": "No"}, status) if path.startswith("/api") else None

    become(direct, Failing())
    count_requests(direct)
    direct.provider.habits = habits.Ollama()
    assert "left out" in "".join(talk_at_length(direct, 4)["notices"])


def test_two_refused_tools_with_long_names_are_told_apart(direct):
    def objection(body):
        if len(direct.provider.requests) > 20:
            return None
        for tool in body.get("tools", []):
            return ApiError(f"Invalid schema for function '{tool['name']}'")
        return ApiError("Too long", code="context_length_exceeded")

    tools = [{"name": "a" * 64 + end, "inputSchema": {"type": "object"}} for end in "12"]
    with RawServer({None: {"tools": tools}}, {"content": "x"}) as raw:
        direct.declare(servers=[{"label": "jira", "url": raw.url}])
        chat = direct.support.ask("long " * 300, servers=[])
        direct.support.request("PATCH", f"conversations/{chat['id']}", {"servers": ["jira"]})
        direct.provider.objection = objection
        assert "too long" in direct.support.say(chat, "Again")["error"]["message"]


def test_a_turn_stops_asking_again_until_its_owner_does(direct, monkeypatch):
    monkeypatch.setattr(store, "MOST_REFUSALS", 2, raising=False)
    direct.provider.objection = lambda body: ApiError("Invalid schema.", param="tools[0].parameters")
    chat = direct.support.ask("Hi")
    assert (bool(chat["error"]), len(direct.provider.requests)) == (True, 2)
    assert (bool(direct.support.retry(chat)["error"]), len(direct.provider.requests)) == (True, 4)


def test_figures_count_for_more_where_a_server_cuts_in_silence(direct):
    become(direct, habits.Ollama(), "ollama")
    assert "did not fit" in "".join(direct.support.ask(FIGURES * 500, servers=[])["notices"])
    chat = direct.support.say(direct.support.ask(FIGURES * 100, servers=[]), FIGURES * 100)
    assert "shortened" in "".join(chat["notices"])


@pytest.mark.parametrize(("counted", "is_told"), [(3000, False), (4090, True), (9000, False)])
def test_a_request_that_filled_ollamas_window_gets_a_notice(direct, counted, is_told):
    become(direct, habits.Ollama(shows_window=False), "ollama")
    direct.provider.script(answer_using(counted, 20))
    assert ("did not fit" in "".join(direct.support.ask("Hi")["notices"])) is is_told
