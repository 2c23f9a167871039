import json

import pytest

from hookwatch.claude.scopes import settings_path
from hookwatch.claude.version import Version
from hookwatch_shims import installer


class Settings:
    """One settings file of the sandbox's user, and the installer called in this process."""

    def __init__(self, sandbox, scope):
        self.home, self.project, self.scope = sandbox.home, sandbox.project, scope
        self.path = settings_path(scope, sandbox.project)

    def write(self, content):
        self.path.parent.mkdir(exist_ok=True)
        self.path.write_bytes(
            content if isinstance(content, bytes) else json.dumps(content).encode()
        )

    def bytes(self):
        return self.path.read_bytes()

    def json(self):
        return json.loads(self.bytes())

    def install(self, **options):
        options = {"scope": self.scope, "client_version": Version(2, 1, 358), **options}
        return installer.install(self.home, self.project, installer.Options(**options))

    def uninstall(self, **options):
        return installer.uninstall(self.home, self.project, self.scope, **options)

    def handlers(self, *, ours):
        """(event, handler) pairs."""
        return [
            (event, handler)
            for event, groups in self.json().get("hooks", {}).items()
            for group in groups
            for handler in group["hooks"]
            if installer.is_ours(handler) == ours
        ]

    def events(self):
        return [event for event, _ in self.handlers(ours=True)]


@pytest.fixture
def user(sandbox):
    return Settings(sandbox, "user")


@pytest.fixture
def project(sandbox):
    return Settings(sandbox, "project")


@pytest.fixture
def local(sandbox):
    return Settings(sandbox, "local")
