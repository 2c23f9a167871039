"""What the mod and its wrapper spool, through the model and through the daemon."""

import json
import random
from datetime import timedelta

import pytest

from hookwatch.rows import HookRun, PlanLimit
from hookwatch_daemon.adapters.claude.mod_records import mod_signals
from hookwatch_daemon.plan_limits import runs_out_at
from tests.model.steps import at, call, hook, line
from tests.privacy.fakes import noise
from tests.support.recordings import SCRUB, Tables


def run_record(event, command, **fields):
    run = {"event": event, "command": command, "duration_ms": 100, "exit_code": 0, **fields}
    return {"hook_event_name": "HookwatchRun", "session_id": "s", **run}


def run(second, event, command, **fields):
    record = run_record(event, command, **fields)
    return list(mod_signals("s", at(second), f"{command}@{second}", record, SCRUB))


def wait(second, event, duration_ms, **fields):
    record = {"kind": "wait", "at": at(second).timestamp() * 1000, "event": event}
    payload = {
        "hook_event_name": "HookwatchMod",
        "records": [record | {"duration_ms": duration_ms, **fields}],
    }
    return list(mod_signals("s", at(second), f"wait@{second}", payload, SCRUB))


def report(second, type, event, **fields):
    return line(second, "attachment", attachment={"type": type, "hookEvent": event, **fields})


def rows_of(steps):
    """The rows, which must not depend on the order in which the steps arrive."""
    results = []
    for seed in range(25):
        tables = Tables(*(random.Random(seed).sample(steps, len(steps)) if seed else steps))
        runs = (row for row in tables.rows.values() if isinstance(row, HookRun))
        results.append(sorted(runs, key=lambda row: (row.ts, row.id)))
    assert all(result == results[0] for result in results)
    return results[0]


def test_each_report_joins_the_run_of_its_own_event():
    event, steps = "PostToolBatch", []
    fired = [hook(second, event) for second in range(10, 60, 10)]
    for second in (10, 20, 30, 40):
        # It starts and ends before the shim does.
        steps.append(run(second - 0.2, event, "lint", exit_code=1, stderr="Bad"))
        failure = {
            "command": "Linting",
            "exitCode": 1,
            "stderr": "Failed with non-blocking status code: Bad",
        }
        steps.append(
            line(second - 1, "user", message={"content": "x"})
            + report(second - 0.1, "hook_non_blocking_error", event, **failure)
        )
    # The last event was not traced, as in a session resumed without the mod.
    steps.append(
        line(49, "user", message={"content": "x"})
        + report(50.1, "hook_success", event, command="lint", stdout="Bad")
    )
    rows = rows_of(fired + steps)
    assert [(row.command, row.source, row.event_id) for row in rows] == [
        *(("lint", "traced", signals[0].id) for signals in fired[:4]),
        ("lint", "transcript", None),
    ]


def test_a_hook_that_the_transcript_names_by_its_status_message_is_one_row():
    summary = {
        "subtype": "stop_hook_summary",
        "hookInfos": [{"command": "Quiet", "durationMs": 400}],
    }
    steps = [hook(1, "Stop"), run(1, "Stop", "lint"), line(2, "system", **summary)]
    rows = rows_of([*steps, wait(1, "Stop", 900, hooks=4, labels={"Quiet": "lint"})])
    assert [row.command for row in rows] == ["lint"]


def test_an_async_hook_is_one_row_and_blocks_nothing():
    (row,) = rows_of(
        [
            call(1, "PreToolUse"),
            run(1, "PreToolUse", "check", tool_use_id="t", exit_code=2, stderr="No\n"),
            wait(1, "PreToolUse", 200, tool_use_id="t", background=["check"]),
            report(9, "async_hook_response", "PreToolUse", exitCode=2, stderr="No\n"),
        ]
    )
    assert (row.command, row.outcome, row.in_background) == ("check", "error", True)


