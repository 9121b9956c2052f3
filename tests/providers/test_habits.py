"""A chat works with every kind of provider, whether or not Sayso was told which one it is."""

import pytest

from chatapp.chats.models import Response
from chatapp.providers.environment import adopt_environment
from chatapp.providers.kinds import BUILTIN, KINDS
from chatapp.providers.models import Provider
from chatapp.usage.models import Charge
from tests.engine.test_attachments import send, upload
from tests.fakes.provider import PNG, Raw, Say, Use, habits
from tests.people import answer, lookup, refund, states
from tests.usage.setting import answer_using, set_model

# Each with its kind, and whether later requests continue a stored response under that kind.
PROVIDERS = {
    "OpenAI": (habits.OpenAI, "openai", True),
    "Zero Data Retention": (habits.ZeroDataRetention, "openai", False),
    "Azure": (habits.Azure, "azure", True),
    "OCI": (habits.OpenAI, "oci", False),
    "xAI": (habits.XAI, "xai", False),
    "Groq": (habits.Groq, "groq", False),
    "OpenRouter": (habits.OpenRouter, "openrouter", False),
    "Ollama": (habits.Ollama, "ollama", False),
    "LM Studio": (habits.LMStudio, "lmstudio", True),
    "llama.cpp": (habits.LlamaCpp, "llamacpp", False),
    "vLLM": (habits.VLLM, "compatible", False),
    "a gateway that keeps nothing": (habits.Pretender, "openai", False),
}


def become(team, habit, kind="compatible"):
    team.provider.habits = habit
    Provider.objects.update(kind=kind, store=None)


def chained(team):
    return ["previous_response_id" in request for request in team.provider.requests]


def hold_three_messages(team):
    team.provider.script(Say("Hello."), Use(lookup), Say("It is 640."), Say("You asked twice."))
    chat = team.support.ask("First question")
    for text in ("Second question", "Third question"):
        assert chat["error"] is None
        chat = team.support.say(chat, text)
    assert (chat["error"], chat["notices"], answer(chat), states(chat)) == (None, [], "You asked twice.", ["succeeded"])
    for words in ("First question", "Hello.", "Second question", "Order 1042 totals", "It is 640.", "Third question"):
        assert team.told().count(words) == 1, words


def test_every_kind_has_its_habits_here():
    assert {kind for _, kind, _ in PROVIDERS.values()} == set(KINDS) - {BUILTIN}


@pytest.mark.parametrize("name", PROVIDERS)
def test_three_messages_with_a_call_work_under_its_own_kind_and_behind_the_environment(direct, monkeypatch, name):
    habit, kind, chains = PROVIDERS[name]
    become(direct, habit(), kind)
    hold_three_messages(direct)
    assert chained(direct) == [False, chains, chains, chains]

    Provider.objects.all().delete()
    direct.provider.requests.clear()
    monkeypatch.setenv("OPENAI_API_KEY", direct.provider.api_key)
    monkeypatch.setenv("OPENAI_BASE_URL", direct.provider.base_url)
    adopt_environment()
    hold_three_messages(direct)
    if name == "xAI":
        assert chained(direct) == [False, True, False, False, False]
    else:
        assert chained(direct) == [False, *[chains or name == "OCI"] * 3]
    assert direct.ledger.count("get_order") == 2


def test_a_hosted_call_runs_once_under_zero_data_retention(hosted):
    become(hosted, habits.ZeroDataRetention(), "openai")
    chat, call = hosted.propose(refund, Say("Refunded."))
    hosted.finance.approve(call)
    chat = hosted.support.say(hosted.support.wait(chat), "Thanks")
    assert (chat["error"], states(chat), len(hosted.ledger.calls)) == (None, ["succeeded"], 1)
    assert (chained(hosted), hosted.provider.requests[-1]["store"]) == ([False] * 3, False)


@pytest.mark.parametrize("store", [None, True])
def test_a_chat_that_was_stored_as_a_chain_at_ollama_gets_its_history(direct, store):
    become(direct, habits.Ollama())
    chat = direct.support.ask("First question")
    Response.objects.update(reuse=Response.Reuse.CHAIN)
    Provider.objects.update(store=store, lessons=[])
    chat = direct.support.say(chat, "Second question")
    assert (chat["error"], len(chat["messages"]), "First question" in direct.told()) == (None, 4, True)


def talk_at_length(team, turns, chat=None):
    chat = chat or team.support.post("conversations", servers=[]).json()
    for number in range(turns):
        chat = team.support.say(chat, f"message-{number} " + "word " * 1000)
    return chat


@pytest.mark.parametrize("kind", ["ollama", "compatible"])
@pytest.mark.parametrize("shows_window", [True, False])
def test_a_chat_is_trimmed_with_notice_before_ollama_drops_its_start(direct, kind, shows_window):
    become(direct, habits.Ollama(shows_window=shows_window), kind)
    [notice] = talk_at_length(direct, 4)["notices"]
    assert all(words in notice for words in ("left out", "4,096", "OLLAMA_CONTEXT_LENGTH"))
    assert len(direct.provider.contexts[-1]) == len(direct.provider.requests[-1]["input"])


