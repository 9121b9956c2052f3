"""A server's session belongs to a chat, and lasts through approvals, turns and restarts."""

from datetime import timedelta

import pytest
from django.db import connection

from chatapp.accounts.actions import delete_user, save_user
from chatapp.accounts.models import User
from chatapp.calls.by_hand import run_by_hand
from chatapp.calls.models import Call
from chatapp.engine import recovery
from chatapp.servers import kept_sessions
from chatapp.servers.actions import delete_server
from chatapp.servers.auth import sign_in
from chatapp.servers.auth.access import Access
from chatapp.servers.controls import set_stopped
from chatapp.servers.kept_sessions import Place
from chatapp.servers.mcp import client, pool
from chatapp.servers.models import KeptSession, Server
from tests.fakes import tabs
from tests.fakes.oauth import GuardedLedger
from tests.fakes.provider import Say, Tool, Use
from tests.fakes.tab_servers import HttpTabs, LocalTabs
from tests.people import declaration, eventually, states
from tests.servers import test_sign_in

PAGE = "https://shop.example.com/cart"
ON_PAGE, ON_BLANK = f"Clicked on {PAGE}", f"Clicked on {tabs.BLANK}"
LOST = "The earlier session with this server"
ALLOWED = {"name": "All", "server": "web", "effect": "allow"}
open_page, click = Tool("web", "open_page", {"url": PAGE}), Tool("web", "click")


@pytest.fixture
def web(request, tmp_path):
    kind = getattr(request, "param", "http")
    if kind == "stdio":
        yield LocalTabs(tmp_path / "ran")
        return
    with HttpTabs("2026") if kind == "stateless" else HttpTabs(transport=kind) as server:
        yield server


@pytest.fixture
def team(make_team, web):
    return make_team(servers=[web.entry], rules=[ALLOWED])


def user(name):
    return User.objects.get(username=name)


def server():
    return Server.objects.get(label="web")


def use(team, chat, tool, person=None):
    """Another turn with one call. Returns its result, and whether it was marked."""
    team.provider.script(Use(tool), Say("Done."))
    call = (person or team.support).say(chat, "Go on")["calls"][-1]
    return call["result"], call["session_was_lost"]


def opened(team, person=None):
    team.provider.script(Use(open_page), Say("Done."))
    return (person or team.support).ask()


def page_of(team, chat):
    return team.browser("support").get(f"/chats/{chat['id']}/").text


def restart(team):
    team.run(pool.close_all())
    recovery.after_restart()


@pytest.mark.parametrize("web", ["http", "sse", "stdio"], indirect=True)
def test_a_page_stays_open_through_approvals_turns_and_a_refused_call(make_team, web):
    team = make_team(servers=[web.entry])
    chat, call = team.propose(open_page, Use(click), Say("Done."), Use(Tool("web", "refuse")), Use(click))
    team.support.approve(call)
    team.support.approve(team.support.wait(chat)["calls"][1])
    team.support.wait(chat)
    team.sweep()
    team.support.approve(team.support.say(chat, "Once more")["calls"][2])
    team.support.approve(team.support.wait(chat)["calls"][3])
    calls = team.support.wait(chat)["calls"]
    assert (calls[1]["result"], calls[2]["state"], calls[3]["result"]) == (ON_PAGE, "failed", ON_PAGE)
    assert [tool for _, tool in web.ran] == ["open_page", "click", "refuse", "click"]
    assert LOST not in team.told() + page_of(team, chat)


def test_no_session_is_shared_between_chats_people_or_calls_by_hand(team, web):
    def by_hand(name, tool, **arguments):
        call = run_by_hand(user(name), server(), tool, arguments)
        team.settle()
        call.refresh_from_db()
        return call.result

    chat = opened(team)
    assert team.propose(click, Say("Done."))[1]["result"] == ON_BLANK
    assert by_hand("support", "click") == ON_BLANK
    by_hand("support", "open_page", url="https://shop.example.com/")
    assert by_hand("support", "click") == "Clicked on https://shop.example.com/"
    assert by_hand("outsider", "click") == ON_BLANK
    assert use(team, chat, click) == (ON_PAGE, False)
    assert len({session for session, _ in web.ran}) == 4


