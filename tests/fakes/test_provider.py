import json
from typing import get_args

import httpx
import openai
import pytest
from openai.types.responses import ResponseStreamEvent

from tests.fakes import sse
from tests.fakes.ledger import Ledger
from tests.fakes.provider import Cut, FakeProvider, Gate, Raw, Say, Tool, Use
from tests.fakes.raw_mcp import RawServer

EVENTS = {
    get_args(model.model_fields["type"].annotation)[0]: model for model in get_args(get_args(ResponseStreamEvent)[0])
}
REFUND = Tool("store", "refund_order", {"order_id": 7, "amount": 40})
LOOK_UP = Tool("store", "get_order", {"order_id": 7})
HELLO = {"role": "user", "content": "Hello"}


@pytest.fixture
def provider():
    with FakeProvider() as provider:
        yield provider


@pytest.fixture(params=["http"])
def ledger(request):
    with Ledger(transport=request.param) as ledger:
        yield ledger


both_transports = pytest.mark.parametrize("ledger", ["http", "sse"], indirect=True)


def sdk(provider):
    return openai.OpenAI(base_url=provider.base_url, api_key=provider.api_key, max_retries=0)


def post(provider, **body):
    return httpx.stream(
        "POST",
        f"{provider.base_url}/responses",
        headers={"Authorization": f"Bearer {provider.api_key}"},
        json={"model": "gpt-5", "stream": True, "input": [HELLO], **body},
    )


def stream(provider, **body):
    """Every test that passes through here also shows that each event fits the SDK's model of it."""
    with post(provider, **body) as reply:
        assert reply.status_code == 200, reply.read()
        events = sse.parse(reply.read().decode())
    for number, event in enumerate(events):
        assert EVENTS[event["type"]].model_validate(event, strict=True).sequence_number == number
    return events


def respond(provider, **body):
    return stream(provider, **body)[-1]["response"]


def error(provider, status=400, **body):
    with post(provider, **body) as reply:
        assert reply.status_code == status
        return json.loads(reply.read())["error"]


def refusal(provider, status=400, **body):
    message = error(provider, status, **body)["message"]
    assert provider.refusals[-1] == message
    return message


def hosted(server, **fields):
    return [{"type": "mcp", "server_label": "store", "server_url": server.url, "require_approval": "always", **fields}]


def items(response, kind):
    return [item for item in response["output"] if item["type"] == kind]


def kinds(response):
    return [item["type"] for item in response["output"]]


def answers(response, approve=True, **fields):
    return [
        {"type": "mcp_approval_response", "approval_request_id": request["id"], "approve": approve, **fields}
        for request in items(response, "mcp_approval_request")
    ]


def ask(provider, ledger, *tools, **body):
    """The response that asks for approval, and the request that approves it."""
    provider.script(Use(*tools))
    asked = respond(provider, tools=hosted(ledger), **body)
    return asked, {"tools": hosted(ledger), "previous_response_id": asked["id"], "input": answers(asked)}


def run_unasked(provider, server, tool, **fields):
    provider.script(Use(tool))
    return items(respond(provider, tools=hosted(server, require_approval="never", **fields)), "mcp_call")[0]


def test_the_sdk_streams_retrieves_and_deletes_a_response(provider):
    provider.script(Say(lambda seen: f"You said {seen[-1]['content']}"))
    with sdk(provider) as client:
        with client.responses.stream(model=client.models.list().data[0].id, input="hi") as events:
            deltas = [event.delta for event in events if event.type == "response.output_text.delta"]
            response = events.get_final_response()
        assert deltas == ["You", " said", " hi"]
        assert response.usage.total_tokens > 0
        assert client.responses.retrieve(response.id).output_text == "You said hi"
        client.responses.delete(response.id)
        with pytest.raises(openai.NotFoundError):
            client.responses.retrieve(response.id)
        assert client.responses.create(model="gpt-5", input="hi").output_text == "Done."


