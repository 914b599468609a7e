import pytest
from small_kernels import simulate


@pytest.fixture
def simulation():
    with simulate() as opened:
        yield opened


@pytest.fixture
def device(simulation):
    return simulation.device
