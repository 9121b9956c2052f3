"""The rule editor's fields beyond a comparison, and the switch in the list."""

from datetime import timedelta

from django.http import QueryDict
from django.utils.http import urlencode
from hypothesis import HealthCheck, given, settings

from chatapp.accounts.models import User
from chatapp.policy.models import Rule
from chatapp.servers.models import Server
from chatapp.web.forms.rules import RuleForm
from tests.policy.test_built_conditions import built_conditions

RULE = {"name": "Draft", "tool": "*", "effect": "deny", "approvals": "1", "expires": "24 h"}
SQL = {"applies": "sql", "argument": "text", "dialect": "postgres", "sql_test": "table"}
FOLDER = {"applies": "folder", "argument": "text", "place": "outside"}
COUNT = {"applies": "count", "count_test": ">"}
HOURS = {"applies": "", "timing": "inside", "days": [0], "start": "09:00", "end": "17:00", "zone": "UTC"}
SETTINGS = {"per": "everyone", "window": timedelta(7), "fallback": True, "message": "Ask Finance.", "enabled": True}


def settings_of(rule):
    return Rule.objects.values(*SETTINGS).get(pk=rule.pk)


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(built=built_conditions)
def test_a_built_condition_opens_without_cel_and_is_saved_as_it_was(db, built):
    admin = User.objects.get_or_create(username="admin", is_superuser=True)[0]
    opened = RuleForm(admin, None, Rule(name="Draft", when=built.source))
    shown = {field.name: field.value() for field in opened if field.value() is not None}
    form = RuleForm(admin, QueryDict(urlencode(shown | {"when": ""}, doseq=True)), Rule(when=built.source))
    assert (form.errors, form.instance.when) == ({}, built.source)


def test_what_is_typed_is_tidied_or_refused_with_its_cause(direct, admin):
    direct.support.ask()
    for fields, words in [
        ({**SQL, "table": ' public."Orders" '}, "names the table “orders”"),
        ({**SQL, "table": "orders, pay"}, "the name of one table"),
        ({**SQL, "dialect": ""}, "Database:</strong> Choose one."),
        ({**SQL, "argument": "amount"}, "amount is a number"),
        ({**SQL, "sql_test": "write"}, "not one of the available choices"),
        ({**SQL, "sql_test": "up_to_write"}, "gets past this rule by adding"),
        ({**FOLDER, "folder": "~/public"}, "does not start with /"),
        ({**COUNT, "number": " 1 000 "}, "is more than 1000"),
        ({**COUNT, "number": "2.5"}, "whole number"),
        ({**COUNT, "number": "2", "window": "32 days"}, "at most 31 days"),
        ({**HOURS, "start": "9:30", "end": "24:00"}, "Monday, 09:30 to 24:00 (UTC)"),
        ({**HOURS, "days": []}, "at least one day"),
        ({**HOURS, "end": ""}, "Enter a time"),
        ({**HOURS, "end": "09:00"}, "another time than the start"),
        ({**HOURS, "days": range(7), "start": "00:00", "end": "00:00"}, "the whole week"),
        ({**HOURS, "zone": "Berlin"}, "is not a time zone"),
        ({**HOURS, "timing": "", "end": "late", "number": "many"}, "Every call on any server is denied."),
    ]:
        assert words in admin.post("/rules/new/preview/", RULE | fields).text, fields


def test_a_form_without_the_settings_keeps_them_and_the_page_can_clear_them(admin):
    rule = Rule.objects.create(name="Draft", when="count > 1", **SETTINGS)
    path, sent = f"/rules/{rule.pk}/", RULE | COUNT | {"number": "2"}
    assert admin.post(path, sent | {"version_seen": 0}).status_code == 302
    assert settings_of(rule) == SETTINGS

    cleared = {"per": "everyone", "window": "soon", "fallback": "false", "message": "", "enabled": "false"}
    assert admin.post(path, RULE | cleared | {"applies": "", "version_seen": 1}).status_code == 302
    assert list(settings_of(rule).values()) == ["requester", timedelta(1), False, "", False]
    assert admin.post(path, sent).status_code == 302
    assert not settings_of(rule)["enabled"]


def test_a_colleagues_change_leaves_every_chosen_day_in_the_draft(admin):
    path = f"/rules/{Rule.objects.get(name='Reads').pk}/"
    form = admin.post(path, RULE | HOURS | {"days": [0, 2], "version_seen": 0}).context["form"]
    assert (bool(form.non_field_errors()), form["days"].value()) == (True, ["0", "2"])


def test_a_personal_rule_takes_the_new_conditions_but_no_scope_or_fallback(direct):
    server, browser = direct.own_server("support", "mine"), direct.browser("support")
    page = browser.get("/rules/new/").text
    assert [name for name in ("per", "window", "fallback", "message") if f'name="{name}"' in page] == ["message"]
    scope = {"server": server.pk, "per": "everyone", "window": "7d", "fallback": "on", "message": "Not\r\nthere. "}
    browser.post("/rules/new/", RULE | FOLDER | scope | {"folder": "/srv"})
    rule = Rule.objects.get(owner__username="support")
    assert rule.when == '!within(args.text, "/srv")'
    assert list(settings_of(rule).values()) == ["requester", timedelta(1), False, "Not there.", True]


def test_the_switch_goes_the_way_that_was_asked_and_is_recorded_once(admin, audited):
    rule = Rule.objects.get(name="Reads")
    for to, status in [("off", 302), ("off", 302), ("", 422)]:
        assert admin.post(f"/rules/{rule.pk}/switch/", {"to": to}).status_code == status
    assert (settings_of(rule)["enabled"], audited()) == (False, [("rule.saved", "admin")])


def test_the_page_for_trying_a_call_offers_only_oneself_and_ones_own_servers(direct):
    theirs = direct.own_server("finance-1", "theirs")
    direct.admin.post("rules", name="Not them", when='requester.name == "finance-1"', effect="deny")
    store, browser = Server.objects.get(label="store"), direct.browser("support")
    assert "theirs" not in browser.get("/rules/try/", {"server": theirs.pk}).text

    browser.post("/rules/try/", {"server": store.pk})
    tool = store.tools.get(name="whoami")
    sent = {"server": store.pk, "tool": tool.pk, "shown": f"{store.pk}/{tool.pk}", "origin": "chat"}
    sent["person"] = theirs.owner_id
    effects = [each.post("/rules/try/", sent).context["outcome"].effect for each in (browser, direct.browser("admin"))]
    assert effects == ["ask", "deny"]
