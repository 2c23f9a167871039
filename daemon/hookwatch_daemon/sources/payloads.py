"""Turn a hook's stdin into an event. Invalid input becomes an event with a `fault`."""

from __future__ import annotations

import json
import re
from typing import Any

import orjson

from hookwatch.claude.summary import describe_event
from hookwatch.clients import CLAUDE_CODE, TRAITS
from hookwatch.events import PROBE_EVENT, Event, event_time
from hookwatch.home.machine import hash_machine_id
from hookwatch_daemon import jsontext
from hookwatch_daemon.adapters.claude.mod_records import MOD_EVENT, RUN_EVENT, mod_signals
from hookwatch_daemon.adapters.marks import with_usual_names, workspace_folders
from hookwatch_daemon.model import Signal
from hookwatch_daemon.privacy import Policy
from hookwatch_daemon.privacy.personal import without_personal_fields
from hookwatch_daemon.sources.attribution import attributed
from hookwatch_daemon.sources.spool import CUT_BYTES, MAX_PAYLOAD_BYTES, Envelope

MAX_DEPTH = 200
TOO_LARGE = f"larger than {MAX_PAYLOAD_BYTES >> 20} MiB; its first {CUT_BYTES >> 10} KiB are kept"
TOO_DEEP = f"nested deeper than {MAX_DEPTH} levels"
NOT_UTF8 = "UTF-16 or UTF-32 text, whose secrets can't be masked; only UTF-8 is stored"
_ORJSON_WRITE_DEPTH = 255
_FROM_MOD = re.compile(rf'{{"hook_event_name": ?"({RUN_EVENT}|{MOD_EVENT})"'.encode())
# A key with a string, a bare word or a flat object as its value.
_LEADING_FIELD = re.compile(rb'\s*("\w+"\s*:\s*(?:"(?:[^"\\]|\\.)*"|[\w.]+|\{[^{}]*\}))\s*,?')


def read_event(envelope: Envelope, policy: Policy) -> tuple[Event, bytes] | None:
    """The event and its payload's JSON text, both scrubbed; None if it must not be recorded."""
    payload, text, fault = _parse(envelope)
    ts = event_time(envelope.id)
    fields = _leading_fields(envelope.stdin) if fault else payload
    envelope = attributed(envelope, fields)
    client = envelope.client or CLAUDE_CODE
    if client not in TRAITS:
        fields = with_usual_names(fields)
        if not fault and (masked := without_personal_fields(payload)) != payload:
            payload, text = masked, orjson.dumps(masked)
    session_id, cwd = _text(fields, "session_id"), _text(fields, "cwd")
    project = envelope.env.get("CLAUDE_PROJECT_DIR")
    scrub = policy.scrub_for(session_id, ts, cwd, project, *workspace_folders(fields))
    if scrub is None:
        return None
    payload, text = scrub.payload(payload, text)
    event = Event(
        id=envelope.id,
        ts=ts,
        host=envelope.host,
        machine_id=envelope.machine_id and hash_machine_id(envelope.machine_id),
        boot_id=envelope.boot_id,
        pid_namespace=envelope.pid_namespace,
        uptime_us=envelope.uptime_us,
        session_id=session_id,
        agent_id=_text(fields, "agent_id"),
        event=_text(fields, "hook_event_name"),
        tool_name=_text(fields, "tool_name"),
        tool_use_id=_text(fields, "tool_use_id"),
        cwd=cwd,
        summary=fault or describe_event(payload),
        client_pid=envelope.pid,
        client_started=envelope.pid_start,
        tmux_pane=envelope.env.get("TMUX_PANE") or None,
        env=envelope.env,
        fault=fault,
        payload=payload,
        client=client,
    )
    return event, text


def read_mod_signals(envelope: Envelope, policy: Policy) -> list[Signal] | None:
    """None for a hook's event. What the mod and its wrapper send is stored only as signals."""
    if not _FROM_MOD.match(envelope.stdin):
        return None
    payload, _, fault = _parse(envelope)
    if fault or not (session_id := _text(payload, "session_id")):
        return None
    ts, project = event_time(envelope.id), envelope.env.get("CLAUDE_PROJECT_DIR")
    scrub = policy.scrub_for(session_id, ts, _text(payload, "cwd"), project)
    return list(mod_signals(session_id, ts, envelope.id, payload, scrub)) if scrub else []


def probe_token(envelope: Envelope) -> str | None:
    """The token of doctor's test event. It skips the policy, which could mask or exclude it."""
    if len(envelope.stdin) > CUT_BYTES or PROBE_EVENT.encode() not in envelope.stdin:
        return None
    payload, _, fault = _parse(envelope)
    is_probe = not fault and payload.get("hook_event_name") == PROBE_EVENT
    return str(payload.get("token")) if is_probe else None


def session_of(envelope: Envelope) -> str | None:
    payload, _, fault = _parse(envelope)
    return None if fault else _text(payload, "session_id")


def is_too_deep(value: Any, text: bytes) -> bool:
    if text.count(b"{") + text.count(b"[") <= MAX_DEPTH:
        return False
    # orjson measures faster than a walk in Python: pad the value up to the depth it refuses.
    for _ in range(_ORJSON_WRITE_DEPTH - MAX_DEPTH):
        value = [value]
    try:
        orjson.dumps(value)
    except orjson.JSONEncodeError:
        return True
    return False


def _parse(envelope: Envelope) -> tuple[Any, bytes, str | None]:
    if not json.detect_encoding(envelope.stdin).startswith("utf-8"):
        return None, b"null", NOT_UTF8
    if envelope.cut:
        return _as_text(envelope, TOO_LARGE)
    try:
        payload, text = jsontext.parse(envelope.stdin)
    except orjson.JSONDecodeError as error:
        too_deep = "depth" in error.msg or "recursion" in error.msg
        return _as_text(envelope, TOO_DEEP if too_deep else f"not JSON: {error.msg}")
    if is_too_deep(payload, text):
        return _as_text(envelope, TOO_DEEP)
    return payload, text.strip(), None if type(payload) is dict else "not a JSON object"


def _as_text(envelope: Envelope, fault: str) -> tuple[str, bytes, str]:
    text = envelope.stdin.decode(errors="backslashreplace")
    return text, orjson.dumps(text), fault


def _leading_fields(stdin: bytes) -> dict[str, Any]:
    """The fields before a payload's damage. The session id comes first, so it is usually there."""
    fields: dict[str, Any] = {}
    position = stdin.find(b"{") + 1
    while match := _LEADING_FIELD.match(stdin, position, CUT_BYTES):
        try:
            fields |= jsontext.parse(b"{" + match[1] + b"}")[0]
        except orjson.JSONDecodeError:
            break
        position = match.end()
    return fields


def _text(fields: dict[str, Any], key: str) -> str | None:
    value = fields.get(key)
    return value if type(value) is str and value else None
