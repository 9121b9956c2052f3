import pytest
from django.test import Client

from chatapp.accounts.models import User
from chatapp.accounts.tokens import create_token
from chatapp.audit.models import Entry
from chatapp.chats.models import Conversation
from tests.fakes.provider import Gate, Say


def titles(person, query=""):
    return [chat["title"] for chat in person.get(f"conversations{query}")["items"]]


def raw(method, path, body, content_type="application/json"):
    headers = {"Authorization": f"Bearer {create_token(User.objects.get(username='support'))}"}
    return Client().generic(method, f"/api/v1/{path}", body, content_type, headers=headers)


@pytest.mark.parametrize("body", ["", "{}", '{"model": null, "servers": null, "instructions": null}'])
def test_a_conversation_needs_no_settings(direct, body):
    reply = raw("POST", "conversations", body)
    expected = {"state": "idle", "messages": [], "calls": [], "error": None, "model": "main/gpt-4.1"}
    assert reply.status_code == 201
    assert reply.json().items() >= {**expected, "servers": ["store"]}.items()


def test_a_conversation_takes_a_model_servers_and_instructions(direct):
    chat = direct.support.ask("Hi", model=" main/gpt-4.1 ", servers=["Store ", "store"], instructions="Be brief.\r\n")
    assert (chat["servers"], chat["instructions"]) == (["store"], "Be brief.")
    assert "Be brief." in direct.provider.requests[0]["instructions"]
    assert direct.support.post("conversations", servers=[]).json()["servers"] == []


def test_bad_settings_are_named_and_make_nothing(direct):
    for body, cause in [
        ({"model": "main/nothing"}, "There are: main/gpt-4.1"),
        ({"model": "\ud800\x00"}, "There is no model"),
        ({"servers": ["nothing"]}, "no server"),
        ({"servers": "store"}, "valid list"),
        ({"instructions": "x" * 50_001}, "at most 50,000"),
        ({"instruction": "Be brief."}, "instruction"),
    ]:
        reply = direct.support.post("conversations", **body)
        assert (reply.status_code, cause in reply.text) == (422, True), reply.text
    assert not Conversation.objects.exists()


def test_a_message_is_running_when_accepted_and_can_be_stopped(direct):
    direct.provider.script(Say("Never mind", hold=Gate()))
    path = f"conversations/{direct.support.post('conversations').json()['id']}"
    reply = direct.support.post(f"{path}/messages", text="Hello")
    assert (reply.status_code, reply.json()["state"]) == (202, "running")
    assert reply.json()["messages"][0] == {"role": "user", "text": "Hello"}
    assert direct.support.post(f"{path}/messages", text="Again").status_code == 409
    assert [direct.support.post(f"{path}/stop").status_code for _ in range(2)] == [202, 202]
    assert direct.support.wait(reply.json())["state"] == "idle"


def test_a_failed_turn_gives_its_layer_and_message(direct):
    direct.provider.fail_next(401)
    error = direct.support.ask()["error"]
    assert (error["layer"], "key" in error["message"]) == ("model", True)


def test_a_bad_message_is_refused_in_json_and_starts_nothing(direct):
    chat = direct.support.post("conversations").json()
    for body, status in [
        ("", 422),
        ("null", 422),
        ("[]", 422),
        ('"Hello"', 422),
        ('{"text": 5}', 422),
        ('{"text": " \\n"}', 422),
        ('{"text": "Hi", "\\ud800": 1}', 422),
        ('{"text": "%s"}' % ("x" * 200_001), 422),
        ("{", 400),
        ("text=Hello", 400),
        (b"\xff\xfe\xfd", 400),
        ("[" * 100_000, 400),
        ("x" * 3_000_000, 413),
    ]:
        reply = raw("POST", f"conversations/{chat['id']}/messages", body)
        assert (reply.status_code, bool(reply.json()["detail"])) == (status, True), body[:30]
    assert direct.support.look(chat)["messages"] == []


