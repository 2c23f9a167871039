"""Check the mod with `claude plugin validate`, and with `tsc` against Claude Code's own types.

.venv/bin/python scripts/check_mod.py
"""

from __future__ import annotations

import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from hookwatch_shims.installer.program import PACKAGE
from tests.support.real_client import CLAUDE, RealClient
from tests.support.sandbox import Sandbox

TSC = ("npx", "--yes", "--package", "typescript@5.9", "tsc")
OPTIONS = (
    "--noEmit --strict --noUncheckedIndexedAccess --noUnusedLocals --skipLibCheck "
    "--target es2023 --lib es2023 --module esnext --moduleResolution bundler"
)


def main() -> int:
    mod = PACKAGE / "mod"
    with Sandbox() as sandbox, RealClient(sandbox) as claude:
        validate = subprocess.run([CLAUDE, "plugin", "validate", mod], env=sandbox.env | claude.env)
        # The types aren't published. Claude Code writes them out when this skill is loaded.
        claude.run("/plugin-authoring")
        types = next(sandbox.root.rglob("claude-code.d.ts"))
        tsc = subprocess.run(
            [*TSC, *OPTIONS.split(), types, mod / "hooks/register.ts"], cwd=sandbox.root
        )
    return validate.returncode or tsc.returncode


if __name__ == "__main__":
    sys.exit(main())
