from django.contrib.auth.models import Group

from chatapp.accounts.models import User
from chatapp.calls.models import Call
from chatapp.chats.models import Conversation
from chatapp.providers.models import ChatModel, Provider
from chatapp.servers.models import Server
from chatapp.usage.models import Budget
from tests.fakes.provider import Use
from tests.people import PASSWORD, refund

PEOPLE, GROUPS = "/admin/accounts/user/", "/admin/auth/group/"
PROVIDERS, MODELS, SERVERS = "/admin/providers/provider/", "/admin/providers/chatmodel/", "/admin/servers/server/"
YES = {"post": "yes"}


def by_admin(*actions):
    return [(action, "admin") for action in actions]


def person(username):
    return f"{PEOPLE}{User.objects.get(username=username).pk}/"


def test_a_person_is_added_given_rights_and_a_new_password(admin, audited):
    passwords = {"password1": PASSWORD, "password2": PASSWORD, "usable_password": "true"}
    assert "errorlist" in admin.post(f"{PEOPLE}add/", {"username": "Support", **passwords}).text
    admin.post(f"{PEOPLE}add/", {"username": "auditor", **passwords})
    rights = {"is_active": "on", "is_superuser": "on", "groups": [Group.objects.get().pk]}
    assert "is taken" in admin.post(f"{person('auditor')}change/", {"username": "Support", **rights}).text
    admin.post(f"{person('auditor')}change/", {"username": "auditor", **rights})
    admin.post(f"{person('auditor')}password/", {**passwords, "password1": PASSWORD * 2, "password2": PASSWORD * 2})
    user = User.objects.get(username="auditor")
    assert (user.is_staff, user.groups.get().name, user.check_password(PASSWORD * 2)) == (True, "Finance", True)
    assert audited() == by_admin("user.saved") * 3


def test_deleting_a_person_shows_none_of_their_chats_and_keeps_their_calls(direct, admin, audited):
    direct.provider.script(Use(refund))
    direct.support.say(direct.support.ask("private-title"), "More")
    assert "private-title" not in admin.get(f"{person('support')}delete/").text
    admin.post(f"{person('support')}delete/", YES)
    direct.settle()
    assert (Conversation.objects.count(), Call.objects.get().requester_name) == (0, "support")
    assert ("user.deleted", "admin") in audited()


def test_an_admin_cannot_lock_themselves_out(admin):
    assert admin.post(f"{person('admin')}change/", {"username": "admin"}).status_code == 302
    assert admin.post(f"{person('admin')}delete/", YES).status_code == 403
    assert admin.get("/admin/").status_code == 200


def test_tokens_can_be_revoked_and_nothing_can_be_deleted_in_bulk(direct, admin, audited):
    chosen = {"_selected_action": [User.objects.get(username="support").pk]}
    admin.post(PEOPLE, {"action": "delete_selected", **chosen, **YES})
    admin.post(PEOPLE, {"action": "revoke_tokens", **chosen})
    assert (direct.support.post("conversations").status_code, User.objects.count()) == (401, 5)
    assert audited() == by_admin("token.revoked")


def test_a_group_is_added_renamed_and_deleted(admin, audited):
    assert "Another group has this name" in admin.post(f"{GROUPS}add/", {"name": " finance"}).text
    admin.post(f"{GROUPS}add/", {"name": "Legal"})
    path = f"{GROUPS}{Group.objects.get(name='Legal').pk}/"
    admin.post(f"{path}change/", {"name": "LEGAL"})
    admin.post(f"{path}delete/", YES)
    assert (audited(), Group.objects.count()) == (by_admin("group.saved", "group.saved", "group.deleted"), 1)


def test_deleting_a_group_says_so_if_that_lifts_its_budget(admin):
    group = Group.objects.create(name="Legal")
    assert "Its budget" not in admin.get(f"{GROUPS}{group.pk}/delete/").text
    Budget.objects.create(group=group, monthly=50)
    assert "Its budget" in admin.get(f"{GROUPS}{group.pk}/delete/").text


def test_a_new_group_leads_to_the_invitations_unless_it_was_made_in_a_popup(admin):
    assert admin.post(f"{GROUPS}add/", {"name": "Legal", "_save": "Save"}).url == "/people/"
    assert admin.post(f"{GROUPS}add/", {"name": "Sales", "_save": "Save", "_popup": "1"}).status_code == 200


def test_a_persons_page_links_to_a_new_password_and_shows_nothing_of_the_old(admin):
    page = admin.get(f"{person('support')}change/").text
    assert (f'href="{person("support")}password/"' in page, "salt" in page) == (True, False)


