"""A company in which support's manager approves a refund, and then two people from Finance."""

from chatapp.accounts.models import User
from tests.people import PASSWORD

MANAGER = {"manager": True, "escalate_after": "4h", "escalate_to": "Leads"}
TWO_FROM_FINANCE = {"reviewers": "Finance", "approvals": 2}
PEOPLE = [
    {"username": "support", "manager": "support-lead"},
    {"username": "support-lead", "password": PASSWORD},
    {"username": "other-lead", "password": PASSWORD, "groups": ["Leads"]},
]


def staged(*stages, **options):
    rule = {"name": "Large refunds", "server": "store", "tool": "refund_order", "effect": "ask"}
    return {**rule, "stages": list(stages or (MANAGER, TWO_FROM_FINANCE)), **options}


def user(name):
    return User.objects.get(username=name)
