"""`hookwatch explain`: which hooks matched a recorded event, and what each of them did."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from hookwatch.claude.contracts import CONTRACTS, TRACED_EVENTS
from hookwatch.claude.outputs import Effect, describe
from hookwatch.claude.version import parse_version
from hookwatch.client import Client
from hookwatch.errors import HookwatchError
from hookwatch.events import Event
from hookwatch.output.text import duration, one_line
from hookwatch_doctor.checks.spelling import closest
from hookwatch_doctor.claude_saw import claude_saw
from hookwatch_doctor.findings import Explanation, HookAccount
from hookwatch_doctor.recorded import UNNAMED, RecordedEvent, RecordedRun, read_run
from hookwatch_doctor.run_history import RunHistory
from hookwatch_doctor.settings.discovery import discover
from hookwatch_doctor.settings.selection import Choice, choose_hooks
from hookwatch_doctor.settings.setup import Hook, Setup

_ONE_BLOCK_RECORDED = ("PreToolUse", "UserPromptSubmit", "PostToolBatch")


def explain(client: Client, event: Event) -> Explanation:
    unexplained = Explanation(
        event_id=event.id,
        event=event.event,
        summary=event.summary,
        hooks=[],
        decision="unknown",
        notes=[],
    )
    try:
        recorded = RecordedEvent(RunHistory(client), event)
    except HookwatchError as error:
        return replace(unexplained, notes=[f"This event can't be explained: {error}."])
    setup, notes = _todays_setup(client, recorded)
    choices = choose_hooks(setup, recorded.name, event.payload) if setup else []
    runs = _with_names(recorded.runs, choices)
    if "[redacted:" in str(event.payload) and any("if" in c.hook.handler for c in choices):
        notes.append("The payload was redacted, and `if` was tested on what is left of it.")
    return replace(
        unexplained,
        hooks=[
            *_accounts(recorded, choices, runs, has_settings=setup is not None),
            *_unloaded_entries(setup, recorded.name),
        ],
        decision=_decision(recorded, runs),
        notes=notes,
        claude_saw=claude_saw(recorded, runs, [c.hook for c in choices if c.runs]),
    )


def _todays_setup(client: Client, recorded: RecordedEvent) -> tuple[Setup | None, list[str]]:
    """The project's hooks as they are now, and notes on how that may differ from then."""
    event, project = recorded.event, recorded.project
    skipped = "so no settings were read, and only hooks that left a trace are listed."
    if client.home is None:
        return None, [f"The daemon is behind --socket, {skipped}"]
    if project is None:
        return None, [f"The event names no folder, {skipped}"]
    # AI_AGENT looks like `claude-code_2-1-358_harness`.
    version = parse_version(event.env.get("AI_AGENT", "").replace("-", ".").replace("_", " "))
    setup = discover(project, version)
    notes = [] if os.path.isdir(project) else [f"{project} is gone, with any hooks that it had."]
    for source in setup.sources:
        if _changed_since(source.path, event):
            notes.append(f"{source.path} has changed since; this is how it reads now.")
    return setup, notes


def _changed_since(path: os.PathLike[str], event: Event) -> bool:
    with suppress(OSError):
        return os.stat(path).st_mtime > event.ts.timestamp()
    return False


def _with_names(runs: list[RecordedRun], choices: list[Choice]) -> list[RecordedRun]:
    """Name the runs that have no command, if only one matching hook has no run of its own."""
    waited_for = [c.hook for c in choices if c.runs is not False and not c.hook.in_background]
    commands = [run.row.command for run in runs]
    candidates = [hook for hook in waited_for if not any(map(hook.is_recorded_as, commands))]
    if len(waited_for) == 1:
        candidates = waited_for
    if len(candidates) != 1:
        return runs
    return [
        run if run.row.command else replace(run, row=replace(run.row, command=candidates[0].text))
        for run in runs
    ]


def _accounts(
    recorded: RecordedEvent, choices: list[Choice], runs: list[RecordedRun], *, has_settings: bool
) -> Iterator[HookAccount]:
    """An account of each configured hook, then of each run that belongs to none of them."""
    remaining = list(runs)
    for choice in choices:
        hook = choice.hook
        may_run = choice.runs is not False
        own = [run for run in remaining if may_run and hook.is_recorded_as(run.row.command)]
        remaining = [run for run in remaining if run not in own]
        did = "; ".join(dict.fromkeys(_what_it_did(recorded.name, run) for run in own)) or None
        yield HookAccount(
            file=str(hook.source.path),
            entry=hook.label,
            type=hook.type,
            hook=hook.text,
            matched=True if own else choice.runs,
            why=choice.why,
            did=did or (_without_a_run(recorded, hook, runs) if choice.runs else None),
        )
    for run in remaining:
        why = f"known from {'the mod' if run.row.source == 'traced' else 'the transcript'}"
        if has_settings and run.row.command:
            why += "; today's settings would not run it"
        yield HookAccount(
            file=None,
            entry=None,
            type=None,
            hook=run.row.command or UNNAMED,
            matched=True,
            why=why,
            did=_what_it_did(recorded.name, run),
        )


