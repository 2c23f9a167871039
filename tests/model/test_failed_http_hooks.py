"""Claude Code records a failed http hook with no command."""

import pytest

from tests.model.steps import line
from tests.support.recordings import Tables

A, B = "http://localhost:1/a", "http://localhost:1/b"
REFUSED, NOT_JSON = "connect ECONNREFUSED 127.0.0.1:1", "HTTP hook must return JSON"


def failure(second, event, stderr):
    record = {"type": "hook_non_blocking_error", "hookEvent": event, "stderr": stderr}
    return line(second, "attachment", attachment=record)


def runs(*steps):
    return {(run.command, run.outcome, run.output) for run in Tables(*steps).hook_runs}


def test_the_url_in_the_error_names_the_hook():
    error = f"HTTP 500 from {A}"
    assert runs(failure(0, "PreToolUse", error)) == {(A, "error", error)}


@pytest.mark.parametrize(
    ("errors", "expected"),
    [
        (
            [f"HTTP 500 from {B}", REFUSED],
            {(A, "error", REFUSED), (B, "error", f"HTTP 500 from {B}")},
        ),
        ([NOT_JSON, REFUSED], {(A, "error", None), (B, "error", None)}),
    ],
)
def test_on_stop_the_summary_names_it_and_it_is_not_also_a_success(errors, expected):
    summary = {
        "hookInfos": [{"command": A}, {"command": B}, {"command": "true", "durationMs": 3}],
        "hookErrors": errors,
        "failedHookErrorIndexes": [0, 1],
    }
    records = [failure(second, "Stop", error) for second, error in enumerate(errors)]
    found = runs(*records, line(3, "system", subtype="stop_hook_summary", **summary))
    assert found == expected | {("true", "success", None)}
