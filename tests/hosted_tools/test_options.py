import pytest

from chatapp.chats.options import Options
from chatapp.providers.models import Provider
from chatapp.web.forms.options import OptionsForm
from tests.fakes.provider import Say
from tests.people import answer

EVERYTHING = {
    "temperature": 0,
    "top_p": 0.9,
    "max_output_tokens": 500,
    "store": True,
    "reasoning_effort": "low",
    "web_search": True,
    "search_context_size": "high",
    "search_country": "GB",
    "search_timezone": "Europe/London",
    "code_interpreter": True,
    "image_generation": True,
}
ALWAYS = {"model", "instructions", "stream", "input"}


def change(team, chat, **options):
    return team.support.request("PATCH", f"conversations/{chat['id']}", {"options": options})


def test_an_option_is_sent_only_when_set(able):
    able.support.ask("Hi", servers=[])
    assert set(able.provider.requests[-1]) == ALWAYS

    assert able.support.ask("Hi", servers=[], options=EVERYTHING)["options"] == EVERYTHING
    location = {"type": "approximate", "country": "GB", "timezone": "Europe/London"}
    assert {key: value for key, value in able.provider.requests[-1].items() if key not in ALWAYS} == {
        "temperature": 0,
        "top_p": 0.9,
        "max_output_tokens": 500,
        "store": True,
        "reasoning": {"effort": "low", "summary": "auto"},
        "include": ["web_search_call.action.sources", "code_interpreter_call.outputs"],
        "tools": [
            {"type": "web_search", "search_context_size": "high", "user_location": location},
            {"type": "code_interpreter", "container": {"type": "auto"}},
            {"type": "image_generation"},
        ],
    }


def test_what_the_provider_lacks_is_left_out_and_named_and_store_cannot_be_turned_on(direct):
    Provider.objects.update(store=False)
    chat = direct.support.say(direct.support.ask("Hi", servers=[], options=EVERYTHING), "Again")
    request = direct.provider.requests[-1]
    assert set(request) - ALWAYS == {"temperature", "top_p", "max_output_tokens", "store"}
    assert request["store"] is False
    named = [notice.partition(" was left out")[0] for notice in chat["notices"]]
    assert named == ["Web search", "Code interpreter", "Image generation", "Reasoning effort", "Storing responses"]


def test_a_chat_turns_storage_off_and_on_again_midway(able):
    chat = able.support.ask("One", servers=[], options={"temperature": 1})
    assert change(able, chat, store=False).json()["options"] == {"temperature": 1, "store": False}
    able.support.say(chat, "Two")
    assert change(able, chat, store=None).json()["options"] == {"temperature": 1}
    able.support.say(chat, "Three")
    able.support.say(chat, "Four")
    sent = [(each.get("store"), "previous_response_id" in each) for each in able.provider.requests]
    assert sent == [(None, False), (False, False), (None, False), (None, True)]
    assert "One" in able.told()


def test_a_bad_option_is_named_and_changes_nothing(able):
    chat = able.support.ask("Hi", options={"top_p": 1})
    bad = {
        "temperature": 2.1,
        "top_p": "1",
        "max_output_tokens": True,
        "reasoning_effort": "hard",
        "search_country": "Germany",
        "search_timezone": "../etc",
        "search_city": "\ud800",
        "web_search": {},
        "seed": None,
    }
    for name, value in bad.items():
        reply = change(able, chat, **{name: value})
        assert (reply.status_code, f"options.{name}: " in reply.json()["detail"]) == (422, True), name
    assert change(able, chat, **{"\ud800": 1}).status_code == 422
    assert able.support.look(chat)["options"] == {"top_p": 1}


def test_a_limit_that_the_model_refuses_is_named_and_the_chain_is_kept(able):
    chat = able.support.ask("Hi", options={"max_output_tokens": 5000})
    able.provider.fail_next(400, {"error": {"message": "Unsupported parameter", "param": "max_output_tokens"}})
    assert "the chat's max output tokens" in able.support.say(chat, "Again")["error"]["message"]
    change(able, chat, max_output_tokens=None)
    assert answer(able.support.retry(chat)) == "Done."
    assert "previous_response_id" in able.provider.requests[-1]


def test_only_the_last_answer_counts_as_cut_off(able):
    able.provider.script(Say("Once upon", incomplete="max_output_tokens"))
    chat = able.support.ask("A story")
    assert (chat["cut_off"], answer(chat)) == (True, "Once upon")
    assert able.support.say(chat, "Continue")["cut_off"] is False


def test_the_form_reads_values_as_people_type_them_and_shows_them_again():
    typed = {"temperature": " 1,125", "top_p": ".5", "max_output_tokens": "4.096", "store": "False"}
    form = OptionsForm({**typed, "search_country": "uk ", "search_timezone": "america/new york", "search_city": " "})
    assert form.is_valid(), form.errors
    place = {"search_country": "GB", "search_timezone": "America/New_York"}
    assert form.options == Options(temperature=1.125, top_p=0.5, max_output_tokens=4096, store=False, **place)
    shown = OptionsForm(options=form.options)
    again = OptionsForm({field.name: str(field.value()) for field in shown if field.value() is not None})
    assert again.is_valid()
    assert again.options == form.options


@pytest.mark.parametrize(("name", "typed"), [("temperature", "nan"), ("top_p", "2"), ("max_output_tokens", "99.5")])
def test_the_form_puts_an_error_on_its_field(name, typed):
    assert list(OptionsForm({name: typed}).errors) == [name]
