"""What earlier versions read from the audit log is carried into columns."""

from importlib import import_module

from django.apps import apps
from django.utils import timezone

from chatapp.accounts import links
from chatapp.accounts.actions import save_user
from chatapp.accounts.models import SetUpLink, User
from chatapp.audit.actions import record
from chatapp.audit.keys import stamp
from chatapp.chats.models import Turn
from chatapp.hold.models import Hold
from chatapp.lib.digest import signature
from chatapp.servers.models import Controls
from tests.fakes.provider import Use
from tests.people import SMALL, refund, states


def test_the_set_up_link_keeps_its_number(db):
    save_user(User(username="support"), None, None)
    save_user(User.objects.create_superuser("admin"), None, None)
    link = links.secret_for("setup")
    SetUpLink.objects.all().delete()
    import_module("chatapp.accounts.migrations.0006_set_up_link").count_saved_admins(apps, None)
    assert links.secret_for("setup") == link == signature("link", "setup", 2)[:32]


def test_the_chat_of_a_turn_that_was_restored_is_held(make_team):
    migration = import_module("chatapp.hold.migrations.0001_initial")
    team = make_team(rules=[SMALL])
    team.provider.fail_next(401)
    chat = team.support.ask()
    record("backup.restored", Controls(pk=1), taken_at=stamp(taken_at := timezone.now()))
    migration.hold_restored_turns(apps, None)
    assert Hold.current() is None

    record("turn.restored", Turn.objects.get())
    migration.hold_restored_turns(apps, None)
    team.provider.script(Use(refund))
    assert (states(team.support.retry(chat)), team.ledger.count("refund_order")) == (["pending"], 0)
    assert Hold.current().data_from == taken_at
