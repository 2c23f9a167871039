"""The results of `hookwatch test` as text, JSON and JUnit XML."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from xml.etree import ElementTree

from hookwatch.output.text import one_line, printable
from hookwatch_doctor.running.report import run_json, run_lines
from hookwatch_doctor.settings.setup import Hook, Setup
from hookwatch_doctor.testing.run_case import RUNNABLE_TYPES, CaseResult
from hookwatch_doctor.testing.suites import shortest_name


def case_title(result: CaseResult) -> str:
    return one_line(f"{result.case.path}:{result.case.line} {result.case.name}", 400)


def not_run_lines(result: CaseResult) -> list[str]:
    return [
        f"not run: the {choice.hook.type} hook {one_line(choice.hook.text, 100)}"
        for choice in result.plan.not_run
    ]


def failure_lines(result: CaseResult) -> Iterator[str]:
    """Expected against got, then what each hook did or why none ran."""
    for mismatch in result.mismatches:
        yield printable(mismatch.check)
        yield printable(f"  expected: {mismatch.expected}")
        yield printable(f"  got:      {mismatch.got}")
    if (result.case.expect.decision, result.verdict.decision) == ("allow", "none"):
        yield "`allow` skips the permission prompt. For no objection, write `decision: none`."
    for run in result.verdict.runs:
        yield from ("", *run_lines(run))
    yield from not_run_lines(result)
    if any(mismatch.check == "hooks" for mismatch in result.mismatches):
        for choice in result.plan.unmatched:
            yield f"skipped: {one_line(choice.hook.text)}: {one_line(choice.why, 600)}"


def setup_warnings(setup: Setup) -> Iterator[str]:
    """Why some of the project's hooks can't be tested."""
    for source in setup.sources:
        for fault in source.faults:
            what = "the whole file" if source.void else "an entry"
            yield f"Claude Code ignores {what} of {shortest_name(source.path)}: {fault.problem}"
    for plugin in setup.missing_plugins:
        yield f"The plugin {plugin} is enabled but not installed, so its hooks were not run."


def unreached_hooks(setup: Setup, results: Sequence[CaseResult]) -> list[Hook]:
    ran = {run.hook for result in results for run in result.verdict.runs}
    return [hook for hook in setup.hooks if hook not in ran and not hook.is_hookwatch]


def unreached_line(hook: Hook) -> str:
    where = f"{hook.label} in {shortest_name(hook.source.path)}"
    why = "" if hook.type in RUNNABLE_TYPES else f" ({hook.type} hooks are not run)"
    return f"{one_line(where)}: {one_line(hook.text, 120)}{why}"


def as_json(results: Sequence[CaseResult], unreached: Sequence[Hook]) -> dict[str, object]:
    return {
        "passed": sum(result.passed for result in results),
        "failed": sum(not result.passed for result in results),
        "cases": [
            {
                "name": result.case.name,
                "file": str(result.case.path),
                "line": result.case.line,
                "event": result.case.event,
                "passed": result.passed,
                "decision": result.verdict.decision,
                "reason": result.verdict.outcome.reason,
                "claude_sees": result.verdict.told,
                "updated_input": result.verdict.outcome.new_input,
                "duration_ms": round(result.verdict.seconds * 1000),
                "failures": [asdict(mismatch) for mismatch in result.mismatches],
                "runs": [run_json(run) for run in result.verdict.runs],
                "not_run": [_hook_json(choice.hook) for choice in result.plan.not_run],
            }
            for result in results
        ],
        "unreached": [_hook_json(hook) for hook in unreached],
    }


def _hook_json(hook: Hook) -> dict[str, str]:
    file = str(shortest_name(hook.source.path))
    return {"file": file, "entry": hook.label, "type": hook.type, "hook": hook.text}


def as_junit(results: Sequence[CaseResult]) -> bytes:
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root,
        "testsuite",
        name="hookwatch",
        tests=str(len(results)),
        failures=str(sum(not result.passed for result in results)),
        errors="0",
        time=f"{sum(result.verdict.seconds for result in results):.3f}",
    )
    for result in results:
        case = result.case
        element = ElementTree.SubElement(
            suite,
            "testcase",
            name=_xml_text(case.name),
            classname=_xml_text(case.path.stem),
            file=_xml_text(str(case.path)),
            line=str(case.line),
            time=f"{result.verdict.seconds:.3f}",
        )
        for first in result.mismatches[:1]:
            message = _xml_text(f"{first.check}: expected {first.expected}, got {first.got}")
            failure = ElementTree.SubElement(element, "failure", message=message)
            failure.text = _xml_text("\n".join(failure_lines(result)))
    ElementTree.indent(root)
    xml: bytes = ElementTree.tostring(root, "utf-8", xml_declaration=True)
    return xml + b"\n"


def _xml_text(text: str) -> str:
    """XML can't hold control characters, U+FFFE or U+FFFF, even escaped."""
    return printable(text).replace("\ufffe", "\ufffd").replace("\uffff", "\ufffd")
