"""Compile the shim and the wrapper into the wheel. With no compiler it has only the Python shim."""

import os
import shlex
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PACKAGE = Path("shims/hookwatch_shims")
PROGRAMS = {"hookwatch-shim": "shim.c", "hookwatch-wrapper": "wrapper.c"}
# A static program starts faster, and runs in any container. macOS can't link one.
LINK_OPTIONS = (("-static", "-s"), ())


def compile_program(source: Path, target: Path) -> str | None:
    """Return what went wrong, if anything did."""
    found = next(filter(shutil.which, ("cc", "gcc", "clang")), "cc")
    compiler = shlex.split(os.environ.get("CC") or found)
    for options in LINK_OPTIONS:
        try:
            built = subprocess.run(
                [*compiler, "-std=c11", "-O2", *options, "-o", target, source],
                capture_output=True,
                text=True,
                errors="replace",
            )
        except OSError as error:
            return f"{compiler[0]}: {error.strerror}"
        if built.returncode == 0 and target.exists():
            return None
    return built.stderr.strip() or f"{compiler[0]} made no program"


class ShimBuildHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        package = Path(self.root) / PACKAGE
        self._scratch = tempfile.TemporaryDirectory()
        scratch = Path(self._scratch.name)
        faults = (
            compile_program(package / source, scratch / name) for name, source in PROGRAMS.items()
        )
        if fault := next(filter(None, faults), None):
            self.app.display_warning(f"hookwatch will use its slower Python shim ({fault})")
            if version == "editable":
                # Remove those of an earlier build, whose sources may have changed since.
                for name in PROGRAMS:
                    (package / name).unlink(missing_ok=True)
        elif version == "editable":
            for name in PROGRAMS:
                shutil.copy(scratch / name, package / name)
        else:
            for name in PROGRAMS:
                build_data["force_include"][str(scratch / name)] = f"{PACKAGE.name}/{name}"
            build_data["pure_python"] = False
            # These are programs, not extensions, so any Python 3 can use the wheel.
            platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
            if platform.startswith("linux"):
                build_data["tag"] = f"py3-none-{platform}"
            else:
                build_data["infer_tag"] = True

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()
