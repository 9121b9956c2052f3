"""Arguments that a provider gives only in the events of a stream."""

from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chatapp.providers.reading import Reading


def read(*events):
    reading = Reading()
    for event in events:
        reading.take({**event, "type": f"response.{event['type']}"})
    return reading


@given(
    texts=st.lists(st.sampled_from(["", '{"a": 1}', '{"b": 2}', '{"c": 3}']), min_size=1, max_size=4),
    carrier=st.sampled_from(["added", "delta", "done", "item"]),
    blank=st.sampled_from(["", "{}", None]),
    quirk=st.sampled_from(["none", "new ids", "one id", "one position", "no output", "new call ids"]),
    is_interleaved=st.booleans(),
)
def test_each_call_gets_its_own_arguments(texts, carrier, blank, quirk, is_interleaved):
    serial = count()

    def item_id(at):
        return {"new ids": f"new_{next(serial)}", "one id": "fc"}.get(quirk, f"fc_{at}")

    def item(at, arguments=blank):
        return {"type": "function_call", "id": item_id(at), "call_id": f"c{at}", "name": "f", "arguments": arguments}

    def events_of(at, text):
        delta, done = "function_call_arguments.delta", "function_call_arguments.done"
        events = [
            {"type": "output_item.added", "item": item(at, text if carrier == "added" else blank)},
            *({"type": delta, "delta": part * (carrier == "delta")} for part in (text[:3], text[3:])),
            {"type": done, "arguments": text if carrier == "done" else blank},
            {"type": "output_item.done", "item": item(at, text if carrier == "item" else blank)},
        ]
        return [{**event, "item_id": item_id(at), "output_index": at * (quirk != "one position")} for event in events]

    each = [events_of(at, text) for at, text in enumerate(texts)]
    events = [event for group in (zip(*each, strict=True) if is_interleaved else each) for event in group]
    output = [item(at) for at in range(len(texts)) if quirk != "no output"]
    if quirk == "new call ids":
        output = [{**entry, "id": None, "call_id": f"other_{at}"} for at, entry in enumerate(output)]
    reading = read(*events, {"type": "completed", "response": {"output": output}})
    assert [entry["arguments"] or "{}" for entry in reading.items] == [text or "{}" for text in texts]
    assert reading.error is None


@pytest.mark.parametrize("kind", ["mcp_call", "mcp_approval_request"])
@pytest.mark.parametrize("event", ["mcp_call_arguments.done", "mcp_call.arguments.done"])
def test_a_hosted_item_gets_those_with_its_id_and_no_others(kind, event):
    output = [{"type": kind, "id": name, "arguments": ""} for name in ("mine", "bare")]
    reading = read(
        {"type": event, "item_id": "mine", "output_index": 0, "arguments": '{"a": 1}'},
        {"type": event, "item_id": "denied", "output_index": 1, "arguments": '{"b": 2}'},
        {"type": "completed", "response": {"output": output}},
    )
    assert [item["arguments"] for item in reading.items] == ['{"a": 1}', ""]


def test_arguments_in_the_finished_item_are_the_record():
    item = {"type": "function_call", "id": "fc", "arguments": '{"a": 2}'}
    streamed = {"type": "function_call_arguments.delta", "item_id": "fc", "delta": '{"a": 1'}
    assert read(streamed, {"type": "completed", "response": {"output": [dict(item)]}}).items == [item]


def test_a_call_is_not_made_without_arguments_that_may_be_its_own():
    output = [{"type": "function_call", "call_id": name, "arguments": ""} for name in ("c1", "c2")]
    streamed = {"type": "function_call_arguments.done", "arguments": '{"a": 1}'}
    assert "which tool call" in read(streamed, {"type": "completed", "response": {"output": output}}).error.message
