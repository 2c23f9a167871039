"""The rules that a project has silenced in `.claude/hookwatch.toml`.

[[silence]]
rule = "path-relative"
hook = "format.sh"
"""

from __future__ import annotations

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hookwatch.claude.events import EVENTS
from hookwatch_doctor.checks.spelling import closest
from hookwatch_doctor.findings import Finding
from hookwatch_doctor.rules import RULES
from hookwatch_doctor.settings.documents import Unusable, may_exist, read_text

FILE = ".claude/hookwatch.toml"
_EXAMPLE = 'Write [[silence]], then lines such as rule = "path-relative" and hook = "format.sh".'


@dataclass(frozen=True, slots=True)
class Silence:
    rule: str
    # Part of the hook's command, URL or prompt. Empty for every hook.
    hook: str = ""
    event: str | None = None

    def covers(self, finding: Finding) -> bool:
        return (
            finding.rule == self.rule
            and self.hook in (finding.hook or "")
            and self.event in (None, finding.event)
        )


def without_silenced(findings: list[Finding], project: Path) -> list[Finding]:
    """A mistake in the file silences nothing, and is a finding itself."""
    path = project / FILE
    try:
        silences = _read(path) if may_exist(path) else []
    except (Unusable, tomllib.TOMLDecodeError, RecursionError) as error:
        invalid = Finding(
            area="hooks",
            severity="warning",
            rule="silence-invalid",
            file=str(path),
            message=f"No rule is silenced, because of a mistake in this file: {error}.",
            fix=_EXAMPLE,
        )
        return [*findings, invalid]
    return [f for f in findings if not any(silence.covers(f) for silence in silences)]


def _read(path: Path) -> list[Silence]:
    document = tomllib.loads(read_text(path))
    entries = document.pop("silence", [])
    if document:
        raise Unusable(f"`{next(iter(document))}` is not a known key")
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise Unusable("each entry must start with [[silence]]")
    return [_silence(entry) for entry in entries]


def _silence(entry: dict[str, Any]) -> Silence:
    for key, value in entry.items():
        if key not in ("rule", "hook", "event"):
            raise Unusable(f"`{key}` is not one of `rule`, `hook` and `event`")
        if not isinstance(value, str):
            raise Unusable(f"`{key}` must be a string")
    rule = entry.get("rule", "")
    if rule not in RULES:
        meant = closest(rule, RULES)
        raise Unusable(f"there is no rule `{rule}`" + f" (did you mean `{meant}`?)" * bool(meant))
    if entry.get("event", "Stop") not in EVENTS:
        raise Unusable(f"there is no event `{entry['event']}`")
    return Silence(**entry)
