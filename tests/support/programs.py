"""Programs that some tests need from the machine, such as tmux and jq."""

import os
import shutil

import pytest

# Read on import, as each test runs with an empty environment.
_IN_CI = bool(os.environ.get("CI"))
_FOLDERS = "/usr/bin:/bin:/usr/local/bin:/opt/homebrew/bin"


def require(name):
    """The program's path. Without it the test is skipped, except in CI, where it fails."""
    if path := shutil.which(name, path=_FOLDERS):
        return path
    return (pytest.fail if _IN_CI else pytest.skip)(f"{name} is not installed")
