"""What is saved is what was shown, once, and by an admin."""

import json
import re

from django.contrib.auth.models import Group
from django.test import Client

from chatapp.accounts.models import User
from chatapp.accounts.tokens import create_token
from chatapp.audit.models import Entry
from chatapp.lib.errors import Forbidden
from chatapp.policy import actions
from chatapp.policy.models import Rule
from chatapp.servers.models import Server
from tests.recipes.listings import FILES, POSTGRES
from tests.recipes.using import FOLDER, SQL, ask_for_preview, preview, save, use

SHOWN = ("name", "tool", "when", "effect", "reviewers", "require_note", "sentence")


def changes(shown):
    return {rule["name"].partition(": ")[2]: rule["change"] for rule in shown["rules"]}


def test_the_preview_stores_nothing_and_saving_stores_what_it_showed(direct, listed):
    server, rows = listed(POSTGRES), Entry.objects.count()
    shown = preview(direct, server, **SQL)
    assert (server.rules.count(), Entry.objects.count()) == (0, rows)

    saved = save(direct, server, shown, **SQL).json()["rules"]
    assert {tuple(map(rule.get, SHOWN)) for rule in saved} == {tuple(map(rule.get, SHOWN)) for rule in shown["rules"]}
    assert server.rules.count() == len(shown["rules"])
    assert Entry.objects.count() - rows == len(shown["rules"]) + len(shown["previews"])


def test_nothing_is_saved_if_the_choices_the_tools_or_the_rules_changed_after_the_preview(direct, listed):
    server = listed(FILES)
    shown = preview(direct, server, **FOLDER)
    assert save(direct, server, shown, **FOLDER | {"folder": "/srv"}).status_code == 409
    assert save(direct, server, shown, **FOLDER, reviewers=None).status_code == 409
    server.tools.filter(name="move_file").update(is_gone=True)
    assert (save(direct, server, shown, **FOLDER).status_code, server.rules.count()) == (409, 0)

    _, saved = use(direct, server, **FOLDER)
    wider = FOLDER | {"folder": "/srv"}
    shown = preview(direct, server, **wider)
    direct.admin.request("PATCH", f"rules/{saved[0]['id']}", {"expires": "1h"})
    assert save(direct, server, shown, **wider).status_code == 409


def test_a_refusal_of_one_rule_leaves_all_as_they_were(direct, listed, monkeypatch):
    server = listed(FILES)
    use(direct, server, **FOLDER)
    server.tools.filter(name="move_file").update(is_gone=True)
    before, wider = list(server.rules.values()), FOLDER | {"folder": "/srv"}

    def refuse_the_last(rule, actor):
        if rule.fallback:
            raise Forbidden("No")

    monkeypatch.setattr(actions, "check_rule", refuse_the_last)
    assert save(direct, server, preview(direct, server, **wider), **wider).status_code == 403
    assert list(server.rules.values()) == before


def test_a_second_run_updates_its_own_rules_and_keeps_a_second_approval(direct, listed):
    server = listed(FILES)
    use(direct, server, **FOLDER)
    assert "nothing to change" in preview(direct, server, **FOLDER)["summary"]
    server.rules.filter(tool="write_file").update(approvals=2)
    server.rules.filter(tool="list_allowed_directories").update(name="Roots")
    server.tools.filter(name="read_multiple_files").update(is_gone=True)
    reading = server.rules.get(tool="read_text_file")

    shown, saved = use(direct, server, recipe="filesystem", folder="/srv/docs")
    assert "1 added, 5 updated, 2 removed and 2 unchanged" in shown["summary"]
    assert (changes(shown)["read_multiple_files"], shown["other_rules"]) == ("removed", ["Roots"])
    assert server.rules.count() == len(saved) + 1
    assert Rule.objects.get(pk=reading.pk).when == 'within(args.path, "/srv/docs")'
    assert server.rules.get(tool="write_file").approvals == 2

    use(direct, server, **FOLDER, reviewers=None)
    assert server.rules.values_list("reviewers", "approvals").get(tool="write_file") == (None, 1)


def test_rules_are_found_after_a_server_is_renamed_and_its_old_label_is_used_again(direct, listed):
    first = listed(FILES)
    _, saved = use(direct, first, **FOLDER)
    Server.objects.filter(pk=first.pk).update(label="old")
    second = listed(FILES, url=f"{direct.ledger.url}/second")
    assert all(rule["name"].startswith("db filesystem recipe 2: ") for rule in use(direct, second, **FOLDER)[1])
    assert {rule["id"] for rule in use(direct, first, **FOLDER)[1]} == {rule["id"] for rule in saved}


def test_a_save_that_is_sent_again_with_its_key_gets_the_same_answer(direct, listed):
    server = listed(POSTGRES)
    body = json.dumps({**SQL, "reviewers": "Finance", "hash": preview(direct, server, **SQL)["hash"]})
    headers = {"Authorization": f"Bearer {create_token(User.objects.get(username='admin'))}", "Idempotency-Key": "k"}
    first, again = (
        Client().post(f"/api/v1/servers/{server.pk}/recipes", body, "application/json", headers=headers) for _ in "12"
    )
    assert (first.status_code, again.status_code, first.json()) == (200, 200, again.json())


def test_recipes_are_for_admins_on_shared_servers(direct, listed):
    shared = listed(POSTGRES)
    own = listed(POSTGRES, "mine", owner=User.objects.get(username="admin"), url=direct.ledger.url)
    assert "Recipes" in direct.browser("admin").get(f"/servers/{shared.pk}/").text
    for username, server in (("support", shared), ("admin", own)):
        assert "ecipe" not in direct.browser(username).get(f"/servers/{server.pk}/").text
        assert direct.browser(username).get(f"/servers/{server.pk}/recipes/").status_code == 403
    assert ask_for_preview(direct, own, **SQL).status_code == 403


