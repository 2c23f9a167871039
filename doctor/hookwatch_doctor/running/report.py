"""One hook's run as text and as JSON."""

from __future__ import annotations

from collections.abc import Iterator

from hookwatch.claude.outputs import describe
from hookwatch.output.text import duration, one_line, printable
from hookwatch_doctor.running.verdict import Run

SHOWN_CHARS = 4000


def run_lines(run: Run) -> Iterator[str]:
    yield one_line(run.hook.text, 500)
    yield f"  {run.status} after {duration(run.seconds)}"
    written = {
        "body" if run.hook.type == "http" else "stdout": run.output.stdout,
        "stderr": run.output.stderr,
        "CLAUDE_ENV_FILE": run.env_file,
    }
    for label, text in written.items():
        if len(text) > SHOWN_CHARS:
            text = f"{text[: SHOWN_CHARS // 2]}\n…\n{text[-SHOWN_CHARS // 2 :]}"
        if text:
            yield from (f"  {label}: {line}" for line in printable(text).rstrip("\n").split("\n"))
    yield f"  effect: {one_line(describe(run.hook.event, run.effect), 600)}"


def run_json(run: Run) -> dict[str, object]:
    return {
        "command": run.hook.text,
        "duration_ms": round(run.seconds * 1000),
        "exit_code": run.output.exit_code,
        "stdout": run.output.stdout,
        "stderr": run.output.stderr,
        "result": describe(run.hook.event, run.effect),
        "hook_error": run.failure and run.failure.kind,
        "env_file": run.env_file,
    }
