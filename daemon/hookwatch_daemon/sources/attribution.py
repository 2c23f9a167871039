"""Find an event's client, and drop a pid or a tmux pane that the client only inherited."""

from __future__ import annotations

from dataclasses import replace

from hookwatch.clients import CLAUDE_CODE, CODEX
from hookwatch_daemon.adapters.codex.shared_server import runs_in_shared_server
from hookwatch_daemon.adapters.marks import client_of
from hookwatch_daemon.adapters.values import Json
from hookwatch_daemon.sources.spool import Envelope

_OF_A_TERMINAL = ("TMUX", "TMUX_PANE", "HOOKWATCH_ASK")


def attributed(envelope: Envelope, payload: Json) -> Envelope:
    """One client can start another, which then inherits its variables, `CLAUDE_PID` among them."""
    env = envelope.env
    pid_is_claude_codes = envelope.ppid is not None or "CLAUDE_CODE_ENTRYPOINT" in env
    run_by_claude_code = pid_is_claude_codes and envelope.ppid is None
    client = client_of(payload, {} if run_by_claude_code else env, envelope.client)
    if client == CLAUDE_CODE:
        return envelope
    envelope = replace(envelope, client=client)
    if pid_is_claude_codes:
        envelope.pid, envelope.pid_start = envelope.ppid, envelope.ppid_start
    if client == CODEX and runs_in_shared_server(envelope.pid, payload):
        envelope.env = {name: env[name] for name in env if name not in _OF_A_TERMINAL}
    return envelope
