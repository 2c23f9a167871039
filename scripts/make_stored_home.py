"""Save a small home as this checkout writes it, for `tests/upgrade` to open in later versions.

Run it once for each release whose stored formats differ from the last one's:

    .venv/bin/python scripts/make_stored_home.py tests/data/stored/0.2.0
"""

import gzip
import json
import shutil
import sys
from dataclasses import fields
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from hookwatch_daemon.model import encode_signal, signals
from tests.support.recordings import RECORDINGS, from_ms, recording_signals, timeline
from tests.support.sandbox import Sandbox
from tests.support.stored_home import TABLES, USER_HOME, table_rows

KEPT = ("interactive-deny-feedback", "headless-stop-3-then-pass", "headless-subagents")
FORGOTTEN = "headless-pretool-deny-json"
SPOOLED = "headless-pretool-rewrite"
CONFIG = """\
[privacy]
exclude = ["~/clients/acme"]
patterns = ['ACME-\\d{6}']

[loops]
max_blocks = 20

[alerts]
desktop = false

[prices."house-4-1"]
input = 2.0
output = 10.0
"""


def play(user: Sandbox, recording: str) -> str:
    """Spool a recording's hook events and write its transcripts. Return its session's id."""
    for step in timeline(recording):
        if step["kind"] == "hook":
            session_id = step["payload"]["session_id"]
            user.spool(step["payload"], time_ns=round(step["t_ms"] * 1e6), notify=False)
        elif step["kind"] in ("transcript", "file"):
            path = user.claude / step["file"]
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("a" if "line" in step else "w") as file:
                file.write(json.dumps(step.get("line") or step["content"]) + "\n")
    return session_id


def save_home(target: Path) -> None:
    with Sandbox() as user:
        user.write_config(CONFIG)
        user.run("install", "--client-version", "2.1.358", "--control")
        user.run("daemon", "stop")
        for recording in KEPT:
            play(user, recording)
        forgotten = play(user, FORGOTTEN)
        client = user.start_daemon()
        user.run("import")
        user.run("forget", forgotten, "--yes")
        expected = {"forgotten": forgotten, "rows": {t: table_rows(client, t) for t in TABLES}}
        user.run("daemon", "stop")
        expected["spooled"] = play(user, SPOOLED)

        files = [path for path in user.user_home.rglob("*") if path.is_file()]
        for path in files:
            # These describe one run on one machine, and a compiled shim runs on one platform.
            if path.name.startswith(("daemon.", "installed.build")) or path.parent.name == "bin":
                continue
            saved = target / "home" / path.relative_to(user.user_home)
            saved.parent.mkdir(parents=True, exist_ok=True)
            content = path.read_bytes()
            if path == user.home.database:
                saved.with_suffix(".duckdb.gz").write_bytes(gzip.compress(content, mtime=0))
            else:
                saved.write_bytes(content.replace(bytes(user.user_home), USER_HOME))
    (target / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


def save_signals(target: Path) -> None:
    """One stored signal of each tag: from a recording if one has it, or else made up."""
    ts, tokens = from_ms(1_790_000_000_000), signals.Tokens(1, 2, 3, 4, 5)
    made_up = {"datetime": ts, "list[datetime]": [ts], "dict[str, Tokens]": {"model": tokens}}
    recorded = [signal for recording in RECORDINGS for signal in recording_signals(recording)]
    made_up["HookContext"] = next(s.context for s in recorded if type(s) is signals.HookFired)
    samples = recorded + [
        kind(*(made_up.get(f.type.removesuffix(" | None"), f.name) for f in fields(kind)))
        for kind in set(signals.SIGNAL_TYPES.values()) - set(map(type, recorded))
    ]
    by_type = {type(signal): encode_signal(signal) for signal in samples}
    (target / "signals.jsonl").write_bytes(b"\n".join(sorted(by_type.values())) + b"\n")


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    shutil.rmtree(folder, ignore_errors=True)
    save_home(folder)
    save_signals(folder)
