from contextlib import nullcontext
from dataclasses import replace
from datetime import timedelta

import pytest
from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import Group
from django.core.exceptions import ImproperlyConfigured
from django.test import Client

from chatapp.accounts import identities, invitations, passwords
from chatapp.accounts.identities import Identity
from chatapp.accounts.models import Invitation, User
from chatapp.lib.environment import oidc_settings
from chatapp.lib.errors import Refused
from tests.accounts.acts import enrol, new_token, sign_in, who
from tests.fakes.identity import identity_provider
from tests.people import LARGE, PASSWORD, refund, states

pytestmark = pytest.mark.django_db
ORIGIN = "https://sayso.example.com"
VERIFIED = {"email": "local@example.com", "email_verified": True}
LEAST = {"SAYSO_OIDC_ISSUER": "https://id.example.com", "SAYSO_OIDC_CLIENT_ID": "a", "SAYSO_OIDC_CLIENT_SECRET": "b"}


@pytest.fixture
def sign_on(outside, settings):
    """`sign_on(subject, **claims)` goes there and back. Returns the browser and the page that it ends on."""
    settings.PUBLIC_URL = ORIGIN
    client = outside.register(f"{ORIGIN}/accounts/sso/callback/")
    settings.OIDC = oidc_settings(outside.environment(**client, groups="finance-team=Finance", domains="*"))

    def go(subject="1", *, browser=None, address=None, **claims):
        outside.describe(subject, **claims)
        browser = browser or Client()
        back = outside.answer(address or browser.get("/accounts/sso/?next=/rules/")["Location"], sub=subject)
        return browser, browser.get(back.removeprefix(ORIGIN), follow=True)

    return go


@pytest.fixture
def local():
    return User.objects.create_user("local", "local@example.com", PASSWORD)


def groups(user):
    return sorted(group.name for group in user.groups.all())


def test_a_first_sign_on_makes_an_account_with_only_the_mapped_groups(sign_on, clock):
    claims = {"groups": ["finance-team", "admin", "Finance-2"], "is_superuser": True, "email": "a@example.com"}
    browser, page = sign_on(preferred_username="Finance One", **claims)
    user = who(browser)
    assert (user.username, user.email, user.is_admin, groups(user)) == ("Finance-One", "", False, ["Finance"])
    assert (page.request["PATH_INFO"], passwords.may_reset(user)) == ("/rules/", False)
    clock.shift(timedelta(hours=12))
    assert who(browser) is None
    user.groups.create(name="By hand")
    assert groups(who(sign_on(preferred_username="renamed")[0])) == ["By hand"]


def test_a_stranger_gets_an_account_only_once_invited_and_then_keeps_it(sign_on, settings, caplog):
    settings.OIDC = replace(settings.OIDC, domains=())
    browser, page = sign_on(**VERIFIED)
    assert (who(browser), User.objects.count(), "invite local@example.com" in page.text) == (None, 0, True)
    assert "SAYSO_OIDC_DOMAINS" in caplog.text
    invitations.invite("Local@example.com", [Group.objects.create(name="Legal")], User.objects.create_superuser("a"))
    assert "no verified email address" in sign_on(email="local@example.com")[1].text
    user = who(sign_on(**VERIFIED)[0])
    assert (groups(user), Invitation.objects.count(), who(sign_on()[0])) == (["Legal"], 0, user)


@pytest.mark.parametrize(
    ("setting", "claims", "gets_one"),
    [
        ({}, VERIFIED, False),
        ({"DOMAINS": "*"}, {}, True),
        ({"DOMAINS": "example.org, @Example.com"}, VERIFIED, True),
        ({"DOMAINS": "example.com"}, {"email": "local@example.com"}, False),
        ({"DOMAINS": "example.com"}, {**VERIFIED, "email": "local@not.example.com"}, False),
        ({"DOMAINS": "example.com", "REQUIRED_GROUP": "staff"}, VERIFIED, False),
        ({"REQUIRED_GROUP": "staff"}, {"groups": ["staff"]}, True),
        ({"ADMIN_GROUP": "it"}, {"groups": ["it"]}, True),
        ({"GROUPS": "finance-team=Finance"}, {"groups": ["finance-team"]}, True),
        ({"GROUPS": "finance-team=Finance"}, {"groups": ["Finance", ""]}, False),
    ],
)
def test_a_new_account_is_only_for_someone_who_was_let_in_on_purpose(setting, claims, gets_one):
    oidc = oidc_settings(LEAST | {f"SAYSO_OIDC_{name}": value for name, value in setting.items()})
    with nullcontext() if gets_one else pytest.raises(Refused):
        identities.sign_in(Identity.read(oidc, {"sub": "1"}, {"sub": "1", **claims}))
    assert User.objects.exists() == gets_one


