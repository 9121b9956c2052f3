"""What a model writes or a person types is sent exactly, or refused."""

import json
from decimal import Decimal

import pytest
from django.test import Client
from hypothesis import example, given
from hypothesis import strategies as st

from chatapp.accounts.models import User
from chatapp.accounts.tokens import create_token
from chatapp.lib import numbers
from chatapp.lib.errors import Refused
from chatapp.servers import models
from chatapp.servers.listings import refresh_tools
from chatapp.servers.schemas import arguments
from tests.fakes.asking import AskingLedger
from tests.fakes.library import Library
from tests.fakes.provider import Raw, Tool, Use
from tests.fakes.shaped import Shaped
from tests.people import eventually, states

ALLOW = {"name": "Allowed", "server": "store", "effect": "allow"}
TOO_FINE = ["90071992547409.93", "19.555555555555555555"]


@pytest.fixture
def ledger():
    with Shaped("store-token-4f9a1c") as server:
        yield server


def post_text(path, body):
    """A body as a program with decimal numbers would write it."""
    headers = {"Authorization": f"Bearer {create_token(User.objects.get(username='support'))}"}
    return Client().post(f"/api/v1/{path}", body, "application/json", headers=headers)


def fields(**typed):
    return {f"arg-{name.encode().hex()}": text for name, text in typed.items()}


def run_page(name):
    tool = models.Tool.objects.get(name=name)
    return f"/servers/{tool.server_id}/tools/{tool.pk}/run/"


@given(st.from_regex(r"-?(0|[1-9][0-9]{0,20})(\.[0-9]{4,22})?(e-?[0-9]{1,3})?", fullmatch=True))
@example(TOO_FINE[0])
@example("1e-400")
def test_a_number_is_read_as_itself_or_not_at_all(written):
    for read in (arguments.parse_value, numbers.parse):
        try:
            assert Decimal(json.dumps(read(written))) == Decimal(written)
        except (Refused, ValueError):
            assert len(Decimal(written).as_tuple().digits) > 15 or abs(Decimal(written).adjusted()) > 300


def test_a_models_number_reaches_the_server_or_fails_unsent(make_team, mode):
    team = make_team(mode, rules=[ALLOW])
    exact = ["19.990", "0.30000000000000004", "9007199254740993", "123456789012345678901234567890"]
    team.provider.script(*(Use(Tool("store", "pay", f'{{"amount": {text}}}')) for text in TOO_FINE + exact))
    assert states(team.support.ask()) == ["failed"] * 2 + ["succeeded"] * 4
    assert [Decimal(repr(sent["amount"])) for _, sent in team.ledger.calls] == [*map(Decimal, exact)]
    assert "90071992547409.93 would become 90071992547409.94" in team.told()


def test_so_does_one_in_arguments_that_the_provider_gives_as_an_object(make_team):
    team = make_team(rules=[ALLOW], store=False)
    item = {"type": "function_call", "call_id": "c1", "name": "store__pay", "arguments": {"amount": "N"}}
    event = json.dumps({"type": "response.completed", "response": {"output": [item]}}).replace('"N"', TOO_FINE[0])
    team.provider.script(Raw(f"data: {event}\n\n".encode()))
    assert (states(team.support.ask()), team.ledger.calls) == (["failed"], [])


def test_a_persons_number_is_refused_at_each_entry_rather_than_rounded(direct):
    _, call = direct.propose(Tool("store", "pay", {"amount": 90071992547409.94}))
    by_hand = f"servers/{models.Server.objects.get().pk}/calls"
    for given_text, cause in [*((text, "more digits") for text in TOO_FINE), ('1, "amount": 2', "twice")]:
        rest = f'"arguments": {{"amount": {given_text}}}}}'
        for reply in (
            post_text(by_hand, f'{{"tool": "pay", {rest}'),
            post_text(f"calls/{call['id']}/decision", f'{{"decision": "approve", {rest}'),
        ):
            assert (reply.status_code, cause in reply.json().get("detail", "")) == (422, True)
    for path in (run_page("pay"), f"/calls/{call['id']}/edit/"):
        page = direct.browser("support").post(path, {**fields(amount=TOO_FINE[0]), "revision": 1}).text
        assert "too many digits" in page and f'value="{TOO_FINE[0]}"' in page
    direct.settle()
    assert (len(direct.support.queue()), direct.ledger.calls) == (1, [])


