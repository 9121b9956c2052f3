"""What reaches a provider: from OCI's preset, from a server with many tools, and after a change of provider."""

import json

import pytest

from tests.fakes.ledger import Ledger, echo
from tests.fakes.provider import FakeProvider, Raw, Say, Tool, Use
from tests.people import answer, declaration, lookup, refund, refund_of, states

OCI = {"kind": "oci", "project": "ocid1.generativeaiproject.oc1..a", "models": ["openai.gpt-oss-120b"], "store": None}


def kinds(items):
    return [item["type"] for item in items]


def test_oci_gets_its_project_and_a_bare_token_and_completes_an_approval_by_replay(hosted, redeclare):
    provider, ledger = hosted.provider, hosted.ledger
    redeclare(hosted, **OCI)
    hosted.declare(servers=[{"label": "store", "url": ledger.url, "mode": "hosted", "token": f"Bearer {ledger.token}"}])
    chat, call = hosted.propose(refund, Say("Refunded."), Say("You are welcome."))
    hosted.finance.approve(call)
    assert answer(hosted.support.wait(chat)) == "Refunded."
    listings = ledger.listings
    assert answer(hosted.support.say(chat, "Thanks")) == "You are welcome."

    assert provider.headers["openai-project"] == OCI["project"]
    for request in provider.requests:
        assert (request["store"], "previous_response_id" in request) == (False, False)
        assert request["tools"][0]["authorization"] == ledger.token
    assert kinds(provider.requests[1]["input"])[-2:] == ["mcp_approval_request", "mcp_approval_response"]
    assert kinds(provider.contexts[-1]).count("mcp_list_tools") == 1
    assert (ledger.listings, ledger.count("refund_order")) == (listings, 1)


def test_oci_gets_no_hosted_server_by_default_and_never_one_on_sse(hosted, redeclare):
    with Ledger(transport="sse") as old:
        hosted.declare(servers=[{"label": "old", "url": old.url, "mode": "hosted"}])
        for keys in ({"honours_approvals": None}, {}):
            redeclare(hosted, **OCI, **keys)
            hosted.support.ask("Hello")
    usual, trusted = ([tool.get("server_label") for tool in each["tools"]] for each in hosted.provider.requests)
    assert (usual, trusted) == ([None] * 8, ["store", *[None] * 4])


def test_of_forty_tools_the_model_sees_the_two_allowed_and_a_second_turn_lists_none(team):
    for number in range(36):
        team.ledger.add_tool(echo, name=f"other_{number}")
    [store] = declaration(team.provider, team.ledger, team.mode)["servers"]
    team.declare(servers=[{**store, "allowed_tools": ["get_order", "other_7"]}])
    chat = team.support.ask("Hello")
    listings = team.ledger.listings
    team.support.say(chat, "Again")

    assert len(team.admin.get("servers")["items"][0]["tools"]) == 40
    for request, context in zip(team.provider.requests, team.provider.contexts, strict=True):
        listed = [tool for item in context if item["type"] == "mcp_list_tools" for tool in item["tools"]]
        seen = [*listed, *(tool for tool in request["tools"] if tool["type"] == "function")]
        assert [tool["name"].removeprefix("store__") for tool in seen] == ["get_order", "other_7"]
    assert team.ledger.listings == listings


def test_items_go_back_without_their_ids_when_their_reasoning_cannot(make_team):
    team = make_team(store=False)
    said = {"type": "message", "role": "assistant", "content": "Looking.", "phase": "commentary"}
    asked = {"type": "function_call", "call_id": "c1", "name": "store__get_order", "arguments": '{"order_id": 7}'}
    output = [{"type": "reasoning", "id": "rs_1", "summary": []}, {**said, "id": "msg_1"}, {**asked, "id": "fc_1"}]
    team.provider.script(Raw([{"type": "response.completed", "response": {"id": "resp_1", "output": output}}]))
    assert answer(team.support.ask()) == "Done."
    assert team.provider.requests[-1]["input"][1:3] == [said, asked]


@pytest.mark.parametrize("model", ["main/gpt-4.1", "second/chat"])
def test_a_plain_replay_keeps_each_phase_for_the_model_that_gave_it(hosted, model):
    provider = hosted.provider
    entry = {"name": "second", "kind": "azure", "base_url": provider.base_url, "api_key": provider.api_key}
    hosted.declare(providers=[{**entry, "models": ["chat"]}])
    said = [
        {"type": "message", "role": "assistant", "content": "Looking.", "phase": "commentary"},
        {"type": "message", "role": "assistant", "content": "Found it.", "phase": "final_answer"},
    ]
    output = [{**message, "id": f"msg_{number}"} for number, message in enumerate(said)]
    provider.script(Raw([{"type": "response.completed", "response": {"id": "resp_1", "output": output}}]))
    hosted.chat = hosted.support.ask()
    hosted.declare(servers=[{"label": "store", "url": hosted.ledger.url, "mode": "direct"}])
    switch(hosted, model)
    assert answer(hosted.support.say(hosted.chat, "Thanks")) == "Done."
    merged = [{"type": "message", "role": "assistant", "content": "Looking.\n\nFound it."}]
    assert provider.requests[-1]["input"][1:-1] == (said if model == "main/gpt-4.1" else merged)


