"""What only the mod's traces show: a matching hook that never ran, and output that went nowhere."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import cache

from hookwatch.claude.outputs import interpret, parse_json
from hookwatch.output.text import count
from hookwatch_doctor.checks import intent
from hookwatch_doctor.checks.advice import how_to_tell_claude
from hookwatch_doctor.checks.ignored_output import made_up_message_key
from hookwatch_doctor.checks.lost_messages import DROP_PLAIN_TEXT
from hookwatch_doctor.findings import Finding, Severity
from hookwatch_doctor.scripts.launch import scripts_changed_at
from hookwatch_doctor.settings.selection import choose_hooks
from hookwatch_doctor.settings.setup import Hook, Setup
from hookwatch_doctor.traced_history import TracedHistory, TracedOutput

# Claude Code notices an edit of the settings within about a second.
_RELOAD_S = 2


def check_traced(history: TracedHistory, setup: Setup) -> Iterator[Finding]:
    if history.is_empty():
        return
    # The wrapper traces only commands that a shell runs.
    hooks = [
        h for h in setup.hooks if h.type == "command" and h.args is None and not h.is_hookwatch
    ]
    yield from _never_ran(history, setup, hooks)
    outputs = history.outputs()
    for hook in hooks:
        own = [o for o in outputs if o.event == hook.event and hook.is_recorded_as(o.command)]
        edited = scripts_changed_at(hook, setup) if own else None
        lost = (_lost_output(hook, o) for o in own if not edited or o.last_at > edited)
        yield from sorted(filter(None, lost), key=lambda finding: finding.severity == "note")[:1]


def _never_ran(history: TracedHistory, setup: Setup, hooks: list[Hook]) -> Iterator[Finding]:
    ran, events_of = history.commands_run(), cache(history.events)
    for hook in hooks:
        if any(event == hook.event and hook.is_recorded_as(command) for event, command in ran):
            continue
        # An async hook may still be running, and --plugin-dir was given only to doctor.
        if hook.in_background or (hook.source.plugin or "").endswith("@inline"):
            continue
        loaded_at = os.stat(hook.source.path).st_ctime + _RELOAD_S
        missed = [
            event
            for event in events_of(hook.event)
            if event.ts.timestamp() > loaded_at
            if any(
                c.hook is hook and c.runs for c in choose_hooks(setup, hook.event, event.payload)
            )
        ]
        if missed:
            yield hook.finding(
                "warning",
                "hook-never-ran",
                f"Never ran, although it matches {count(len(missed), 'traced event')}, the last "
                f"being {missed[0].id}.",
                "Look for it in /hooks. Claude Code skips it if the folder isn't trusted, if "
                "--setting-sources leaves its file out, or until a new plugin is reloaded.",
            )


def _lost_output(hook: Hook, run: TracedOutput) -> Finding | None:
    stdout, stderr = run.last_stdout.strip(), run.last_stderr.strip()
    effect = interpret(hook.event, run.exit_code, stdout, stderr)
    is_json = stdout.startswith("{") and stdout.endswith("}") and not effect.error
    severity: Severity = "warning"
    fix = how_to_tell_claude(hook.event)
    if effect.error or effect.reason or effect.context or hook.event == "PreCompact":
        return None
    if run.exit_code == 2:
        if stderr or hook.contract.block == "nothing":
            return None
        cause, text = "it exited 2, and the reason is taken only from stderr", stdout
        fix = "Print the reason to stderr."
    elif effect.ignored:
        cause, text = effect.ignored[0], stdout
        fix = "Correct it. `hookwatch replay` shows how Claude Code reads it."
    elif is_json and (key := made_up_message_key(hook, parse_json(stdout))):
        cause, text = f"Claude Code ignores the key `{key}`", stdout
    elif not is_json and (hook.event in DROP_PLAIN_TEXT or hook.contract.plain_context):
        text = stdout or stderr
        stream = "plain stdout" if stdout else "stderr"
        cause = f"after exit 0 on {hook.event}, {stream} is not passed on to Claude"
        # A formatter's list of files is not meant for anyone.
        if not (intent.asks_for_action(text) or intent.DEMAND.search(text)):
            severity, fix = "note", f"Nothing, unless Claude should read it. If so: {fix}"
    else:
        return None
    message = (
        f"Output went nowhere in {count(run.number, 'traced run')}: {cause}. "
        f"The last printed {intent.quoted(text)}."
    )
    return hook.finding(severity, "hook-output-lost", message, fix) if text else None
