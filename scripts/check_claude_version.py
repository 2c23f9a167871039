"""Run the real-client tests against any version of Claude Code, and name what is new in it.

    .venv/bin/python scripts/check_claude_version.py latest
    .venv/bin/python scripts/check_claude_version.py 2.1.200 -k loop

npm installs that version into a temporary folder. It runs against a mock API, as a throw-away
user. Arguments after the version go to pytest.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGE = "@anthropic-ai/claude-code"


def install(version: str, folder: Path) -> None:
    """Make it the client of the tests, here and in child processes."""
    npm = ["npm", "install", "--no-audit", "--no-fund", "--prefix", str(folder)]
    if subprocess.run([*npm, f"{PACKAGE}@{version}"], stdout=sys.stderr).returncode:
        sys.exit(f"npm could not install version {version} of {PACKAGE}.")
    package = folder / "node_modules" / PACKAGE
    manifest = json.loads((package / "package.json").read_bytes())
    client = package / manifest["bin"]["claude"]
    if client.suffix == ".js":
        # The tests' PATH has no node.
        node = subprocess.check_output(["node", "-p", "process.execPath"], text=True).strip()
        launcher = folder / "claude"
        launcher.write_text(f"#!/bin/sh\nexec '{node}' '{client}' \"$@\"\n")
        launcher.chmod(0o755)
        client = launcher
    os.environ["HOOKWATCH_TEST_CLAUDE"] = str(client)
    os.environ["HOOKWATCH_TEST_CLAUDE_VERSION"] = manifest["version"]


def report_unknown() -> None:
    # Imported only now, since these modules choose the client as they are loaded.
    sys.path.insert(0, str(ROOT))
    from tests.real_client.scenarios import SCENARIOS
    from tests.support.client_run import ClientRun
    from tests.support.sandbox import Sandbox
    from tests.support.unknown_formats import unknown_events, unknown_formats

    steps = []
    for name, scenario in SCENARIOS.items():
        with Sandbox() as sandbox, ClientRun(sandbox) as run:
            try:
                scenario(run)
            except AssertionError as error:
                print(f"The scenario {name} stopped early: {str(error).splitlines()[0]}")
            steps += run.recorder.timeline()
    if (events := unknown_events()) is None:
        print("This version doesn't list its hook events, so new ones can't be named.")
    unknown = [f"event {name}" for name in events or ()] + unknown_formats(steps)
    print("Unknown to hookwatch:", *unknown or ["nothing"], sep="\n  ")


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        install(sys.argv[1], Path(folder))
        pytest = [sys.executable, "-m", "pytest", "-q", "-m", "real_client", *sys.argv[2:]]
        tests = subprocess.run(pytest, cwd=ROOT)
        report_unknown()
    sys.exit(tests.returncode)
