import pytest

from tests.support.scripted import ScriptedSession, install


@pytest.fixture
def client(sandbox):
    return install(sandbox, "--control")


@pytest.fixture
def session(sandbox, client):
    session = ScriptedSession(sandbox)
    session.hook("UserPromptSubmit", prompt="Fix the cart")
    return session