def test_losing_the_group_takes_back_a_vote_and_the_right_to_review(transactional_db, make_team, sign_on):
    team = make_team(rules=[LARGE])
    chat, call = team.propose(refund)
    browser, _ = sign_on(preferred_username="finance-3", groups="finance-team")
    vote = f"/calls/{call['id']}/decision/", {"decision": "approve", "revision": 1}
    assert browser.post(*vote).status_code == 204
    token = team.person("finance-3")
    sign_on(groups=[])
    assert (browser.post(*vote).status_code, token.approve(call).status_code) == (404, 404)
    team.finance.approve(call)
    assert (states(team.support.wait(chat)), team.ledger.calls) == (["pending"], [])


def test_a_matching_user_name_takes_over_nothing(sign_on, local):
    names = [who(sign_on(subject, preferred_username="LOCAL")[0]).username for subject in "12"]
    assert names == ["LOCAL+sso", "LOCAL+sso2"]


def test_a_name_taken_by_sign_on_does_not_come_into_what_a_file_later_declares(transactional_db, direct, sign_on):
    sign_on(preferred_username="root", **VERIFIED)
    with pytest.raises(Exception, match="chose that name"):
        direct.declare(users=[{"username": "root", "admin": True}])
    direct.declare(users=[{"username": "root", "email": "local@example.com", "groups": ["Finance"]}])
    assert groups(User.objects.get(username="root", is_superuser=False)) == ["Finance"]


@pytest.mark.parametrize(("verified", "is_admin"), [(False, False), ("false", False), (None, False), (True, True)])
def test_an_email_gives_no_account_unless_it_is_verified_and_never_an_admins(sign_on, local, verified, is_admin):
    User.objects.update(is_superuser=is_admin)
    browser, page = sign_on(email="Local@example.com", email_verified=verified)
    assert (who(browser), "already has your email" in page.text, User.objects.count()) == (None, True, 1)


def test_a_verified_email_joins_one_identity_to_the_account_and_ends_its_password(sign_on, local, settings):
    settings.OIDC = replace(settings.OIDC, domains=())
    assert (who(sign_on(**VERIFIED)[0]), who(sign_in("local")[0])) == (local, None)
    assert who(sign_on("2", **VERIFIED)[0]) is None


def test_someone_signed_in_connects_their_own_identity_and_still_owes_their_code(sign_on, local):
    browser, _ = sign_in("local")
    _, codes = enrol(browser)
    assert browser.post("/accounts/sso/connect/", {"password": "wrong"}).status_code == 422
    sign_on(browser=browser, address=browser.post("/accounts/sso/connect/", {"password": PASSWORD})["HX-Redirect"])
    browser, _ = sign_on()
    assert who(browser) is None
    assert browser.post("/accounts/login/code/", {"code": codes[0]})["Location"] == "/rules/"
    assert who(browser) == local


def test_admins_and_who_may_enter_follow_the_groups_that_the_operator_names(sign_on, settings):
    settings.OIDC = replace(settings.OIDC, groups_claim="realm.roles", admin_group="it", required_group="staff")
    assert ("not in the group" in sign_on(realm={"roles": ["it"]})[1].text, User.objects.count()) == (True, 0)
    assert who(sign_on(realm={"roles": ["staff", "it", "finance-team"]})[0]).is_admin
    User.objects.update(password=make_password(PASSWORD))
    assert who(sign_on(realm={"roles": ["it", "finance-team"]})[0]) is None
    user = User.objects.get()
    assert (user.is_admin, user.is_staff, user.has_usable_password(), groups(user)) == (False, False, False, [])


