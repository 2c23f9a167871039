import os
import signal

import pytest
from hypothesis import HealthCheck, settings

from tests.support.sandbox import Sandbox

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")

# A shell starts a background job with Ctrl-C ignored, and the tests' children would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("real_client"):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(autouse=True)
def sandbox():
    """Every test runs as a throw-away user, in this process too."""
    original = dict(os.environ)
    with Sandbox() as user:
        os.environ.clear()
        os.environ.update(user.env, PYTEST_CURRENT_TEST=original.get("PYTEST_CURRENT_TEST", ""))
        try:
            yield user
        finally:
            os.environ.clear()
            os.environ.update(original)
