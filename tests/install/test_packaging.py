"""Installed outside the checkout, from a wheel or a git URL, with and without a C compiler."""

import json
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from hookwatch_shims import installer
from tests.support.programs import require
from tests.support.sandbox import wait_for
from tests.support.shims import TOOL_PATH, payload

CHECKOUT = Path(__file__).parents[2]
SOURCES = ("hookwatch", "shims", "doctor", "daemon", "tui", "cli")
BUILD_FILES = ("pyproject.toml", "hatch_build.py", "README.md", ".gitignore")
PIP = ("-m", "pip", "install", "--no-index", "--no-deps", "--no-build-isolation", "--no-compile")


def run(sandbox, *command, cwd=None, env=None, **options):
    env = sandbox.env | (env or {})
    options |= {"cwd": cwd or sandbox.project, "env": env, "capture_output": True, "timeout": 300}
    done = subprocess.run(command, **options)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


def copy_checkout(target):
    for name in SOURCES:
        shutil.copytree(
            CHECKOUT / name, target / name, ignore=shutil.ignore_patterns("__pycache__")
        )
    for name in BUILD_FILES:
        shutil.copy(CHECKOUT / name, target)
    return target


def make_environment(folder):
    """It borrows the tests' libraries, so that no registry is needed, but not their hookwatch."""
    venv.create(folder, symlinks=True)
    (site,) = folder.glob("lib/*/site-packages")
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return folder / "bin"


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["c", "python"])
@pytest.mark.parametrize("way", ["wheel", "git"])
def test_it_works_installed_and_still_records_once_deleted(sandbox, user, way, kind):
    require("git")
    if kind == "c":
        require("cc")
    # The sandbox's own PATH has no compiler.
    tools = {"PATH": TOOL_PATH} if kind == "c" else {}
    source = copy_checkout(sandbox.root / "source")
    if way == "wheel":
        run(
            sandbox,
            sys.executable,
            "-m",
            "hatchling",
            "build",
            "-t",
            "wheel",
            cwd=source,
            env=tools,
        )
        (package,) = source.glob("dist/*.whl")
        assert package.name.endswith("-none-any.whl") == (kind == "python")
    else:
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.com")
        for step in (("init",), ("add", "."), (*identity, "commit", "-m", "Copy")):
            run(sandbox, "git", *step, cwd=source)
        package = f"git+{source.as_uri()}"
    programs = make_environment(sandbox.root / "venv")
    run(sandbox, programs / "python", *PIP, "--ignore-installed", package, env=tools)
    shutil.rmtree(source)

    run(sandbox, programs / "hookwatch", "install")
    assert installer.shim_state(sandbox.home).kind == kind
    command = user.handlers(ours=True)[0][1]["command"]
    run(sandbox, "sh", "-c", command, input=payload())
    wait_for(lambda: not any(sandbox.home.spool.iterdir()), "the shim's daemon to store the event")
    assert [daemon.cmdline()[0] for daemon in sandbox.daemons()] == [str(programs / "python")]
    rows = run(
        sandbox, programs / "hookwatch", "sql", "--format", "json", "select event from events"
    )
    assert json.loads(rows) == [{"event": "PreToolUse"}]

    run(sandbox, programs / "hookwatch", "daemon", "stop")
    shutil.rmtree(programs.parent)
    assert run(sandbox, "/bin/sh", "-c", command, input=payload(), env={"PATH": "/nowhere"}) == b""
    assert len(list(sandbox.home.spool.iterdir())) == 1