def test_a_server_that_no_recipe_fits_or_that_is_not_listed_says_so(direct, listed):
    admin, server = direct.browser("admin"), listed([])
    for words in ("None of them fits", "not been listed yet"):
        assert words in admin.get(f"/servers/{server.pk}/").text
        assert words in admin.get(f"/servers/{server.pk}/recipes/").text
        Server.objects.filter(pk=server.pk).update(listed_at=None)
    assert "not been listed yet" in direct.admin.request("GET", f"servers/{server.pk}/recipes", None).json()["detail"]


def test_the_page_keeps_a_bad_draft_and_shows_a_changed_one_before_it_saves_it(direct, listed):
    admin, server = direct.browser("admin"), listed(FILES)
    url, finance = f"/servers/{server.pk}/recipes/?recipe=filesystem", Group.objects.get(name="Finance").pk

    def send(folder, **more):
        return admin.post(url, {"folder": folder, "reviewers": finance, **more})

    def button(reply):
        return re.search(r'name="save" value="(\w+)"', reply.text)[1]

    refused = send("<public>").text
    assert ('value="&lt;public&gt;"' in refused, "Give a full path" in refused) == (True, True)
    changed = send("/srv", save=button(send("/srv/public")))
    assert ("nothing was saved" in changed.text, server.rules.count()) == (True, 0)
    assert send("/srv", save=button(changed)).status_code == 302
    assert admin.get(url).context["form"].initial == {"folder": "/srv", "reviewers": Group.objects.get(pk=finance)}


def test_a_second_run_keeps_a_rules_stages(direct, listed):
    server = listed(FILES)
    asking = next(rule for rule in use(direct, server, **FOLDER)[1] if rule["effect"] == "ask")
    path = f"rules/{asking['id']}"
    staged = direct.admin.request("PATCH", path, {"stages": [{"manager": True}, {"reviewers": "Finance"}]}).json()

    use(direct, server, **FOLDER | {"folder": "/srv"}, reviewers=None)
    assert direct.admin.get(path)["stages"] == staged["stages"]
    use(direct, server, **FOLDER | {"folder": "/srv"})
    assert direct.admin.get(path)["stages"] == staged["stages"]


def test_the_page_puts_a_stage_before_the_reviewers_and_takes_it_away_again(direct, listed):
    admin, server = direct.browser("admin"), listed(POSTGRES)
    url, finance = f"/servers/{server.pk}/recipes/?recipe=sql", Group.objects.get(name="Finance")

    def save_with(first):
        choices = {"dialect": "postgres", "reviewers": finance.pk, "first": first}
        seen = admin.post(url, choices).context["preview"].plan.hash
        assert admin.post(url, {**choices, "save": seen}).status_code == 302
        asking = server.rules.filter(effect="ask")
        return {tuple((stage.whom, stage.approvals) for stage in rule.stages) for rule in asking}

    assert "Choose a group" in admin.post(url, {"dialect": "postgres", "first": "manager"}).text
    assert save_with("") == {(("Finance", 1),)}
    server.rules.filter(effect="ask").update(approvals=2)
    assert save_with("manager") == {(("the requester's manager", 1), ("Finance", 2))}
    assert admin.get(url).context["form"].initial == {"dialect": "postgres", "reviewers": finance, "first": "manager"}
    assert save_with("") == {(("Finance", 2),)}


def test_the_page_gives_the_first_stage_a_group_to_escalate_to_and_keeps_it(direct, listed):
    admin, server = direct.browser("admin"), listed(POSTGRES)
    url, finance = f"/servers/{server.pk}/recipes/?recipe=sql", Group.objects.get(name="Finance")
    manager = {"dialect": "postgres", "reviewers": finance.pk, "first": "manager"}

    def save_with(**more):
        shown = admin.post(url, manager | more).context["preview"]
        assert admin.post(url, {**manager, **more, "save": shown.plan.hash}).status_code == 302
        groups = {rule.stages[0].escalate_to for rule in server.rules.filter(effect="ask")}
        return groups, any("stuck" in flaw for flaw in shown.flaws)

    assert save_with() == ({None}, True)
    assert save_with(escalate_to=finance.pk) == ({finance}, False)
    assert save_with() == ({finance}, False)
    assert "Choose whom to ask first" in admin.post(url, {**manager, "first": "", "escalate_to": finance.pk}).text
    assert "adds nobody" in admin.post(url, {**manager, "first": finance.pk, "escalate_to": finance.pk}).text


def test_the_rules_page_offers_a_recipe_and_then_folds_its_rules(direct, listed):
    admin, server = direct.browser("admin"), listed(FILES, label="filesystem")
    assert [recipe.server for recipe in admin.get("/rules/").context["offered"]] == [server]
    assert direct.browser("support").get("/rules/").context["offered"] == []

    renamed, *others = use(direct, server, **FOLDER)[1]
    assert renamed["name"].startswith("filesystem recipe: ")
    direct.admin.request("PATCH", f"rules/{renamed['id']}", {"name": "Ours now"})
    shown = admin.get("/rules/").context
    assert (shown["offered"], [len(folded.rows) for folded in shown["from_recipes"]]) == ([], [len(others)])
    assert "Ours now" in [row.rule.name for row in shown["shared"]]
