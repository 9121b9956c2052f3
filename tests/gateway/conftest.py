import pytest

from tests.gateway.wire import serving


@pytest.fixture
def gateway(direct):
    with serving(direct) as served:
        yield served


@pytest.fixture
def agent(gateway):
    return gateway.agent()