def test_someone_whom_the_required_group_turns_away_loses_their_sessions_and_tokens(sign_on, settings):
    settings.OIDC = replace(settings.OIDC, required_group="staff")
    browsers = [sign_on(subject, groups=["staff"])[0] for subject in "12"]
    tokens = [new_token(browser, "read") for browser in browsers]

    def access():
        return [
            (bool(who(browser)), token.request("GET", "conversations", None).status_code)
            for browser, token in zip(browsers, tokens, strict=True)
        ]

    sign_on("1", groups=["staff"])
    assert access() == [(True, 200), (True, 200)]
    assert "not in the group" in sign_on("1", groups=[])[1].text
    assert access() == [(False, 401), (True, 200)]
    assert who(sign_on("1", groups=["staff"])[0])
    assert access() == [(False, 401), (True, 200)]


def test_an_admin_who_is_turned_away_loses_their_tokens_and_can_still_mend_the_setting(sign_on, settings, local):
    token = new_token(sign_on(**VERIFIED)[0], "read")
    User.objects.update(is_superuser=True, password=make_password(PASSWORD))
    settings.OIDC = replace(settings.OIDC, required_group="misspelt")
    assert who(sign_on(**VERIFIED)[0]) is None
    assert (token.request("GET", "conversations", None).status_code, who(sign_in("local")[0])) == (401, local)


def test_a_connected_admins_password_ends_with_their_admin_rights(sign_on, local):
    sign_on(**VERIFIED)
    User.objects.update(is_superuser=True, password=make_password(PASSWORD))
    assert (who(sign_in("local")[0]), passwords.may_reset(User.objects.get())) == (local, True)
    User.objects.update(is_superuser=False)
    browser, page = sign_in("local")
    assert (who(browser), passwords.may_reset(User.objects.get())) == (None, False)
    assert "has no password sign-in" in page.text


def test_a_closed_account_stays_closed_and_another_issuer_has_other_people(sign_on, settings):
    first = who(sign_on(preferred_username="support")[0])
    User.objects.update(is_active=False)
    assert "account is closed" in sign_on()[1].text
    with identity_provider() as other:
        client = other.register(f"{ORIGIN}/accounts/sso/callback/")
        settings.OIDC = oidc_settings(other.environment(**client, domains="*"))
        browser = Client()
        browser.get(other.answer(browser.get("/accounts/sso/")["Location"], sub="1").removeprefix(ORIGIN))
    assert who(browser) not in (None, first)
    assert "could not be used" in Client().get("/accounts/sso/", follow=True).text  # it is down now


def test_each_way_that_a_sign_on_fails_is_explained_on_the_sign_in_page(sign_on, outside, settings, client, caplog):
    def back(**form):
        return outside.answer(client.get("/accounts/sso/")["Location"], **form).removeprefix(ORIGIN)

    assert "another browser" in Client().get(back(sub="1"), follow=True).text
    assert "identity provider" in client.get(back(action="deny"), follow=True).text
    settings.OIDC = replace(settings.OIDC, client_secret="a-wrong-secret")
    assert "could not be used" in client.get(back(sub="1"), follow=True).text
    assert ("invalid_client" in caplog.text, "a-wrong-secret" in caplog.text, User.objects.count()) == (True, False, 0)


def test_claims_are_not_mixed_up():
    oidc = oidc_settings(LEAST)
    with pytest.raises(Refused):
        Identity.read(oidc, {"sub": "1"}, {"sub": "2"})
    identity = Identity.read(
        oidc, {"sub": "1", "groups": ["a", {}], **VERIFIED}, {"sub": "1", "email": "b@example.com"}
    )
    assert (identity.is_verified, identity.groups) == (False, {"a"})


@pytest.mark.parametrize("text", [" a = Finance ,Support,", '{"a": "Finance", "Support": "Support"}'])
def test_groups_are_mapped_in_either_form(text):
    assert oidc_settings({**LEAST, "SAYSO_OIDC_GROUPS": text}).groups == (("a", "Finance"), ("Support", "Support"))


@pytest.mark.parametrize(
    ("name", "value"),
    [("ISSUER", "http://id.example.com"), ("CLIENT_ID", ""), ("AUTH_METHOD", "none"), ("REQUIRED_GROUPS", "a")]
    + [("DOMAINS", text) for text in ("*.example.com", "*,example.com", "a@example.com")]
    + [("GROUPS", text) for text in ("a=b=c", "a=", "{a", '{"a": 1}')],
)
def test_a_bad_setting_is_named(name, value):
    with pytest.raises(ImproperlyConfigured, match=f"SAYSO_OIDC_{name}"):
        oidc_settings({**LEAST, f"SAYSO_OIDC_{name}": value})
