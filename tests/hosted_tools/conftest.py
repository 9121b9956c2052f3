import pytest

from chatapp.providers.models import Provider


@pytest.fixture
def able(direct):
    """The team, with a provider that can do all that OpenAI can."""
    Provider.objects.update(kind="openai", store=None)
    return direct


@pytest.fixture
def able_team(team):
    """The same, once in each mode."""
    Provider.objects.update(kind="openai", store=None)
    return team