def _what_it_did(event: str, run: RecordedRun) -> str:
    row, effect = run.row, run.effect
    facts = []
    if row.exit_code is not None and run.failure != "timeout":
        # For an http hook, the transcript puts the status where the exit code would be.
        is_http = (row.command or "").startswith(("http://", "https://"))
        facts.append(f"{'HTTP' if is_http else 'exit'} {row.exit_code}")
    if row.duration_ms is not None:
        facts.append(duration(row.duration_ms / 1000))
    said = describe(event, effect)
    if not run.complete:
        said = "its output was not recorded in full, so its decision is unknown"
    elif row.outcome == "success" and row.output and effect == Effect(ignored=effect.ignored):
        said += f"; it printed: {one_line(row.output)}"
    return f"ran ({', '.join(facts)}): {said}" if facts else f"ran: {said}"


def _without_a_run(recorded: RecordedEvent, hook: Hook, runs: list[RecordedRun]) -> str:
    """What we can say of a matching hook that has no run in the record."""
    if hook.in_background:
        row = recorded.history.next_async_run(recorded.event)
        if row is None:
            return "unknown: it is async, and the transcript has no async result after this event"
        result = _what_it_did(hook.event, read_run(hook.event, row))
        return (
            "it is async, and the transcript doesn't tie such a result to its hook or event. "
            f"The next one on {hook.event} {result}"
        )
    if any(run.row.command is None for run in runs):
        return "unknown: it has no record of its own, so it may be an unnamed one below"
    if recorded.decision in ("deny", "block", "stop") and hook.event in _ONE_BLOCK_RECORDED:
        return "unknown: when one hook blocks this event, the transcript may leave out the others"
    if _changed_since(hook.source.path, recorded.event):
        return "unknown: it has no record, and may have been added since"
    is_shell_command = hook.type == "command" and hook.args is None
    if is_shell_command and any(run.row.source == "traced" for run in runs):
        return "unknown: the mod traced other hooks on this event, but no run of this one"
    if not recorded.has_transcript:
        return "unknown: hookwatch has read no transcript of this session"
    if hook.type != "command" or hook.event not in TRACED_EVENTS:
        return f"unknown: the transcript has no record of it on this {hook.event}"
    following = recorded.history.next_event(recorded.event)
    if following in (None, "Interrupt", "SessionEnd", "SessionStart"):
        return "unknown: it has no record, and may have been interrupted or still be running"
    return "left no trace, which is how a silent success looks"


def _unloaded_entries(setup: Setup | None, event: str) -> Iterator[HookAccount]:
    """Entries that were meant for this event, but that Claude Code drops because of a mistake."""
    for source in setup.sources if setup else ():
        for fault in source.faults:
            unreadable = fault.voids and not source.intended
            if unreadable or (fault.event and closest(fault.event, CONTRACTS) == event):
                yield HookAccount(
                    file=str(source.path),
                    entry=fault.label or fault.event,
                    type=None,
                    hook="an entry that Claude Code did not load",
                    matched=False,
                    why=fault.problem,
                    did=None,
                )


def _decision(recorded: RecordedEvent, runs: list[RecordedRun]) -> str:
    """Which decision won and over which others, then what became of the tool call."""
    outcome, name = recorded.outcome, recorded.name
    text = "no hook is known to have decided anything"
    if outcome.decision or outcome.halts:
        deciders = [run for run in runs if run.effect.halts or run.effect.decision]
        winners = [
            run
            for run in deciders
            if (run.effect.halts if outcome.halts else run.effect.decision == outcome.decision)
        ]
        names = ", ".join(dict.fromkeys(run.name for run in winners))
        text = f"{describe(name, outcome)} (from {names})"
        if lost := [f"{r.effect.decision} from {r.name}" for r in deciders if r not in winners]:
            text += f", which wins over {', '.join(lost)}"
    if name in ("PreToolUse", "PermissionRequest") and (permission := recorded.permission):
        by = f" (decided by: {permission.decided_by})" if permission.decided_by else ""
        text += f". The permission request: {permission.outcome}{by}"
    if name == "PreToolUse" and recorded.call:
        text += f". The call's outcome: {recorded.call.outcome}"
    return f"{text}."
