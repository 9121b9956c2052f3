"""Saving, sharing and using an assistant."""

import pytest

from chatapp.chats.models import Assistant, Conversation
from chatapp.chats.options import DEFAULT_INSTRUCTIONS
from chatapp.servers.models import Server
from tests.fakes.ledger import Ledger
from tests.fakes.provider import Say, Tool, Use
from tests.people import lookup, refund, states


def create(person, **fields):
    reply = person.post("assistants", **{"name": "Clerk", **fields})
    assert reply.status_code == 201, reply.content
    return f"assistants/{reply.json()['id']}"


def chat_with(person, assistant, text="Hello"):
    return person.say(person.post(f"{assistant}/conversations").json(), text)


def offered(request):
    return [name for tool in request.get("tools", []) for name in tool.get("allowed_tools") or [tool["name"]]]


def test_a_chat_gets_the_instructions_examples_and_settings_and_keeps_them(direct):
    examples = [{"user": "Hi", "assistant": "Which order?"}]
    clerk = create(direct.support, instructions="Be brief.", examples=examples, options={"temperature": 0.2})
    direct.provider.script(Say("One."), Say("Two."), Say("Three."))
    chat = chat_with(direct.support, clerk)
    direct.support.request("PATCH", clerk, {"instructions": "", "examples": [], "options": {"temperature": None}})
    direct.support.say(chat, "Again")
    chat_with(direct.support, clerk)

    first, second, other = direct.provider.requests
    assert first["instructions"].startswith("Be brief.")
    assert first["instructions"].endswith("User: Hi\nAssistant: Which order?")
    assert (second["instructions"], second["temperature"], offered(second)) == (first["instructions"], 0.2, [])
    assert (other["instructions"], "temperature" in other) == (DEFAULT_INSTRUCTIONS, False)


def test_two_allowed_tools_out_of_forty_are_all_that_the_model_sees_and_they_are_listed_once(team):
    for number in range(36):
        team.ledger.add_tool(lambda: "done", f"extra_{number}")
    clerk = create(team.support, servers={"store": ["get_order", "echo"]})
    team.provider.script(Say("One."), Say("Two."))
    chat = chat_with(team.support, clerk)
    listings = team.ledger.listings
    team.support.say(chat, "Again")

    assert len(team.admin.get("servers")["items"][0]["tools"]) == 40
    for request in team.provider.requests:
        assert sorted(name.removeprefix("store__") for name in offered(request)) == ["echo", "get_order"]
    assert ("extra_1" in team.told(), team.ledger.listings) == (False, listings)


def test_a_tool_that_it_leaves_out_is_blocked_even_if_a_rule_allows_it(direct):
    direct.provider.script(Use(lookup), Say("I cannot."))
    chat = chat_with(direct.support, create(direct.support, servers={"store": ["echo"]}))
    assert (states(chat), direct.ledger.calls) == (["blocked"], [])
    assert "assistant" in chat["calls"][0]["note"]


def test_it_neither_switches_a_tool_on_nor_gets_past_a_rule(team):
    clerk = create(team.admin, servers={"store": ["echo", "refund_order"]})
    team.admin.post(f"{clerk}/sharing", everyone=True)
    Server.objects.update(allowed_tools=["refund_order", "whoami"])
    team.provider.script(Use(refund))
    chat = chat_with(team.support, clerk)
    assert [name.removeprefix("store__") for name in offered(team.provider.requests[0])] == ["refund_order"]
    assert (states(chat), team.support.approve(chat["calls"][0]).status_code) == (["pending"], 403)
    assert team.ledger.calls == []


def test_its_author_s_own_server_is_never_lent_and_a_recipient_s_own_stands_in(direct):
    with Ledger() as wiki:
        direct.own_server("support", "wiki", url=wiki.url, token="token-of-support")
        clerk = create(direct.support, servers={"wiki": ["echo"]})
        direct.support.post(f"{clerk}/sharing", users=["@Outsider"])
        direct.provider.script(Say("No tools."), Use(Tool("mine", "echo", {"text": "hi"})), Say("Echoed."))

        assert "personal server of support" in direct.outsider.get(clerk)["gaps"][0]
        assert (chat_with(direct.outsider, clerk)["servers"], offered(direct.provider.requests[0])) == ([], [])
        assert direct.outsider.post(f"{clerk}/copies").json()["servers"] == {}

        direct.own_server("outsider", "mine", url=wiki.url, token="token-of-outsider")
        chat = chat_with(direct.outsider, clerk)
        direct.outsider.approve(chat["calls"][0])
        assert (states(direct.outsider.wait(chat)), offered(direct.provider.requests[1])) == (
            ["succeeded"],
            ["mine__echo"],
        )
        assert wiki.headers["authorization"] == "Bearer token-of-outsider"