@pytest.mark.parametrize(
    ("wait_ms", "hooks", "successes", "expected"),
    [
        (900, 3, 3, [("https://ci/hook", 900)]),
        # The traced hook may have been the slower one.
        (110, 3, 3, [("https://ci/hook", None)]),
        # A plugin's hook is unaccounted for too.
        (900, 4, 4, []),
        (900, None, None, []),
        # It failed, and only the transcript can say how.
        (900, 3, 2, []),
    ],
)
def test_an_untraced_hook_is_never_guessed(wait_ms, hooks, successes, expected):
    counts = {"hooks": hooks, "successes": successes, "untraced": "https://ci/hook"}
    rows = rows_of([hook(1, "Stop"), run(1, "Stop", "lint"), wait(1, "Stop", wait_ms, **counts)])
    assert [(row.command, row.duration_ms) for row in rows if row.source == "measured"] == expected


def test_long_output_keeps_its_start_and_its_end():
    output = "Running\n" + "ok\n" * 50_000 + "1 failed"
    (row,) = rows_of([hook(1, "Stop"), run(1, "Stop", "test", stdout=output)])
    assert row.stdout.startswith("Running\n")
    assert row.stdout.endswith("1 failed")
    assert "150,016 bytes" in row.stdout
    assert len(row.stdout) < 17_000


def test_a_secret_in_a_hooks_json_is_masked_as_in_plain_text():
    password = noise(24, 3)
    rewrite = {"updatedInput": {"command": f'curl -u "bob:{password}" https://ci'}}
    stdout = json.dumps({"hookSpecificOutput": {"hookEventName": "PreToolUse", **rewrite}})
    traced = run(1, "PreToolUse", "login", stdout=stdout)
    reported = report(2, "hook_success", "PreToolUse", command="login", stdout=stdout)
    for signals in (traced, reported):
        assert "bob:[redacted" in str(signals)
        assert password not in str(signals)


@pytest.mark.slow
def test_runs_follow_the_privacy_rules_and_are_stored_once(sandbox):
    sandbox.write_config('[privacy]\nexclude = ["/secret"]\nmetadata_only = ["/client"]\n')
    token = "ghp_" + noise(36, 9)
    for folder in ("open", "client", "secret"):
        place = {"session_id": folder, "cwd": f"/{folder}"}
        sandbox.spool(place | {"hook_event_name": "Stop"})
        sandbox.spool(run_record("Stop", f"ci {token}", stdout=token, stderr=token, **place))
    spooled = {file: file.read_bytes() for file in sandbox.home.spool.iterdir()}
    query = (
        "select session_id, command, stdout, stderr, output, duration_ms from hook_runs order by 1"
    )
    client, masked = rows = sandbox.sql(query)
    assert list(client.values()) == ["client", None, None, None, None, 100]
    assert all(masked.values())
    assert token not in str(masked)

    # As if the daemon had been killed between its commit and the deletion of these files.
    sandbox.run("daemon", "stop")
    for file, content in spooled.items():
        file.write_bytes(content)
    assert sandbox.sql(query) == rows
    sandbox.run("forget", "open", "--yes")
    assert sandbox.sql(query) == [client]


@pytest.mark.parametrize(
    ("readings", "now", "expected"),
    [
        # Minutes into a five-hour period, and percent used.
        ([(120, 60)], 120, 200),
        ([(120, 30)], 120, None),
        ([(3, 2)], 3, None),
        # Slow for three hours, and then fast.
        ([(100, 5), (180, 10), (200, 40)], 200, 240),
        # Fast at first, and slow in the last hour.
        ([(30, 70), (100, 80), (150, 81)], 150, None),
        ([(120, 60)], 190, None),
        ([(120, 100)], 190, 120),
    ],
)
def test_a_warning_follows_the_present_pace(readings, now, expected):
    def minute(number):
        return at(0) + timedelta(minutes=number)

    rows = [
        PlanLimit(
            session_id="s",
            ts=minute(ts),
            period="five_hour",
            used_percent=used,
            resets_at=minute(300),
        )
        for ts, used in readings
    ]
    assert runs_out_at(rows, minute(now)) == (expected and minute(expected))
