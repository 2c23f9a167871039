"""Play recorded runs and cases through the model, as the daemon's sources would."""

import json
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from itertools import combinations, count
from pathlib import Path

from hookwatch.events import EPOCH, Event
from hookwatch.rows import ROW_TYPES
from hookwatch_daemon.adapters.claude.agent_meta_files import meta_signals
from hookwatch_daemon.adapters.claude.hook_events import hook_signals
from hookwatch_daemon.adapters.claude.status_files import status_signals
from hookwatch_daemon.adapters.claude.transcript_cursor import TranscriptCursor
from hookwatch_daemon.adapters.claude.transcript_lines import line_signals
from hookwatch_daemon.model import Model, ProcessExited
from hookwatch_daemon.privacy.scrub import SecretScrub

DATA = Path(__file__).parents[1] / "data"
RECORDINGS = sorted(path.parent.name for path in DATA.glob("recordings/*/expect.json"))
SCRUB = SecretScrub()
_serial = count()


def from_ms(t_ms):
    return EPOCH + timedelta(milliseconds=t_ms)


def unix_ms(text):
    return round(datetime.fromisoformat(text).timestamp() * 1000)


def json_lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def timeline(name):
    return json_lines(DATA / "recordings" / name / "timeline.jsonl")


def expected(name):
    return json.loads((DATA / "recordings" / name / "expect.json").read_bytes())


def event_signals(payload, ts, pid=4101, env=None, host="here"):
    nanoseconds = (ts - EPOCH) // timedelta(microseconds=1) * 1000
    name = payload.get("hook_event_name") if isinstance(payload, dict) else None
    event = Event(
        id=f"{nanoseconds:016x}{next(_serial):08x}",
        ts=ts,
        host=host,
        session_id=None,
        agent_id=None,
        event=name,
        tool_name=None,
        tool_use_id=None,
        cwd=None,
        summary=None,
        client_pid=pid,
        client_started=None,
        tmux_pane=None,
        env=env or {},
        fault=None,
        payload=payload,
    )
    return hook_signals(event)


def recording_steps(name, **options):
    return timeline_steps(timeline(name), **options)


def timeline_steps(steps, kinds=("hook", "transcript", "file", "status", "exit")):
    """When each happening could first be seen, in Unix milliseconds, and its signals."""
    environments, cursors, sessions = {}, {}, defaultdict(dict)
    for step in steps:
        kind, ts, pid = step["kind"], from_ms(step["t_ms"]), step.get("pid")
        if kind == "launch":
            environments[pid] = step["env"]
        elif kind == "move" and step["file"] in cursors:
            cursors[step["to"]] = cursors.pop(step["file"])
        elif kind not in kinds:
            continue
        elif kind == "hook":
            sessions[pid][step["payload"]["session_id"]] = True
            yield step["t_ms"], event_signals(step["payload"], ts, pid, environments.get(pid))
        elif kind == "transcript":
            # Saved and loaded at every line, as it may be between any two reads.
            cursor = TranscriptCursor(step["file"], cursors.get(step["file"]))
            yield step["t_ms"], line_signals(step["line"], cursor, SCRUB)
            cursors[step["file"]] = cursor.save()
        elif kind == "file":
            yield step["t_ms"], meta_signals(step["file"], step["content"], ts, SCRUB)
        elif kind == "status" and step["content"]:
            yield step["t_ms"], status_signals(step["content"], SCRUB)
        elif kind == "exit":
            yield step["t_ms"], [ProcessExited(session, ts, pid) for session in sessions[pid]]


def recording_signals(name, **options):
    return [signal for _, signals in recording_steps(name, **options) for signal in signals]


def case_events(case):
    """The signals of each of a case's events."""
    return [
        event_signals(event["payload"], datetime.fromisoformat(event["at"]), event["client_pid"])
        for event in json_lines(DATA / "cases" / case / "events.jsonl")
    ]


def case_timeline(case):
    folder = DATA / "cases" / case
    steps = [
        {"t_ms": unix_ms(one["at"]), "kind": "hook", "pid": one["client_pid"], **one}
        for one in json_lines(folder / "events.jsonl")
    ]
    for path in sorted(folder.glob("projects/*/*.jsonl")):
        file = str(path.relative_to(folder))
        steps += [
            {"t_ms": unix_ms(line["timestamp"]), "kind": "transcript", "file": file, "line": line}
            for line in json_lines(path)
        ]
    return sorted(steps, key=lambda step: step["t_ms"])


def case_files(case):
    return sorted((DATA / "cases" / case / "projects").rglob("*.json*"))


def file_signals(path):
    """The signals of each of a file's lines."""
    if path.name.endswith(".meta.json"):
        content = json.loads(path.read_bytes())
        return [meta_signals(str(path), content, datetime(2026, 9, 1, tzinfo=UTC), SCRUB)]
    cursor = TranscriptCursor(str(path), None)
    return [line_signals(line, cursor, SCRUB) for line in json_lines(path)]


class Tables:
    """A model, and the tables that its changes add up to."""

    def __init__(self, *batches, prices=None):
        self.model = Model(prices or {})
        self.rows = {}
        self.stored = []
        self._sessions = set()
        self.feed(*batches)

    def feed(self, *batches):
        for batch in batches:
            for signal in batch:
                self.stored += self.model.absorb(signal)
            self.apply()
            self._reconcile()
        return self

    def apply(self):
        changes = self.model.changes()
        for row in changes.removed:
            assert self.rows.pop(_key(row)) == row
        for row in changes.added:
            assert _key(row) not in self.rows
            self.rows[_key(row)] = row
            self._sessions.add(row.session_id)

    def _reconcile(self):
        if len(self._sessions) < 2:
            return
        holders = defaultdict(set)
        for row in self.rows.values():
            if row.TABLE == "usage" and row.message_id:
                holders[row.message_id, row.ts].add(row.session_id)
            elif row.TABLE == "agents":
                holders[row.agent_id].add(row.session_id)
        for pair in sorted({p for ids in holders.values() for p in combinations(sorted(ids), 2)}):
            self.stored += self.model.reconcile(*pair)
        self.apply()

    def __getattr__(self, table):
        (kind,) = (kind for kind in ROW_TYPES if table == kind.TABLE)
        rows = [row for row in self.rows.values() if type(row) is kind]
        return sorted(rows, key=lambda row: (getattr(row, kind.TIME), _key(row)))

    @property
    def live(self):
        return self.model.live()

    def total(self, column):
        return sum(getattr(row, column) or 0 for row in self.usage)


def _key(row):
    return row.TABLE, row.session_id, *(getattr(row, name) for name in row.KEY)
