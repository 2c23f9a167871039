"""`hookwatch replay`: run command hooks on a recorded event, and compare with what happened."""

from __future__ import annotations

import os
import shlex
from dataclasses import dataclass
from pathlib import Path

import orjson

from hookwatch.errors import HookwatchError
from hookwatch_doctor.matching.matchers import read_matcher
from hookwatch_doctor.recorded import RecordedEvent
from hookwatch_doctor.running.paths import map_strings, replace_folders
from hookwatch_doctor.running.runner import Plan, own_environment
from hookwatch_doctor.running.verdict import Verdict
from hookwatch_doctor.scripts.launch import read_launch
from hookwatch_doctor.settings.setup import Hook, Setup, Source


@dataclass(frozen=True, slots=True)
class Replay:
    recorded: RecordedEvent
    plan: Plan
    notes: list[str]

    def differs(self, verdict: Verdict) -> bool | None:
        """Whether the new decision differs from the recorded one. None if we can't tell."""
        possible = self.recorded.possible_decisions
        if verdict.decision in possible:
            return False if len(possible) == 1 else None
        # A hook that we didn't run, such as a prompt hook, may have made the recorded decision.
        not_run = [choice.hook for choice in self.plan.not_run]
        return None if self.recorded.may_be_decided_by(not_run) else True


def plan_replay(
    recorded: RecordedEvent,
    setup: Setup,
    command: str | None = None,
    timeout_s: float | None = None,
) -> Replay:
    """Choose the hooks, but run nothing yet. A `command` replaces the configured hooks."""
    event, payload, notes = recorded.event, recorded.event.payload, []
    if recorded.project and recorded.project != setup.project:
        moved = {str(recorded.project): str(setup.project)}
        payload = map_strings(payload, lambda text: replace_folders(text, moved))
        notes.append(f"Paths in {recorded.project} are moved to {setup.project}.")
    cwd = str(payload.get("cwd") or "")
    folder = Path(next(filter(os.path.isdir, (cwd, str(setup.project), os.getcwd()))))
    if str(folder) != cwd:
        notes.append(f"Its folder {cwd} is gone, so hooks run in {folder}.")
    if b"[redacted:" in orjson.dumps(payload):
        notes.append("The payload was redacted: hooks see a marker in place of each secret.")
    if recorded.is_metadata_only:
        notes.append("The payload was redacted to its metadata, so hooks see no content.")

    inherited = own_environment() | event.env
    plan = Plan(
        event=recorded.name, payload=payload, setup=setup, folder=folder, inherited=inherited
    )
    if command is None:
        plan.choose(["command"])
    else:
        command = _with_absolute_scripts(_command_hook(plan.event, command, timeout_s), setup)
        plan.hooks.append(_command_hook(plan.event, command, timeout_s))
        if plan.hooks[0].is_hookwatch:
            raise HookwatchError("that is hookwatch's own shim, which replay never runs")
    notes += [
        f"Not run, though it may decide: the {choice.hook.type} hook {choice.hook.text}"
        if choice.runs
        else f"Not run: {choice.hook.text}, which would match only as follows: {choice.why}"
        for choice in plan.not_run
    ]
    return Replay(recorded, plan, notes)


def _command_hook(event: str, command: str, timeout_s: float | None) -> Hook:
    handler = {"type": "command", "command": command, "timeout": timeout_s}
    source = Source(Path("--command"), "project")
    return Hook(source, event, "--command", read_matcher(event, None), handler)


def _with_absolute_scripts(hook: Hook, setup: Setup) -> str:
    """Turn `./new.sh` into a full path, because the hook runs in the event's folder, not ours."""
    command = hook.text
    for target in read_launch(hook, setup).targets:
        path = Path(target.text or "").absolute()
        if target.relative and os.path.isfile(path):
            typed = target.command.source
            absolute = typed.replace(target.word.source, shlex.quote(str(path)), 1)
            command = command.replace(typed, absolute, 1)
    return command
