"""Where a new team would be stuck, the page or the command says what to do next."""

import html
import re

from django.contrib.auth.models import Group

from chatapp.accounts.models import User
from chatapp.operations.config import declaration
from chatapp.operations.config.apply import apply
from chatapp.servers.models import Server

ADD_GROUP = ">add a group</a>"


def test_sign_in_points_to_the_set_up_link_until_there_is_an_account(client, db):
    assert "Open the set-up link" in client.get("/accounts/login/").text
    User.objects.create_user("support")
    assert "set-up link" not in client.get("/accounts/login/").text


def test_invitations_and_rules_lead_to_a_first_group(admin_client):
    assert [ADD_GROUP in admin_client.get(path).text for path in ("/people/", "/rules/new/")] == [True, True]
    Group.objects.create(name="Finance")
    assert [ADD_GROUP in admin_client.get(path).text for path in ("/people/", "/rules/new/")] == [False, False]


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
