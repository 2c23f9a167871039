"""Input of the wrong type or shape costs precision, but never raises or spoils a row."""

import random
from dataclasses import fields
from datetime import datetime
from functools import cache
from typing import get_args, get_type_hints

import orjson
import pytest

from hookwatch_daemon.adapters.claude.agent_meta_files import meta_signals
from hookwatch_daemon.adapters.claude.status_files import status_signals
from hookwatch_daemon.adapters.claude.transcript_cursor import TranscriptCursor
from hookwatch_daemon.adapters.claude.transcript_lines import line_signals
from hookwatch_daemon.model import decode_signal, encode_signal
from hookwatch_daemon.sources.payloads import MAX_DEPTH
from tests.support.recordings import RECORDINGS, SCRUB, Tables, event_signals, from_ms, timeline

DEEP = orjson.loads("[" * MAX_DEPTH + "]" * MAX_DEPTH)
ODD = (
    *(None, True, False, 0, -1, 1.5, 1e308, 2**31, 2**63, -(2**63), "", "\0", "x" * 5000),
    *("0001-01-01T00:00:00+23:00", "9999-12-31T23:59:59Z", "2026-12-25", "1970-01-01T00:00:00Z"),
    *([], [None], [[]], ["a", 1], [{}], {}, {"type": []}, {"id": {}}, DEEP),
)
INT32 = {"client_pid", "exit_code", "cap", "blocks", "tasks_created", "tasks_done"}
hints = cache(get_type_hints)


def mangled(value, chance, rate):
    if chance.random() < rate:
        return chance.choice(ODD)
    if isinstance(value, dict):
        kept = [key for key in value if chance.random() > rate / 2]
        return {key: mangled(value[key], chance, rate) for key in kept}
    if isinstance(value, list):
        return [mangled(item, chance, rate) for item in value]
    return value


def mangled_steps(name, chance):
    cursors, rate = {}, chance.choice([0.02, 0.1, 0.25])
    for step in timeline(name):
        ts, file = from_ms(step["t_ms"]), step.get("file")
        value = mangled(
            step.get("payload") or step.get("line") or step.get("content"), chance, rate
        )
        if step["kind"] == "hook":
            yield event_signals(value, ts, chance.choice([step["pid"]] * 20 + [None, 2**40]))
        elif step["kind"] == "transcript":
            cursor = TranscriptCursor(file, cursors.get(file))
            yield line_signals(value, cursor, SCRUB)
            cursors[file] = cursor.save()
        elif step["kind"] == "file":
            yield meta_signals(file, value, ts, SCRUB)
        elif step["kind"] == "status":
            yield status_signals(value, SCRUB)


def choices(hint):
    return get_args(hint) or (hint,)


def assert_fits_its_columns(row):
    orjson.dumps({"rows": [row]})
    assert getattr(row, row.TIME) is not None
    for field in fields(row):
        value, hint = getattr(row, field.name), hints(type(row))[field.name]
        options = [one for option in get_args(hint) or (hint,) for one in choices(option)]
        if field.name in ("input", "suggestions"):
            continue
        if isinstance(value, list):
            assert all(type(item) is str for item in value)
            continue
        assert type(value) in options or value in options, (field.name, row)
        if type(value) is int:
            assert abs(value) < (2**31 if field.name in INT32 else 2**63)
        elif type(value) is datetime:
            assert 1970 <= value.year <= 2250, (field.name, row)


@pytest.mark.parametrize("name", RECORDINGS)
@pytest.mark.slow
def test_mangled_recording(name):
    for seed in range(2):
        steps = list(mangled_steps(name, random.Random(f"{name} {seed}")))
        signals = [signal for step in steps for signal in step]
        assert [decode_signal(encode_signal(signal)) for signal in signals] == signals
        tables = Tables(*steps)
        for row in tables.rows.values():
            assert_fits_its_columns(row)
        assert tables.rows == Tables(signals).rows
