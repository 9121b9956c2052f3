"""Faults that other hosts shipped, through the whole product."""

import asyncio

from chatapp.engine.request.tool_schemas import portable
from chatapp.engine.toolset import function_name
from chatapp.servers.listings import refresh_tools
from tests.fakes.ledger import Ledger
from tests.fakes.provider import Tool, Use
from tests.fakes.raw_mcp import RawServer
from tests.people import eventually, lookup, refund, states

OBJECT = {"type": "object"}


def allow(team, label, server):
    team.declare(
        servers=[{"label": label, "url": server.url}], rules=[{"name": label, "server": label, "effect": "allow"}]
    )


def test_names_that_providers_refuse_still_reach_their_tools(direct):
    label, names = "s" * 30, ["a.b", "a_b", "t" * 40]
    with RawServer({None: {"tools": [{"name": name, "inputSchema": OBJECT} for name in names]}}) as server:
        allow(direct, label, server)
        aliases = [Tool(label, function_name(label, name).removeprefix(f"{label}__")) for name in names]
        direct.provider.script(*map(Use, aliases))
        assert states(direct.support.ask(servers=[label])) == ["succeeded"] * 3
    assert [name for name, _ in server.calls] == names


def test_every_page_is_offered_and_a_bad_schema_spoils_no_other(direct):
    tools = [{"name": f"tool_{number}", "inputSchema": OBJECT} for number in range(44)]
    odd = {"a": {"type": "text", "description": "Broken"}, "b": {"type": "array"}, "c": {"type": "string"}}
    bad = {"name": "bad", "inputSchema": {**OBJECT, "properties": odd}}
    pages = {
        None: {"tools": tools[:20], "nextCursor": ""},
        "": {"tools": [bad, *tools[20:40]], "nextCursor": "last"},
        "last": {"tools": tools[40:]},
    }
    with RawServer(pages) as server:
        allow(direct, "many", server)
        assert direct.support.ask("Hello", servers=["many"])["error"] is None
    offered = {tool["name"]: tool["parameters"]["properties"] for tool in direct.provider.requests[0]["tools"]}
    assert offered.pop("many__bad") == {**odd, "a": {"description": "Broken"}, "b": {"type": "array", "items": {}}}
    assert offered == {f"many__{tool['name']}": {} for tool in tools}


def test_a_choice_at_the_top_of_a_schema_is_kept_from_the_provider_and_still_checked(direct):
    branches = [{"properties": {name: {"type": "string"}}, "required": [name]} for name in ("id", "slug")]
    with RawServer({None: {"tools": [{"name": "find", "inputSchema": {**OBJECT, "anyOf": branches}}]}}) as server:
        allow(direct, "wiki", server)
        direct.provider.script(Use(Tool("wiki", "find")), Use(Tool("wiki", "find", {"slug": "home"})))
        assert states(direct.support.ask(servers=["wiki"])) == ["failed", "succeeded"]
    [offered] = direct.provider.requests[0]["tools"]
    assert offered["parameters"] == {**OBJECT, "properties": {"id": {"type": "string"}, "slug": {"type": "string"}}}


def test_a_branch_that_is_a_reference_shows_its_arguments_too():
    schema = {"$defs": {"ById": {"properties": {"id": {"type": "string"}}}}, "allOf": [{"$ref": "#/$defs/ById"}]}
    assert portable(schema)["properties"] == {"id": {"type": "string"}}


def test_the_same_tool_on_two_servers_goes_to_the_one_that_was_named(team):
    with Ledger() as other:
        allow(team, "archive", other)
        team.propose(Tool("archive", "get_order", {"order_id": 7}), Use(lookup))
    assert (other.calls, team.ledger.calls) == ([("get_order", {"order_id": 7})], [("get_order", {"order_id": 1042})])


def test_the_same_call_twice_in_a_turn_has_two_cards_and_runs_twice(direct):
    direct.provider.script(Use(refund, refund))
    chat = direct.support.ask()
    direct.finance.approve(chat["calls"][1])
    assert states(direct.support.wait(chat)) == ["pending", "succeeded"]
    direct.finance.approve(chat["calls"][0])
    assert (states(direct.support.wait(chat)), direct.ledger.count("refund_order")) == (["succeeded"] * 2, 2)


def test_stop_in_mid_call_and_a_502_leave_no_task_behind(direct):
    async def tasks():
        return len(asyncio.all_tasks())

    direct.support.ask("Hello")
    before, held = direct.run(tasks()), direct.ledger.hold_next()
    direct.provider.script(Use(lookup))
    chat = direct.support.start()
    assert held.reached.wait(10)
    direct.support.post(f"conversations/{chat['id']}/stop")
    held.release()
    direct.settle()
    direct.ledger.refuse_next(502)
    assert direct.propose(Tool("store", "get_order", {"order_id": 7}))[1]["state"] == "unknown"
    assert eventually(lambda: direct.run(tasks()) <= before)


def test_a_server_that_never_answers_does_not_hold_up_a_chat(direct, monkeypatch):
    class Silent(RawServer):
        async def respond(self, request):
            await asyncio.Event().wait()

    monkeypatch.setattr("chatapp.servers.errands.FIRST_SECONDS", 1)
    with Silent() as server:
        direct.declare(servers=[{"label": "silent", "url": server.url}])
        chat = direct.support.start("Hello", servers=["silent"])
        eventually(lambda: direct.support.look(chat)["state"] == "idle")
    assert direct.support.look(chat)["notices"] == ["“silent” was left out. The server did not answer in time."]


def test_every_array_gets_items_whatever_its_name_and_no_value_does():
    arrays = {"examples": {"type": "array"}, "tags": {"type": ["array", "null"]}}
    other = {"shape": {"default": {"type": "array"}}}
    offered = portable({**OBJECT, "properties": arrays | other})["properties"]
    assert offered == {name: {**schema, "items": {}} for name, schema in arrays.items()} | other


def test_a_list_that_is_empty_for_a_moment_costs_no_pin_or_grant(direct):
    listing = {"tools": [{"name": "find", "inputSchema": OBJECT}]}
    with RawServer({None: listing}) as raw:
        server = direct.own_server("support", "wiki", url=raw.url, token="")
        direct.provider.script(Use(Tool("wiki", "find")))
        chat = direct.support.ask(servers=["wiki"])
        direct.support.approve(chat["calls"][0], grant="always")
        direct.support.wait(chat)
        raw.pages[None] = {"tools": []}
        assert "lists no tools" in direct.run(refresh_tools(server)).message
        raw.pages[None] = listing
        direct.provider.script(Use(Tool("wiki", "find")))
        assert (states(direct.support.ask(servers=["wiki"])), len(raw.calls)) == (["succeeded"], 2)


def test_a_server_that_is_never_ready_may_have_run(direct):
    with RawServer(result={"resultType": "input_required", "requestState": "job-7"}) as server:
        allow(direct, "slow", server)
        direct.provider.script(Use(Tool("slow", "echo")))
        assert states(direct.support.ask(servers=["slow"])) == ["unknown"]
