"""What Sayso sends to a provider. The `provider` fixture also fails a test on anything that OpenAI would refuse."""

from chatapp.chats.models import Item
from chatapp.engine.toolset import function_name
from chatapp.providers.models import Provider
from tests.fakes.ledger import Ledger
from tests.fakes.provider import Say, Tool, Use
from tests.people import answer, declaration, lookup, refund, states


def kinds(request):
    return [item["type"] for item in request["input"]]


def test_each_hosted_server_is_a_tool_with_its_own_credentials(make_team):
    with Ledger() as docs:
        second = {
            "label": "docs",
            "url": docs.url,
            "mode": "hosted",
            "headers": {"X-Api-Key": "docs-key-77aa"},
            "allowed_tools": ["echo"],
        }
        team = make_team("hosted", servers=[second])
        team.support.ask("Hello")
    assert team.provider.requests[0]["tools"] == [
        {
            "type": "mcp",
            "server_label": "store",
            "server_url": team.ledger.url,
            "server_description": "Orders",
            "allowed_tools": ["get_order", "refund_order", "echo", "whoami"],
            "authorization": team.ledger.token,
            "require_approval": "always",
        },
        {
            "type": "mcp",
            "server_label": "docs",
            "server_url": docs.url,
            "allowed_tools": ["echo"],
            "headers": {"X-Api-Key": "docs-key-77aa"},
            "require_approval": "always",
        },
    ]


def test_a_click_resumes_the_stored_response_with_the_same_tools_and_instructions(hosted):
    hosted.provider.script(Use(refund), Say("Refunded."))
    chat = hosted.support.ask(instructions="Be brief.")
    listings = hosted.ledger.listings
    hosted.finance.approve(chat["calls"][0], reason="Fine by me")
    hosted.support.say(hosted.support.wait(chat), "Thanks")

    first, resumed, later = hosted.provider.requests
    assert "previous_response_id" not in first
    assert (kinds(resumed), kinds(later)) == (["mcp_approval_response"], ["message"])
    assert resumed["previous_response_id"] != later["previous_response_id"]
    assert all((each["tools"], each["instructions"]) == (first["tools"], "Be brief.") for each in (resumed, later))
    assert Item.objects.filter(data__type="mcp_list_tools").count() == 1
    assert hosted.ledger.listings == listings + 1  # ours, before the approval went; none by the provider


def test_without_storage_every_request_carries_the_chat_and_no_call_runs_again(make_team, mode):
    team = make_team(mode, store=False)
    team.provider.script(Use(refund), Say("Refunded."), Say("You are welcome."))
    chat = team.support.ask()
    team.finance.approve(chat["calls"][0])
    chat = team.support.say(team.support.wait(chat), "Thanks")
    assert (answer(chat), team.ledger.count("refund_order")) == ("You are welcome.", 1)
    assert all(each["store"] is False and "previous_response_id" not in each for each in team.provider.requests)
    assert "Refunded 640.00" in team.told()


def test_a_stored_response_that_is_gone_is_replayed_from_our_items(team):
    team.provider.script(Use(refund), Say("Refunded."), Say("You are welcome."))
    chat = team.support.ask()
    team.provider.forget()
    team.finance.approve(chat["calls"][0])
    assert answer(team.support.wait(chat)) == "Refunded."
    team.provider.forget()
    assert answer(team.support.say(chat, "Thanks")) == "You are welcome."
    assert team.ledger.count("refund_order") == 1
    assert "Refund order 1042" in team.told()


def test_another_model_gets_earlier_hosted_calls_as_plain_history(hosted):
    hosted.provider.script(Use(lookup), Say("It is 640."))
    chat = hosted.support.ask()
    [provider] = declaration(hosted.provider, hosted.ledger)["providers"]
    hosted.declare(providers=[{**provider, "models": ["gpt-4.1", "gpt-5"]}])
    hosted.support.request("PATCH", f"conversations/{chat['id']}", {"model": "main/gpt-5"})
    hosted.support.say(chat, "And now?")
    last = hosted.provider.requests[-1]
    assert kinds(last) == ["message", "function_call", "function_call_output", "message", "message"]
    assert hosted.ledger.count("get_order") == 1


def test_a_provider_that_may_ignore_approvals_gets_no_hosted_tool(hosted):
    Provider.objects.update(honours_approvals=None)
    hosted.support.ask()
    assert {tool["type"] for tool in hosted.provider.requests[0]["tools"]} == {"function"}


def test_a_provider_that_runs_a_tool_unasked_is_exposed_and_loses_hosted_tools(hosted):
    hosted.provider.ignore_approvals = True
    hosted.provider.script(Use(refund), Say("Refunded."), Use(refund))
    chat = hosted.support.ask()
    assert chat["calls"][0]["note"] == "The provider ran this without approval."
    assert "gets no more hosted servers" in chat["notices"][0]
    chat = hosted.support.say(chat, "Again")
    assert (states(chat), chat["calls"][1]["mode"]) == (["succeeded", "pending"], "direct")
    assert hosted.ledger.count("refund_order") == 1


def test_the_tool_list_is_cached(direct):
    direct.support.say(direct.support.ask("Hello"), "Hello again")
    direct.support.ask("Another chat")
    assert direct.ledger.listings == 1


def test_a_server_that_is_down_is_left_out_and_the_chat_says_so(direct):
    direct.ledger.stop()
    chat = direct.support.ask("Hello")
    assert (answer(chat), chat["error"]) == ("Done.", None)
    assert "“store” was left out. The server cannot be reached." in chat["notices"][0]


def test_a_tool_that_is_switched_off_is_not_offered_and_cannot_be_called(direct):
    [store] = declaration(direct.provider, direct.ledger)["servers"]
    direct.declare(servers=[{**store, "allowed_tools": ["echo"]}])
    direct.provider.script(Use(lookup))
    assert states(direct.support.ask()) == ["blocked"]
    assert [tool["name"] for tool in direct.provider.requests[0]["tools"]] == ["store__echo"]
    assert direct.ledger.calls == []


def test_senseless_calls_fail_without_a_card_and_the_model_is_told_why(team):
    team.provider.script(
        Use(
            Tool("store", "refund_order", '{"order_id": 1, "amount": 5, "amount": 5000}'),
            Tool("store", "refund_order", '{"order_id": 1,'),
            Tool("store", "refund_order", {"order_id": 1, "amount": "640"}),
            Tool("store", "launch", {}),
        )
    )
    chat = team.support.ask()
    assert [(call["state"], call["failure"]) for call in chat["calls"]] == [("failed", "model")] * 4
    for cause in ("same name twice", "not valid JSON", "do not fit the tool", "does not have"):
        assert cause in team.told()
    assert (team.ledger.calls, answer(chat)) == ([], "Done.")


def test_awkward_tool_names_become_distinct_function_names():
    names = [function_name("store", tool) for tool in ("a.b", "a/b", "a_b", "x" * 100, "x" * 101)]
    assert len(set(names)) == 5
    assert all(len(name) <= 64 and name.replace("_", "").isalnum() for name in names)
