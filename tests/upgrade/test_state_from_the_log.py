"""What earlier versions read from the audit log is carried into columns."""

from importlib import import_module

from django.apps import apps

from chatapp.accounts import links
from chatapp.accounts.actions import save_user
from chatapp.accounts.models import SetUpLink, User
from chatapp.lib.digest import signature


def test_the_set_up_link_keeps_its_number(db):
    save_user(User(username="support"), None, None)
    save_user(User.objects.create_superuser("admin"), None, None)
    link = links.secret_for("setup")
    SetUpLink.objects.all().delete()
    import_module("chatapp.accounts.migrations.0006_set_up_link").count_saved_admins(apps, None)
    assert links.secret_for("setup") == link == signature("link", "setup", 2)[:32]
