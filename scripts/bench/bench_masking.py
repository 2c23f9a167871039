"""What masking costs on text without secrets, and that hostile text costs linear time.

Usage: python scripts/bench/bench_masking.py [--hostile-mb 4]
"""

from __future__ import annotations

import argparse
import asyncio
from functools import partial
from pathlib import Path

import orjson
from measuring import medians, verdict

from hookwatch_daemon.privacy import SecretScrub, mask

# Each is repeated to the full size: a rule's start, over and over, with nothing to finish it.
HOSTILE = (
    *("sk-", "sk-ant-", "AKIA", "ghp_", "xoxb-", "eyJ", "eyJaaaaaaaaa.", "://a:", "://a:b/@ "),
    *("bearer ", "authorization: ", "token", "token=", 'token="', 'A_TOKEN=\\"x', "password=a&"),
    *("password=a1b2c3d4,", "--secret ", "key:", "key", "-----BEGIN PRIV" + "ATE KEY-----"),
    *("-----END PRIV" + "ATE KEY-----", "@", "é", "hf_", "SG.", "mysql ", "docker login -p "),
    *("echo a sudo ", ";Password=", "identified by '", "htpasswd -b "),
)
# One start, then one endless run.
ENDLESS = ("A_TOKEN=", "password: ", "://u:", "eyJ", "Bearer ", "-----BEGIN PRIV" + "ATE KEY-----")
GROWTH = 8


def ordinary() -> None:
    files = sorted(Path(asyncio.__file__).parent.glob("*.py"))
    code = "".join(file.read_text("utf-8") for file in files)
    scrub = SecretScrub()
    for size in (700, 100_000):
        payloads = [
            {
                "session_id": "7b86fcd6-df4e-4a04-b647-2b7fc6a00949",
                "transcript_path": "/home/dev/.claude/projects/-home-dev-shop/7b86fcd6.jsonl",
                "cwd": "/home/dev/shop",
                "hook_event_name": "PreToolUse",
                "tool_name": "Write",
                "tool_input": {"file_path": "/home/dev/shop/a.py", "content": code[at : at + size]},
                "tool_use_id": "toolu_01A09q90qw90lq917835lq9",
            }
            for at in range(0, len(code), size)
        ]
        compare(scrub, [(payload, orjson.dumps(payload)) for payload in payloads])


def compare(scrub: SecretScrub, events: list[tuple[object, bytes]]) -> None:
    kilobytes = sum(len(raw) for _, raw in events) / 1000
    masking, parsing = medians(
        9,
        lambda: [scrub.payload(*event) for event in events],
        lambda: [orjson.loads(raw) for _, raw in events],
    )
    print(
        f"{kilobytes / len(events):.0f} KB payloads of code: {masking / kilobytes * 1e6:.1f} µs "
        f"per KB, {masking / parsing:.1f} times the cost of parsing them"
    )


def hostile(size: int) -> None:
    shapes = [("", piece) for piece in HOSTILE] + [(start + "a", "a") for start in ENDLESS]
    results = []
    for start, piece in shapes:
        text = start + piece * (size // len(piece))
        small, large = medians(1, partial(mask, text[: size // GROWTH]), partial(mask, text))
        results.append((large / small / GROWTH, large, start or piece))
    ratio, _, steepest = max(results)
    _, longest, slowest = max(results, key=lambda result: result[1])
    detail = f"cost per byte at {GROWTH} times the size, worst on {steepest!r}"
    verdict("Hostile text", detail, ratio, at_most=3)
    print(f"The slowest was {slowest!r}: {longest:.1f} s for {size / 2**20:g} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hostile-mb", type=float, default=4)
    megabytes = parser.parse_args().hostile_mb
    ordinary()
    hostile(int(megabytes * 2**20))
