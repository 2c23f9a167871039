"""Scripted sessions, played through the real shim and daemon in a temporary home."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import chdir, contextmanager
from pathlib import Path

from hookwatch.client import Client, connect
from hookwatch.errors import HookwatchError

_PASSED_ON = ("PATH", "LANG", "LC_ALL", "TZ", "TMPDIR", "PYTHONPATH")


def user_variables(folder: Path) -> dict[str, str]:
    """The environment variables that make `folder` the user's home."""
    return {
        "HOME": str(folder),
        "CLAUDE_CONFIG_DIR": str(folder / ".claude"),
        "CODEX_HOME": str(folder / ".codex"),
        "HOOKWATCH_HOME": str(folder / "hookwatch"),
    }


@contextmanager
def running_demo() -> Iterator[Client]:
    """Yield once the first prompts and loops are there, with HOME set to the demo's folder.

    A child process plays the demo, and cleans up when its stdin closes. So nothing is left
    behind even if this process is killed.
    """
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "hookwatch_cli.demo.player"],
        env={name: os.environ[name] for name in _PASSED_ON if name in os.environ},
        cwd="/",
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    ) as player:
        assert player.stdout is not None
        try:
            if announced := player.stdout.readline():
                folder = Path(os.fsdecode(announced.removesuffix(b"\n")))
                variables = user_variables(folder)
                with _environment(variables), chdir(folder / "project"):
                    yield connect(home=variables["HOOKWATCH_HOME"], start=False)
        finally:
            complaint = player.communicate()[1].decode(errors="replace").strip()
    if player.returncode or not announced:
        raise HookwatchError(f"the demo failed: {complaint}")


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = dict(os.environ)
    os.environ.update(variables)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)
