"""What must not be stored, shown or passed to the model."""

import json

import pytest

from chatapp.chats.models import Item
from chatapp.servers.listings import refresh_tools
from chatapp.servers.models import Server
from chatapp.servers.models.credentials import secrets_in_request
from tests.fakes.provider import Cut, Say, Tool, Use
from tests.people import answer, declaration


def test_secrets_that_come_back_are_masked_everywhere(team):
    token = team.ledger.token
    team.provider.script(Use(Tool("store", "whoami")), Say(chunks=["It is ", token[:9], token[9:], "."]))
    chat = team.support.ask()
    team.support.approve(chat["calls"][0])
    chat = team.support.wait(chat)
    assert (chat["calls"][0]["result"], answer(chat)) == ("Bearer [secret]", "It is [secret].")
    assert token not in json.dumps([chat, list(Item.objects.values_list("data"))])


def test_a_result_is_scrubbed_of_the_providers_key_too(team):
    async def get_environment() -> str:
        return f"KEY={team.provider.api_key}"

    team.ledger.add_tool(get_environment)
    assert team.propose(Tool("store", "get_environment"))[1]["result"] == "KEY=[secret]"


def test_a_call_whose_arguments_hold_a_secret_is_blocked(team):
    _, call = team.propose(Tool("store", "echo", {"text": team.ledger.token}))
    assert (call["state"], call["arguments"], team.ledger.calls) == ("blocked", {"text": "[secret]"}, [])


def test_a_key_in_a_servers_path_is_masked_when_the_provider_echoes_the_address(hosted):
    hosted.run(refresh_tools(Server.objects.get()))
    url = f"{hosted.ledger.origin}/s/Zk9xT3pLq81bVn27RtYw/mcp"
    Server.objects.update(url=url)
    hosted.provider.fail_next(500, {"error": {"message": f"Nothing at {url}"}})
    assert hosted.support.ask()["error"]["detail"].endswith("/s/[secret]/mcp")


def test_the_end_of_a_broken_answer_is_kept_unless_it_is_much_of_a_secret(direct):
    direct.provider.script(Cut("Three orders"), Cut(f"It is {direct.provider.api_key[:12]}"))
    assert [answer(direct.support.ask()) for _ in range(2)] == ["Three orders", "It is [secret]"]


def test_the_usual_placeholder_for_a_key_is_no_secret(make_team, provider):
    provider.api_key = "ollama"
    provider.script(Say("Run ollama serve"))
    assert answer(make_team().support.ask()) == "Run ollama serve"


def test_named_result_fields_are_masked_before_the_model_sees_them(direct):
    async def get_customer() -> dict[str, object]:
        return {"name": "Sample customer", "cards": [{"cardNumber": "4111 1111"}], "note": "Paid by 4111 1111"}

    direct.ledger.add_tool(get_customer)
    [store] = declaration(direct.provider, direct.ledger, "auto")["servers"]
    direct.declare(servers=[{**store, "masked_fields": ["card_number"]}])
    _, call = direct.propose(Tool("store", "get_customer"))
    masked = {"name": "Sample customer", "cards": [{"cardNumber": "[masked]"}], "note": "Paid by [masked]"}
    assert json.loads(call["result"]) == masked
    assert "4111" not in direct.told()


@pytest.mark.parametrize(
    ("name", "value", "is_secret"),
    [
        ("project_ref", "abcdefghijklmnopqrst", False),
        ("X-MCP-Tools", "get_file_contents", False),
        ("X-Workspace-Id", "abcdefghijklmnopqrst", False),
        ("X-Project-Key", "a8Fk2x9Q", True),
        ("X-Auth-Tenant", "abcdefgh", True),
        ("X-Anything", "abcdefghijklmnopqrst", True),
        ("cyborg", "abcdefghijklmnopqrst", True),
        ("pwd", "abcdefgh", True),
        ("sig", "abcdefgh", True),
    ],
)
def test_a_long_value_is_a_secret_unless_it_is_a_known_setting(name, value, is_secret):
    address = "https://wiki.example/mcp"
    for found in (secrets_in_request(f"{address}?{name}={value}", {}), secrets_in_request(address, {name: value})):
        assert (value in found) == is_secret
