import pytest

from chatapp.accounts.models import User
from chatapp.audit.models import Entry


@pytest.fixture
def admin(direct):
    return direct.browser("admin")


@pytest.fixture
def audited(direct):
    """Gives what has been recorded since the team was declared, as (action, actor's user name)."""
    start, names = Entry.objects.last().pk, dict(User.objects.values_list("pk", "username"))
    return lambda: [(entry.action, names.get(entry.actor_id)) for entry in Entry.objects.filter(pk__gt=start)]
