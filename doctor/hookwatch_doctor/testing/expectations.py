"""Compare what a case expects with what its hooks did."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from hookwatch.output.text import one_line
from hookwatch_doctor.running.verdict import Verdict
from hookwatch_doctor.testing.cases import Expectation


@dataclass(frozen=True, slots=True)
class Mismatch:
    """One failed check. `check` is usually its key under `expect`."""

    check: str
    expected: str
    got: str


def compare(expect: Expectation, verdict: Verdict, folder: Path) -> Iterator[Mismatch]:
    """`folder` is the case's temporary folder, where `expect.files` are looked up."""
    if expect.decision not in (None, verdict.decision):
        yield Mismatch("decision", str(expect.decision), verdict.decision)
    yield from _hooks(expect, verdict)
    yield from _missing("reason_contains", expect.reason_contains, verdict.outcome.reason or "")

    told = "\n".join(verdict.told)
    yield from _missing("claude_sees", expect.claude_sees or [], told)
    if expect.claude_sees == [] and told:
        yield Mismatch("claude_sees", "nothing", _shown(told))
    for text in expect.claude_does_not_see:
        if text in told:
            yield Mismatch("claude_does_not_see", f"no {_shown(text)}", _shown(told))

    wanted, new_input = expect.updated_input, verdict.outcome.new_input
    if wanted == {} and new_input is not None:
        yield Mismatch("updated_input", "nothing", _shown(new_input))
    elif wanted and not wanted.items() <= (new_input or {}).items():
        yield Mismatch("updated_input", _shown(wanted), _shown(new_input))

    exported = "".join(run.env_file for run in verdict.runs)
    yield from _missing("env_file_contains", expect.env_file_contains, exported)
    for name, text in expect.files.items():
        path = folder / name
        content = path.read_text("utf-8", "replace") if path.is_file() else None
        if content != text:
            got = "no such file" if content is None else _shown(content)
            yield Mismatch(f"files: {name}", _shown(text), got)
    if expect.max_seconds is not None and verdict.seconds > expect.max_seconds:
        yield Mismatch("max_seconds", f"at most {expect.max_seconds:g}", f"{verdict.seconds:.3f}")


def _hooks(expect: Expectation, verdict: Verdict) -> Iterator[Mismatch]:
    """Check which hooks ran and whether they worked. Every case gets these checks."""
    ran = [run.hook.text for run in verdict.runs]
    if expect.hooks is None:
        if not ran:
            yield Mismatch("hooks", "a hook to run (write `hooks: []` if none should)", "nothing")
    elif not (
        all(any(_is_part_of(part, text) for text in ran) for part in expect.hooks)
        and all(any(_is_part_of(part, text) for part in expect.hooks) for text in ran)
    ):
        yield Mismatch("hooks", _shown(expect.hooks), _shown(ran))

    failures = [run.failure for run in verdict.runs if run.failure]
    for failure in failures:
        if failure.kind != expect.hook_error:
            got = f"{failure.kind}: {one_line(failure.message, 600)}"
            yield Mismatch("hook_error", expect.hook_error or "no error", got)
    if expect.hook_error and not failures:
        yield Mismatch("hook_error", expect.hook_error, "no error")


def _is_part_of(part: str, command: str) -> bool:
    return part.replace('"', "") in command.replace('"', "")


def _missing(check: str, parts: list[str], text: str) -> Iterator[Mismatch]:
    return (Mismatch(check, _shown(part), _shown(text)) for part in parts if part not in text)


def _shown(value: object) -> str:
    shown = json.dumps(value, ensure_ascii=False) if value else "nothing"
    return shown if len(shown) <= 600 else f"{shown[:600]}…"
