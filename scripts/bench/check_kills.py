"""Kill the daemon again and again while shims fire, and compare the result with a calm run."""

import argparse
import sys

import measuring  # noqa: F401

from tests.support.kill_storm import run_storm

parser = argparse.ArgumentParser(description=__doc__)
for name, default in {"shims": 16, "events": 20_000, "kills": 50, "seed": 0}.items():
    parser.add_argument(f"--{name}", type=int, default=default)
storm = run_storm(**vars(parser.parse_args()))
once = storm.stored == storm.fired
print(f"{len(storm.fired):,} events fired, {len(storm.stored):,} stored, {storm.kills} kills")
print(f"Each stored once and whole: {'yes' if once else 'NO'}")
print(f"Tables that differ from the calm run: {', '.join(storm.differing_tables) or 'none'}")
sys.exit(0 if once and not storm.differing_tables else 1)
