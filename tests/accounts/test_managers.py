"""Who someone's manager is: by the `apply` file, the admin, or a claim of single sign-on."""

import json
from dataclasses import replace

import pytest

from chatapp.accounts import identities
from chatapp.accounts.actions import delete_user, save_user
from chatapp.accounts.identities import Identity
from chatapp.accounts.models import EmailClaim, User
from chatapp.audit.models import Entry
from chatapp.lib.environment import oidc_settings
from chatapp.lib.errors import Forbidden, Refused
from chatapp.operations.config import declaration
from chatapp.operations.config.apply import apply
from chatapp.operations.config.export import Export
from tests.accounts.test_sso import LEAST

pytestmark = pytest.mark.django_db
LEAD = {"username": "lead", "email": "lead@example.com"}
BOT = {"username": "bot", "service": True, "owners": "Platform"}


def declare(*users):
    return apply(declaration.read(json.dumps({"users": users}).encode(), {}))


def user(name):
    return User.objects.get(username=name)


def managers():
    return dict(User.objects.exclude(manager=None).values_list("username", "manager__username"))


def test_a_manager_may_come_later_in_the_file_and_export_gives_the_same_people():
    users = [
        {"username": "support", "manager": " LEAD "},
        {**BOT, "manager": "Lead@Example.com", "auditor": True},
        {**LEAD, "manager": "support"},
    ]
    declare(*users)
    expected, rows = {"support": "lead", "bot": "lead", "lead": "support"}, Entry.objects.count()
    assert managers() == expected
    assert Entry.objects.filter(action="user.saved").last().facts["manager"] == user("support").pk
    exported = declaration.read(Export().text.encode(), {})
    assert all(line.endswith("unchanged") for line in [*declare(*users), *apply(exported)] if line.startswith("user"))
    assert Entry.objects.count() == rows
    User.objects.all().delete()
    apply(exported)
    assert (managers(), user("bot").is_auditor) == (expected, True)


def test_a_manager_stays_if_the_key_is_left_out_and_goes_if_it_is_empty():
    declare({"username": "support", "manager": "lead"}, LEAD)
    declare({"username": "support", "manager": None})
    assert managers() == {"support": "lead"}
    assert "user support: updated (manager)" in declare({"username": "support", "manager": ""})
    assert managers() == {}


@pytest.mark.parametrize(
    ("name", "words"),
    [("nobody", "There is no user “nobody”"), ("Support", "their own manager"), ("bot", "service account cannot be")],
)
def test_a_manager_who_cannot_be_one_is_refused(name, words):
    with pytest.raises(Refused, match=f"user support: manager: .*{words}"):
        declare({"username": "support", "manager": name}, BOT)
    assert not User.objects.exists()


def test_the_file_takes_a_chosen_name_for_a_manager_only_with_their_address():
    User.objects.create(**LEAD, chose_name=True)
    for others in ([], [{"username": "lead"}]):
        with pytest.raises(Refused, match="chose that name"):
            declare({"username": "support", "manager": "lead"}, *others)
    declare({"username": "support", "manager": "lead"}, LEAD)
    declare({"username": "sales", "manager": "lead@example.com"})
    assert managers() == {"support": "lead", "sales": "lead"}


def test_a_manager_who_is_deleted_or_becomes_a_service_account_leaves_a_row_for_each_report(admin_user):
    declare({"username": "support", "manager": "lead"}, {"username": "sales", "manager": "support"}, LEAD)
    delete_user(user("lead"), admin_user)
    declare({**BOT, "username": "support"})
    assert managers() == {}
    for name in ("support", "sales"):
        rows = Entry.objects.filter(action="user.saved", subject_id=user(name).pk).order_by("id")
        assert [bool(row.facts["manager"]) for row in rows][:3] == [False, True, False]


def test_an_admin_chooses_a_manager_and_the_account_page_names_them(admin_client, client):
    declare({"username": "support"}, LEAD, BOT)
    path, typed = f"/admin/accounts/user/{user('support').pk}/change/", {"username": "support", "is_active": "on"}
    for name in ("support", "bot"):
        assert "manager" in admin_client.post(path, {**typed, "manager": user(name).pk}).context["adminform"].errors
    admin_client.post(path, {**typed, "manager": user("lead").pk})
    assert "leaves support without" in admin_client.get(f"/admin/accounts/user/{user('lead').pk}/delete/").text
    client.force_login(user("support"))
    assert "Your manager is <bdi>lead</bdi>" in client.get("/accounts/").text
    declare({"username": "lead", "active": False})
    assert "cannot decide calls" in client.get("/accounts/").text


