import pytest

from chatapp.servers.models import Server
from tests.people import REFUND
from tests.previews.trying import run_trials_on_the_teams_loop

ORDER = {"tool": "get_order", "arguments": {"order_id": "args.order_id"}}


@pytest.fixture
def path(direct):
    path = f"servers/{Server.objects.get().pk}"
    direct.admin.post(f"{path}/test")
    return path


def test_only_admins_read_and_write_previews(direct, path):
    body = {"previews": {"refund_order": {"tool": "get_order", "arguments": {"order_id": 7}, "recheck": False}}}
    assert direct.support.request("PATCH", path, body).status_code == 403
    read = direct.admin.request("PATCH", path, body).json()["previews"]
    assert read == {
        "refund_order": {"tool": "get_order", "arguments": {"order_id": "7"}, "diff": None, "recheck": False}
    }
    assert direct.support.get(path)["previews"] is None
    assert direct.admin.request("PATCH", path, {"previews": read}).json()["previews"] == read
    assert direct.admin.request("PATCH", path, {"previews": {}}).json()["previews"] == {}


def test_a_refused_change_names_its_cause_and_changes_nothing(direct, path):
    own = f"servers/{direct.own_server('admin', 'mine').pk}"
    good = {"refund_order": ORDER}
    for where, body, words in [
        (path, {"previews": good | {"echo": {"tool": "get_order"}}}, "“echo”: arguments.order_id: get_order requires"),
        (path, {"previews": good | {"a\0\ud800": ORDER}}, "characters that can be printed"),
        (path, {"previews": {"echo": ORDER | {"diff": "'\ud800'"}}}, "half of a Unicode pair"),
        (path, {"previews": {"echo": ORDER | {"args": {}}}}, "extra_forbidden"),
        (path, {"previews": good, "description": "Shop"}, "only “previews”"),
        (own, {"previews": good}, "Only a shared server"),
    ]:
        reply = direct.admin.request("PATCH", where, body)
        assert (reply.status_code, words in str(reply.json()["detail"])) == (422, True), reply.text
    assert [server.previews for server in Server.objects.all()] == [{}, {}]


def test_a_preview_whose_tool_is_gone_does_not_stand_in_the_way_of_another(direct, path):
    direct.declare(servers=[{"label": "store", "url": direct.ledger.url, "previews": {"gone": ORDER}}])
    previews = direct.admin.get(path)["previews"] | {"refund_order": ORDER}
    assert direct.admin.request("PATCH", path, {"previews": previews}).json()["previews"].keys() == previews.keys()


def test_a_trial_reads_twice_and_sends_and_stores_nothing_else(direct, monkeypatch):
    run_trials_on_the_teams_loop(direct, monkeypatch)
    path = f"servers/{Server.objects.get().pk}/previews/try"
    body = {"tool": "refund_order", "arguments": REFUND, "preview": ORDER}
    assert direct.support.post(path, **body).status_code == 403
    assert direct.admin.post(path, **body | {"arguments": {}}).status_code == 422
    trial = direct.admin.post(path, **body).json()
    assert (trial["state"], trial["differs"], trial["cautions"]) == ("ready", False, [])
    assert "Order 1042" in trial["text"]
    assert (direct.ledger.count("get_order"), direct.ledger.count("refund_order")) == (2, 0)
    assert Server.objects.get().previews == {}