def test_a_gate_pauses_the_text_until_it_is_released(provider):
    gate = Gate(after=1)
    provider.script(Say("ab", chunks=["a", "b"], hold=gate))
    with sdk(provider) as client, client.responses.create(model="gpt-5", input="hi", stream=True) as events:
        response_id = next(events).response.id
        assert gate.reached.wait(10)
        assert client.responses.retrieve(response_id).status == "in_progress"
        gate.release()
        assert list(events)[-1].response.output_text == "ab"


def test_hanging_up_stops_the_response_and_loses_it(provider):
    provider.script(Say("one two", hold=Gate(after=1)))
    with sdk(provider) as client, client.responses.create(model="gpt-5", input="hi", stream=True) as events:
        response_id = next(events).response.id
    assert provider.hung_up.wait(10)
    assert error(provider, previous_response_id=response_id)["code"] == "previous_response_not_found"


def test_it_stops_quietly_while_its_hosted_call_is_held(provider, ledger, caplog):
    gate = ledger.hold_next()
    with post(provider, **ask(provider, ledger, REFUND)[1]) as reply:
        assert gate.reached.wait(10)
        provider.stop()
        with pytest.raises(httpx.TransportError):
            reply.read()
    assert [record for record in caplog.records if record.name.startswith(("uvicorn", "asyncio"))] == []


def test_a_cut_stream_has_no_terminal_event(provider):
    provider.script(Cut("Half a"))
    assert stream(provider)[-1]["delta"] == " a"


def test_raw_events_are_streamed_exactly_and_can_be_chained_from(provider, ledger):
    events = [{"type": "keepalive"}, {"type": "response.completed", "response": {"id": "resp_1", "output": []}}]
    provider.script(Raw(events), Raw(b"data: {oops"))
    with post(provider, tools=hosted(ledger)) as reply:
        assert sse.parse(reply.read().decode()) == events
    with post(provider, previous_response_id="resp_1") as reply:
        assert reply.read() == b"data: {oops"


def test_a_planned_failure_comes_before_anything_runs(provider, ledger):
    _, resume = ask(provider, ledger, REFUND)
    provider.fail_next(429)
    provider.fail_next(200, "<html>Sign in</html>")
    assert error(provider, 429, **resume)["code"] == "rate_limit_exceeded"
    with post(provider, **resume) as reply:
        assert reply.headers["content-type"].startswith("text/html")
    assert (ledger.calls, provider.refusals, len(provider.requests)) == ([], [], 3)


def test_a_server_that_is_not_hosted_is_called_as_a_function(provider):
    provider.script(Use(Tool("store", "echo", "{bad"), say="One moment."))
    asked = respond(provider)
    [call] = items(asked, "function_call")
    assert kinds(asked) == ["reasoning", "message", "function_call"]
    assert (call["name"], call["arguments"]) == ("store__echo", "{bad")

    output = {"type": "function_call_output", "call_id": call["call_id"], "output": "ok"}
    assert (
        refusal(provider, previous_response_id=asked["id"])
        == f"No tool output found for function call {call['call_id']}."
    )
    assert refusal(provider, input=[output]).startswith("No tool call found for function call output")
    assert refusal(provider, previous_response_id=asked["id"], input=[output, output]).startswith("Duplicate item")
    respond(provider, previous_response_id=asked["id"], input=[output])
    assert provider.contexts == [[HELLO], [HELLO, *asked["output"], output]]


@both_transports
def test_a_hosted_call_runs_only_after_approval_and_tools_are_listed_once(provider, ledger):
    asked, resume = ask(provider, ledger, REFUND)
    assert (kinds(asked), ledger.calls) == (["mcp_list_tools", "reasoning", "mcp_approval_request"], [])
    resumed = respond(provider, **resume)
    call = resumed["output"][0]
    assert kinds(resumed) == ["mcp_call", "message"]
    assert (call["output"], call["approval_request_id"]) == ("Refunded 40.00 on order 7", asked["output"][-1]["id"])
    assert (ledger.count("refund_order"), ledger.listings) == (1, 1)


