"""Compile the shim and the wrapper into the wheel. With no compiler it has only the Python shim.

`scripts/build-wheels` sets CC to a cross-compiler, and HOOKWATCH_WHEEL_PLATFORM to the wheel's tag.
"""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PACKAGE = Path("shims/hookwatch_shims")
PROGRAMS = {"hookwatch-shim": "shim.c", "hookwatch-wrapper": "wrapper.c"}
# A static program starts faster, and runs in any container. macOS can't link one.
LINK_OPTIONS = (("-static", "-s"), ())


def is_apple_stub(compiler: str) -> bool:
    """Without Xcode's tools, a Mac's /usr/bin/cc only opens a dialog that offers them."""
    if sys.platform != "darwin" or not (shutil.which(compiler) or "").startswith("/usr/bin/"):
        return False
    asked = subprocess.run(["/usr/bin/xcode-select", "-p"], capture_output=True, text=True)
    return asked.returncode != 0 or not os.path.isdir(asked.stdout.strip())


def compile_program(source: Path, target: Path) -> str | None:
    """Return what went wrong, if anything did."""
    found = next(filter(shutil.which, ("cc", "gcc", "clang")), "cc")
    compiler = shlex.split(os.environ.get("CC") or found)
    if is_apple_stub(compiler[0]):
        return "Xcode's command line tools are not installed"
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
        platform = os.environ.get("HOOKWATCH_WHEEL_PLATFORM")
        if fault := next(filter(None, faults), None):
            if platform:
                raise RuntimeError(f"can't compile for {platform}: {fault}")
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
            if not platform and sys.platform == "linux":
                platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
            if platform:
                build_data["tag"] = f"py3-none-{platform}"
            else:
                build_data["infer_tag"] = True

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()