@pytest.fixture
def sign_on(settings):
    settings.OIDC = oidc_settings({**LEAST, "SAYSO_OIDC_MANAGER_CLAIM": "work.manager", "SAYSO_OIDC_DOMAINS": "*"})

    def go(name, manager=None, **claims):
        claims |= {"sub": f"id-{name}", "preferred_username": name, "work": {"manager": manager}}
        return identities.sign_in(Identity.read(settings.OIDC, claims, claims))

    return go


@pytest.mark.parametrize("value", ["LEAD", " Lead@example.com", "id-lead", ["lead"]])
def test_the_claim_names_a_manager_by_user_name_address_or_subject(sign_on, value):
    declare(LEAD)
    sign_on("lead", email="lead@example.com", email_verified=True)
    assert sign_on("support", value).manager == user("lead")
    rows, since = Entry.objects.count(), user("support").manager_since
    sign_on("support", value)
    assert (Entry.objects.count(), user("support").manager_since) == (rows, since)


@pytest.mark.parametrize(
    "value", [None, "", "gone", "id-support", "bot", ["lead", "bot"], {"id": "lead"}, True, "le\0ad", "x" * 300]
)
def test_any_other_value_leaves_no_manager_and_still_signs_in(sign_on, value):
    declare(LEAD, BOT)
    sign_on("support", "lead")
    assert (sign_on("support", value).username, managers()) == ("support", {})


def test_a_name_or_address_that_someone_chose_makes_them_nobodys_manager(sign_on):
    sign_on("support", "lead")
    sign_on("sales", "lead@example.com")
    sign_on("lead", email="lead@example.com")
    other = sign_on("lead@example.com")
    EmailClaim.objects.create(
        user=other, address="lead@example.com", folded="lead@example.com", link_expires_at=other.date_joined
    )
    assert [sign_on("support", "lead").manager, sign_on("sales", "lead@example.com").manager] == [None, None]


def test_a_value_that_names_two_people_names_neither(sign_on):
    sign_on("lead")
    sign_on("support", "id-lead")
    declare({"username": "id-lead"})
    assert managers() == {}


def test_a_manager_is_found_once_they_have_an_account_and_lost_when_it_stops_matching(sign_on, admin_user):
    for name, value in {"support": "id-lead", "sales": "lead@example.com", "legal": "chief"}.items():
        sign_on(name, value)
    lead = sign_on("lead", email="lead@example.com", email_verified=True)
    declare({"username": "Chief"})
    assert managers() == {"support": "lead", "sales": "lead", "legal": "Chief"}
    identities.disconnect(lead, admin_user)
    lead.email = "other@example.com"
    save_user(lead, None, admin_user)
    assert managers() == {"legal": "Chief"}


def test_an_admins_choice_holds_until_the_next_sign_on(sign_on, admin_user, settings):
    declare(LEAD)
    support = sign_on("support", "chief")
    support.manager = user("lead")
    save_user(support, None, admin_user)
    declare({"username": "chief"})
    assert managers() == {"support": "lead"}
    assert sign_on("support", "chief").manager == user("chief")
    settings.OIDC = replace(settings.OIDC, manager_claim="")
    assert sign_on("support", "lead").manager == user("chief")


def test_someone_who_is_turned_away_loses_their_manager(sign_on, settings):
    declare(LEAD)
    sign_on("support", "lead")
    settings.OIDC = replace(settings.OIDC, required_group="staff")
    with pytest.raises(Forbidden):
        sign_on("support", "lead")
    assert managers() == {}


def test_the_admins_group_leaves_an_auditor_an_auditor(sign_on, settings):
    settings.OIDC = replace(settings.OIDC, admin_group="admins")
    declare({**LEAD, "auditor": True})
    lead = sign_on("lead", email="lead@example.com", email_verified=True, groups=["admins"])
    assert (lead.is_auditor, lead.is_admin) == (True, False)