def test_the_id_is_a_secret(team, web):
    chat = opened(team)
    restart(team)
    assert use(team, chat, Tool("web", "name_session")) == ("This is [secret]", False)
    with connection.cursor() as cursor:
        for table in connection.introspection.django_table_names(only_existing=True):
            cursor.execute(f"SELECT * FROM {table}")
            assert web.ran[0][0] not in str(cursor.fetchall())


@pytest.mark.slow
def test_a_session_outlives_a_killed_process(product, provider, ledger, web):
    product.apply(declaration(provider, ledger, servers=[web.entry]))
    support = product.start().person("support")
    provider.script(Use(open_page), Use(click), Say("Done."))
    chat = support.ask()
    support.approve(chat["calls"][0])
    waiting = eventually(lambda: support.look(chat)["calls"][1:])[0]
    product.kill()
    product.start()
    support.approve(waiting)
    call = support.wait(chat)["calls"][1]
    assert (call["result"], call["session_was_lost"], len(web.ran)) == (ON_PAGE, False, 2)
    assert eventually(lambda: web.streams.count(web.ran[0][0]) > 1), "it listens for pings again"


def test_two_workers_that_open_a_session_at_once_go_on_in_one(team, web):
    opened(team)
    place, access = Place("other", user("support").pk, server().pk), Access.of(server(), None)

    async def race():
        first = pool._pool[place] = pool._Pooled(place, access)
        second = pool._Pooled(place, access)  # as in another process
        async with first.borrow(access), second.borrow(access):
            for session in (first, second):
                await client.tools_on(session)
            unused = second.ticket.session_id
            losses = [await pool.keep(first), await pool.keep(second)]
            await client.call_tool(first, "open_page", {"url": PAGE}, seconds=20)
        await first.watcher  # It lets go, and must not end the session.
        pool._pool[place] = second
        async with pool.lend(place, access) as session:
            return unused, losses, (await client.call_tool(session, "click", {}, seconds=20)).result

    unused, losses, result = team.run(race())
    assert (losses, result) == ([False, False], ON_PAGE)
    assert (web.has_ended(unused), web.has_ended(web.ran[-1][0])) == (True, False)


def test_another_worker_takes_a_session_over(team, web):
    chat = opened(team)
    [place] = pool._pool

    async def click_elsewhere():
        first = pool._pool[place]
        second = pool._Pooled(place, first.access)  # as in another process
        async with second.borrow(first.access):
            await first.watcher
            pool._pool[place] = second
            return (await client.call_tool(second, "click", {}, seconds=20)).result

    assert team.run(click_elsewhere()) == ON_PAGE
    assert (use(team, chat, click), web.has_ended(web.ran[0][0])) == ((ON_PAGE, False), False)


@pytest.mark.parametrize("status", [404, 400])
def test_a_call_goes_once_in_a_new_session_if_the_server_has_forgotten_the_old_one(team, web, status):
    chat = opened(team)
    web.unknown_status = status
    assert use(team, chat, click) == (ON_BLANK, True)
    assert (LOST in team.told(), LOST in page_of(team, chat), web.count("click")) == (True, True, 1)
    assert use(team, chat, open_page) == (f"Opened {PAGE}", False)
    assert use(team, chat, click) == (ON_PAGE, False)


def test_a_session_outlives_a_server_that_is_away_and_a_call_without_an_answer(team, web):
    chat = opened(team)
    web.drop_next()
    team.provider.script(Use(click))
    assert team.support.say(chat, "Click")["calls"][-1]["state"] == "unknown"
    web.unknown_status = 503
    team.provider.script(Use(Tool("web", "open_page", {"url": "https://shop.example.com/"})))
    assert team.support.say(chat, "Go on")["calls"][-1]["state"] == "approved"
    web.unknown_status = None
    assert use(team, chat, Tool("web", "name_session")) == ("This is [secret]", False)
    assert (len({session for session, _ in web.ran}), web.count("click")) == (1, 1)


