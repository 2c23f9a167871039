"""How soon Codex shows its permission dialog, with hookwatch and control on and without hookwatch.

python scripts/bench/bench_codex.py [--runs 7]
"""

import argparse
import statistics
import time

import measuring  # noqa: F401  (makes `tests` importable)

from tests.support.mock_codex_api import shell
from tests.support.real_codex import RealCodex
from tests.support.sandbox import Sandbox, wait_for


def dialog_ms(*, watched: bool) -> float:
    """From the model's tool call to the dialog on the screen."""
    with Sandbox() as user, RealCodex(user, shell("touch x", ask=True)) as codex:
        if watched:
            user.run("install", "--client", "codex", "--control")
            codex.trust_hooks()
            user.start_daemon()
        terminal = codex.open("Go")
        wait_for(lambda: codex.api.billed, "the request")
        called = time.perf_counter()
        terminal.wait_for("Would you like to run")
        return (time.perf_counter() - called) * 1000


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=7)
    runs = range(parser.parse_args().runs)
    pairs = [(dialog_ms(watched=False), dialog_ms(watched=True)) for _ in runs]
    bare, watched = map(statistics.median, zip(*pairs, strict=True))
    print(f"dialog after {bare:.0f} ms bare, {watched:.0f} ms watched: {watched / bare:.2f}x")
