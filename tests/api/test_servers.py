from chatapp.accounts.models import User
from chatapp.servers.models import Server
from tests.fakes.ledger import Ledger


def test_a_personal_server_is_changed_tested_and_removed(direct):
    path, support = f"servers/{direct.own_server('support', 'mine').pk}", direct.support
    changed = support.request("PATCH", path, {"label": "ours", "token": "a-wrong-token"}).json()
    assert changed["label"] == "ours" and changed["error"]
    assert support.request("PATCH", path, {"token": f"Bearer {direct.ledger.token}"}).json()["error"] is None
    assert support.request("PATCH", path, {"label": "a\0b"}).status_code == 422
    assert support.request("PATCH", path, {"description": "a\0\ud800"}).json()["description"] == "a\ufffd\ufffd"
    direct.ledger.remove_tool("echo")
    assert "echo" not in [tool["name"] for tool in support.post(f"{path}/test").json()["tools"] if tool["on"]]
    assert support.request("DELETE", path, None).status_code == 204
    assert [server["label"] for server in support.get("servers")["items"]] == ["store"]


def test_a_saved_token_does_not_follow_a_server_to_another_host(direct):
    path = f"servers/{direct.own_server('support', 'mine').pk}"
    with Ledger() as elsewhere:
        refusal = direct.support.request("PATCH", path, {"url": elsewhere.url})
        assert (refusal.status_code, "“token”" in refusal.json()["detail"]) == (422, True)
        assert direct.support.request("PATCH", path, {"url": elsewhere.url, "token": ""}).json()["error"] is None
    assert Server.objects.get(label="mine").token == ""

    User.objects.update(private_addresses=False)
    assert direct.support.request("PATCH", path, {"url": direct.ledger.url}).status_code == 422


def test_only_its_owner_reads_a_servers_address_and_never_a_key_in_it(direct):
    direct.own_server("support", "mine", url=f"{direct.ledger.url}?api_key=a-key-in-the-address")
    mine, store = sorted(direct.support.get("servers")["items"], key=lambda server: server["label"])
    assert (mine["url"], mine["mode"]) == (f"{direct.ledger.url}?api_key=•••", "auto")
    assert (store["url"], store["mode"]) == (None, "direct")
