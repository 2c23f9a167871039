"""What the recordings show beyond their expect.json, and situations that none of them holds."""

from datetime import UTC, datetime

import pytest

from hookwatch_daemon.model import (
    Decided,
    Dismissed,
    LoopBroken,
    ProcessExited,
    Seen,
)
from tests.model.steps import at, call, hook, line
from tests.support.recordings import (
    Tables,
    recording_signals,
    recording_steps,
)

LATER = datetime(2027, 1, 1, tzinfo=UTC)


def response(second, model="claude-sonnet-4-6", session="s", id="m", tokens=1000):
    message = {"id": id, "model": model, "usage": {"input_tokens": tokens}}
    return line(second, "assistant", session, message=message)


def played(name):
    return Tables(recording_signals(name))


def test_turns_through_interrupts_and_an_api_failure():
    tables = played("interactive-interrupts")
    assert [turn.outcome for turn in tables.turns] == ["interrupted"] * 4 + ["failed"]
    assert "400 scripted failure" in tables.sessions[0].error
    assert [row.outcome for row in tables.tool_calls] == ["interrupted"]


def test_a_queued_prompt_is_a_turn_only_if_it_gets_its_own():
    for kinds in (("hook",), ("transcript",), ("hook", "transcript", "status")):
        tables = Tables(recording_signals("interactive-queued-prompts", kinds=kinds))
        assert [turn.prompt for turn in tables.turns] == ["stream", "queued during text", "tool"]


def test_slash_commands_are_no_turns_and_compaction_is_no_subagent():
    tables = played("interactive-slash-commands")
    assert [turn.prompt for turn in tables.turns] == ["hello", "more", "after clear", "resumed"]
    assert [row.title for row in tables.sessions] == ["my-work", "my-work"]
    assert tables.agents == []
    assert [row.input_tokens for row in tables.usage if row.source == "unlisted"] == [200]


def test_what_describes_a_session():
    (row,) = played("headless-tasks").sessions
    assert (row.project, row.branch, row.title) == ("/home/dev/project", "main", "Do the task.")
    assert (row.model, row.permission_mode, row.headless) == ("claude-sonnet-4-6", "default", True)
    assert (row.context_tokens, row.context_window) == (11616, 200000)
    assert (row.tasks_created, row.tasks_done) == (1, 1)


def test_worktrees():
    moved, born = played("headless-worktree-tool-default"), played("headless-worktree-default")
    assert [(row.name, bool(row.left_at)) for row in moved.worktrees] == [("feature", True)]
    assert [(row.name, row.left_at) for row in born.worktrees] == [("feature", None)]
    assert born.sessions[0].project == "/home/dev/project"


def test_a_stopped_background_agent_ends_when_it_is_stopped():
    tables = played("interactive-bg-prompt-outlives-stop")
    (agent,), (prompt,) = tables.agents, tables.permissions
    assert agent.parent_tool_use_id == "toolu_agent"
    assert agent.ended_at >= prompt.resolved_at


def test_queued_prompts_say_that_one_may_be_answered():
    tables, notes = Tables(), {}
    for _, signals in recording_steps("interactive-parallel-slow-mcp"):
        pending = tables.feed(signals).live.pending
        notes[len(pending)] = {bool(row.note) for row in pending}
    assert notes == {0: set(), 1: {False}, 2: {True}, 3: {True}}


@pytest.mark.parametrize("kinds", [("hook",), ("transcript",), ("hook", "transcript")])
def test_a_headless_denial_says_that_nobody_could_answer(kinds):
    (row,) = Tables(recording_signals("headless-permission-nobody", kinds=kinds)).permissions
    assert (row.outcome, row.decided_by) == ("denied", "nobody")
    assert "nobody could answer" in row.note


def test_a_deferred_call_is_listed_until_it_is_resumed_or_dismissed():
    tables = played("headless-defer-parallel")
    (row,) = tables.live.pending
    assert row.resume_command == f"cd /home/dev/project && claude -p --resume {row.session_id}"
    assert "--permission-prompt-tool" in row.note
    assert tables.live.sessions == [] and tables.model.needed(row.session_id)
    tables.feed([Dismissed(row.session_id, LATER, row.id)])
    assert tables.live.pending == [] and not tables.model.needed(row.session_id)
    assert [row.outcome for row in played("headless-defer-resume").permissions] == ["allowed"]


def test_each_hook_on_a_stop_is_one_run():
    tables = played("headless-stop-two-blockers")
    assert len(tables.hook_runs) == 12
    assert [(run.command, run.output) for run in tables.hook_runs if run.outcome == "blocked"] == [
        ("Checking tests", "Tests are failing."),
        *[("/home/dev/bin/lint", "Lint is failing.")] * 2,
    ]
    assert tables.stop_loops[0].hooks == ["Checking tests", "/home/dev/bin/lint"]


def test_a_denial_by_a_hook_is_a_run():
    run = played("headless-pretool-deny-json").hook_runs[0]
    assert (run.event, run.outcome, run.output) == ("PreToolUse", "blocked", "policy says deny")


def test_only_some_notifications_mean_waiting():
    tables = Tables(hook(0, "Stop"), hook(60, "Notification", notification_type="idle_prompt"))
    assert tables.sessions[0].state == "idle"
    tables.feed(hook(70, "Notification", notification_type="agent_needs_input"))
    assert tables.sessions[0].state == "waiting"
    assert tables.feed(hook(80, "UserPromptSubmit", prompt="Go")).sessions[0].state == "working"