@pytest.mark.parametrize("web", ["http", "stdio"], indirect=True)
def test_an_idle_session_ends_and_the_waiting_card_says_so_but_keeps_its_approval(make_team, web, clock):
    team = make_team(servers=[web.entry], rules=[{**ALLOWED, "tool": "open_page"}])
    chat, _ = team.propose(open_page, Use(click), Say("Done."))
    clock.shift(timedelta(minutes=29))
    team.sweep()
    assert LOST not in page_of(team, chat)
    clock.shift(timedelta(minutes=1))
    team.sweep()
    assert eventually(lambda: web.has_ended(web.ran[0][0]))
    assert LOST in page_of(team, chat)
    team.support.approve(chat["calls"][1])
    assert (team.support.wait(chat)["calls"][1]["result"], LOST in team.told()) == (ON_BLANK, True)


@pytest.mark.parametrize("web", ["sse"], indirect=True)
def test_a_call_that_is_proposed_after_a_loss_says_so_before_it_is_approved(make_team, web):
    team = make_team(servers=[web.entry], rules=[{**ALLOWED, "tool": "open_page"}])
    chat = opened(team)
    restart(team)
    team.sweep()
    assert use(team, chat, click) == (None, True)


@pytest.mark.parametrize("web", ["stateless"], indirect=True)
def test_a_server_without_sessions_loses_none(team, clock):
    chat = opened(team)
    restart(team)
    clock.shift(timedelta(hours=1))
    team.sweep()
    assert (use(team, chat, click)[1], KeptSession.objects.count()) == (False, 0)


def shut_out(team, chat):
    support = user("support")
    support.is_active = False
    save_user(support, None, actor=None)


