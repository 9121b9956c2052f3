import pytest
from django.contrib.auth.models import Group
from django.http import Http404

from chatapp.accounts import invitations, passwords
from chatapp.accounts.actions import delete_group
from chatapp.accounts.models import User
from chatapp.demo import views as demo
from chatapp.demo.templatetags.demo import demo_accounts
from chatapp.lib.errors import Conflict, Refused
from chatapp.servers.models import Server
from tests.accounts.acts import sign_in, who
from tests.accounts.test_sso import VERIFIED, sign_on  # noqa: F401 (a fixture)
from tests.people import LARGE, PASSWORD, refund, states

SERVICE = {"username": "nightly", "service": True, "owners": "Platform"}


def account(username="nightly"):
    return User.objects.get(username=username)


def turn_into_one(team, username, **fields):
    team.declare(users=[{**SERVICE, "username": username, **fields}])


def test_apply_declares_one_and_keeps_what_is_left_out(direct):
    assert direct.declare(users=[SERVICE]) == ["user nightly: created"]
    assert direct.declare(users=[SERVICE]) == ["user nightly: unchanged"]
    direct.declare(users=[{"username": "nightly", "groups": ["Finance"]}])
    assert (account().is_service, account().owners.name, account().has_usable_password()) == (True, "Platform", False)
    direct.declare(users=[{"username": "nightly", "service": False}])
    assert (account().is_service, account().owners) == (False, None)


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ({"username": "nightly", "service": True}, "needs a group of owners"),
        ({"username": "nightly", "owners": "Platform"}, "Only a service account has owners"),
        ({**SERVICE, "admin": True}, "cannot be an admin"),
        ({**SERVICE, "username": "admin"}, "cannot be an admin"),
        ({**SERVICE, "password": PASSWORD}, "has no password"),
    ],
)
def test_apply_refuses_one_that_makes_no_sense(direct, entry, words):
    with pytest.raises(Refused, match=words):
        direct.declare(users=[entry])
    assert not User.objects.filter(is_service=True).exists()


def test_one_whose_owners_group_was_deleted_can_still_be_shut_out(direct):
    direct.declare(users=[SERVICE])
    group, admin = Group.objects.get(name="Platform"), direct.browser("admin")
    assert "nightly loses its owners" in admin.get(f"/admin/auth/group/{group.pk}/delete/").text
    delete_group(group, account("admin"))
    assert "Service account without owners" in admin.get("/admin/accounts/user/").text
    direct.declare(users=[{"username": "nightly", "active": False}])
    assert not account().is_active


def test_the_admin_adds_one_without_a_password_and_cannot_give_it_one(direct):
    admin, typed = direct.browser("admin"), {"username": "nightly", "is_service": "on", "usable_password": "true"}
    assert "needs a group of owners" in admin.post("/admin/accounts/user/add/", typed).text
    assert admin.post("/admin/accounts/user/add/", {**typed, "owners": Group.objects.get().pk}).status_code == 302
    assert (account().is_service, account().owners.name) == (True, "Finance")
    new = {"password1": PASSWORD, "password2": PASSWORD, "usable_password": "true"}
    assert "has no password" in admin.post(f"/admin/accounts/user/{account().pk}/password/", new).text
    with pytest.raises(Refused, match="has no password"):
        passwords.set_by_operator(account())
    assert not account().has_usable_password()


def test_a_person_who_is_turned_into_one_loses_every_way_in_for_good(direct):
    direct.declare(users=[{"username": "support", "email": "support@example.com"}])
    (browser, _), secret = sign_in("support"), passwords.link_secret(account("support"))
    assert who(browser) and passwords.holder_of(account("support").pk, secret)
    turn_into_one(direct, "support")
    assert [who(sign_in(name)[0]) for name in ("support", "support@example.com")] == [None, None]
    assert passwords.holder_of(account("support").pk, passwords.link_secret(account("support"))) is None
    assert who(direct.browser("support")) is None
    with pytest.raises(Conflict):
        invitations.invite("support@example.com", [], account("admin"))
    direct.declare(users=[{"username": "support", "service": False}])
    assert (who(browser), passwords.holder_of(account("support").pk, secret)) == (None, None)
    assert direct.support.request("GET", "approvals", None).status_code == 401


def test_a_vote_from_before_does_not_count(make_team):
    team = make_team(rules=[LARGE])
    chat, call = team.propose(refund)
    team.finance.approve(call)
    turn_into_one(team, "finance-1")
    team.declare(users=[{"username": "finance-1", "service": False}])
    team.finance_2.approve(call)
    assert (states(team.support.wait(chat)), team.ledger.calls) == (["pending"], [])


@pytest.mark.parametrize("was_connected", [False, True])
def test_single_sign_on_does_not_lead_into_one(direct, sign_on, was_connected):  # noqa: F811
    if was_connected:
        sign_on(preferred_username="nightly", **VERIFIED)
    turn_into_one(direct, "nightly", email=VERIFIED["email"])
    browser, page = sign_on(preferred_username="nightly", groups="finance-team", **VERIFIED)
    assert (who(browser), "service account" in page.text, account().groups.exists()) == (None, True, False)
    assert who(sign_on("2", preferred_username="nightly")[0]).username == "nightly+sso"


def test_the_demo_does_not_switch_to_one(direct, settings, rf):
    direct.declare(users=[SERVICE])
    settings.DEMO = True
    request = rf.post("/", {"username": "nightly"})
    with pytest.raises(Http404):
        demo.switch(request)
    assert account() not in demo_accounts()


def test_a_server_stays_closed_to_agents_until_the_file_or_the_admin_opens_it(direct):
    store = {"label": "store", "url": direct.ledger.url}
    assert "updated (agents)" in direct.declare(servers=[{**store, "agents": False}])[0]
    assert "agents" in direct.declare(servers=[store])[-1] and not Server.objects.get().agents
    admin, path = direct.browser("admin"), f"/admin/servers/server/{Server.objects.get().pk}/change/"
    form = admin.get(path).context["adminform"].form
    typed = {field.name: field.value() for field in form if field.value()}
    assert "agents" not in typed and admin.post(path, {**typed, "agents": "on"}).status_code == 302
    assert Server.objects.get().agents
