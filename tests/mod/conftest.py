import pytest

from hookwatch.claude.version import parse_version
from hookwatch_shims import installer
from tests.support.real_client import CLIENT_VERSION, RealClient


def install(sandbox, **options):
    options = {"mod": True, "client_version": parse_version(CLIENT_VERSION), **options}
    return installer.install(sandbox.home, sandbox.project, installer.Options(**options))


@pytest.fixture
def claude(sandbox):
    """The real client, with hookwatch and its mod installed."""
    install(sandbox, control=True)
    with RealClient(sandbox) as client:
        yield client
