import pytest
from allauth.socialaccount.models import SocialAccount

from chatapp.accounts.models import User
from chatapp.lib.environment import oidc_settings
from chatapp.lib.errors import Refused
from tests.accounts.acts import sign_in, who
from tests.accounts.test_shutting_out import page_of
from tests.accounts.test_sso import LEAST

DISABLE = {"usable_password": "false", "unset-password": "1"}
REFUSAL = "no admin who can sign in"


def connect(username, issuer):
    SocialAccount.objects.create(user=User.objects.get(username=username), provider=issuer, uid=username)


@pytest.mark.parametrize("besides", ["nobody", "an admin without a password", "one who is shut out", "an old issuer"])
def test_the_only_admin_who_can_sign_in_cannot_disable_their_password(direct, settings, besides):
    if besides == "an admin without a password":
        direct.declare(users=[{"username": "second-admin", "admin": True}])
    elif besides == "one who is shut out":
        direct.declare(users=[{"username": "outsider", "admin": True, "active": False}])
    elif besides == "an old issuer":
        settings.OIDC = oidc_settings(LEAST)
        connect("admin", "https://former.example.com")
    reply = direct.browser("admin").post(f"{page_of('admin')}password/", DISABLE)
    assert who(sign_in("admin")[0])
    assert (reply.status_code, REFUSAL in reply.text) == (200, True)


def test_with_another_admin_they_can(direct):
    direct.declare(users=[{"username": "outsider", "admin": True}])
    assert direct.browser("admin").post(f"{page_of('admin')}password/", DISABLE).status_code == 302
    assert who(sign_in("admin")[0]) is None


def test_with_single_sign_on_they_can_and_then_cannot_disconnect_it(direct, settings):
    settings.OIDC, browser = oidc_settings(LEAST), direct.browser("admin")
    for username in ("admin", "support"):
        connect(username, settings.OIDC.issuer)
    assert browser.post(f"{page_of('admin')}password/", DISABLE).status_code == 302
    everyone = {"action": "disconnect_sso", "_selected_action": [user.pk for user in User.objects.all()]}
    reply = browser.post("/admin/accounts/user/", everyone, follow=True)
    assert (SocialAccount.objects.count(), REFUSAL in reply.text) == (2, True)


@pytest.mark.parametrize(
    ("page", "form"),
    [
        ("change/", {"username": "admin", "is_active": "on"}),
        ("change/", {"username": "admin", "is_superuser": "on"}),
        ("delete/", {"post": "yes"}),
        ("password/", DISABLE),
    ],
)
def test_an_admin_who_has_only_a_session_left_cannot_remove_the_other(direct, page, form):
    direct.declare(users=[{"username": "second-admin", "admin": True}])
    reply = direct.browser("second-admin").post(page_of("admin") + page, form)
    assert User.objects.filter(username="admin", is_active=True, is_superuser=True).exists()
    assert who(sign_in("admin")[0]) and REFUSAL in reply.text


@pytest.mark.parametrize("right", ["active", "admin"])
def test_a_file_cannot_remove_the_last_admin_but_can_hand_over(direct, right):
    with pytest.raises(Refused, match=REFUSAL):
        direct.declare(users=[{"username": "admin", right: False}, {"username": "no-password", "admin": True}])
    assert who(sign_in("admin")[0]).is_admin
    direct.declare(users=[{"username": "admin", right: False}, {"username": "outsider", "admin": True}])
    assert User.objects.get(is_active=True, is_superuser=True).username == "outsider"
