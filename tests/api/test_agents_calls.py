"""What the API says of agents' calls, and whether a server is offered to them."""

from chatapp.accounts.models import User
from chatapp.audit.models import Entry
from chatapp.policy.actions import delete_server
from chatapp.servers.actions import save_server
from chatapp.servers.models import Server
from tests.gateway.agents import call_as, new_agent
from tests.people import REFUND, refund


def test_a_call_and_a_tried_rule_give_the_origin_and_the_agent(direct):
    direct.propose(refund)
    call_as(direct, new_agent(), "refund_order", order_id=7, amount=5)
    assert [(call["origin"], call["agent"]) for call in direct.finance.queue()] == [
        ("chat", None),
        ("agent", "Claude Code"),
    ]
    tried = direct.admin.post("rules/try", when='agent == "Claude Code"', effect="deny").json()
    assert [(call["origin"], call["agent"]) for call in tried["calls"]] == [("agent", "Claude Code")]
    described = direct.support.get("openapi.json")["components"]["schemas"]["CallOut"]["properties"]
    assert described["origin"]["enum"] == ["chat", "hand", "agent"] and "agent" in described


def test_closing_a_server_to_agents_withdraws_their_calls_alone_and_is_audited(direct):
    path = f"servers/{direct.own_server('support', 'mine').pk}"
    of_agent = call_as(direct, new_agent(), "refund_order", "mine", **REFUND)
    by_hand = direct.support.post(f"{path}/calls", tool="refund_order", arguments={**REFUND, "amount": 5}).json()
    assert direct.support.get(path)["agents"] is True
    assert "/mcp/mine" in direct.browser("support").get(f"/{path}/").text
    assert direct.support.request("PATCH", path, {"agents": "no"}).status_code == 422

    changed = direct.support.request("PATCH", path, {"agents": False}).json()
    direct.settle()
    of_agent.refresh_from_db()
    assert (changed["agents"], changed["offered_to_agents"]) == (False, False)
    assert (of_agent.state, of_agent.note) == ("cancelled", "Withdrawn: its server is no longer offered to agents.")
    assert (direct.support.get(f"calls/{by_hand['id']}")["state"], direct.ledger.calls) == ("pending", [])
    assert Entry.objects.filter(action="server.saved").latest("id").facts["agents"] is False
    assert "/mcp/mine" not in direct.browser("support").get(f"/{path}/").text


def test_the_admins_choice_holds_at_the_address_also_once_their_server_is_removed(direct):
    admin, store = User.objects.get(username="admin"), Server.objects.get(label="store")
    path = f"servers/{direct.own_server('support', 'mine').pk}"
    store.agents = False
    for change in (save_server, delete_server):
        change(store, admin)
        mine = direct.support.get(path)
        assert (mine["agents"], mine["offered_to_agents"]) == (True, False)
    assert "the admins keep agents from this address" in direct.browser("support").get(f"/{path}/").text
    save_server(Server(label="again", url=store.url), admin)
    assert not Server.objects.get(label="again").agents


def test_an_owner_closes_their_server_to_agents_on_its_form(direct):
    server, browser = direct.own_server("support", "mine"), direct.browser("support")
    path = f"/servers/{server.pk}/edit/"
    assert browser.get(path).context["form"]["agents"].value() is True
    page = browser.post(path, {"label": "mine", "url": server.url, "mode": "auto"}, follow=True).text
    assert "Only chats and calls by hand can use it" in page
