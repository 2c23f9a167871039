"""`hookwatch explain`: each configured hook's part in one recorded event."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from hookwatch.claude.contracts import CONTRACTS, TRACED_EVENTS
from hookwatch.claude.outputs import Effect, combine, describe, interpret
from hookwatch.claude.version import parse_version
from hookwatch.client import Client
from hookwatch.events import Event
from hookwatch.output.text import duration, one_line
from hookwatch.rows import HookRun
from hookwatch_doctor.checks.spelling import closest
from hookwatch_doctor.findings import Explanation, HookAccount
from hookwatch_doctor.run_history import RunHistory
from hookwatch_doctor.settings.discovery import discover
from hookwatch_doctor.settings.selection import Choice, choose_hooks
from hookwatch_doctor.settings.setup import Setup

_UNNAMED = "a hook that the client did not name"


@dataclass(frozen=True, slots=True)
class _Trace:
    """What a transcript shows of one run."""

    command: str | None
    effect: Effect
    account: str


def explain(client: Client, event: Event) -> Explanation:
    name = event.event or ""
    if name not in CONTRACTS or not isinstance(event.payload, dict):
        why = event.fault or f"hookwatch has no rules for the event {name or '(unnamed)'}"
        return _explanation(event, [], "unknown", [f"This event can't be explained: {why}."])
    history = RunHistory(client)
    permission = history.permission(event) if CONTRACTS[name].takes_if else None
    runs = history.runs_for(event, event.tool_use_id or (permission[0] if permission else None))
    traces = [_trace(name, run) for run in runs]
    call_outcome = history.call_outcome(event) if name == "PreToolUse" else None
    setup, notes = _setup_for(client, history, event)
    choices = choose_hooks(setup, name, event.payload) if setup else []
    traces = _name_lone_hook(traces, choices)
    hooks = [*_accounts(choices, traces, known=setup is not None), *_dropped(setup, name)]
    decision = _decision(name, traces)
    if permission and name in ("PreToolUse", "PermissionRequest"):
        by = f" (decided by: {permission[2]})" if permission[2] else ""
        decision += f". The permission request: {permission[1]}{by}"
    if call_outcome:
        decision += f". The call's outcome: {call_outcome}"
    if "[redacted:" in str(event.payload) and any("if" in c.hook.handler for c in choices):
        notes.append("The payload was redacted, and `if` was tested on what is left of it.")
    return _explanation(event, hooks, f"{decision}.", notes)


def _explanation(
    event: Event, hooks: list[HookAccount], decision: str, notes: list[str]
) -> Explanation:
    return Explanation(
        event_id=event.id,
        event=event.event,
        summary=event.summary,
        hooks=hooks,
        decision=decision,
        notes=notes,
    )


def _setup_for(client: Client, history: RunHistory, event: Event) -> tuple[Setup | None, list[str]]:
    skipped = "so no settings were read, and only hooks that left a trace are listed."
    if client.home is None:
        return None, [f"The daemon is behind --socket, {skipped}"]
    project = history.project_of(event)
    if project is None:
        return None, [f"The event names no folder, {skipped}"]
    setup = discover(
        project, parse_version(event.env.get("AI_AGENT", "").replace("-", ".").replace("_", " "))
    )
    notes = [] if os.path.isdir(project) else [f"{project} is gone, with any hooks that it had."]
    for source in setup.sources:
        with suppress(OSError):
            if source.path.stat().st_mtime > event.ts.timestamp():
                notes.append(f"{source.path} has changed since; this is how it reads now.")
    return setup, notes


def _trace(event: str, run: HookRun) -> _Trace:
    output = (run.output or "").strip()
    if event == "PermissionRequest" and output in ("allow", "deny"):
        effect = Effect("allow" if output == "allow" else "block")
    elif run.outcome == "blocked" and run.exit_code == 0:
        # It gave `continue: false` or, on a Stop, context. The record may hold only its stderr.
        effect = interpret(event, 0, output, "")
        effect = effect if effect.decision or effect.halts else Effect(halts=True)
    elif run.outcome == "blocked":
        effect = Effect("block", output.removeprefix(f"[{run.command}]: ") or None)
    elif run.outcome == "deferred":
        effect = Effect("defer")
    elif run.outcome == "error":
        effect = Effect(error=output.partition("\n\n")[0] or "it failed")
    elif run.outcome == "timeout":
        effect = interpret(event, None, "", "")
    elif run.outcome == "cancelled":
        effect = Effect(error="it was cancelled")
    else:
        effect = interpret(event, 0, output, "")
        # The client took it, so JSON that doesn't parse here was cut short when it was stored.
        effect.error = None
    facts = [] if run.exit_code is None else [f"exit {run.exit_code}"]
    facts += [] if run.duration_ms is None else [duration(run.duration_ms / 1000)]
    said = describe(event, effect)
    if run.outcome == "success" and output and effect == Effect(ignored=effect.ignored):
        said += f"; it printed: {one_line(output)}"
    return _Trace(
        run.command, effect, f"ran ({', '.join(facts)}): {said}" if facts else f"ran: {said}"
    )


def _name_lone_hook(traces: list[_Trace], choices: list[Choice]) -> list[_Trace]:
    """A result with no command is the work of the one hook that it can be."""
    named = {trace.command for trace in traces}
    possible = [choice.hook for choice in choices if choice.runs is not False]
    silent = [hook for hook in possible if not any(map(hook.is_recorded_as, named))]
    candidates = possible if len(possible) == 1 else silent
    if len(candidates) != 1:
        return traces
    return [
        _Trace(candidates[0].text, trace.effect, trace.account)
        if trace.command is None and (trace.effect.decision or len(possible) == 1)
        else trace
        for trace in traces
    ]


def _accounts(choices: list[Choice], traces: list[_Trace], *, known: bool) -> Iterator[HookAccount]:
    left = list(traces)
    unnamed = any(trace.command is None and trace.effect.decision for trace in traces)
    for choice in choices:
        hook = choice.hook
        own = (
            [t for t in left if hook.is_recorded_as(t.command)] if choice.runs is not False else []
        )
        left = [trace for trace in left if trace not in own]
        did = "; ".join(dict.fromkeys(trace.account for trace in own)) or None
        if choice.runs and not own:
            did = f"unknown: the transcript has no record of it on this {hook.event}"
            if hook.event in TRACED_EVENTS and not hook.in_background:
                did = "left no trace, which is how a silent success looks"
            did = "left no trace of its own, so it may be the unnamed one below" if unnamed else did
        yield HookAccount(
            file=str(hook.source.path),
            entry=hook.label,
            type=hook.type,
            hook=hook.text,
            matched=True if own else choice.runs,
            why=choice.why,
            did=did,
        )
    for trace in left:
        gone = known and trace.command is not None
        yield HookAccount(
            file=None,
            entry=None,
            type=None,
            hook=trace.command or _UNNAMED,
            matched=True,
            why="known from the transcript"
            + ("; today's settings would not run it" if gone else ""),
            did=trace.account,
        )


def _dropped(setup: Setup | None, event: str) -> Iterator[HookAccount]:
    """Entries that were meant for this event and that the client never loaded."""
    for source in setup.sources if setup else ():
        for fault in source.faults:
            unreadable = fault.voids and not source.intended
            if unreadable or (fault.event and closest(fault.event, CONTRACTS) == event):
                yield HookAccount(
                    file=str(source.path),
                    entry=fault.label or fault.event,
                    type=None,
                    hook="an entry that the client did not load",
                    matched=False,
                    why=fault.problem,
                    did=None,
                )


def _decision(event: str, traces: list[_Trace]) -> str:
    outcome = combine(event, [trace.effect for trace in traces])
    if not (outcome.decision or outcome.halts):
        return "no hook is known to have decided anything"
    deciders = [t for t in traces if t.effect.halts or t.effect.decision]
    won = [
        t
        for t in deciders
        if (t.effect.halts if outcome.halts else t.effect.decision == outcome.decision)
    ]
    lost = [f"{t.effect.decision} from {_name(t)}" for t in deciders if t not in won]
    text = f"{describe(event, outcome)} (from {', '.join(dict.fromkeys(map(_name, won)))})"
    return text + (f", which wins over {', '.join(lost)}" if lost else "")


def _name(trace: _Trace) -> str:
    return one_line(trace.command, 80) or _UNNAMED
