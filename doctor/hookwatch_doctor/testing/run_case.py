"""Run one case, with its files in a temporary folder."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hookwatch_doctor.running.paths import map_strings
from hookwatch_doctor.running.process import TooMuchOutput
from hookwatch_doctor.running.runner import Plan, run_hooks
from hookwatch_doctor.running.verdict import Verdict, verdict_of
from hookwatch_doctor.settings.setup import Setup
from hookwatch_doctor.testing.cases import Case
from hookwatch_doctor.testing.expectations import Mismatch, compare
from hookwatch_doctor.testing.payloads import TRANSCRIPT, finish_payload

RUNNABLE_TYPES = ("command", "http")
FOLDER_VARIABLES = ("CLAUDE_PROJECT_DIR", "CASE_DIR", "HOME_DIR")
_VARIABLE = re.compile(r"\$(\$?)(?:\{(\w+)\}|(\w+))")


@dataclass(frozen=True, slots=True)
class CaseResult:
    case: Case
    plan: Plan
    verdict: Verdict
    mismatches: list[Mismatch]

    @property
    def passed(self) -> bool:
        return not self.mismatches


def run_case(case: Case, setup: Setup, folder: Path, environment: Mapping[str, str]) -> CaseResult:
    """`folder` is emptied and filled with the case's files. Hooks inherit `environment`."""
    places = (str(setup.project), str(folder), os.path.expanduser("~"))
    folders = dict(zip(FOLDER_VARIABLES, places, strict=True))

    def expanded(value: Any) -> Any:
        return value and map_strings(value, lambda text: expand(text, folders))

    payload = expanded(case.payload)
    payload["cwd"] = os.path.normpath(setup.project / payload["cwd"])
    finish_payload(payload)
    overrides = {name: expand(text, {**environment, **folders}) for name, text in case.env.items()}
    if setup.plugin_roots:
        # A plugin's real data folder is under ~/.claude, which a test must leave alone.
        overrides.setdefault("CLAUDE_PLUGIN_DATA", str(folder))
    plan = Plan(
        event=case.event,
        payload=payload,
        setup=setup,
        # A saved case can name a folder that this checkout doesn't have.
        folder=setup.project,
        inherited={**environment, "CLAUDE_CODE_ENTRYPOINT": "cli"},
        overrides=overrides,
    )
    plan.choose(RUNNABLE_TYPES, case.skills)
    try:
        _write_files(case, folder, folders)
        if Path(payload["cwd"]).is_relative_to(folder):
            os.makedirs(payload["cwd"], exist_ok=True)
        if os.path.isdir(payload["cwd"]):
            plan.folder = Path(payload["cwd"])
        verdict = run_hooks(plan)
    except (TooMuchOutput, OSError, ValueError) as error:
        mismatch = Mismatch("the case", "to run", str(error))
        return CaseResult(case, plan, verdict_of(case.event, []), [mismatch])
    expect = replace(
        case.expect,
        reason_contains=expanded(case.expect.reason_contains),
        claude_sees=expanded(case.expect.claude_sees),
        claude_does_not_see=expanded(case.expect.claude_does_not_see),
        updated_input=expanded(case.expect.updated_input),
        files=expanded(case.expect.files),
        env_file_contains=expanded(case.expect.env_file_contains),
    )
    return CaseResult(case, plan, verdict, list(compare(expect, verdict, folder)))


def expand(text: str, variables: Mapping[str, str]) -> str:
    """Replace `$NAME` and `${NAME}` for these variables only. `$$NAME` gives a literal `$NAME`."""

    def value(match: re.Match[str]) -> str:
        name = match[2] or match[3]
        if name not in variables:
            return match[0]
        return match[0][1:] if match[1] else variables[name]

    return _VARIABLE.sub(value, text) if "$" in text else text


def _write_files(case: Case, folder: Path, folders: Mapping[str, str]) -> None:
    # Most cases need only the default transcript, which the case before has usually left intact.
    transcript = folder / "transcript.jsonl"
    folder.mkdir(exist_ok=True)
    if not (os.listdir(folder) == [transcript.name] and transcript.read_bytes() == TRANSCRIPT):
        # Moved aside instead of deleted, because a hook may have left read-only files there.
        folder.rename(tempfile.mkdtemp(dir=folder.parent))
        folder.mkdir()
        transcript.write_bytes(TRANSCRIPT)
    for name, content in case.files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Path):
            shutil.copy(content, path)
        else:
            path.write_text(expand(content, folders), "utf-8")
            # So that a case can put a fake program, such as `bin/npm`, on the PATH.
            path.chmod(0o755 if content.startswith("#!") else 0o644)
