from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.core.management import call_command
from django.db import connection

from chatapp.accounts.models import User
from chatapp.audit.models import Entry
from tests.accounts.acts import code_for, enrol, new_token, shown, sign_in, who
from tests.fakes.provider import Say
from tests.people import PASSWORD, READS, refund, states

CODE = "/accounts/login/code/"


@pytest.fixture
def enrolled(db, clock):
    User.objects.create_superuser("admin", password=PASSWORD)
    key, recovery_codes = enrol(sign_in("admin")[0])
    clock.shift(timedelta(minutes=1))
    return key, recovery_codes


def gets_in_with(code):
    client, _ = sign_in("admin")
    client.post(CODE, {"code": code})
    return who(client) is not None


def approve(browser, call):
    return browser.post(f"/calls/{call['id']}/decision/", {"decision": "approve", "revision": 1})


def test_a_password_alone_opens_nothing_and_a_code_works_once(enrolled):
    client, reply = sign_in("admin")
    assert reply["Location"] == CODE
    assert {client.get(path).status_code for path in ("/", "/admin/", "/accounts/two-factor/off/")} == {302}
    client.post("/admin/login/", {"username": "admin", "password": PASSWORD})
    assert who(client) is None
    code, recovery = code_for(enrolled[0]), enrolled[1][0]
    typed = [f" {code[:3]} {code[3:]}", code, recovery.upper().replace("-", " "), recovery, "—", "é"]
    assert list(map(gets_in_with, typed)) == [True, False, True, False, False, False]


def test_guessing_codes_is_stopped_even_across_sign_ins_and_a_half_sign_in_lapses(enrolled, clock):
    assert not any(gets_in_with("no") for _ in range(10))
    client, _ = sign_in("admin")
    assert "too many wrong codes" in client.post(CODE, {"code": code_for(enrolled[0])}).text
    clock.shift(timedelta(hours=1))
    assert client.post(CODE, {"code": code_for(enrolled[0])})["Location"] == "/accounts/login/"
    assert gets_in_with(code_for(enrolled[0]))


def test_setting_up_needs_the_password_and_a_code_and_stores_nothing_readable(db):
    User.objects.create_user("support", password=PASSWORD)
    client, _ = sign_in("support")
    key = shown(client.get("/accounts/two-factor/"), "key").replace(" ", "")
    assert key not in str(Session.objects.get().get_decoded())
    for code, password in ((code_for(key), "wrong"), ("12345", PASSWORD)):
        assert "is not right" in client.post("/accounts/two-factor/", {"code": code, "password": password}).text
    secrets = [key, *enrol(client)[1]]
    with connection.cursor() as cursor:
        cursor.execute("SELECT * FROM accounts_secondfactor")
        [row] = cursor.fetchall()
    assert (len(secrets), [secret for secret in secrets if secret in str(row)]) == (11, [])


def test_new_recovery_codes_replace_the_old_and_turning_off_needs_a_code(enrolled):
    _, old = enrolled
    client, _ = sign_in("admin")
    client.post(CODE, {"code": old[0]})
    new = shown(client.post("/accounts/two-factor/codes/", {"code": old[1]})).split()
    assert "not right" in client.post("/accounts/two-factor/off/", {"code": old[2]}).text
    client.post("/accounts/two-factor/off/", {"code": new[0]})
    assert who(sign_in("admin")[0]) and Entry.objects.last().action == "two_factor.off"


def test_the_operator_lets_in_an_admin_who_lost_everything(enrolled, transactional_db):
    call_command("reset2fa", "Admin")
    assert who(sign_in("admin")[0])


def test_once_it_is_required_only_a_session_or_token_that_gave_a_code_can_review(direct, clock, settings):
    _, call = direct.propose(refund, Say("Done."))
    earlier, browser = direct.browser("finance-1"), direct.browser("finance-1")
    earlier_token = new_token(browser, "decide")
    direct.browser("admin").post("/people/two-factor/", {"required": "yes"})
    assert "Set it up" in approve(browser, call).text and "Set it up" in browser.get("/approvals/").text

    key, _ = enrol(browser)
    settings.DEMO = True
    switched = direct.browser("outsider")
    switched.post("/demo/switch/", {"username": "finance-1"})
    assert who(switched).username == "finance-1"
    edit = earlier.post(f"/calls/{call['id']}/edit/", {"revision": 1})
    refusals = [approve(earlier, call), approve(switched, call), earlier_token.approve(call), direct.finance.deny(call)]
    assert [(each.status_code, "two-factor" in each.text) for each in refusals] == [(403, True)] * 4
    assert edit.status_code != 204
    made = earlier.post("/accounts/tokens/new/", {"name": "Bot", "scopes": "decide", "life": 0})
    assert "without a code" in made.text
    direct.settle()
    assert direct.ledger.calls == []

    direct.ledger.drop_next()
    token = new_token(browser, "decide")
    assert token.approve(call).status_code == 200
    direct.settle()
    assert (len(direct.ledger.calls), earlier_token.post(f"calls/{call['id']}/settle", ran=True).status_code) == (
        1,
        403,
    )
    clock.shift(timedelta(minutes=1))
    earlier.post("/accounts/two-factor/confirm/", {"code": code_for(key)})
    assert earlier.post(f"/calls/{call['id']}/settle/", {"ran": "yes"}).status_code == 204


def test_an_admins_reset_ends_what_the_old_authenticator_had_proven(direct):
    _, call = direct.propose(refund, Say("Done."))
    lost, admin = direct.browser("finance-1"), direct.browser("admin")
    enrol(lost)
    token = new_token(lost, "decide")
    admin.post("/people/two-factor/", {"required": "yes"})
    admin.post("/admin/accounts/user/", {"action": "reset_second_factor", "_selected_action": who(lost).pk})
    enrol(sign_in("finance-1")[0])
    assert [approve(lost, call).status_code, token.approve(call).status_code] == [403, 403]
    assert direct.person("finance-1").approve(call).status_code == 200  # from `sayso token`, which can do all they can


def test_a_requester_needs_no_code_for_their_own_say_so(make_team):
    team = make_team(rules=[READS])
    team.browser("admin").post("/people/two-factor/", {"required": "yes"})
    chat, call = team.propose(refund, Say("Done."))
    team.support.approve(call)
    assert states(team.support.wait(chat)) == ["succeeded"]
