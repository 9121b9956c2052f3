import pytest

from tests.people import declaration


@pytest.fixture
def admin(direct):
    return direct.browser("admin")


@pytest.fixture
def redeclare():
    """`redeclare(team, **keys)` applies the team's provider again, with these keys changed."""

    def apply(team, **keys):
        [entry] = declaration(team.provider, team.ledger)["providers"]
        return team.declare(providers=[{**entry, **keys}])

    return apply