def test_deleting_a_server_names_its_rules_and_no_link_table(direct, admin):
    direct.propose(refund)
    server = Server.objects.get()
    page = admin.get(f"{SERVERS}{server.pk}/delete/").text
    assert (f"The rule “{server.rules.first()}”" in page, "relationship" in page) == (True, False)


def test_a_group_that_a_rule_or_a_server_depends_on_stays(direct, admin):
    direct.declare(servers=[{"label": "payroll", "url": direct.ledger.url, "groups": ["Payroll"]}])
    for group in Group.objects.all():
        assert "Change or delete them first" in admin.post(f"{GROUPS}{group.pk}/delete/", YES).text
    assert Group.objects.count() == 2


def test_a_provider_is_added_changed_and_deleted_and_its_key_is_never_shown(admin, audited):
    form = {"name": "second", "kind": "openai", "models": " gpt-5,\r\n\r\ngpt-4.1; gpt-5"}
    admin.post(f"{PROVIDERS}add/", {**form, "api_key": " hidden-key "})
    provider = Provider.objects.get(name="second")
    assert sorted(model.name for model in provider.chat_models.all()) == ["gpt-4.1", "gpt-5"]
    path = f"{PROVIDERS}{provider.pk}/"
    admin.post(f"{path}change/", {**form, "api_key": "", "models": "gpt-5", "honours_approvals": "False"})
    provider.refresh_from_db()
    assert (provider.api_key, provider.may_host, provider.chat_models.get().name) == ("hidden-key", False, "gpt-5")
    pages = [admin.get(each).text for each in (PROVIDERS, f"{path}change/", f"{path}history/", f"{path}delete/")]
    assert "hidden-key" not in "".join(pages)
    admin.post(f"{path}delete/", YES)
    assert [row for row in audited() if "provider" in row[0]] == by_admin(*["provider.saved"] * 2, "provider.deleted")


def test_a_key_does_not_follow_a_provider_to_another_host_or_kind(direct, admin):
    direct.declare(providers=[{"name": "second", "api_key": "hidden-key", "models": ["gpt-5"]}])
    path = f"{PROVIDERS}{Provider.objects.get(name='second').pk}/change/"
    for change in ({"kind": "groq"}, {"kind": "openai", "base_url": direct.provider.base_url}):
        assert "The host has changed" in admin.post(path, {"name": "second", "api_key": "", **change}).text


def test_a_provider_with_a_mistake_goes_back_to_its_form(admin):
    for form in ({"kind": "compatible"}, {"kind": "other"}, {"kind": "openai", "api_key": "hidden-a b"}):
        page = admin.post(f"{PROVIDERS}add/", {"name": "second", **form}).text
        assert ("errorlist" in page, "hidden-a" in page) == (True, False)


def test_a_model_is_added_made_the_default_and_deleted(direct, admin, audited):
    admin.post(f"{MODELS}add/", {"provider": Provider.objects.get().pk, "name": "gpt-5"})
    path = f"{MODELS}{ChatModel.objects.get(name='gpt-5').pk}/"
    assert "of that name already" in admin.post(f"{path}change/", {"name": "gpt-4.1"}).text
    admin.post(f"{path}change/", {"name": "gpt-5", "is_default": "on"})
    assert str(ChatModel.objects.offered().first()) == "main/gpt-5"
    admin.post(f"{path}delete/", YES)
    assert audited() == by_admin("model.saved", "model.saved", "model.deleted")


def test_a_shared_server_is_added_changed_and_deleted(admin, audited, ledger):
    form = {"label": "second", "url": ledger.url, "mode": "auto", "groups": [Group.objects.get().pk]}
    page = admin.post(f"{SERVERS}add/", {**form, "token": ledger.token}, follow=True).text
    assert ("4 of 4 in use" in page, "refund_order" in page, ledger.token in page) == (True, True, False)
    path = f"{SERVERS}{Server.objects.get(label='second').pk}/"
    admin.post(f"{path}change/", {**form, "token": "", "timeout": " 90 S "})
    server = Server.objects.get(label="second")
    assert (server.seconds_per_call, server.token, server.groups.count()) == (90, ledger.token, 1)
    admin.post(f"{path}delete/", YES)
    assert [row for row in audited() if row[1]] == by_admin("server.saved", "server.saved", "server.deleted")


def test_a_shared_server_that_fails_is_saved_with_the_cause_and_listed_by_its_host(admin, ledger):
    form = {"label": "second", "url": f"{ledger.url}?key=hidden-key", "mode": "auto"}
    assert "asks for a sign-in or a token" in admin.post(f"{SERVERS}add/", form, follow=True).text
    assert "hidden-key" not in admin.get(SERVERS).text
