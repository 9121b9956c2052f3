"""Where a new team would be stuck, the page or the command says what to do next."""

import html
import re

from django.contrib import admin
from django.contrib.auth.models import Group

from chatapp.accounts.models import Invitation, User
from chatapp.operations.config import declaration
from chatapp.operations.config.apply import apply
from chatapp.policy.models import Rule
from chatapp.servers.models import Server
from chatapp.web.presenters.admin_pages import all_pages

ADD_GROUP = ">add a group</a>"


def test_sign_in_points_to_the_set_up_link_until_there_is_an_account(client, db):
    assert "Open the set-up link" in client.get("/accounts/login/").text
    User.objects.create_user("support")
    assert "set-up link" not in client.get("/accounts/login/").text


def test_the_rule_editor_leads_to_a_first_group(admin_client):
    assert ADD_GROUP in admin_client.get("/rules/new/").text
    Group.objects.create(name="Finance")
    assert ADD_GROUP not in admin_client.get("/rules/new/").text


def test_an_invitation_makes_its_group_once_and_a_refused_one_makes_none(admin_client):
    for name in ("Night shift", " night  SHIFT"):
        admin_client.post("/people/", {"new_group": name})
    assert [[group.name for group in each.groups.all()] for each in Invitation.objects.all()] == [["Night shift"]] * 2
    User.objects.create_user("support", email="desk@example.com")
    admin_client.post("/people/", {"new_group": "Legal", "email": "desk@example.com"})
    assert (Invitation.objects.count(), Group.objects.count()) == (2, 1)


def test_people_leads_to_each_account(admin_client):
    auditor = User.objects.create_user("auditor", is_auditor=True)
    assert f'href="/admin/accounts/user/{auditor.pk}/change/"' in admin_client.get("/people/").text


def test_only_an_admin_is_shown_the_teams_first_steps_until_there_is_a_rule(admin_client, client):
    client.force_login(User.objects.create_user("support"))
    assert ["team-steps" in each.get("/").text for each in (admin_client, client)] == [True, False]
    Rule.objects.create(name="Everything asks", effect="ask")
    assert "team-steps" not in admin_client.get("/").text


def test_the_admins_list_of_pages_leaves_none_out(admin_client):
    assert {page.model for page in all_pages()} == {
        model._meta.label_lower.replace(".", "_") for model in admin.site._registry
    }
    assert all(page.url in admin_client.get("/admin/").text for page in all_pages())


def test_only_an_admin_can_share_a_pasted_server(direct):
    def paste(username, label, share):
        browser, typed = direct.browser(username), {"text": f"{direct.ledger.url}/{label}", "share": share}
        if not (rows := browser.post("/servers/import/", {**typed, "preview": "1"}).context.get("rows")):
            return None
        browser.post("/servers/import/", {**typed, rows[0].form["label"].html_name: label})
        server = Server.objects.get(label=label)
        return server.owner and server.owner.username, [group.name for group in server.groups.all()]

    User.objects.filter(username="support").update(private_addresses=True)
    finance = Group.objects.get(name="Finance").pk
    assert paste("admin", "mine", "") == ("admin", [])
    assert paste("admin", "ours", "everyone") == (None, [])
    assert paste("admin", "theirs", finance) == (None, ["Finance"])
    assert paste("admin", "gone", finance + 1000) is None
    assert paste("support", "sneaked", "everyone") == ("support", [])


def test_people_shows_the_active_members_of_each_group(admin_client):
    finance, _ = Group.objects.create(name="Finance"), Group.objects.create(name="Legal")
    for name, is_active in (("finance-2", True), ("finance-3", False), ("finance-1", True)):
        finance.user_set.add(User.objects.create_user(name, is_active=is_active))
    rows = re.findall(r'<strong>(\w+)</strong><p class="muted">(.*?)</p>', admin_client.get("/people/").text)
    assert rows == [("Finance", "finance-1, finance-2"), ("Legal", "Nobody yet")]


def test_an_invitation_says_when_its_link_has_no_public_address(admin_client, settings):
    assert "SAYSO_URL" in admin_client.post("/people/", {"email": ""}, follow=True).text
    settings.PUBLIC_URL = "https://sayso.example.com"
    assert "SAYSO_URL" not in admin_client.post("/people/", {"email": ""}, follow=True).text


def test_an_admin_who_pastes_a_local_program_is_shown_a_file_that_applies(admin_client):
    pasted = {"text": '{"mcpServers": {"notes": {"command": "notes-server"}}}', "preview": "yes"}
    example = re.search(r"<pre><code>(.*)</code></pre>", admin_client.post("/servers/import/", pasted).text, re.DOTALL)
    assert apply(declaration.read(html.unescape(example[1]).encode(), {}))[0] == "server files: created"
    assert "It is a program that Sayso starts." in admin_client.get(f"/servers/{Server.objects.get().pk}/").text


def test_apply_warns_of_a_program_that_is_not_there(db, tmp_path):
    (tmp_path / "notes").touch(mode=0o700)
    text = f"""servers:
      - {{label: absent, command: notes}}
      - {{label: beside, command: ./notes, cwd: {tmp_path}}}
      - {{label: on-path, command: notes, env: {{PATH: {tmp_path}}}}}
      - {{label: own, command: python}}
    """
    assert apply(declaration.read(text.encode(), {}))[4:] == [
        "warning: server absent: There is no program “notes”. Install it, or give its path."
    ]
