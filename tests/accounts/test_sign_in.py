import pytest
from django.test import Client

from chatapp.accounts import links
from chatapp.accounts.actions import save_user
from chatapp.accounts.models import User
from chatapp.audit.models import Entry
from tests.people import PASSWORD

pytestmark = pytest.mark.django_db
NEW = "another-long-password"


@pytest.fixture
def support():
    return User.objects.create_user("support", password=PASSWORD)


def sign_in(client, **fields):
    return client.post("/accounts/login/", {"username": "support", "password": PASSWORD, **fields})


def test_a_user_name_counts_in_any_case_and_with_spaces(client, support):
    assert sign_in(client, username=" Support ", next="/rules/")["Location"] == "/rules/"


def test_sign_in_never_leads_to_another_site(client, support):
    assert sign_in(client, next="//other.example/")["Location"] == "/"


def test_a_wrong_name_a_wrong_password_and_a_disabled_account_get_the_same_words(client, support):
    User.objects.create_user("disabled", password=PASSWORD, is_active=False)
    for fields in ({"username": "nobody"}, {"password": "wrong"}, {"username": "disabled"}):
        assert "The user name or password is not right" in sign_in(client, **fields).text


@pytest.mark.parametrize("path", ["/accounts/password/", "/admin/password_change/"])
def test_a_new_password_keeps_this_browser_and_signs_out_the_others(client, support, path):
    other = Client()
    for each in (client, other):
        sign_in(each)
    client.post(path, {"old_password": PASSWORD, "new_password1": NEW, "new_password2": NEW})
    assert [each.get("/").status_code for each in (client, other)] == [200, 302]
    assert (sign_in(other, password=NEW).status_code, Entry.objects.get().actor_id) == (302, support.pk)


@pytest.mark.parametrize(("old", "new", "cause"), [("wrong", NEW, "incorrectly"), (PASSWORD, "password", "too common")])
def test_a_password_is_not_changed_without_the_old_one_or_to_a_weak_one(client, support, old, new, cause):
    sign_in(client)
    page = client.post("/accounts/password/", {"old_password": old, "new_password1": new, "new_password2": new}).text
    assert (cause in page, User.objects.get().check_password(PASSWORD)) == (True, True)


def test_a_set_up_link_stays_dead_when_the_last_admin_is_gone_and_a_new_one_works(client):
    used = f"/setup/{links.secret_for('setup')}/"
    assert client.get("/setup/guess/").status_code == 404
    client.post(used, {"username": "admin", "password1": PASSWORD, "password2": PASSWORD})
    admin = User.objects.get(is_superuser=True)
    admin.is_active = False
    save_user(admin, None, None)
    assert [client.get(link).status_code for link in (used, f"/setup/{links.secret_for('setup')}/")] == [404, 200]


@pytest.mark.parametrize("taken", [{"is_active": False}, {"is_superuser": False}, {"password": "!set-by-an-admin"}])
def test_a_new_password_does_not_undo_what_an_admin_did_while_it_was_hashed(client, support, monkeypatch, taken):
    User.objects.update(is_superuser=True)
    sign_in(client)
    hash_it = User.set_password

    def slowly(user, password):
        User.objects.update(**taken)
        hash_it(user, password)

    monkeypatch.setattr(User, "set_password", slowly)
    client.post("/accounts/password/", {"old_password": PASSWORD, "new_password1": NEW, "new_password2": NEW})
    assert User.objects.values(*taken).get() == taken


def test_a_new_password_ends_the_wait_after_wrong_ones(client, support):
    for _ in range(10):
        sign_in(client, password="wrong")
    assert sign_in(client).status_code == 429
    support.set_password(NEW)
    support.save()
    assert sign_in(client, password=NEW).status_code == 302
