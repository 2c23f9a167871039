"""Drive the real client through random sessions, and say for how many hookwatch is right.

    .venv/bin/python scripts/random_sessions.py --seeds 300

A seed is right if every state on the way, and every turn, prompt, loop, call and token count at
the end, is what the script made happen.
"""

import argparse
import json
import sys
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.real_client.random_session import differences
from tests.support.client_run import ClientRun
from tests.support.sandbox import Sandbox


def play(seed: int, keep: Path | None) -> str:
    steps: list[object] = []

    def save(run: ClientRun) -> None:
        steps.extend(run.recorder.timeline() if keep else ())

    with Sandbox() as sandbox:
        try:
            lines = differences(sandbox, seed, on_finish=save)
            result = "wrong" if lines else "right"
        except AssertionError as error:
            result, lines = "not played, as the client left the script", [str(error)]
    print(f"seed {seed}: {result}", *lines, sep="\n  ", flush=True)
    if lines and keep:
        keep.mkdir(parents=True, exist_ok=True)
        (keep / f"{seed}.jsonl").write_text("".join(json.dumps(step) + "\n" for step in steps))
    return result


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--seeds", type=int, default=10, help="how many to play")
    parser.add_argument("--keep", type=Path, help="a folder for the timelines of failed seeds")
    options = parser.parse_args()
    seeds = range(options.first, options.first + options.seeds)
    results = Counter(play(seed, options.keep) for seed in seeds)
    for result, count in results.most_common():
        print(f"{count} of {len(seeds)} {result}")
    sys.exit(results["right"] < len(seeds))
