"""An address that a person types for themselves takes nothing from anyone else."""

from datetime import timedelta

import pytest
from django.test import Client

from chatapp.accounts import identities, invitations, own_emails
from chatapp.accounts.identities import Identity
from chatapp.accounts.models import EmailClaim, User
from chatapp.lib.environment import Oidc
from chatapp.lib.errors import Forbidden
from tests.accounts.acts import enrol, sign_in, who
from tests.accounts.test_links import JOIN, links  # noqa: F401
from tests.notifications.conftest import mail, smtp, use_mail  # noqa: F401
from tests.people import PASSWORD

DESK = "desk@example.com"
OIDC = Oidc(issuer="https://id.example.com", client_id="sayso", client_secret="client-secret", domains=("*",))


def give(client, address=DESK, password=PASSWORD):
    return client.post("/accounts/email/", {"email": address, "password": password}, follow=True)


def person(name):
    return User.objects.get(username=name)


def name_behind(typed, password=PASSWORD):
    return getattr(who(sign_in(typed, password)[0]), "username", None)


def test_only_its_claimant_confirms_an_address_and_only_then_do_resets_go_there(direct, links, client):  # noqa: F811
    User.objects.update(email="")
    support = direct.browser("support")
    assert "password is not right" in give(support, password="wrong").text
    give(support)
    [(to, link)] = links()
    client.post("/accounts/reset/", {"email": DESK})
    assert (direct.browser("outsider").post(link).status_code, support.get(link).status_code) == (404, 200)
    assert (to, links(), person("support").email) == (DESK, [], "")

    assert [support.post(link).status_code for _ in range(2)] == [302, 404]
    client.post("/accounts/reset/", {"email": DESK})
    assert [to for to, _ in links()] == [DESK]
    assert "already an account" in give(direct.browser("outsider"), DESK.upper()).text


def test_a_link_ends_when_it_is_replaced_or_old_and_few_are_sent(direct, links, clock):  # noqa: F811
    User.objects.update(email="")
    support = direct.browser("support")
    pages = [give(support, f"desk-{number}@example.com").text for number in range(6)]
    sent = [link for _, link in links()]
    assert ("too many addresses" in pages[-1], [support.get(link).status_code for link in sent]) == (
        True,
        [404, 404, 404, 404, 200],
    )
    clock.shift(own_emails.LINK_LIFE + timedelta(minutes=1))
    assert support.post(sent[-1]).status_code == 404


def test_a_mail_that_cannot_go_is_reported(direct, smtp):  # noqa: F811
    assert "could not be sent" in give(direct.browser("support")).text


def test_a_claim_takes_no_invitation_and_yields_the_sign_in_to_the_invited(direct):
    secret = own_emails.change(person("outsider"), DESK)
    Client().post(f"/accounts/join/{invitations.invite(DESK, [], person('admin'))}/", {**JOIN, "username": DESK})
    assert (person(DESK).email, name_behind(DESK, JOIN["password1"])) == (DESK, DESK)
    assert "already an account" in direct.browser("outsider").post(f"/accounts/email/{secret}/").text


def test_a_claim_takes_no_identity(direct):
    own_emails.change(person("outsider"), DESK)
    user = identities.sign_in(Identity(OIDC, "1", "desk", DESK, True, frozenset()))
    assert (user.username, user.email, person("outsider").email) == ("desk", DESK, "")


def test_nobody_sheds_the_address_that_keeps_them_from_a_second_account(direct):
    secret = own_emails.change(person("finance-1"), "home@example.com")
    User.objects.filter(username="finance-1").update(email=DESK)
    for address in ("", "other@example.com"):
        assert "only an admin can change it" in give(direct.browser("finance-1"), address).text
    with pytest.raises(Forbidden):
        own_emails.confirm(person("finance-1"), secret)
    assert person("finance-1").email == DESK


def test_a_later_claimant_is_told_the_truth_and_a_claim_lapses_with_its_link(mail, direct, clock):  # noqa: F811
    outsider, support = direct.browser("outsider"), direct.browser("support")
    assert "You can sign in with it until" in give(outsider).text
    clock.shift(timedelta(hours=1))
    page = give(support).text
    assert ("You cannot sign in with it" in page, "address is saved" in page) == (True, False)

    clock.shift(own_emails.LINK_LIFE - timedelta(minutes=30))
    assert (name_behind(DESK), "Lapsed" in outsider.get("/accounts/").text) == ("support", True)
    give(outsider)
    assert name_behind(DESK) == "support"


def test_a_claim_does_not_lapse_where_no_link_can_be_mailed(direct, clock):
    assert "You can sign in with it." in give(direct.browser("support")).text
    clock.shift(own_emails.LINK_LIFE * 2)
    assert name_behind(DESK) == "support"


def test_sign_in_goes_to_a_user_name_then_an_address_then_the_first_claim(direct):
    for name in ("support", "outsider", "support"):
        own_emails.change(person(name), DESK)
    assert name_behind("DESK@example.com") == "support"
    User.objects.filter(username="finance-1").update(email=DESK)
    assert name_behind(DESK) == "finance-1"
    User.objects.filter(username="finance-2").update(username=DESK)
    assert name_behind(DESK) == DESK
    User.objects.filter(username=DESK).update(password="!")  # as for a name that was chosen at an identity provider
    assert name_behind(DESK) == "finance-1"


def test_a_new_user_name_cannot_be_anothers_address(direct, client):
    User.objects.filter(username="finance-1").update(email=DESK)
    link = f"/accounts/join/{invitations.invite('', [], person('admin'))}/"
    assert "address of another account" in client.post(link, {**JOIN, "username": DESK.title()}).text


def test_all_names_of_an_account_share_its_limit_on_wrong_passwords(direct):
    own_emails.change(person("support"), DESK)
    User.objects.filter(username="support").update(email="desk@bücher.example")
    names = ["support", "desk@bücher.example", "DESK@xn--bcher-kva.example"] * 3
    assert {sign_in(name, "wrong")[1].status_code for name in [*names, "Support"]} == {200}
    assert {sign_in(name)[1].status_code for name in [*names[:3], DESK]} == {429}


def test_a_browser_that_gave_no_code_cannot_change_the_address(direct):
    earlier = sign_in("support")[0]
    enrol(sign_in("support")[0])
    assert ("without a code" in give(earlier).text, EmailClaim.objects.count()) == (True, 0)


def test_without_mail_an_admin_confirms_an_address_and_is_believed_about_their_own(direct):
    admin, page = direct.browser("admin"), f"/admin/accounts/user/{person('support').pk}/change/"
    assert "only an admin can confirm it" in give(direct.browser("support")).text
    assert f"They gave {DESK}" in admin.get(page).text
    admin.post(page, {"username": "support", "email": DESK, "is_active": "on"})
    give(admin, "office@example.com")
    assert [person("support").email, person("admin").email] == [DESK, "office@example.com"]
    assert not EmailClaim.objects.exists()
