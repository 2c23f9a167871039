"""Record the real client in the scenarios of tests/real_client/scenarios.py.

    .venv/bin/python scripts/record_scenarios.py NAME...

Each replaces the folder of that name in tests/data/recordings.
"""

import json
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.real_client.scenarios import SCENARIOS
from tests.support.client_run import ClientRun
from tests.support.recordings import DATA
from tests.support.sandbox import Sandbox, wait_for


def record(name: str) -> None:
    with Sandbox() as sandbox, ClientRun(sandbox) as run:
        expected = SCENARIOS[name](run)
        wait_for(lambda: not run.hookwatch.status().sessions, "the sessions to end")
        steps = run.recorder.timeline()
    folder = DATA / "recordings" / name
    folder.mkdir(exist_ok=True)
    lines = (json.dumps(step, separators=(",", ":"), ensure_ascii=False) for step in steps)
    (folder / "timeline.jsonl").write_text("\n".join(lines) + "\n", "utf-8")
    (folder / "expect.json").write_text(json.dumps(expected, indent=2) + "\n")


if __name__ == "__main__":
    if not sys.argv[1:] or set(sys.argv[1:]) - set(SCENARIOS):
        sys.exit("Name one or more of: " + ", ".join(SCENARIOS))
    for name in sys.argv[1:]:
        record(name)
