import pytest

from tests.support.exporting import Machine
from tests.support.otlp_backend import Backend


@pytest.fixture
def machine(sandbox):
    with Machine(sandbox.root / "one") as running:
        yield running


@pytest.fixture
def out(sandbox):
    return sandbox.root / "lake" / "out"


@pytest.fixture
def backend():
    with Backend() as listening:
        yield listening