def test_ollamas_window_is_read_again_after_it_restarts_with_a_larger_one(direct):
    become(direct, habits.Ollama(window=2000))
    set_model(context_window=128_000)
    chat = talk_at_length(direct, 2)
    assert "2,000" in chat["notices"][0]
    direct.provider.habits = habits.Ollama(window=32_768)
    assert (direct.support.say(chat, "And?")["notices"], "message-0" in direct.told()) == ([], True)


def test_a_message_that_alone_is_more_than_ollama_reads_gets_a_notice(direct):
    become(direct, habits.Ollama(), "ollama")
    [notice] = direct.support.ask("word " * 5000)["notices"]
    assert ("did not fit" in notice, "OLLAMA_CONTEXT_LENGTH" in notice) == (True, True)


def test_lm_studios_window_is_read_too(direct):
    become(direct, habits.LMStudio(), "lmstudio")
    assert "left out" in talk_at_length(direct, 4)["notices"][0]


@pytest.mark.parametrize("habit", [habits.Ollama, habits.LlamaCpp])
def test_output_at_the_limit_counts_as_cut(direct, habit):
    become(direct, habit())
    direct.provider.script(Say("Once upon", incomplete="max_output_tokens"))
    chat = direct.support.ask("A story", options={"max_output_tokens": 500})
    assert (chat["cut_off"], "limit of 500" in chat["notices"][0]) == (True, True)
    assert direct.support.say(chat, "Go on")["cut_off"] is False


def test_an_answer_that_fills_llama_cpps_window_counts_as_cut(direct):
    become(direct, habits.LlamaCpp(), "llamacpp")
    direct.provider.script(answer_using(7000, 1192))
    assert direct.support.ask("A story")["cut_off"] is True


def test_an_image_that_llama_cpp_answers_with_500_does_not_spoil_the_chat(direct):
    become(direct, habits.LlamaCpp())
    chat = send(direct, upload("photo.png", PNG))
    assert "photo.png" in chat["notices"][0]
    assert answer(direct.support.say(chat, "Without it, then")) == "Done."


def limited(*before):
    created, failed, error = habits.Azure.rate_limit()
    error["error"]["message"] += " Please retry after 0 seconds."
    return Raw([created, *before, failed, error])


def test_a_rate_limit_inside_a_stream_is_waited_out_twice_and_costs_nothing(direct):
    direct.provider.script(limited(), limited())
    assert (answer(direct.support.ask("Hello")), len(direct.provider.requests)) == ("Done.", 3)
    direct.provider.script(limited(), limited(), limited())
    assert "rate limit" in direct.support.ask("Hello")["error"]["message"]
    assert (len(direct.provider.requests), Charge.objects.count()) == (6, 1)


def test_a_rate_limit_after_some_output_is_not_repeated(direct):
    direct.provider.script(limited({"type": "response.output_text.delta", "delta": "Half"}))
    assert (bool(direct.support.ask("Hello")["error"]), len(direct.provider.requests)) == (True, 1)


def test_a_rate_limit_inside_a_stream_never_repeats_an_approval(hosted):
    chat, call = hosted.propose(refund, limited())
    hosted.finance.approve(call)
    assert states(hosted.support.wait(chat)) == ["unknown"]
    approvals = [item for each in hosted.provider.requests for item in each["input"] if item.get("approve")]
    assert len(approvals) == 1


@pytest.mark.parametrize("kind", ["azure", "openai"])
def test_azure_gets_its_uploads(direct, kind):
    become(direct, habits.Azure(), kind)
    chat = send(direct, upload("sales.csv", b"mug,12\n"), options={"code_interpreter": True})
    assert (chat["notices"], len(direct.provider.files.uploads)) == ([], 1)


@pytest.mark.parametrize(("kind", "requests"), [("xai", 1), ("openai", 2)])
def test_xai_searches_without_a_context_size(direct, kind, requests):
    become(direct, habits.XAI(), kind)
    chat = direct.support.ask("Hi", servers=[], options={"web_search": True, "search_context_size": "low"})
    assert (answer(chat), direct.provider.requests[-1]["tools"]) == ("Done.", [{"type": "web_search"}])
    assert ("Search context size was left out" in chat["notices"][0], len(direct.provider.requests)) == (True, requests)


def test_openrouters_cause_is_shown_and_used_to_trim(direct):
    become(direct, habits.OpenRouter(), "openrouter")
    direct.provider.fail_next(400, habits.OpenRouter.upstream("This model is retired.").body)
    assert "This model is retired." in direct.support.ask("Hello")["error"]["detail"]
    chat = talk_at_length(direct, 3)
    direct.provider.fail_next(400, habits.OpenRouter.upstream("prompt is too long: 9 tokens > 8 maximum").body)
    chat = direct.support.say(chat, "Again")
    assert (chat["error"], "To fit the model's context" in chat["notices"][0]) == (None, True)


@pytest.mark.parametrize("habit", [habits.OpenRouter, habits.LlamaCpp])
def test_reasoning_that_is_signed_or_written_out_goes_back_as_it_came(direct, habit):
    become(direct, habit())
    direct.propose(lookup)
    made = Response.objects.first().items.first().data
    assert (made["type"], made in direct.provider.requests[-1]["input"]) == ("reasoning", True)


@pytest.mark.parametrize("status", [500, 503])
def test_a_request_that_is_answered_with_an_error_costs_nothing(direct, status):
    direct.provider.fail_next(status)
    assert (bool(direct.support.ask("Hello")["error"]), Charge.objects.count()) == (True, 0)
