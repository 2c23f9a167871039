"""Tell the user how to add an optional dependency, for the way that hookwatch was installed."""

from __future__ import annotations

import shlex
import sys
from pathlib import Path


def install_hint(package: str) -> str:
    """pipx and uv keep hookwatch in an environment of its own, where a plain `pip` can't reach."""
    environment, python = Path(sys.prefix), shlex.quote(sys.executable)
    if (environment / "pipx_metadata.json").exists():
        return f"run `pipx inject {environment.name} {package}`"
    if (environment / "uv-receipt.toml").exists():
        return f"repeat your `uv tool install` command with `--with {package}`"
    venv_config = environment / "pyvenv.cfg"
    if venv_config.exists() and b"\nuv = " in venv_config.read_bytes():
        return f"run `uv pip install --python {python} {package}`"
    return f"run `{python} -m pip install {package}`"
