"""Turn a recorded event into a case file."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hookwatch.claude.context import told_to_claude
from hookwatch.errors import HookwatchError
from hookwatch.output.text import one_line
from hookwatch_doctor.recorded import RecordedEvent
from hookwatch_doctor.running.paths import map_strings, replace_folders
from hookwatch_doctor.settings.discovery import discover
from hookwatch_doctor.settings.selection import choose_hooks
from hookwatch_doctor.settings.setup import Hook
from hookwatch_doctor.testing.payloads import (
    Json,
    default_payload,
    example_values,
    known_fields,
    known_tool_fields,
)
from hookwatch_doctor.testing.run_case import FOLDER_VARIABLES, RUNNABLE_TYPES
from hookwatch_doctor.testing.suites import HooksUnderTest, target_for
from hookwatch_doctor.testing.yaml_values import as_yaml

# These belong to the recorded session. The case gets fresh ones when it runs.
_SESSION_FIELDS = (
    *("session_id", "transcript_path", "agent_transcript_path", "prompt_id", "tool_use_id"),
    *("hook_event_name", "duration_ms"),
)
# What Claude Code says for a hook that gave no reason.
_STOCK_REASONS = ("No stderr output", "Blocked by hook")
_EXPECTED_CHARS = 80


@dataclass(frozen=True, slots=True)
class SavedCase:
    path: Path
    warnings: list[str]


def save_case(
    recorded: RecordedEvent, project: Path | None = None, plugins: Sequence[Path] = ()
) -> SavedCase:
    """Write a new file among the cases of the event's project, or of the one given."""
    event = recorded.event
    project = project or recorded.project or Path()
    target = target_for(project, project, plugins)
    if recorded.is_metadata_only:
        raise HookwatchError(f"only the metadata of event {event.id} was recorded, not its input")
    if not target.project.is_dir():
        raise HookwatchError(f"{target.project} is gone; choose a project with --project")
    portable = _portable(recorded.project or target.project)
    warnings: list[str] = []
    if "[redacted:" in str(event.payload):
        warnings.append(
            "Masking changed the input: replace each [redacted:…] with a made-up secret."
        )
    short_paths = {os.path.expanduser("~"): "~", str(recorded.project): "."}
    name = one_line(replace_folders(event.summary or "", short_paths), 70)
    case = {
        "name": f"{recorded.name} {name}".strip(),
        "event": recorded.name,
        **map_strings(case_inputs(recorded.name, event.payload, str(recorded.project)), portable),
        "expect": _expectation(recorded, target, portable, warnings),
    }
    comments = [f"Recorded on {event.ts:%Y-%m-%d} as event {event.id}.", *warnings]
    text = "".join(f"# {comment}\n" for comment in comments)
    text += as_yaml([case])

    slug = "-".join(re.findall(r"[a-z0-9]+", str(case["name"]).lower()))[:40].strip("-")
    path = target.case_folders[0] / f"{slug}-{event.id[-8:]}.yaml"
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        return SavedCase(path, ["It was saved before, and the file is unchanged."])
    return SavedCase(path, warnings)


def _portable(project: Path) -> Callable[[str], str]:
    """A function that puts variables in place of this machine's folders."""
    folders = {os.path.expanduser("~"): "${HOME_DIR}", str(project): "${CLAUDE_PROJECT_DIR}"}
    # Text that already has one of the variables must stay literal, so its `$` is doubled.
    literal = re.compile(
        rf"\$(?=({'|'.join(FOLDER_VARIABLES)})\b|\{{({'|'.join(FOLDER_VARIABLES)})\}})"
    )
    return lambda text: replace_folders(literal.sub("$$", text), folders)


def case_inputs(event: str, payload: Json, project: str) -> Json:
    """The case's `input`, and `extra_input` for fields whose name or type `input` would refuse."""
    tool = str(payload.get("tool_name"))
    defaults = default_payload(event, tool) | {"cwd": project}
    examples = example_values(defaults)
    given: Json = {}
    extra: Json = {}
    for key, value in payload.items():
        is_default = key in defaults and defaults[key] == value and not key.startswith("tool_")
        if key not in _SESSION_FIELDS and not is_default:
            is_known = key in known_fields(event) and value is not None
            (given if is_known and _has_types_of(value, examples.get(key)) else extra)[key] = value
    fields = known_tool_fields(tool)
    if fields and isinstance(tool_input := given.get("tool_input"), dict):
        given["tool_input"] = {key: value for key, value in tool_input.items() if key in fields}
        if unknown := {key: value for key, value in tool_input.items() if key not in fields}:
            extra["tool_input"] = unknown
    return {key: value for key, value in (("input", given), ("extra_input", extra)) if value}


def _has_types_of(value: Any, example: Any) -> bool:
    if isinstance(value, dict) and isinstance(example, dict):
        return all(_has_types_of(item, example.get(key)) for key, item in value.items())
    return example is None or type(value) is type(example)


def _expectation(
    recorded: RecordedEvent,
    target: HooksUnderTest,
    portable: Callable[[str], str],
    warnings: list[str],
) -> dict[str, Any]:
    def opening(text: str) -> str:
        """The first line, up to any masked secret. Later lines often change from run to run."""
        line = portable(text).strip().partition("\n")[0].partition("[redacted:")[0]
        return line if len(line) <= _EXPECTED_CHARS else line[:_EXPECTED_CHARS].rpartition(" ")[0]

    expect: dict[str, Any] = {}
    outcome = recorded.outcome
    if recorded.decision:
        expect["decision"] = recorded.decision
    else:
        warnings.append("The record doesn't show what the hooks decided: add the right `decision`.")
    reasons = [run.effect.reason or "" for run in recorded.runs if not run.failure]
    reasons = [text for text in reasons if text not in _STOCK_REASONS]
    if winning := [
        opening(text) for text in reasons if text in (outcome.reason or "") and opening(text)
    ]:
        expect["reason_contains"] = winning[-1]
    contexts = [run.effect for run in recorded.runs if not run.effect.decision]
    if told_to_claude(recorded.name, [outcome]) and (
        seen := [text for effect in contexts if (text := opening(effect.context or ""))]
    ):
        expect["claude_sees"] = seen
    if outcome.new_input:
        expect["updated_input"] = map_strings(dict(outcome.new_input), portable)
    if failure := next((run.failure for run in recorded.runs if run.failure), None):
        expect["hook_error"] = failure
        warnings.append("A hook failed on this event, and the case expects it to fail again.")

    shared = _matching(recorded, target, personal=False)
    if not shared:
        expect["hooks"] = []
        warnings.append("None of the project's command or http hooks matches this event.")
    texts = {hook.text for hook in shared}
    if any(hook.text not in texts for hook in _matching(recorded, target, personal=True)):
        expect.pop("hooks", None)
        warnings.append("Your personal hooks match this event too: the case may need --personal.")
    return expect


def _matching(recorded: RecordedEvent, target: HooksUnderTest, *, personal: bool) -> list[Hook]:
    setup = discover(target.project, None, target.plugins, personal=personal)
    choices = choose_hooks(setup, recorded.name, recorded.event.payload, skills=())
    return [choice.hook for choice in choices if choice.runs and choice.hook.type in RUNNABLE_TYPES]