def test_a_finished_turn_is_unseen_until_it_is_looked_at():
    tables = Tables(hook(0, "UserPromptSubmit", prompt="Go"), hook(1, "Stop"))
    assert tables.sessions[0].unseen
    assert not tables.feed([Seen("s", at(2))]).sessions[0].unseen


def test_a_new_prompt_closes_no_permission_but_hookwatchs_answer_does():
    tables = Tables(
        call(0, "PreToolUse"), call(1, "PermissionRequest"), hook(2, "UserPromptSubmit")
    )
    (row,) = tables.live.pending
    (row,) = tables.feed([Decided("s", at(3), row.id, "deny", "Not now")]).permissions
    assert (row.outcome, row.decided_by, row.note, row.wait_ms) == (
        "denied",
        "hookwatch",
        "Not now",
        2000,
    )


def test_the_late_exit_of_an_old_process_spares_the_resumed_session():
    tables = Tables(call(0, "PreToolUse", "old"), hook(10, "SessionStart", pid=2, source="resume"))
    tables.feed(call(11, "PreToolUse", pid=2), call(12, "PermissionRequest", pid=2))
    tables.feed([ProcessExited("s", at(13), 1)])
    assert [row.outcome for row in tables.tool_calls] == ["interrupted", "running"]
    assert tables.sessions[0].state == "waiting"


@pytest.mark.parametrize("other", [{"source": "startup"}, {"source": "clear", "host": "there"}])
def test_a_shared_pid_alone_replaces_no_session(other):
    tables = Tables(hook(0, "SessionStart"), hook(1, "SessionStart", "next", **other))
    assert len(tables.live.sessions) == 2


def test_a_session_without_a_pid_ends_and_resumes():
    tables = Tables(
        hook(0, "Stop", pid=None), hook(1, "SessionEnd", pid=None), hook(2, "Stop", pid=None)
    )
    assert tables.sessions[0].state == "ended"
    assert tables.feed(hook(3, "UserPromptSubmit", pid=None)).sessions[0].state == "working"


def test_an_imported_session_is_live_once_it_has_hook_events():
    tables = Tables(response(0))
    assert tables.live.sessions == []
    (row,) = tables.feed(hook(5, "UserPromptSubmit")).live.sessions
    assert not row.imported


@pytest.mark.parametrize(
    ("commands", "stuck"),
    [("aaaa", True), ("ababa", True), ("abcd", False), ("aaabc", False), ("a", False)],
)
def test_a_loop_is_stuck_when_it_repeats_its_work(commands, stuck):
    tables = Tables(hook(0, "Stop"))
    for round, command in enumerate(commands, 1):
        tables.feed(call(round * 10, "PreToolUse", f"t{round}", command))
        tables.feed(hook(round * 10 + 5, "Stop", stop_hook_active=True))
    (loop,) = tables.stop_loops
    assert (loop.blocks, loop.stuck, loop.outcome) == (len(commands), stuck, "running")
    tables.feed([LoopBroken("s", at(round * 10 + 5.01), None, "Enough")])
    assert (tables.stop_loops[0].outcome, tables.sessions[0].state) == ("broken", "idle")


def test_a_gateways_reused_message_id_counts_for_each_session():
    assert Tables(response(0), response(9, session="other")).total("input_tokens") == 2000


@pytest.mark.parametrize("order", [list, reversed])
def test_a_fork_counts_only_what_it_added_to_the_totals_it_inherited(order):
    def total(second, session, tokens):
        usage = {"claude-sonnet-4-6": {"inputTokens": tokens}}
        return line(
            second, "cost-state", session, startTime=at(0).timestamp() * 1000, modelUsage=usage
        )

    origin = response(1) + total(2, "s", 1300)
    fork = response(1, session="f") + line(5, "user", "f", message={"content": "On"})
    fork += response(6, session="f", id="own") + total(7, "f", 2350)
    tables = Tables(*order([origin, fork]))
    assert [(row.session_id, row.input_tokens) for row in tables.usage] == [
        ("s", 1000),
        ("s", 300),
        ("f", 1000),
        ("f", 50),
    ]


@pytest.mark.parametrize(
    ("told", "outcome"),
    [
        ({"hookErrors": ["boom"], "failedHookErrorIndexes": [0]}, "error"),
        ({"hookErrors": ["Failed with non-blocking status code: boom"]}, "error"),
        ({"hookErrors": ["Not yet"]}, "blocked"),
        ({"hookAdditionalContext": ["Not yet"]}, "blocked"),
        ({}, "success"),
    ],
)
def test_a_summary_alone_tells_how_the_users_stop_hook_ended(told, outcome):
    infos = [{"command": name, "durationMs": 5} for name in ("'/h/bin/hookwatch-shim'", "gate")]
    tables = Tables(line(0, "system", subtype="stop_hook_summary", hookInfos=infos, **told))
    assert [(run.command, run.outcome) for run in tables.hook_runs] == [("gate", outcome)]
    assert [loop.hooks for loop in tables.stop_loops] == [["gate"]] * (outcome == "blocked")


def test_a_calls_input_is_kept_in_memory_once():
    tables = Tables(
        *(
            call(n, event, command="x" * 999)
            for n, event in enumerate(("PreToolUse", "PostToolUse"))
        )
    )
    inputs = {id(signal.input) for signal in tables.stored if hasattr(signal, "input")}
    assert len(inputs) == 1