def test_a_rule_does_not_take_a_nearby_number_for_a_long_id(make_team):
    team = make_team(rules=[{**ALLOW, "when": "args.amount == 1234567890123456789"}])
    for written, state in (("1.2345678901234568e18", "pending"), ("1234567890123456789", "succeeded")):
        assert team.propose(Tool("store", "pay", f'{{"amount": {written}}}'))[1]["state"] == state
    assert team.ledger.calls == [("pay", {"amount": 1234567890123456789})]


def test_a_number_that_is_no_argument_may_still_have_spare_digits(direct):
    reply = post_text("conversations", '{"options": {"temperature": 0.69999999999999996}}')
    assert (reply.status_code, reply.json()["options"]["temperature"]) == (201, 0.7)


def test_an_answer_to_a_servers_question_is_not_rounded(make_team):
    with AskingLedger() as server:
        team = make_team()
        team.declare(servers=[{"label": "post", "url": server.url}], rules=[{**ALLOW, "server": "post"}])
        team.provider.script(Use(Tool("post", "ship")))
        chat = team.support.start()
        [call] = eventually(lambda: [each for each in team.support.look(chat)["calls"] if "input" in each["state"]])
        question = team.support.get(f"calls/{call['id']}/question")
        contents = {key: {"street": "A", "parcels": "N"} for key in question["requests"]}
        body = json.dumps({"question": question["id"], "action": "accept", "contents": contents})
        reply = post_text(f"calls/{call['id']}/answer", body.replace('"N"', "2.00000000000000000001"))
        team.settle()
        assert (reply.status_code, server.shipped) == (422, [])


def test_text_is_sent_as_typed_by_hand_and_in_an_edit(direct):
    direct.run(refresh_tools(models.Server.objects.get()))
    browser, texts = direct.browser("support"), ["    return x ", " ", ""]
    for text in texts:
        assert browser.post(run_page("write_file"), fields(path="a", content=text)).status_code == 302
        direct.support.approve(direct.support.queue()[0])
        direct.settle()
        _, call = direct.propose(Tool("store", "write_file", {"path": "b", "content": "old"}))
        browser.post(f"/calls/{call['id']}/edit/", {**fields(path="b", content=text), "revision": 1})
        direct.settle()
    assert [sent for _, sent in direct.ledger.calls] == [
        {"path": path, "content": text} for text in texts for path in "ab"
    ]


def test_so_is_the_text_for_a_prompt(direct):
    with Library() as library:
        server = direct.own_server("support", "mine", url=library.url, token="")
        direct.browser("support").post(f"/servers/{server.pk}/prompt/?name=apologise", {"argument-customer": "  A "})
        assert library.reads == ["  A "]


def test_arguments_that_come_only_in_events_are_the_ones_that_run(make_team):
    team = make_team(rules=[ALLOW], store=False)
    item = {"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "store__read_file", "arguments": ""}
    at = {"output_index": 0, "item_id": "fc_1"}
    events = [
        {"type": "response.output_item.added", "output_index": 0, "item": item},
        {"type": "response.function_call_arguments.delta", **at, "delta": '{"path":'},
        {"type": "response.function_call_arguments.delta", **at, "delta": '"a"}'},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": {"id": "resp_1", "output": [item]}},
    ]
    team.provider.script(Raw(events))
    assert (states(team.support.ask()), team.ledger.calls) == (["succeeded"], [("read_file", {"path": "a"})])
    assert team.provider.requests[-1]["input"][1]["arguments"] == '{"path":"a"}'