def test_json_is_read_whatever_content_type_curl_gave_it(direct):
    reply = raw("POST", "conversations", '{"instructions": "Be brief."}', "application/x-www-form-urlencoded")
    assert reply.json()["instructions"] == "Be brief."


def test_text_that_no_database_can_hold_is_replaced(direct):
    assert direct.support.ask("a\x00b\ud800")["messages"][0]["text"] == "a\ufffdb\ufffd"


def test_the_list_is_ones_own_newest_first_and_paged(direct):
    for title in ("One", "Two", "Three"):
        direct.support.ask(title)
    assert (titles(direct.support), titles(direct.admin)) == (["Three", "Two", "One"], [])
    assert [titles(direct.support, f"?limit=2&offset={n}") for n in (0, 2, 4)] == [["Three", "Two"], ["One"], []]
    assert direct.support.get("conversations?limit=1")["count"] == 3
    for query in ("limit=0", "limit=501", "limit=x", "offset=-1", f"offset={10**30}", f"q={'x' * 60_000}"):
        assert direct.support.request("GET", f"conversations?{query}", None).status_code == 422


def test_search_finds_every_word_in_any_case_in_messages_and_answers(direct):
    direct.provider.script(Say("The parcel is late."), Say("It is 100% cotton, été wear."))
    direct.support.ask("Order 1042")
    direct.support.ask("Shirt")
    for query, found in [
        ("+PARCEL++1042", ["Order 1042"]),
        ("parcel+shirt", []),
        ("%25", ["Shirt"]),
        ("%C3%89T%C3%89", ["Shirt"]),
        ("_", []),
        ("%00", []),
        ("", ["Shirt", "Order 1042"]),
    ]:
        assert titles(direct.support, f"?q={query}") == found, query
    assert titles(direct.outsider, "?q=parcel") == []


def test_a_change_is_all_or_nothing_and_keeps_what_it_does_not_name(direct):
    chat = direct.support.ask("Hello", instructions="Be brief.")
    path = f"conversations/{chat['id']}"
    assert direct.support.request("PATCH", path, {"title": "New", "model": "no/such"}).status_code == 422
    assert direct.support.look(chat) == chat
    assert direct.support.request("PATCH", path, {"title": " New\n name"}).json() == {**chat, "title": "New name"}


def test_a_deleted_conversation_is_gone(direct):
    path = f"conversations/{direct.support.ask()['id']}"
    assert [direct.support.request(method, path, None).status_code for method in ("DELETE", "GET")] == [204, 404]


@pytest.mark.parametrize("path", ["nothing", "conversations/7", "conversations/"])
def test_an_unknown_address_is_a_404_in_json(direct, path):
    reply = direct.support.request("GET", path, None)
    assert (reply.status_code, list(reply.json())) == (404, ["detail"])


def test_only_a_live_token_of_an_active_person_is_taken(direct, client):
    def status(header):
        return client.get("/api/v1/approvals", headers={"Authorization": header}).status_code

    token = create_token(User.objects.get(username="support"))
    assert [status(header) for header in (f"Bearer {token}", f"bearer  {token} ")] == [200, 200]
    assert [status(header) for header in ("", "Bearer", token, f"Basic {token}", f"Bearer {token}é")] == [401] * 5
    direct.declare(users=[{"username": "support", "active": False}])
    assert status(f"Bearer {token}") == 401


def test_renaming_or_pinning_does_not_record_a_change_of_settings(direct):
    path = f"conversations/{direct.support.post('conversations').json()['id']}"
    configured = Entry.objects.filter(action="conversation.configured")
    before = configured.count()
    chat = direct.support.request("PATCH", path, {"title": "Refunds", "pinned": True}).json()
    assert (chat["title"], chat["pinned"], configured.count()) == ("Refunds", True, before)
    direct.support.request("PATCH", path, {"instructions": "Be brief."})
    assert configured.count() == before + 1