def test_an_approval_sent_twice_runs_twice(provider, ledger):
    _, resume = ask(provider, ledger, REFUND)
    respond(provider, **resume)
    respond(provider, **resume)
    assert ledger.count("refund_order") == 2


def test_denials_may_come_with_a_new_message(provider, ledger):
    asked, resume = ask(provider, ledger, REFUND)
    resumed = respond(provider, **resume | {"input": [*answers(asked, False, reason="No"), HELLO]})
    assert (kinds(resumed), ledger.calls) == (["message"], [])


def test_a_replayed_approval_runs_unless_its_call_follows_it(provider, ledger):
    asked, _ = ask(provider, ledger, REFUND, store=False)
    history = [HELLO, *asked["output"], *answers(asked)]
    resumed = respond(provider, tools=hosted(ledger), store=False, input=history)
    respond(provider, tools=hosted(ledger), store=False, input=[*history, *resumed["output"], HELLO])
    assert ledger.count("refund_order") == 1
    respond(provider, tools=hosted(ledger), store=False, input=[*history, HELLO])
    assert ledger.count("refund_order") == 2


@pytest.mark.parametrize("never", [{"tool_names": ["get_order"]}, {"read_only": True}])
def test_only_the_tools_under_never_run_unasked(provider, ledger, never):
    provider.script(Use(LOOK_UP), Use(REFUND))
    response = respond(provider, tools=hosted(ledger, require_approval={"never": never}))
    assert ledger.calls == [("get_order", {"order_id": 7})]
    assert response["output"][-1]["type"] == "mcp_approval_request"


def test_it_can_ignore_approvals(provider, ledger):
    provider.ignore_approvals = True
    asked, _ = ask(provider, ledger, REFUND)
    assert (answers(asked), ledger.count("refund_order")) == ([], 1)


def test_a_tool_that_is_not_allowed_is_neither_listed_nor_run(provider, ledger):
    call = run_unasked(provider, ledger, REFUND, allowed_tools=["get_order"])
    assert [tool["name"] for tool in provider.contexts[0][-1]["tools"]] == ["get_order"]
    assert (call["error"]["type"], ledger.calls) == ("mcp_protocol_error", [])


@both_transports
def test_credentials_reach_the_server_and_are_masked_in_the_echo(provider, ledger):
    ledger.token = "secret"
    assert error(provider, 424, tools=hosted(ledger))["message"].startswith("Error retrieving tool list")
    [echo] = respond(provider, tools=hosted(ledger, authorization="secret", headers={"X-Team": "blue"}))["tools"]
    assert ledger.headers["x-team"] == "blue"
    assert echo == hosted(ledger, authorization="<redacted>", headers={"X-Team": "<redacted>"})[0]


@both_transports
def test_each_way_that_a_call_fails_has_its_error_object(provider, ledger):
    too_much = Tool("store", "refund_order", {"order_id": 7, "amount": 10001})
    assert run_unasked(provider, ledger, too_much)["error"]["type"] == "mcp_tool_execution_error"
    ledger.refuse_next(403)
    assert run_unasked(provider, ledger, REFUND)["error"]["code"] == 403
    ledger.drop_next()
    assert run_unasked(provider, ledger, REFUND)["error"]["type"] == "http_error"
    assert ledger.count("refund_order") == 1
    with RawServer(error={"code": -32001, "message": "No"}) as raw:
        call = run_unasked(provider, raw, Tool("store", "echo"))
    assert call["error"] == {"type": "mcp_protocol_error", "code": -32001, "message": "No"}