def test_a_model_that_takes_over_a_turn_gets_no_phase_of_the_one_before(direct):
    provider = direct.provider
    entry = {"name": "second", "kind": "azure", "base_url": provider.base_url, "api_key": provider.api_key}
    direct.declare(providers=[{**entry, "models": ["chat"]}])
    said = {"type": "message", "role": "assistant", "content": "Refunding.", "phase": "commentary"}
    asked = {"type": "function_call", "call_id": "c1", "name": "store__refund_order"}
    output = [{**said, "id": "msg_1"}, {**asked, "id": "fc_1", "arguments": json.dumps(refund.arguments)}]
    provider.script(Raw([{"type": "response.completed", "response": {"id": "resp_1", "output": output}}]))
    direct.chat = direct.support.ask()
    provider.fail_next(401)
    direct.finance.approve(direct.chat["calls"][0])
    direct.support.wait(direct.chat)

    switch(direct, "second/chat")
    assert answer(direct.support.retry(direct.chat)) == "Done."
    assert provider.requests[-1]["input"][1] == {"type": "message", "role": "assistant", "content": "Refunding."}
    assert direct.ledger.count("refund_order") == 1


@pytest.fixture
def mixed(hosted):
    """A hosted and a direct call have run, and a refund waits. `other` is a second provider."""
    with FakeProvider(api_key="sk-other-9876543210") as other, Ledger() as notes:
        entry = {"name": "other", "kind": "azure", "base_url": other.base_url, "api_key": other.api_key}
        hosted.declare(
            providers=[{**entry, "models": ["chat"]}, {**entry, "name": "local", "kind": "ollama", "models": ["chat"]}],
            servers=[{"label": "notes", "url": notes.url, "mode": "direct"}],
            rules=[{"name": "Notes", "server": "notes", "tool": "echo", "effect": "allow"}],
        )
        hosted.provider.script(Use(lookup, Tool("notes", "echo", {"text": "a-note"})), Use(refund, say="Refunding."))
        hosted.other, hosted.notes, hosted.chat = other, notes, hosted.support.ask()
        assert states(hosted.chat) == ["succeeded", "succeeded", "pending"]
        yield hosted
    assert other.refusals == []


def switch(team, model):
    assert team.support.request("PATCH", f"conversations/{team.chat['id']}", {"model": model}).status_code == 200


@pytest.mark.parametrize(("model", "mode"), [("other/chat", "hosted"), ("local/chat", "direct")])
def test_another_provider_gets_the_whole_chat_and_so_does_the_first_again(mixed, model, mode):
    switch(mixed, model)
    mixed.other.script(Use(refund_of(40)), Say("Refunded forty."))
    chat = mixed.support.say(mixed.chat, "Make it 40")
    assert (states(chat)[2:], chat["calls"][3]["mode"]) == (["cancelled", "pending"], mode)
    first = mixed.other.requests[0]
    assert "previous_response_id" not in first
    assert set(kinds(first["input"])) == {"message", "function_call", "function_call_output"}
    for said in ("totals 640.00", "a-note", "Refunding.", "was withdrawn"):
        assert said in json.dumps(first["input"])

    mixed.finance.approve(chat["calls"][3])
    assert answer(mixed.support.wait(chat)) == "Refunded forty."
    switch(mixed, "main/gpt-4.1")
    assert answer(mixed.support.say(chat, "Thanks")) == "Done."
    assert all(said in mixed.told() for said in ("totals 640.00", "Refunded 40.00", "Refunded forty."))
    assert ([name for name, _ in mixed.ledger.calls], mixed.notes.count("echo")) == (["get_order", "refund_order"], 1)


def test_a_waiting_call_is_finished_by_the_provider_that_asked_for_it(mixed):
    switch(mixed, "other/chat")
    mixed.finance.approve(mixed.chat["calls"][2])
    assert (states(mixed.support.wait(mixed.chat)), mixed.other.requests) == (["succeeded"] * 3, [])
    mixed.support.say(mixed.chat, "Thanks")
    assert ("Refunded 640.00" in str(mixed.other.contexts[-1]), mixed.ledger.count("refund_order")) == (True, 1)


def test_a_cookie_that_a_provider_sets_for_one_person_goes_with_nobodys_request(direct):
    direct.provider.fail_next(429, headers={"Retry-After": "0", "Set-Cookie": "session=support; Path=/"})
    for person in (direct.support, direct.finance):
        assert answer(person.ask("Hello")) == "Done."
        assert "cookie" not in direct.provider.headers
    assert len(direct.provider.requests) == 3
