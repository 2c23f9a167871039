import pytest

from tests.support.shims import BUILDS, Shim, build


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    """Each build's bytes, made on first use."""
    folder, built = tmp_path_factory.mktemp("shims"), {}

    def program(name):
        if name not in built:
            built[name] = build(name, folder)
        return built[name] or pytest.skip(f"this machine can't make the {name} build")

    return program


@pytest.fixture(params=BUILDS)
def shim(request, programs, sandbox):
    """Every test that takes this runs against the C shim, its sanitized build and the fallback."""
    return Shim(sandbox, request.param, programs(request.param))