@pytest.mark.parametrize(("keep", "status"), [(True, 200), (False, 404)])
def test_a_dropped_response_has_run_its_tools(provider, ledger, keep, status):
    _, resume = ask(provider, ledger, REFUND)
    provider.drop_next_after_tools(keep=keep)
    lines = []
    with post(provider, **resume) as reply, pytest.raises(httpx.RemoteProtocolError):
        lines.extend(reply.iter_lines())
    [created] = sse.parse("\n".join(lines))
    url = f"{provider.base_url}/responses/{created['response']['id']}"
    stored = httpx.get(url, headers={"Authorization": f"Bearer {provider.api_key}"})
    assert (ledger.count("refund_order"), stored.status_code) == (1, status)
    assert stored.json().get("status") == ("completed" if keep else None)


def test_wrong_answers_to_approval_requests_are_refused(provider, ledger):
    asked, resume = ask(provider, ledger, REFUND, LOOK_UP)
    first, second = resume["input"]
    unanswered = "The following MCP approval requests do not have an approval: "
    for change, wording in [
        ({"input": [HELLO]}, f"{unanswered}{first['approval_request_id']}, {second['approval_request_id']}"),
        ({"input": [first]}, f"{unanswered}{second['approval_request_id']}"),
        ({"input": answers(asked, reason="Fine")}, "'reason' cannot be provided when 'approve' is true."),
        ({"input": [asked["output"][-1], first, second]}, "Duplicate item found"),
        ({"input": [first, first, second]}, "Duplicate item found"),
        ({"previous_response_id": None}, "have approval responses but weren't passed as input"),
        ({"tools": []}, "MCP server 'store' was not found"),
    ]:
        assert wording in refusal(provider, **resume | change)
    assert ledger.calls == []


def test_a_missing_parent_is_the_clients_fault_only_if_it_was_never_stored(provider):
    forgotten, unstored = respond(provider)["id"], respond(provider, store=False)["id"]
    provider.forget()
    for parent in (forgotten, unstored):
        assert error(provider, previous_response_id=parent)["code"] == "previous_response_not_found"
    assert provider.refusals == [f"Previous response with id '{unstored}' not found."]


def test_unstored_reasoning_needs_its_encrypted_content(provider):
    reasoning = {"type": "reasoning", "id": "rs_1", "summary": []}
    assert "not persisted" in refusal(provider, 404, store=False, input=[reasoning, HELLO])


def test_a_wrong_key_is_refused(provider):
    with sdk(provider) as client, pytest.raises(openai.AuthenticationError):
        client.with_options(api_key="sk-wrong").responses.create(model="gpt-5", input="hi")


def test_bad_tools_and_parameters_are_refused(provider, ledger):
    [server] = hosted(ledger)
    function = {"type": "function", "name": "echo", "parameters": None, "strict": False}
    for body, wording in [
        ({"tools": [server | {"server_label": "my store"}]}, "Invalid 'tools[0].server_label'"),
        ({"tools": [server, server]}, "Duplicate server_label"),
        ({"tools": [server | {"authorization": "Bearer x"}]}, "without the 'Bearer ' prefix"),
        ({"tools": [server | {"require_approval": None}]}, "Missing required parameter: 'tools[0].require_approval'"),
        ({"tools": [server | {"require_approval": {"never": ["echo"]}}]}, "'tools[0].require_approval.never'"),
        ({"tools": [function | {"name": "a.b"}]}, "Invalid 'tools[0].name'"),
        ({"tools": [function | {"name": "a" * 65}]}, "Invalid 'tools[0].name'"),
        ({"tools": [function, function]}, "Duplicate name"),
        ({"tools": [{"type": "function", "name": "echo", "parameters": None}]}, "parameter: 'tools[0].strict'"),
        ({"input": [HELLO | {"content": 3}]}, "Invalid type for 'input[0].content'."),
        ({"input": [{"type": "mcp_approval_response", "approve": True}]}, "'input[0].approval_request_id'"),
        ({"input": []}, "Missing required parameter: 'input'."),
        ({"messages": []}, "Unknown parameter: 'messages'."),
    ]:
        assert wording in refusal(provider, **body)
    assert provider.contexts == []
