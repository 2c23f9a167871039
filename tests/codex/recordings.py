"""Play the recordings in `data/codex` through the model."""

import itertools

import orjson
import pytest

from hookwatch.home.config import Privacy
from hookwatch_daemon import adapters
from hookwatch_daemon.privacy import Policy
from hookwatch_daemon.sources.payloads import read_event
from hookwatch_daemon.sources.spool import parse_envelope
from tests.support.recordings import DATA, Tables, json_lines, unix_ms

FOLDER = DATA / "codex"
NAMES = sorted(path.parent.name for path in FOLDER.glob("*/expect.md"))
POLICY = Policy(Privacy())
LIVE_AND_IMPORTED = pytest.mark.parametrize("hooks", [True, False], ids=["live", "imported"])
_serial = itertools.count()


def event_of(payload, t_ms=1_790_000_000_000, policy=POLICY, **header):
    header["id"] = f"{t_ms * 10**6:016x}{next(_serial):08x}"
    found = read_event(parse_envelope(orjson.dumps(header) + b"\n" + orjson.dumps(payload)), policy)
    return found and found[0]


def hook_calls(name):
    """Each hook's time, payload and spool header, with the paths of the recording's own files."""
    text = (FOLDER / name / "hooks.jsonl").read_text()
    lines = text.replace("/home/user/.codex", str(FOLDER / name)).splitlines()
    for moment in json_lines(FOLDER / name / "moments.jsonl"):
        if "hook_line" in moment:
            header = {"pid": moment["pid"], "env": moment["env"], "host": "here"}
            if inherited := moment["env"].get("CLAUDE_PID"):
                header |= {"pid": int(inherited), "ppid": moment["pid"]}
            yield moment["t_ms"], orjson.loads(lines[moment["hook_line"] - 1]), header


def line_steps(path, lines=None, policy=POLICY):
    state = None
    for line in lines or json_lines(path):
        # The state is saved and loaded at every line, as it may be between any two reads.
        parser = adapters.parser_for(str(path), policy, state)
        yield unix_ms(line["timestamp"]), parser.line_signals(line)
        state = parser.save()


def steps(name, *, hooks=True):
    """The signals of each hook event and transcript line, with its time, in order."""
    found = [step for path in (FOLDER / name).rglob("rollout-*") for step in line_steps(path)]
    for t_ms, payload, header in hook_calls(name) if hooks else ():
        found.append((t_ms, adapters.hook_signals(event_of(payload, t_ms, **header))))
    return sorted(found, key=lambda step: step[0])


def played(name, *, hooks=True, until_ms=float("inf")):
    return Tables(*(signals for t_ms, signals in steps(name, hooks=hooks) if t_ms <= until_ms))


def values(rows, *names):
    return [tuple(getattr(row, name) for name in names) for row in rows]


def moment(name, what):
    return next(
        m["t_ms"] for m in json_lines(FOLDER / name / "moments.jsonl") if what in m.values()
    )
