import pytest

from tests.interop import official


@pytest.fixture(scope="session")
def official_programs():
    official.install()