ENDINGS = {
    "chat deleted": lambda team, chat: team.support.request("DELETE", f"conversations/{chat['id']}", None),
    "switched off": lambda team, chat: team.support.request("PATCH", f"conversations/{chat['id']}", {"servers": []}),
    "shut out": shut_out,
    "person deleted": lambda *_: delete_user(user("support"), user("admin")),
    "not offered": lambda *_: server().groups.set(user("finance-1").groups.all()),
    "server removed": lambda *_: delete_server(server(), user("admin")),
    "kill switch": lambda *_: set_stopped(None, True, user("admin")),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_session_ends_with_the_right_to_use_it(team, web, ending):
    ENDINGS[ending](team, opened(team))
    team.sweep()
    assert eventually(lambda: web.has_ended(web.ran[0][0]))
    rows = 0 if "deleted" in ending or "removed" in ending else 1
    assert [row.session_id for row in KeptSession.objects.all()] == [""] * rows


def test_a_session_that_no_process_holds_is_ended_at_its_server_too(team, web):
    chat = opened(team)
    restart(team)
    assert not web.has_ended(web.ran[0][0])
    ENDINGS["chat deleted"](team, chat)
    team.sweep()
    assert eventually(lambda: web.has_ended(web.ran[0][0]))


def test_a_restored_copy_neither_uses_nor_ends_the_sessions_of_the_original(team, web):
    chat = opened(team)
    restart(team)
    kept_sessions.disown(kept_sessions.open_sessions())
    team.sweep()
    assert (use(team, chat, click), web.has_ended(web.ran[0][0])) == ((ON_BLANK, True), False)


def test_an_id_does_not_follow_a_server_to_another_address(team, web):
    chat = opened(team)
    with HttpTabs() as other:
        other.ran.append(web.ran[0])
        other.unknown_status = 503  # for the old id
        team.declare(servers=[other.entry])
        assert use(team, chat, click) == (ON_BLANK, True)
        assert (web.has_ended(web.ran[0][0]), other.has_ended(web.ran[0][0])) == (True, False)


def test_a_session_does_not_pass_to_another_account(make_team, web):
    team = make_team(servers=[{**web.entry, "per_user": True}], rules=[ALLOWED])
    sign_in.with_token(server(), user("support"), "first-account-token")
    chat = opened(team)
    sign_in.with_token(server(), user("support"), "second-account-token")
    assert use(team, chat, click) == (ON_BLANK, True)


class GuardedTabs(GuardedLedger, HttpTabs):
    pass


def test_a_session_outlives_its_access_token(make_team, settings):
    settings.PUBLIC_URL = "http://127.0.0.1:8000"
    team = make_team(rules=[{**ALLOWED, "server": "store"}])
    with GuardedTabs() as guarded:
        team.declare(servers=[{**guarded.entry, "label": "store", "token": ""}])
        test_sign_in.sign_in(team)
        chat, _ = team.propose(Tool("store", "open_page", {"url": PAGE}), Say("Done."))
        guarded.expire()
        assert (use(team, chat, Tool("store", "click")), guarded.refreshes) == ((ON_PAGE, False), 1)


@pytest.mark.parametrize(("limit", "most"), [("MOST_FOR_ONE_PERSON", 2), ("MOST_IN_ALL", 3)])
def test_one_person_pushes_out_only_their_own_sessions(team, web, monkeypatch, limit, most):
    monkeypatch.setattr(kept_sessions, limit, most)
    theirs = opened(team, team.outsider)
    oldest, older, _ = opened(team), opened(team), opened(team)
    team.sweep()
    assert eventually(lambda: web.has_ended(web.ran[1][0]))
    assert use(team, theirs, click, team.outsider) == (ON_PAGE, False)
    assert (use(team, older, click), use(team, oldest, click)) == ((ON_PAGE, False), (ON_BLANK, True))


def test_another_workers_sweep_leaves_a_running_call_its_session(make_team, monkeypatch):
    with HttpTabs() as web:
        team = make_team(servers=[web.entry], rules=[ALLOWED])
        held = web.hold_next()
        team.provider.script(Use(open_page), Say("Done."))
        chat = team.support.start()
        eventually(lambda: web.ran)
        ENDINGS["switched off"](team, chat)
        with monkeypatch.context() as elsewhere:
            elsewhere.setattr(pool, "_pool", {})
            team.run(pool.end_unwanted())
        eventually(lambda: not pool._endings)
        assert not web.has_ended(web.ran[0][0])
        held.release()
        assert states(team.support.wait(chat)) == ["succeeded"]
        eventually(lambda: web.has_ended(web.ran[0][0]))


def test_a_call_by_hand_long_after_the_last_is_not_told_of_a_loss(make_team, clock):
    with HttpTabs() as web:
        team = make_team(servers=[web.entry], rules=[ALLOWED])
        opened(team)
        run_by_hand(user("support"), server(), "click", {})
        team.settle()
        clock.shift(timedelta(days=30))
        team.sweep()
        call = run_by_hand(user("support"), server(), "click", {})
        team.settle()
        call.refresh_from_db()
        assert (call.state, call.session_was_lost) == ("succeeded", False)


def test_the_next_card_knows_of_a_session_that_cancel_ended(make_team):
    with HttpTabs(transport="sse") as web:
        team = make_team(servers=[web.entry], rules=[{**ALLOWED, "tool": "open_page"}])
        chat = opened(team)
        held = web.hold_next()
        team.provider.script(Use(Tool("web", "open_page", {"url": f"{PAGE}/2"})), Say("Done."))
        team.support.send(chat, "More")
        eventually(lambda: len(web.ran) == 2)
        team.support.post(f"calls/{Call.objects.last().pk}/cancel")
        team.settle()
        held.release()
        use(team, chat, click)
        assert (Call.objects.last().state, Call.objects.last().session_was_lost) == ("pending", True)
