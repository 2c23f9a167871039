"""Signals from what the mod and its wrapper write to the spool, in place of a hook's input."""

from __future__ import annotations

from datetime import datetime
from typing import get_args

from hookwatch.claude.contracts import CONTRACTS
from hookwatch.claude.outputs import Effect, interpret
from hookwatch.rows import HookOutcome, LimitPeriod
from hookwatch_daemon.adapters.values import (
    Json,
    Scrub,
    Signals,
    excerpt,
    iso_time,
    items,
    mapping,
    number,
    scrubbed,
    small_number,
    string,
    unix_time,
    with_json_masked,
)
from hookwatch_daemon.model import signals as s

RUN_EVENT = "HookwatchRun"
MOD_EVENT = "HookwatchMod"
# How many characters of the start of long output are kept, and as many of its end.
KEPT_OUTPUT = 8000


def mod_signals(session_id: str, ts: datetime, id: str, payload: Json, scrub: Scrub) -> Signals:
    if payload["hook_event_name"] == RUN_EVENT:
        yield from _run(session_id, ts, id, payload, scrub)
    for index, record in enumerate(map(mapping, items(payload.get("records")))):
        if at := unix_time(record.get("at")):
            header = s.Header(session_id, at, f"{id}:{index}", string(record.get("agent_id")), True)
            yield from _record(header, record, scrub)


def _run(session_id: str, ts: datetime, id: str, run: Json, scrub: Scrub) -> Signals:
    if not (event := string(run.get("event"))):
        return
    exit_code = None if run.get("cancelled") else small_number(run.get("exit_code"))
    stdout, stderr = string(run.get("stdout")) or "", string(run.get("stderr")) or ""
    effect = interpret(event, exit_code, stdout, stderr) if event in CONTRACTS else Effect()
    outcome = _outcome(event, exit_code, effect)
    stdout = with_json_masked(stdout, scrub)
    streams = (stdout, stderr) if outcome == "success" else (stderr, stdout)
    said = effect.reason or effect.context or next(filter(str.strip, streams), None)
    yield s.HookTraced(
        *(session_id, ts, id, string(run.get("agent_id")), True),
        event=event,
        subject=_subject(run, scrub),
        tool_use_id=string(run.get("tool_use_id")),
        command=scrubbed(run.get("command"), scrub),
        outcome=outcome,
        exit_code=exit_code,
        duration_ms=number(run.get("duration_ms"), 1 << 32) or 0,
        stdout=_shortened(stdout, number(run.get("stdout_bytes")), scrub),
        stderr=_shortened(stderr, number(run.get("stderr_bytes")), scrub),
        output=excerpt(said, scrub),
    )


def _outcome(event: str, exit_code: int | None, effect: Effect) -> HookOutcome:
    if exit_code is None:
        return "cancelled"
    # Context from a Stop hook keeps Claude working, as a block does.
    if effect.decision == "block" or effect.halts or (effect.context and event.endswith("Stop")):
        return "blocked"
    if effect.decision == "defer":
        return "deferred"
    return "error" if exit_code or effect.error else "success"


def _shortened(output: str, total_bytes: int | None, scrub: Scrub) -> str | None:
    """Masked before it is cut, since half a secret isn't recognised."""
    text = scrub.text(output)
    if text is None or len(text) <= 2 * KEPT_OUTPUT:
        return text
    size = total_bytes or len(output.encode())
    marker = f"[hookwatch left out the middle of these {size:,} bytes]"
    return f"{text[:KEPT_OUTPUT]}\n{marker}\n{text[-KEPT_OUTPUT:]}"


def _record(header: s.Header, record: Json, scrub: Scrub) -> Signals:
    match record:
        case {"kind": "wait", "event": str(event)}:
            background = (scrubbed(command, scrub) for command in items(record.get("background")))
            labels = (
                (excerpt(label, scrub), excerpt(command, scrub))
                for label, command in mapping(record.get("labels")).items()
            )
            yield s.HooksAwaited(
                *header,
                event=event,
                subject=_subject(record, scrub),
                duration_ms=number(record.get("duration_ms"), 1 << 32) or 0,
                hook_count=number(record.get("hooks")),
                successes=number(record.get("successes")),
                untraced=excerpt(record.get("untraced"), scrub),
                in_background=[command for command in background if command] or None,
                tool_use_id=string(record.get("tool_use_id")),
                labels={label: command for label, command in labels if label and command} or None,
            )
        case {"kind": "decision", "tool_use_id": str(call), "allowed": bool(allowed)}:
            yield (s.CallPermitted if allowed else s.CallDeclined)(*header.with_id(call))
        case {"kind": "limit", "period": period, "used_percent": int(used) | float(used)}:
            if period in get_args(LimitPeriod):
                resets_at = iso_time(record.get("resets_at"))
                yield s.LimitRead(header.session_id, header.ts, period, float(used), resets_at)


def _subject(fields: Json, scrub: Scrub) -> str | None:
    """As `HookFired.subject`, which is read from a payload that is already masked."""
    return string(fields.get("tool_use_id")) or scrubbed(fields.get("file_path"), scrub)