def test_it_opens_no_server_or_model_that_is_limited_to_a_group(direct):
    books = {"label": "books", "url": f"{direct.ledger.origin}/books", "groups": ["Finance"]}
    provider = {"name": "main", "kind": "compatible", "base_url": direct.provider.base_url}
    models = ["gpt-4.1", {"name": "big", "groups": ["Finance"]}]
    direct.declare(servers=[books], providers=[{**provider, "models": models}])
    clerk = create(direct.finance, servers=["books", "store"], model="main/big")
    direct.finance.post(f"{clerk}/sharing", users=["support"])
    seen, chat = direct.support.get(clerk), direct.support.post(f"{clerk}/conversations").json()
    assert (chat["model"], chat["servers"], len(seen["gaps"])) == ("main/gpt-4.1", ["store"], 2)
    assert "books" not in str(seen) + direct.browser("support").get(f"/{clerk}/").text


def test_those_it_is_shared_with_can_use_it_and_only_its_owner_can_change_it(direct):
    clerk = create(direct.finance)
    people = [direct.finance_2, direct.support, direct.outsider, direct.admin]

    def counts():
        return [person.get("assistants")["count"] for person in people]

    assert counts() == [0, 0, 0, 0]
    direct.finance.post(f"{clerk}/sharing", users=["support", "finance-2"], groups=["finance"])
    assert (counts(), direct.support.get(clerk)["sharing"]) == ([1, 1, 0, 0], None)
    for method, path in (("PATCH", clerk), ("DELETE", clerk), ("POST", f"{clerk}/sharing")):
        assert direct.support.request(method, path, {}).status_code == 403
    assert direct.finance.post(f"{clerk}/sharing", everyone=True).status_code == 403
    assert direct.support.post(f"{create(direct.support)}/sharing", groups=["Finance"]).status_code == 422

    chat = direct.finance_2.post(f"{clerk}/conversations").json()
    direct.finance.post(f"{clerk}/sharing")
    assert direct.finance_2.post(f"{clerk}/conversations").status_code == 404
    assert "Clerk" not in direct.browser("finance-2").get(f"/chats/{chat['id']}/").text
    assert direct.finance.request("DELETE", clerk, None).status_code == 204
    assert direct.finance_2.look(chat)["state"] == "idle"


def test_bad_input_is_named_and_saves_nothing(direct):
    direct.provider.script(Say("Listed."))
    direct.support.ask()
    for fields, message in [
        ({"name": " "}, "The name is empty"),
        ({"servers": ["nowhere"]}, "no server “nowhere”"),
        ({"servers": {"store": ["get_ordre"]}}, "no tool “get_ordre”"),
        ({"model": "main/none"}, "no model"),
        ({"options": {"temperature": 9}}, "options.temperature"),
        ({"starters": list("abcdefg")}, "at most 6 starter"),
        ({"examples": [{"user": "Hi", "assistant": ""}]}, "The answer of example 1 is empty"),
        ({"instructions": "x" * 49_990, "examples": [{"user": "a", "assistant": "b"}]}, "together"),
    ]:
        reply = direct.support.post("assistants", **{"name": "Clerk", **fields})
        assert (reply.status_code, message in reply.json()["detail"]) == (422, True), reply.content
    assert not Assistant.objects.exists()


@pytest.mark.parametrize("fault", [{"temperature": "hot"}, {"example_assistant": ""}, {"name": ""}])
def test_a_refused_form_keeps_the_draft(direct, fault):
    typed = {"name": "Clerk", "instructions": "my-draft", "example_user": "my-example", "example_assistant": "Yes"}
    page = direct.browser("support").post("/assistants/new/", {**typed, **fault}).text
    assert ("my-draft" in page, "my-example" in page, Assistant.objects.count()) == (True, True, 0)


def test_starting_twice_leaves_one_empty_chat_and_every_used_one(direct):
    direct.provider.script(Say("Hi."))
    clerk, browser = create(direct.support), direct.browser("support")
    chat_with(direct.support, clerk)
    browser.post(f"/{clerk}/start/")
    browser.post(f"/{clerk}/start/")
    assert sorted(Conversation.objects.values_list("title", flat=True)) == ["", "Hello"]
