"""What someone held when they were shut out stays dead when they are let back in."""

from importlib import import_module

import pytest
from django.apps import apps
from django.contrib.auth.base_user import AbstractBaseUser
from django.contrib.auth.models import Group
from django.contrib.auth.tokens import default_token_generator
from django.core.management import call_command
from django.db.models import QuerySet
from django.test import Client
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from chatapp.accounts import actions, tokens
from chatapp.accounts.models import User
from tests.accounts.acts import enrol, shown, sign_in, who
from tests.accounts.test_links import JOIN, NEW, links  # noqa: F401 (fixture)
from tests.notifications.conftest import mail, smtp, use_mail  # noqa: F401 (fixtures)


def page_of(username):
    return f"/admin/accounts/user/{User.objects.get(username=username).pk}/"


def in_the_admin(team, username, is_active):
    user = User.objects.get(username=username)
    form = {"username": username, "email": user.email, "is_active": is_active, "is_superuser": user.is_admin}
    form["groups"] = [group.pk for group in user.groups.all()]
    assert team.browser("admin").post(f"{page_of(username)}change/", form).status_code == 302


def by_a_file(team, username, is_active):
    team.declare(users=[{"username": username, "active": is_active}])


def by_a_query(team, username, is_active):
    User.objects.filter(username=username).update(is_active=is_active)


@pytest.mark.parametrize("set_active", [in_the_admin, by_a_file, by_a_query])
def test_sessions_tokens_and_reset_links_do_not_come_back(direct, links, set_active):  # noqa: F811
    browser, _ = sign_in("support")
    Client().post("/accounts/reset/", {"email": "support@example.com"})
    [(_, link)] = links()

    def ways_in():
        return [
            who(browser) is not None,
            direct.support.request("GET", "tokens", None).status_code,
            Client().get(link).status_code,
        ]

    assert ways_in() == [True, 200, 200]
    set_active(direct, "support", False)
    set_active(direct, "support", True)
    assert ways_in() == [False, 401, 404]
    assert who(sign_in("support")[0]).username == "support"
    assert direct.person("support").get("conversations")["count"] == 0


def test_a_sign_in_that_waited_for_its_code_does_not_go_on(direct):
    _, codes = enrol(sign_in("support")[0])
    browser, asked = sign_in("support")
    for is_active in (False, True):
        by_a_file(direct, "support", is_active)
    browser.post(asked["Location"], {"code": codes[0]})
    assert who(browser) is None


@pytest.mark.parametrize("right", ["active", "admin"])
def test_an_admins_invitations_do_not_come_back(direct, client, right):
    direct.declare(users=[{"username": "outsider", "admin": True}])
    link = shown(direct.browser("outsider").post("/people/"))
    for has_it in (False, True):
        direct.declare(users=[{"username": "outsider", right: has_it}])
    assert client.post(link, JOIN).status_code == 404


def test_a_token_that_was_being_made_as_they_were_shut_out_does_not_work_on_their_return(direct):
    admitted = User.objects.get(username="support")
    by_a_file(direct, "support", False)
    secret = tokens.create_own_token(admitted, "Late", ["read"], None)
    by_a_file(direct, "support", True)
    assert tokens.bearer_of(secret) is None


def test_a_page_from_before_does_not_let_them_back_in(direct):
    admin, path = direct.browser("admin"), f"{page_of('support')}change/"
    seen = admin.get(path).context["adminform"].form["seen"].value()
    form = {"username": "support", "email": "support@example.com", "is_active": "on", "seen": seen}
    assert admin.post(path, form).status_code == 302
    by_a_file(direct, "support", False)
    reply = admin.post(path, form)
    assert not User.objects.get(username="support").is_active
    assert "changed after you opened the page" in reply.text


@pytest.mark.parametrize("way", ["admin", "command"])
def test_setting_a_password_does_not_undo_a_shutting_out_that_came_meanwhile(direct, monkeypatch, way):
    def hash_slowly(user, password):
        by_a_query(direct, "support", False)
        AbstractBaseUser.set_password(user, password)

    monkeypatch.setattr(User, "set_password", hash_slowly)
    monkeypatch.setattr("getpass.getpass", lambda *_, **__: NEW)
    if way == "admin":
        form = {"password1": NEW, "password2": NEW, "usable_password": "true"}
        direct.browser("admin").post(f"{page_of('support')}password/", form)
    else:
        call_command("changepassword", "support")
    user = User.objects.get(username="support")
    assert (user.is_active, user.check_password(NEW)) == (False, True)


def test_sessions_and_reset_links_as_plain_django_signs_them_still_work(direct, client):
    user = User.objects.get(username="support")
    assert user.get_session_auth_hash() == AbstractBaseUser._get_session_auth_hash(user)
    assert client.get(f"/accounts/reset/{user.pk}/{default_token_generator.make_token(user)}/").status_code == 200


def test_the_upgrade_ends_what_those_who_were_already_shut_out_held(direct):
    browsers = [direct.browser(username) for username in ("support", "outsider")]
    # As an earlier release did it, which noted no time.
    QuerySet(User).filter(username="support").update(is_active=False)
    import_module("chatapp.accounts.migrations.0002_shut_out_at").shut_out_for_good(apps, None)
    assert not User.objects.get(username="support").tokens.exists()
    by_a_file(direct, "support", True)
    assert [who(browser) is not None for browser in browsers] == [False, True]
    assert direct.outsider.get("tokens")["count"] == 1


def test_a_membership_that_stays_keeps_its_row(direct):
    rows = User.groups.through.objects.filter(user__username="finance-1", group=Group.objects.get(name="Finance"))
    before = rows.get().pk
    direct.declare(users=[{"username": "finance-1", "groups": ["Audit", "Finance"]}])
    in_the_admin(direct, "finance-1", True)
    assert rows.get().pk == before


@pytest.mark.django_db
@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.booleans(), st.sampled_from(["action", "old copy", "one field", "query"])), max_size=6))
def test_a_token_or_session_works_exactly_if_its_holder_was_never_shut_out_since(steps):
    User.objects.all().delete()
    old = User.objects.create_user("support")
    held = [(tokens.create_token(old), old.get_session_auth_hash(), True)]
    for is_active, way in steps:
        user = old if way == "old copy" else User.objects.get()
        user.is_active = is_active
        if way == "query":
            User.objects.update(is_active=is_active)
        elif way == "one field":
            user.save(update_fields=["is_active"])
        else:
            actions.save_user(user, None, None)
        user = User.objects.get()
        held = [(token, session, is_live and is_active) for token, session, is_live in held]
        if is_active:
            held.append((tokens.create_token(user), user.get_session_auth_hash(), True))
        for token, session, is_live in held:
            assert (tokens.bearer_of(token) is not None, session == user.get_session_auth_hash()) == (is_live, is_live)
