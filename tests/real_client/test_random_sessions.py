"""A few seeds of scripts/random_sessions.py. Odd ones run with the mod."""

import pytest

from tests.real_client.random_session import differences

pytestmark = pytest.mark.real_client


@pytest.mark.parametrize("seed", range(3))
def test_hookwatch_agrees_with_the_script(sandbox, seed):
    assert differences(sandbox, seed) == []
